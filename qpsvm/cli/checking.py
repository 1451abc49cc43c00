"""For `qpsvm verify`: pose the problem that each kind of stored answer belongs to, and check it."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.cli.options import check_settings_apply
from qpsvm.cli.printing import say
from qpsvm.cli.training import read_training_rows
from qpsvm.data import Dataset, Prepared, read_for_model
from qpsvm.data.building import (
    build_problem,
    kernel_for_rows,
    parameters_of,
    prepare_rows,
    read_dataset,
    row_weights,
)
from qpsvm.data.qp_files import read_qp
from qpsvm.data.settings import Settings, Stage, names_in
from qpsvm.kernels import Kernel
from qpsvm.models.answers import read_qp_point, read_vector
from qpsvm.models.audit import PairCertificates, Training, audit
from qpsvm.models.libsvm_model import read_libsvm_model
from qpsvm.models.model import UNVERIFIED, Model
from qpsvm.models.model_file import load_model
from qpsvm.models.vectors import holds_vectors, located_by_number, located_by_value
from qpsvm.qp.certificate import QPCertificate
from qpsvm.solving.verification import verify

_NOT_ITS_ROWS = "The model's support vectors are not these rows. Give the data it was trained on."


@dataclass(frozen=True, eq=False)
class Checked:
    """A certificate, with an account of the problem in words and as the JSON's fields."""

    certificate: Any
    heading: str
    facts: dict[str, Any]


def check_qp(data: str, path: str, tol: float) -> Checked:
    qp = read_qp(data)
    point, notes = read_qp_point(path, qp.n_variables)
    _say_notes(path, notes)
    return Checked(verify(qp, **point, tol=tol), str(qp), {"n_variables": qp.n_variables})


def check_vectors(
    data: str, settings: Settings, alpha: str | None, w: str | None, b: float | None, tol: float
) -> Checked:
    """Check the answer in the files `alpha` and `w`, of which one may be missing."""
    prepared, settings = read_training_rows(data, settings)
    if len(prepared.dataset.schema.classes) > 2 and settings["positive"] is None:
        raise InputError(
            f"One alpha or w is an answer for two classes, but {data} has more. Set one against "
            "the rest with `positive`, or give a `model`."
        )
    problem = build_problem(prepared.X, prepared.y, settings, row_weights(prepared, settings))
    multipliers = _read_if_given(alpha, problem.n_rows, "alpha", "row")
    weights = _read_if_given(w, problem.n_features, "w", "feature")
    return _checked(verify(problem, multipliers, b, weights, tol), prepared, problem)


def check_libsvm_model(data: str, settings: Settings, path: str, tol: float) -> Checked:
    model = read_libsvm_model(path)
    in_file = {"type", *names_in(Stage.KERNEL)}
    if settings.given.keys() & in_file:
        say(f"Note: the model file sets {model.kind} and {model.rule.kernel}.", err=True)
    given = {name: value for name, value in settings.given.items() if name not in in_file}
    prepared, settings = read_training_rows(data, Settings(**given | {"type": model.kind}))
    schema = prepared.dataset.schema
    if schema.first_index not in (None, model.schema.first_index):
        model = read_libsvm_model(path, schema.first_index)
    rule = located_by_value(model.rule, prepared.X, prepared.y, schema)
    training = _training(prepared, settings, rule.kernel, row_weights(prepared, settings))
    return _checked(audit(rule, training, tol), prepared, training)


def check_qpsvm_model(data: str, settings: Settings, path: str, tol: float) -> Checked:
    """The model brings its settings, and each one that the user gives overrides its own."""
    model, given = load_model(path), settings.given
    rule = model.rule
    if given.get("type", model.kind) != model.kind:
        raise InputError(f"{path} holds a model of the type {model.kind}. Leave `type` out.")
    stored = {"type": model.kind, **model.parameters, "scale": model.scaling.name}
    settings = _settings_of_kernel(rule.kernel).replace(**stored | given)
    check_settings_apply(Settings(**{"type": model.kind, "kernel": rule.kernel.name} | given))
    dataset = _dataset_trained_on(data, model, settings)
    prepared = replace(_rows_trained_on(model, dataset, settings), dataset=dataset)
    X, y = prepared.X, prepared.y
    if model.n_rows not in (None, X.shape[0]) or X.shape[1] != rule.n_features:
        raise InputError(
            f"The model was trained on {model.n_rows} × {rule.n_features} values, but the data "
            f"has {X.shape[0]} × {X.shape[1]}. Give the data it was trained on."
        )
    if "class_weight" in given:
        weights = row_weights(prepared, settings)
    else:
        weights = model.class_weight_of_rows(y, X.shape[0])
        if model.sample_weight is not None:
            weights = weights * model.sample_weight
    training = _training(prepared, settings, kernel_for_rows(X, settings, weights), weights)
    if model.n_rows is None:  # It was converted from a LIBSVM file.
        rule = located_by_value(rule, X, y, prepared.dataset.schema)
    elif model.status == UNVERIFIED:
        rule = located_by_number(rule, X, y, training.weights) or rule
    certificate = audit(rule, training, tol, check_w=model.n_rows is not None)
    if certificate.ok and model.n_rows is not None and not holds_vectors(rule, X, y):
        raise InputError(_NOT_ITS_ROWS)
    return _checked(certificate, prepared, training)


def certificate_facts(certificate: Any) -> dict[str, Any]:
    facts = {"ok": certificate.ok, "gap": certificate.gap, "hints": certificate.hints}
    if isinstance(certificate, PairCertificates):
        pairs = certificate.certificates.items()
        return facts | {"pairs": [{"classes": pair, **certificate_facts(c)} for pair, c in pairs]}
    facts |= {"objective": certificate.primal, "dual": certificate.dual, "tol": certificate.tol}
    facts["notes"] = certificate.notes
    facts["conditions"] = {
        name: {
            "ok": condition.ok,
            "residual": condition.residual,
            "limit": condition.limit,
            "rows": getattr(condition, "row_names", condition.rows),
        }
        for name, condition in certificate.conditions.items()
    }
    if isinstance(certificate, QPCertificate):
        return facts
    return facts | {
        "b": certificate.b,
        "b_interval": certificate.b_interval,
        "worst_rows": certificate.worst_rows,
        "witness": certificate.witness and str(certificate.witness),
    }


def _settings_of_kernel(kernel: Kernel) -> Settings:
    try:
        return Settings(kernel=kernel.name, **asdict(kernel))
    except InputError:  # The settings admit every kernel that makes the problem convex.
        raise InputError(f"{kernel} is indefinite, so no answer can be proved.") from None


def _read_if_given(path: str | None, length: int, name: str, per: str) -> Floats | None:
    if path is None:
        return None
    vector, notes = read_vector(path, length, name, per)
    _say_notes(path, notes)
    return vector


def _say_notes(path: str, notes: list[str]) -> None:
    for note in notes:
        say(f"{path}: {note}", err=True)


def _checked(certificate: Any, prepared: Prepared, problem: object) -> Checked:
    dataset, (n_rows, n_features) = prepared.dataset, prepared.X.shape
    facts = {"n_rows": n_rows, "n_features": n_features, "data": dataset.summary()}
    return Checked(certificate, f"{dataset.describe()}\n\n{problem}", facts)


def _training(
    prepared: Prepared, settings: Settings, kernel: Kernel, weights: Floats | None
) -> Training:
    X, y = prepared.X, prepared.y
    weights = np.ones(X.shape[0]) if weights is None else weights
    return Training(settings["type"], parameters_of(settings), kernel, X, y, weights)


def _dataset_trained_on(data: str, model: Model, settings: Settings) -> Dataset:
    """Find the columns as the model remembers them, unless the user chooses columns anew."""
    if settings.given.keys() & names_in(Stage.READING):
        return read_dataset(data, settings)
    missing = model.schema.missing
    return read_for_model(data, model.schema, missing=missing, **settings.of(Stage.FILE))


def _rows_trained_on(model: Model, dataset: Dataset, settings: Settings) -> Prepared:
    """The model's own subset and scaling, unless the settings name others."""
    if settings["n"] is None and model.rows is not None:
        if model.rows.max() >= dataset.X.shape[0]:
            raise InputError(f"{dataset.source} lacks rows that the model was trained on.")
        dataset = _subset(dataset, model.rows, model.rule.kernel.name == "precomputed")
    if settings["scale"] != model.scaling.name:
        return prepare_rows(dataset, settings)
    prepared = prepare_rows(dataset, settings.replace(scale="none"))
    return replace(prepared, X=model.scaling.apply(prepared.X))


def _subset(dataset: Dataset, rows: Any, is_kernel: bool) -> Dataset:
    by_row = {"y": dataset.y, "sample_weight": dataset.sample_weight}
    kept: dict[str, Any] = {name: a[rows] for name, a in by_row.items() if a is not None}
    return replace(dataset, X=dataset.X[rows][:, rows] if is_kernel else dataset.X[rows], **kept)
