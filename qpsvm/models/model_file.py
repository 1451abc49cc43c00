"""The model file: a NumPy archive of plain arrays, one of which is a JSON header.

Every format that was ever written must stay readable. tests/models/fixtures holds one of each.
"""

import io
import json
import os
from collections.abc import Mapping
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.base.errors import InputError
from qpsvm.base.storage import atomic_write
from qpsvm.base.text import strict_json
from qpsvm.certificate.status import Status
from qpsvm.data.formats.npz import DAMAGE
from qpsvm.data.preparation import Prepared
from qpsvm.data.scaling import Scaling
from qpsvm.data.schema import Schema
from qpsvm.kernels.kinds import kernel_named
from qpsvm.models.model import Model, StoredCertificate
from qpsvm.solving.solution import Solution
from qpsvm.svm.decision import DecisionRule

FORMAT = 1
_HEADER = "qpsvm_model"
_SCALING_ARRAYS = ("origin", "mean", "deviation")
_CSR_ARRAYS = ("data", "indices", "indptr")


def save_model(
    model: Solution | Model, path: str | os.PathLike[str], prepared: Prepared | None = None
) -> None:
    """Write a solution or a model atomically. `prepared` adds a solution's scaling and names."""
    if not isinstance(model, Solution | Model):
        raise InputError(
            f"save_model takes a Solution or a Model, then a path, not a {type(model).__name__}."
        )
    model = model if isinstance(model, Model) else Model.of(model, prepared)
    rule = model.rule
    classes = np.array(rule.classes.tolist())
    if classes.dtype.kind not in "biufU":
        raise InputError(f"The labels {classes.tolist()} cannot be stored. Use numbers or text.")
    arrays = {
        "classes": classes,
        "support": rule.support,
        "coefficients": rule.coefficients[0],
        "w": model.w,
        "origin": rule.origin if rule.w is None or rule.origin is not None else 0 * model.w,
        "rows": model.rows,
        "sample_weight": model.sample_weight,
        **{f"scaling_{name}": getattr(model.scaling, name) for name in _SCALING_ARRAYS},
    }
    if sparse.issparse(rule.vectors):
        arrays |= {f"vectors_{name}": getattr(rule.vectors, name) for name in _CSR_ARRAYS}
    else:
        arrays["vectors"] = rule.vectors
    stored: dict[str, Any] = {name: array for name, array in arrays.items() if array is not None}
    header = {
        "format": FORMAT,
        "arrays": list(stored),
        "kernel": {"name": rule.kernel.name, **asdict(rule.kernel)},
        "intercept": float(rule.intercepts[0]),
        "scale": model.scaling.name,
        "schema": asdict(model.schema),
        "certificate": asdict(model.certificate),
        "status": model.status,
        "backend": model.backend,
        "C": model.C,
        "n_rows": model.n_rows,
    }
    stored[_HEADER] = np.array(strict_json(header, indent=None).encode())
    archive = io.BytesIO()  # zipfile cannot write to the null device
    np.savez(archive, **stored)
    with atomic_write(path, "wb") as file:
        file.write(archive.getbuffer())


def load_model(path: str | os.PathLike[str]) -> Model:
    """Read a model that `save_model` or `qpsvm solve` wrote. Nothing in the file is ever run."""
    try:
        file = Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a model file.") from error
    try:
        with file, np.lib.npyio.NpzFile(file, allow_pickle=False) as archive:
            header = json.loads(archive[_HEADER].item())
            if header["format"] <= FORMAT:
                return _model_from(header, {name: archive[name] for name in header["arrays"]})
    except (*DAMAGE, LookupError, TypeError, AttributeError) as error:
        raise InputError(
            f"{path} is damaged, or is not a qpsvm model ({error}). Copy it again, or make a new "
            "one with qpsvm solve."
        ) from error
    raise InputError(
        f"{path} is a model of format {header['format']}, and this qpsvm reads up to format "
        f"{FORMAT}. Upgrade qpsvm."
    )


def _model_from(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Model:
    schema, vectors = Schema.from_dict(header["schema"]), arrays.get("vectors")
    shape = len(arrays["support"]), schema.n_features
    if "vectors_data" in arrays:
        vectors = sparse.csr_array(tuple(arrays[f"vectors_{n}"] for n in _CSR_ARRAYS), shape)
        vectors.check_format(full_check=True)
    rule = DecisionRule(
        kernel=kernel_named(**header["kernel"]),
        classes=arrays["classes"],
        n_features=schema.n_features,
        feature_names=schema.feature_names,
        task="classification",
        intercepts=np.array([float(header["intercept"])]),
        support=arrays["support"],
        coefficients=arrays["coefficients"][None],
        vectors=vectors,
        w=arrays["w"][None] if "w" in arrays else None,
        origin=arrays.get("origin"),
    )
    proof = header["certificate"]
    model = Model(
        rule,
        Scaling(header["scale"], *(arrays.get(f"scaling_{name}") for name in _SCALING_ARRAYS)),
        schema,
        StoredCertificate(
            ok=proof["ok"],
            residuals={name: _number(value) for name, value in proof["residuals"].items()},
            **{name: _number(proof[name]) for name in ("gap", "primal", "dual", "tol")},
        ),
        Status(header["status"]),
        header["backend"],
        float(header["C"]),
        int(header["n_rows"]),
        arrays.get("rows"),
        arrays.get("sample_weight"),
    )
    _check_consistent(model, arrays)
    return model


def _number(value: float | str | None) -> float:
    return float("nan" if value is None else value)


def _check_consistent(model: Model, arrays: Mapping[str, Any]) -> None:
    """The archive's checksums find damaged bytes. This finds a file that was edited wrongly."""
    rule = model.rule
    k, d = len(rule.support), rule.n_features
    shapes: dict[str, tuple[int, ...]] = {"classes": (2,), "support": (k,), "coefficients": (k,)}
    if rule.kernel.name == "linear":
        shapes |= {"w": (d,), "origin": (d,)}
    elif rule.kernel.name != "precomputed" and "vectors_data" not in arrays:
        shapes["vectors"] = (k, d)
    if wrong := [name for name, shape in shapes.items() if arrays[name].shape != shape]:
        raise ValueError(f"{wrong[0]} has the wrong shape")
    numbers = [rule.intercepts, *(array for name, array in arrays.items() if name != "classes")]
    if not all(np.isfinite(array).all() for array in numbers):
        raise ValueError("a number is not finite")
    if (
        rule.support.dtype.kind != "i"
        or ((rule.support < 0) | (rule.support >= model.n_rows)).any()
    ):
        raise ValueError("a support vector's row is out of range")
