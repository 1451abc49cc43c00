"""A decision rule as plain arrays, which is how model files and pickles store it.

Every version that was ever written must stay readable.
"""

import json
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, get_args

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from qpsvm.base.arrays import Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.kernels import Linear, Precomputed, kernel_named
from qpsvm.svm.decision import DecisionRule, Task

VERSION = 1
_DENSE_FIELDS = "support", "coefficients", "intercepts", "n_support", "sigmoids"
_CSR_PARTS = "data", "indices", "indptr", "shape"


def to_arrays(rule: DecisionRule) -> dict[str, NDArray[Any]]:
    """Return arrays of numbers and text that hold the whole rule. "header" is JSON text."""
    header = {
        "version": VERSION,
        "task": rule.task,
        "kernel": {"name": rule.kernel.name, **asdict(rule.kernel)},
        "n_features": rule.n_features,
        "feature_names": rule.feature_names,
    }
    arrays = {name: getattr(rule, name) for name in _DENSE_FIELDS}
    arrays["header"] = np.array(json.dumps(header, default=float).encode())
    if rule.classes is not None:
        arrays["classes"] = _plain_labels(rule.classes)
    # The origin of wide sparse data is nearly all zeros.
    origin = None if rule.origin is None else sp.csr_array(rule.origin[None])
    for name, matrix in {"vectors": rule.vectors, "w": rule.w, "origin": origin}.items():
        if sp.issparse(matrix):
            arrays |= {f"{name}_{part}": np.asarray(getattr(matrix, part)) for part in _CSR_PARTS}
        else:
            arrays[name] = matrix
    return {name: array for name, array in arrays.items() if array is not None}


def from_arrays(arrays: Mapping[str, NDArray[Any]]) -> DecisionRule:
    """Return the rule that `to_arrays` stored. Raise `InputError` if the arrays hold none."""
    try:
        header = json.loads(arrays["header"].item())
        if header["version"] <= VERSION:
            return checked(_rule_from(header, arrays))
    except (LookupError, TypeError, ValueError) as error:
        raise InputError(f"The stored decision rule is damaged: {error}") from error
    raise InputError(
        f"The stored decision rule has version {header['version']}, and this qpsvm reads up to "
        f"version {VERSION}. Upgrade qpsvm."
    )


def _plain_labels(classes: NDArray[Any]) -> NDArray[Any]:
    labels = classes if classes.dtype.kind in "biufU" else np.array(classes.tolist())
    if labels.dtype.kind not in "biufU" or labels.tolist() != classes.tolist():
        raise InputError(f"The labels {classes.tolist()} cannot be stored. Use numbers or text.")
    return labels


def _rule_from(header: Mapping[str, Any], arrays: Mapping[str, NDArray[Any]]) -> DecisionRule:
    origin, names = _matrix_from(arrays, "origin"), header["feature_names"]
    return DecisionRule(
        task=header["task"],
        kernel=kernel_named(**header["kernel"], indefinite=True),
        n_features=int(header["n_features"]),
        support=arrays["support"],
        coefficients=arrays["coefficients"],
        intercepts=arrays["intercepts"],
        classes=arrays.get("classes"),
        n_support=arrays.get("n_support"),
        vectors=_matrix_from(arrays, "vectors"),
        w=_matrix_from(arrays, "w"),
        origin=None if origin is None else dense(origin)[0],
        sigmoids=arrays.get("sigmoids"),
        feature_names=None if names is None else tuple(names),
    )


def _matrix_from(arrays: Mapping[str, NDArray[Any]], name: str) -> Matrix | None:
    if f"{name}_data" not in arrays:
        return np.ascontiguousarray(arrays[name]) if name in arrays else None
    data, indices, indptr, shape = (arrays[f"{name}_{part}"] for part in _CSR_PARTS)
    matrix = sp.csr_array((data, indices, indptr), shape=tuple(shape))
    matrix.check_format(full_check=True)
    return matrix


def checked(rule: DecisionRule) -> DecisionRule:
    """Return a rule that came from outside, or raise `ValueError` if its parts do not fit.

    The compiled loops of prediction rely on these shapes, and do not check them again.
    """
    if rule.task not in get_args(Task):
        raise ValueError(f"the task {rule.task!r} is unknown")
    if isinstance(getattr(rule.kernel, "gamma", None), str):
        raise ValueError("gamma is not a number")
    shapes, needed = _expected_parts(rule)
    for name in *_DENSE_FIELDS, "classes", "vectors", "w", "origin":
        array = getattr(rule, name)
        if array is None:
            if name in needed:
                raise ValueError(f"{name} is missing")
        elif array.shape != shapes.get(name):
            raise ValueError(f"{name} has the wrong shape")
        elif name != "classes":
            _check_numbers(name, array.data if sp.issparse(array) else array)
    if rule.n_support is not None and rule.n_support.sum() != len(rule.support):
        raise ValueError("n_support does not count the support vectors")
    if isinstance(rule.kernel, Precomputed) and rule.support.max(initial=0) >= rule.n_features:
        raise ValueError("a support vector's row is out of range")
    return rule


def _expected_parts(rule: DecisionRule) -> tuple[dict[str, tuple[int, ...]], set[str]]:
    """Return the shape of each array that this kind of rule may have, and those it must have."""
    n_vectors, n_features = len(rule.support), rule.n_features
    n_classes = 2 if rule.classes is None else max(2, len(rule.classes))
    n_functions = n_classes * (n_classes - 1) // 2
    shapes: dict[str, tuple[int, ...]] = {
        "support": (n_vectors,),
        "coefficients": (n_classes - 1, n_vectors),
        "intercepts": (n_functions,),
    }
    needed = set(shapes)
    if rule.task == "classification":
        shapes |= {"classes": (n_classes,), "n_support": (n_classes,), "sigmoids": (n_functions, 2)}
        needed |= {"classes", "n_support"} if n_classes > 2 else {"classes"}
    if not isinstance(rule.kernel, Precomputed):
        shapes["vectors"] = n_vectors, n_features
        needed.add("w" if isinstance(rule.kernel, Linear) else "vectors")
    if isinstance(rule.kernel, Linear):
        shapes |= {"w": (n_functions, n_features), "origin": (n_features,)}
    return shapes, needed


def _check_numbers(name: str, array: NDArray[Any]) -> None:
    if name in ("support", "n_support"):
        if array.dtype.kind != "i" or (array < 0).any():
            raise ValueError(f"{name} is out of range")
    elif array.dtype != np.float64 or not np.isfinite(array).all():
        raise ValueError(f"a number in {name} is not finite, or not a float64")
