"""`qpsvm verify`"""

from __future__ import annotations

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpsvm.base.errors import InputError
from qpsvm.cli.options import check_settings_apply, json_option, problem_options, tol_option
from qpsvm.cli.printing import CHECK_FAILED, print_json, say, stop
from qpsvm.data.settings import Settings, Stage

if TYPE_CHECKING:
    from qpsvm.data import Dataset
    from qpsvm.svm.certificate import SVMCertificate
    from qpsvm.svm.classification import Problem

    Verified = tuple[Dataset, Problem, SVMCertificate]


@click.command()
@click.argument("data")
@problem_options
@click.option("--alpha", metavar="FILE", help="One alpha for each row, as text or .npy.")
@click.option("--b", type=float, help="With --alpha: the b of f(x) = w.x + b.  [default: the best]")
@click.option("--model", metavar="FILE", help="A LIBSVM model file, or one from qpsvm solve.")
@tol_option
@json_option
def verify(
    data: str,
    settings: Settings,
    alpha: str | None,
    b: float | None,
    model: str | None,
    tol: float,
    as_json: bool,
) -> None:
    """Check an answer to the problem on DATA against the KKT conditions and the duality gap.

    A LIBSVM model brings its kernel, but not its C. A qpsvm model brings every problem option.
    """
    if alpha is not None and model is None:
        dataset, problem, certificate = _verify_alpha(data, settings, alpha, b, tol)
    elif model is not None and alpha is None and b is None:
        with Path(model).expanduser().open("rb") as file:
            check = _verify_ours if file.read(2) == b"PK" else _verify_libsvm
        dataset, problem, certificate = check(data, settings, model, tol)
    else:
        raise InputError("Give either --alpha FILE, with --b if you have it, or --model FILE.")
    if as_json:
        print_json({**_document(problem, certificate), "data": dataset.summary()})
    else:
        say(f"{dataset.describe()}\n\n{problem}\n{certificate}")
    if not certificate.ok:
        stop(CHECK_FAILED)


def _problem(dataset: Dataset, settings: Settings) -> Problem:
    from qpsvm.data.building import build_problem, prepare_rows, row_weights

    for note in check_settings_apply(settings):
        say(note, err=True)
    prepared = prepare_rows(dataset, settings)
    return build_problem(prepared.X, prepared.y, settings, row_weights(prepared, settings))


def _verify_alpha(
    data: str, settings: Settings, path: str, b: float | None, tol: float
) -> Verified:
    import qpsvm
    from qpsvm.data.building import read_dataset
    from qpsvm.models.answers import read_alpha

    dataset = read_dataset(data, settings)
    problem = _problem(dataset, settings)
    alpha, notes = read_alpha(path, problem.n_rows)
    for note in notes:
        say(f"{path}: {note}", err=True)
    return dataset, problem, qpsvm.verify(problem, alpha, b, tol=tol)


def _verify_libsvm(data: str, settings: Settings, path: str, tol: float) -> Verified:
    import qpsvm
    from qpsvm.data.building import read_dataset
    from qpsvm.models.libsvm_model import LibsvmModel

    dataset = read_dataset(data, settings)
    model = LibsvmModel.read(path, 0 if dataset.schema.first_index == 0 else 1)
    if settings.given.keys() & {"kernel", "gamma", "degree", "coef0"}:
        say(f"Note: the kernel comes from the model file: {model.kernel}.", err=True)
    problem = _problem(dataset, settings.replace(kernel=model.kernel.name, **asdict(model.kernel)))
    return dataset, problem, qpsvm.verify(problem, *model.answer(problem, dataset.schema), tol=tol)


def _verify_ours(data: str, settings: Settings, path: str, tol: float) -> Verified:
    import qpsvm
    from qpsvm.data import read_for_model
    from qpsvm.data.building import build_problem, read_dataset
    from qpsvm.models.answers import training_data, verify_model

    model, given = qpsvm.load_model(path), settings.given
    stored = {"C": model.C, "kernel": model.rule.kernel.name, **asdict(model.rule.kernel)}
    stored["scale"] = model.scaling.name
    settings = Settings(**(stored | given))
    if given.keys() & {"label", "positive", "drop"}:
        dataset = read_dataset(data, settings)
    else:
        dataset = read_for_model(data, model.schema)
    X, y = training_data(model, dataset, **settings.of(Stage.PREPARING))
    weights = model.sample_weight if len(y) == model.n_rows else None
    problem = build_problem(X, y, settings, weights)
    return dataset, problem, verify_model(problem, model, tol)


def _document(problem: Problem, certificate: SVMCertificate) -> dict[str, Any]:
    return {
        "ok": certificate.ok,
        "gap": certificate.gap,
        "objective": certificate.primal,
        "dual": certificate.dual,
        "b": certificate.b,
        "b_interval": certificate.b_interval,
        "tol": certificate.tol,
        "n_rows": problem.n_rows,
        "n_features": problem.n_features,
        "conditions": {
            name: {"ok": c.ok, "residual": c.residual, "limit": c.limit, "rows": c.rows}
            for name, c in certificate.conditions.items()
        },
        "worst_rows": certificate.worst_rows,
        "hints": certificate.hints,
        "witness": certificate.witness and str(certificate.witness),
    }
