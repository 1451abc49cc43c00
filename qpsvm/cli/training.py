"""Train one model on prepared rows, for `solve` and `tune`."""

import time
import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from qpsvm.backends import Backend
from qpsvm.base.errors import InfeasibleError, InputError, NoModelError, NotOptimalWarning
from qpsvm.certificate.status import Status
from qpsvm.cli.destinations import Destination
from qpsvm.cli.options import check_settings_apply
from qpsvm.data import Prepared
from qpsvm.data.building import (
    build_problem,
    kernel_for_rows,
    parameters_of,
    prepare_rows,
    read_dataset,
    row_weights,
    settings_for,
)
from qpsvm.data.settings import CLASSIFIERS, Settings, Stage
from qpsvm.models.conversion import ESTIMATORS, as_model
from qpsvm.models.model import Model
from qpsvm.models.model_file import MODEL_FILE, save_model
from qpsvm.models.scores import Score, score
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Solution


@dataclass(frozen=True)
class Solver:
    """How to solve, as opposed to what."""

    backend: Backend
    tol: float
    time_limit: float | None = None


@dataclass(frozen=True, eq=False)
class Trained:
    """`model` is None if the solve was infeasible or failed. `facts` are the JSON's fields."""

    model: Model | None
    report: str
    facts: dict[str, Any]
    training_score: Score | None = None


def model_destination(out: str | None, data: str) -> Destination:
    return Destination.checked(out, data, MODEL_FILE, "model", ".qpsvm")


def read_training_rows(data: str, settings: Settings, **defaults: Any) -> tuple[Prepared, Settings]:
    """Return the prepared rows, and the settings with what the file or else `defaults` add."""
    check_settings_apply(Settings(**defaults | settings.given))
    dataset = read_dataset(data, settings)
    settings = Settings(**defaults | settings_for(dataset, settings).given)
    return prepare_rows(dataset, settings), settings


def estimator_for(settings: Settings, solver: Solver) -> Any:
    """An unfitted estimator with these settings, but for the scaling and the class weights."""
    from qpsvm import estimator  # It loads scikit-learn, which a single solve does without.

    (name,) = (name for name, (kind, _) in ESTIMATORS.items() if kind == settings["type"])
    return getattr(estimator, name)(
        **parameters_of(settings),
        **settings.of(Stage.KERNEL),
        backend=solver.backend,
        gap_tol=solver.tol,
        time_limit=solver.time_limit,
    )


def train(
    prepared: Prepared, settings: Settings, solver: Solver, probability: bool = False
) -> Trained:
    classifies = settings["type"] in CLASSIFIERS
    if probability and not classifies:
        raise InputError(f"{settings['type']} has no classes. Leave `probability` out.")
    if probability or (classifies and len(np.unique(np.asarray(prepared.y))) > 2):
        return _train_pairs(prepared, settings, solver, probability)
    problem = build_problem(prepared.X, prepared.y, settings, row_weights(prepared, settings))
    solution = attempt(problem, solver.backend, tol=solver.tol, time_limit=solver.time_limit)
    facts = solution_facts(solution) | {"b": None, "n_support": None}
    facts |= _problem_facts(prepared, settings, problem.kernel)
    if not solution.has_answer:
        return Trained(None, str(solution), facts)
    facts |= {"b": solution.b, "n_support": len(solution.certificate.support)}
    predicted = solution.rule.predictions_from(solution.certificate.values)
    training_score = score(solution.rule.task, predicted, prepared.y)
    return Trained(Model.of(solution, prepared), str(solution), facts, training_score)


def solution_facts(solution: Solution) -> dict[str, Any]:
    return {
        "status": solution.status,
        "message": solution.message,
        "objective": solution.objective if solution.has_answer else None,
        "gap": solution.gap,
        "backend": solution.backend,
        "method": solution.method,
        "seconds": solution.timings.total,
    }


def saved(trained: Trained, prepared: Prepared, destination: Destination) -> Trained:
    """Save the model. Return `trained` with the scores and the file in its report and facts."""
    model, lines = trained.model, [trained.report]
    facts = trained.facts | {"model": None, "data": prepared.dataset.summary()}
    if model is None:
        return replace(trained, report=f"{trained.report}\nNo model was saved.", facts=facts)
    facts["model"], sentence = destination.save(save_model, model)
    scores = {"training": trained.training_score}
    if len(prepared.held_out_rows):
        predicted = model.rule.predict(prepared.held_out_X)
        scores["held_out"] = score(model.rule.task, predicted, prepared.held_out_y)
    for rows, found in scores.items():
        assert found is not None
        facts |= {f"{rows}_{name}": value for name, value in found.summary().items()}
        lines.append(f"{rows.replace('_', '-').capitalize()} {found}")
    return replace(trained, report="\n".join([*lines, sentence]), facts=facts)


def _problem_facts(prepared: Prepared, settings: Settings, kernel: Any) -> dict[str, Any]:
    return {
        "n_rows": prepared.X.shape[0],
        "n_features": prepared.X.shape[1],
        "type": settings["type"],
        **parameters_of(settings),
        "kernel": {"name": kernel.name, **asdict(kernel)},
        "scale": settings["scale"],
    }


def _train_pairs(
    prepared: Prepared, settings: Settings, solver: Solver, probability: bool
) -> Trained:
    """Train one against one. The objective is the sum over the pairs, and the gap the largest."""
    weights = row_weights(prepared, settings)
    kernel = kernel_for_rows(prepared.X, settings, weights)
    estimator = estimator_for(settings, solver)
    estimator.set_params(**asdict(kernel), probability=probability, random_state=settings["seed"])
    began = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NotOptimalWarning)
        try:
            estimator.fit(prepared.X, prepared.y, weights)
        except (InfeasibleError, NoModelError) as error:
            status = Status.INFEASIBLE if isinstance(error, InfeasibleError) else Status.FAILED
            facts: dict[str, Any] = {
                "status": status,
                "message": str(error),
                "objective": None,
                "gap": None,
            }
            facts |= _problem_facts(prepared, settings, kernel)
            return Trained(None, f"{status}\n{error}", facts)
    seconds = time.perf_counter() - began
    model = replace(as_model(estimator), sample_weight=weights).trained_on(prepared)
    certificates = estimator.certificates_
    facts = {
        "status": model.status,
        "message": " ".join(str(warning.message) for warning in caught),
        "objective": sum(certificate.primal for certificate in certificates),
        "gap": max(certificate.gap for certificate in certificates),
        "backend": model.backend,
        "method": "one against one",
        "seconds": seconds,
        "b": model.b,
        "n_support": len(model.rule.support),
        "classes": model.classes,
        **_problem_facts(prepared, settings, kernel),
    }
    lines = [
        str(model),
        f"{model.status} by {model.backend} (one against one) in {seconds:.3g} s",
        facts["message"],
        f"  {sum(c.ok for c in certificates):,} of {len(certificates):,} pairs of classes are "
        f"optimal; the largest gap is {facts['gap']:.1e}",
        f"  {facts['n_support']:,} of {prepared.X.shape[0]:,} rows are support vectors",
    ]
    training_score = score(model.rule.task, model.rule.predict(prepared.X), prepared.y)
    return Trained(model, "\n".join(filter(None, lines)), facts, training_score)
