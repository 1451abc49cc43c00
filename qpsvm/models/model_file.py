"""The model file: a NumPy archive of plain arrays, one of which is a JSON header.

Every format that was ever written must stay readable. tests/models/fixtures holds one of each.
"""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.base.errors import InputError
from qpsvm.base.storage import ArchiveFormat, FilePath
from qpsvm.data import Prepared, Scaling, Schema
from qpsvm.kernels import Precomputed, kernel_named
from qpsvm.models.conversion import as_model
from qpsvm.models.libsvm_model import is_libsvm_model, read_libsvm_model
from qpsvm.models.model import Model, StoredCertificate
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.decision_arrays import checked, from_arrays, to_arrays

MODEL_FILE = ArchiveFormat("a qpsvm model", "qpsvm_model", version=2)
_PLAIN_FIELDS = "kind", "parameters", "status", "backend", "break_ties", "n_rows"
_ARRAY_FIELDS = "rows", "sample_weight", "class_weights"
_SCALING_ARRAYS = "origin", "mean", "deviation"
_RULE_PREFIX = "rule_"


def save_model(model: Any, path: FilePath, prepared: Prepared | None = None) -> None:
    """Write a trained SVM to a model file, atomically.

    Parameters
    ----------
    model : Solution, Model or fitted estimator
        An estimator is an SVC, NuSVC, SVR, NuSVR or OneClassSVM of qpsvm or of scikit-learn. It
        may stand at the end of a pipeline of scalers, or be the best estimator of a search.
    path : str or path
        A file that is already there is replaced.
    prepared : Prepared, optional
        What `qpsvm.data.prepare` returned for the training data. It adds the scaling and the names.

    Examples
    --------
    >>> import qpsvm
    >>> qpsvm.save_model(qpsvm.SVC().fit([[0], [1]], ["no", "yes"]), "answers.qpsvm")
    """
    model = as_model(model)
    if prepared is not None:
        model = model.trained_on(prepared)
    header = {name: getattr(model, name) for name in _PLAIN_FIELDS}
    header["scale"] = model.scaling.name
    header["schema"] = asdict(model.schema)
    header["certificate"] = asdict(model.certificate)
    arrays = {name: getattr(model, name) for name in _ARRAY_FIELDS}
    arrays |= {f"scaling_{name}": getattr(model.scaling, name) for name in _SCALING_ARRAYS}
    arrays |= {_RULE_PREFIX + name: array for name, array in to_arrays(model.rule).items()}
    MODEL_FILE.write(path, header, arrays)


def load_model(path: FilePath) -> Model:
    """Read a model file. Nothing in the file is ever run.

    Parameters
    ----------
    path : str or path
        A file that `save_model` or a qpsvm command wrote, or a model of LIBSVM's svm-train.

    Returns
    -------
    Model

    Examples
    --------
    >>> import qpsvm
    >>> qpsvm.save_model(qpsvm.SVC().fit([[0], [1]], ["no", "yes"]), "answers.qpsvm")
    >>> qpsvm.load_model("answers.qpsvm").predict([[0.9]]).tolist()
    ['yes']
    """
    try:
        if is_libsvm_model(path):
            return read_libsvm_model(path)
        with MODEL_FILE.read(path) as (header, arrays):
            read = _from_format_1 if header["format"] == 1 else _from_format_2
            return _consistent(read(header, arrays))
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}. Give the path of a model file.") from error


def _from_format_2(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Model:
    of_rule = [name for name in arrays if name.startswith(_RULE_PREFIX)]
    rule = from_arrays({name.removeprefix(_RULE_PREFIX): arrays[name] for name in of_rule})
    return _model_with(rule, header, arrays)


def _from_format_1(header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Model:
    """Format 1 holds a C-SVC of two classes, and its header has "inf" and null for inf and NaN."""
    n_features, vectors = header["schema"]["n_features"], arrays.get("vectors")
    if "vectors_data" in arrays:
        parts = tuple(arrays[f"vectors_{name}"] for name in ("data", "indices", "indptr"))
        vectors = sp.csr_array(parts, shape=(len(arrays["support"]), n_features))
        vectors.check_format(full_check=True)
    rule = DecisionRule(
        task="classification",
        kernel=kernel_named(**header["kernel"]),
        n_features=n_features,
        support=arrays["support"],
        coefficients=arrays["coefficients"][None],
        intercepts=np.array([float(header["intercept"])]),
        classes=arrays["classes"],
        vectors=vectors,
        w=arrays["w"][None] if "w" in arrays else None,
        origin=arrays.get("origin"),
    )
    added = {"kind": "c-svc", "parameters": {"C": float(header["C"])}, "break_ties": False}
    return _model_with(checked(rule), {**header, **added}, arrays)


def _model_with(rule: DecisionRule, header: Mapping[str, Any], arrays: Mapping[str, Any]) -> Model:
    stored = header["certificate"]
    certificate = StoredCertificate(
        ok=stored["ok"],
        notes=tuple(stored.get("notes", ())),
        residuals={name: _number(value) for name, value in stored["residuals"].items()},
        **{name: _number(stored[name]) for name in ("gap", "primal", "dual", "tol")},
    )
    fields = {name: header[name] for name in _PLAIN_FIELDS}
    fields |= {name: arrays.get(name) for name in _ARRAY_FIELDS}
    return Model(
        rule=rule,
        schema=Schema.from_dict(header["schema"]),
        scaling=Scaling(header["scale"], *(arrays.get(f"scaling_{n}") for n in _SCALING_ARRAYS)),
        certificate=certificate,
        **fields,
    )


def _number(value: float | str | None) -> float:
    return float("nan" if value is None else value)


def _consistent(model: Model) -> Model:
    """The archive's checksums find damaged bytes. This finds a file that was edited wrongly."""
    rule = model.rule
    if model.n_rows is not None and rule.support.max(initial=-1) >= model.n_rows:
        raise ValueError("a support vector's row is out of range")
    lengths = {"rows": model.n_rows, "sample_weight": model.n_rows}
    lengths["class_weights"] = None if rule.classes is None else len(rule.classes)
    for name, length in lengths.items():
        array = getattr(model, name)
        if array is not None and (array.shape != (length,) or not (array >= 0).all()):
            raise ValueError(f"{name} has the wrong shape or a negative entry")
    if model.rows is not None and isinstance(rule.kernel, Precomputed):
        widths_fit = model.rows.max() < model.schema.n_features
    else:
        widths_fit = model.schema.n_features == rule.n_features
    if not widths_fit:
        raise ValueError("the number of features is inconsistent")
    return model
