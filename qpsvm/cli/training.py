"""Train one model on prepared rows, for `solve` and `tune`."""

import time
import warnings
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.backends import Backend
from qpsvm.backends.admission import load_solver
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
from qpsvm.data.settings import CLASSIFIERS, ONE_CLASS, Settings, Stage
from qpsvm.models.conversion import ESTIMATORS, as_model
from qpsvm.models.model import Model
from qpsvm.models.model_file import MODEL_FILE, save_model
from qpsvm.models.scores import Score, score
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Solution

# More labels than this are taken for a slip: 1,000 classes already make half a million pairs.
_MOST_CLASSES = 1000
# The limit for labels that have fractions, or that most rows do not share with another row.
_MOST_DOUBTFUL_CLASSES = 20


@dataclass(frozen=True)
class Solver:
    """How to solve, as opposed to what."""

    backend: Backend
    tol: float
    time_limit: float | None = None


@dataclass(frozen=True, eq=False)
class Trained:
    """`facts` are the JSON's fields. There is no model without an answer, or if its w is 0."""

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


def class_labels(prepared: Prepared) -> NDArray[Any]:
    """The labels as an estimator takes them. Refuse those that cannot be meant as classes."""
    classes = np.unique(prepared.y)
    has_fractions = classes.dtype.kind == "f" and (classes % 1 != 0).any()
    are_measurements = has_fractions or 2 * len(classes) > len(prepared.y)
    if len(classes) > (_MOST_DOUBTFUL_CLASSES if are_measurements else _MOST_CLASSES):
        raise InputError(
            f"The {len(prepared.y):,} rows have {len(classes):,} different labels, which is too "
            "many for classes. For regression, give `type='epsilon-svr'`. Or else choose another "
            "column with `label`, or set one class against the rest with `positive`."
        )
    # scikit-learn refuses labels such as 2.5, so their ranks stand in for them.
    return np.searchsorted(classes, prepared.y) if has_fractions else prepared.y


def check_probability(settings: Settings, probability: bool) -> None:
    if probability and settings["type"] not in CLASSIFIERS:
        raise InputError(f"{settings['type']} has no classes. Leave `probability` out.")


def train(
    prepared: Prepared, settings: Settings, solver: Solver, probability: bool = False
) -> Trained:
    check_probability(settings, probability)
    classifies = settings["type"] in CLASSIFIERS
    if probability or (classifies and len(np.unique(prepared.y)) > 2):
        return _train_pairs(prepared, settings, solver, probability)
    problem = build_problem(prepared.X, prepared.y, settings, row_weights(prepared, settings))
    solution = attempt(problem, solver.backend, tol=solver.tol, time_limit=solver.time_limit)
    facts = solution_facts(solution) | {"b": None, "n_support": None}
    facts |= _problem_facts(prepared, settings, problem.kernel)
    if not solution.has_answer or solution.certificate.degenerate:
        return Trained(None, str(solution), facts)
    facts |= {"b": solution.b, "n_support": len(solution.certificate.support)}
    predicted = solution.rule.predictions_from(solution.certificate.values)
    if settings["type"] == ONE_CLASS:
        # Many rows lie exactly on the boundary, where only `predict` itself tells their side.
        predicted = solution.rule.predict(prepared.X)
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
    labels = class_labels(prepared)
    weights = row_weights(prepared, settings)
    kernel = kernel_for_rows(prepared.X, settings, weights)
    estimator = estimator_for(settings, solver)
    estimator.set_params(**asdict(kernel), probability=probability, random_state=settings["seed"])
    load_solver(solver.backend)
    began = time.perf_counter()
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", NotOptimalWarning)
        try:
            estimator.fit(prepared.X, labels, weights)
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
    model = as_model(estimator)
    own_label = dict(zip(labels.tolist(), prepared.y.tolist(), strict=True))
    rule = replace(model.rule, classes=np.array([own_label[c] for c in estimator.classes_]))
    model = replace(model, rule=rule, sample_weight=weights).trained_on(prepared)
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
    report = "\n".join(filter(None, lines))
    if any(certificate.degenerate for certificate in certificates):
        return Trained(None, report, facts)
    training_score = score(model.rule.task, model.rule.predict(prepared.X), prepared.y)
    return Trained(model, report, facts, training_score)
