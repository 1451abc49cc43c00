"""Run one job of a search: solve its groups in batches, and score the answers."""

import copy
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.estimator.answers import Answers, are_certified, scales
from qpsvm.estimator.base import BaseSVM
from qpsvm.estimator.classifier import BaseClassifier, asks_for_probabilities
from qpsvm.estimator.search_features import Features, Fold, PipelineFeatures
from qpsvm.estimator.search_plan import Group, Job, Plan
from qpsvm.estimator.search_scoring import Record, Scoring
from qpsvm.estimator.training import ClassPairs, TrainingSet
from qpsvm.kernels import Kernel
from qpsvm.kernels.gram import Convexity
from qpsvm.machine.settings import settings
from qpsvm.solving.batch import Batch, Tasks

# What a batch and its duals keep for each row of each task: some twenty numbers in regression.
_BYTES_PER_ENTRY = 160
# Held-out rows are taken so few at a time that all tasks together have about this many values.
_VALUES_AT_ONCE = 1 << 22


@dataclass(frozen=True, eq=False)
class _Part:
    """Some candidates of a group on one fold: a task for each problem and each candidate."""

    svm: BaseSVM
    kernel: Kernel
    fold: Fold
    training: TrainingSet
    candidates: list[int]
    settings: dict[str, Floats]

    @property
    def n_entries(self) -> int:
        return len(self.training.rows) * len(self.candidates)

    def tasks(self) -> Tasks:
        return replace(self.training, rows=self.fold.train[self.training.rows]).tasks(self.settings)


def run_job(
    job: Job, plan: Plan, scoring: Scoring, report: Callable[[int], None] = lambda done: None
) -> dict[tuple[int, int], Record]:
    """Return a record for each (candidate, split). `report` is told how many are done.

    Whatever a batch cannot give, because an input is bad or an answer is not certified, is left
    to a separate fit. Errors and warnings are then those of scikit-learn's search.
    """
    records: dict[tuple[int, int], Record] = {}
    try:
        features = (Features if plan.step is None else PipelineFeatures).of(job, plan, scoring)
    except Exception:  # A pipeline's own steps may raise anything.
        features = None

    def report_batch(done: int) -> None:
        report(len(records) + done)

    for group in sorted(job.groups, key=lambda group: group.kernel_order):
        if features and group.settings:
            n_alike = job.count_kernels(group.svm.kernel)
            for parts in _batches(group, features):
                records.update(_run_batch(parts, features, n_alike, report_batch))
        for candidate in group.candidates:
            for split in job.splits:
                if (candidate, split) not in records:
                    parameters = plan.candidates[candidate]
                    records[candidate, split] = scoring.of_separate_fit(parameters, split)
                    report(len(records))
    return records


def _batches(group: Group, features: Features) -> Iterator[list[_Part]]:
    """Gather as many parts with the same kernel as the memory budget allows."""
    most_entries = settings().memory_bytes // _BYTES_PER_ENTRY
    parts: list[_Part] = []
    entries = 0
    for part in _parts(group, features, most_entries):
        if parts and (part.kernel != parts[0].kernel or entries + part.n_entries > most_entries):
            yield parts
            parts, entries = [], 0
        parts.append(part)
        entries += part.n_entries
    if parts:
        yield parts


def _parts(group: Group, features: Features, most_entries: int) -> Iterator[_Part]:
    assert group.settings
    for fold in features.folds:
        try:
            training = features.training_set(group.svm, fold)
            kernel = features.kernel(group.svm, fold)
        except ValueError:
            continue
        places = training.are_feasible(group.settings).nonzero()[0]
        step = max(1, most_entries // len(training.rows))
        for first in range(0, len(places), step):
            some = places[first : first + step]
            values = {name: array[some] for name, array in group.settings.items()}
            candidates = [group.candidates[place] for place in some.tolist()]
            yield _Part(group.svm, kernel, fold, training, candidates, values)


def _run_batch(
    parts: list[_Part], features: Features, n_alike: int, report: Callable[[int], None]
) -> dict[tuple[int, int], Record]:
    """Return the records of those candidates and splits whose answers are certified."""
    began, n_fits = time.perf_counter(), sum(len(part.candidates) for part in parts)
    try:
        gram = features.gram(parts[0].kernel, n_alike)
        if gram.convexity is Convexity.INDEFINITE:
            return {}  # Which KKT point is found would depend on the start.
        batch = parts[0].svm._solve_tasks(
            gram,
            _joined([part.tasks() for part in parts]),
            progress=lambda done, total: report((n_fits - 1) * done // total),
        )
    except ValueError:
        return {}
    about_fit = {"fit_time": (time.perf_counter() - began) / n_fits, "fit_error": None}

    records, first = {}, 0
    for part in parts:
        shape = part.training.n_problems, len(part.candidates)
        tasks = first + np.arange(shape[0] * shape[1]).reshape(shape)
        first += tasks.size
        for place, record in _scores(part, features, batch, tasks):
            records[part.candidates[place], part.fold.split] = record | about_fit
    return records


def _joined(many: list[Tasks]) -> Tasks:
    if len(many) == 1:
        return many[0]
    lengths = np.concatenate([np.diff(tasks.starts) for tasks in many])
    return Tasks(
        np.concatenate([[0], lengths.cumsum()]),
        np.concatenate([tasks.rows for tasks in many]),
        np.concatenate([tasks.y for tasks in many]),
        np.concatenate([tasks.weights for tasks in many]),
        {name: np.concatenate([t.parameters[name] for t in many]) for name in many[0].parameters},
    )


def _scores(
    part: _Part, features: Features, batch: Batch, tasks: Indices
) -> Iterator[tuple[int, Record]]:
    """Yield each certified candidate's place and scores. `tasks` is (problems, candidates)."""
    began = time.perf_counter()
    by_metrics = _scores_by_metrics(part, features, batch, tasks)
    score_time = (time.perf_counter() - began) / len(part.candidates)
    for place in np.flatnonzero(are_certified(batch)[tasks].all(axis=0)).tolist():
        if place in by_metrics:
            yield place, by_metrics[place] | {"score_time": score_time}
        elif not asks_for_probabilities(part.svm):
            svm = copy.copy(part.svm)
            svm.__dict__.update(
                {name: array[place].item() for name, array in part.settings.items()}
            )
            model = features.model(svm, part.fold, part.training, Answers(batch, tasks[:, place]))
            yield place, features.scoring.of_model(model, part.fold.split)


def _scores_by_metrics(
    part: _Part, features: Features, batch: Batch, tasks: Indices
) -> dict[int, Record]:
    """Return the scores of the candidates for which all our metrics are defined, by their place."""
    scoring, training = features.scoring, part.training
    metrics = scoring.metrics(features.classes)
    if not metrics or training.task == "one-class" or not all(map(len, part.fold.scored.values())):
        return {}
    if isinstance(training, ClassPairs) and not training.has_weight.all():
        return {}

    records: list[Record] = [{} for _ in part.candidates]
    defined = np.ones(len(records), bool)
    for side, rows in part.fold.scored.items():
        truth, weights = features.truth[rows], scoring.weights(part.fold.split, side)
        values, labels = _outputs(part, features, batch, tasks, rows)
        with np.errstate(all="ignore"):
            scores = np.array(
                [
                    m.score(truth, values if m.takes_values else labels, weights)
                    for m in metrics.values()
                ]
            )
        defined &= np.isfinite(scores).all(axis=0)
        for record, own in zip(records, scores.T.tolist(), strict=True):
            record[side] = own[0] if None in metrics else dict(zip(metrics, own, strict=True))
    return {place: records[place] for place in defined.nonzero()[0].tolist()}


def _outputs(
    part: _Part, features: Features, batch: Batch, tasks: Indices, rows: Indices
) -> tuple[Floats, Indices]:
    """Return the first problem's values and the predicted labels, each as (candidates, rows).

    A label is a place in the classes of all rows, which a fold may not all have.
    """
    n_problems, n_candidates = tasks.shape
    span = slice(tasks[0, 0], tasks[-1, -1] + 1)
    first_values = np.empty((n_candidates, len(rows)))
    labels = np.zeros((n_candidates, len(rows)), np.intp)
    step = max(1, _VALUES_AT_ONCE // tasks.size)
    for top in range(0, len(rows), step):
        chunk = slice(top, top + step)
        values = batch.values(rows[chunk], span) * scales(batch, span)[:, None]
        first_values[:, chunk] = values[:n_candidates]
        if isinstance(part.svm, BaseClassifier) and isinstance(part.training, ClassPairs):
            assert features.classes is not None
            classes = features.classes.searchsorted(part.training.classes)
            winners = part.svm._winners(values.reshape(n_problems, -1).T, len(classes))
            labels[:, chunk] = classes[winners].reshape(n_candidates, -1)
    return first_values, labels
