"""scikit-learn's common scores, computed for all candidates of a search at once.

Each takes the truth, (rows,), the candidates' outputs, (candidates, rows), and the rows' weights.
Labels are numbered from 0. Where scikit-learn would warn or raise, because a score is undefined,
the result is NaN, and the search then asks scikit-learn's own scorer.
"""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata

from qpsvm.base.arrays import Floats, Indices


class _Counts(NamedTuple):
    """Weighted counts of rows by class: (classes,) for `actual`, else (candidates, classes)."""

    actual: Floats
    predicted: Floats
    correct: Floats

    @classmethod
    def of(cls, truth: Indices, predicted: Indices, weights: Floats) -> "_Counts":
        n_classes = max(2, truth.max() + 1, predicted.max() + 1)
        cells = (predicted + n_classes * np.arange(len(predicted))[:, None]).ravel()

        def count(counted: NDArray[Any]) -> Floats:
            counts = np.bincount(cells, (counted * weights).ravel(), len(predicted) * n_classes)
            return counts.reshape(-1, n_classes).astype(float)

        actual = np.bincount(truth, weights, n_classes).astype(float)
        return cls(actual, count(np.ones(predicted.shape)), count(predicted == truth))


def _mean(terms: NDArray[Any], weights: Floats) -> Floats:
    return (terms * weights).sum(axis=-1) / weights.sum()


def _accuracy(truth: Indices, predicted: Indices, weights: Floats) -> Floats:
    return _mean(predicted == truth, weights)


def _balanced_accuracy(truth: Indices, predicted: Indices, weights: Floats) -> Floats:
    counts = _Counts.of(truth, predicted, weights)
    return (counts.correct / counts.actual).mean(axis=1)


def _f1(truth: Indices, predicted: Indices, weights: Floats, average: str) -> Floats:
    counts = _Counts.of(truth, predicted, weights)
    by_class = 2 * counts.correct / (counts.actual + counts.predicted)
    if average == "binary":
        return by_class[:, 1]
    return np.average(by_class, axis=1, weights=counts.actual if average == "weighted" else None)


def _roc_auc(truth: Indices, values: Floats, weights: Floats) -> Floats:
    """The chance that a positive row outranks a negative one (Mann and Whitney's U)."""
    if weights.min() != weights.max():
        return np.full(len(values), np.nan)
    n_positive = truth.sum()
    wins = rankdata(values, axis=1) @ truth - n_positive * (n_positive + 1) / 2
    return wins / (n_positive * (len(truth) - n_positive))


def _squared_error(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    return _mean((predicted - truth) ** 2, weights)


def _absolute_error(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    return _mean(abs(predicted - truth), weights)


def _r2(truth: Floats, predicted: Floats, weights: Floats) -> Floats:
    mean = _mean(truth, weights)
    return 1 - _squared_error(truth, predicted, weights) / _squared_error(truth, mean, weights)


class Metric(NamedTuple):
    score: Callable[[Any, Any, Floats], Floats]
    takes_values: bool = False  # decision values, in place of predicted labels


_FOR_CLASSES = {
    None: Metric(_accuracy),
    "accuracy": Metric(_accuracy),
    "balanced_accuracy": Metric(_balanced_accuracy),
    "f1_macro": Metric(partial(_f1, average="macro")),
    "f1_weighted": Metric(partial(_f1, average="weighted")),
}
_FOR_TARGETS = {
    None: Metric(_r2, True),
    "r2": Metric(_r2, True),
    "neg_mean_squared_error": Metric(lambda *data: -_squared_error(*data), True),
    "neg_root_mean_squared_error": Metric(lambda *data: -np.sqrt(_squared_error(*data)), True),
    "neg_mean_absolute_error": Metric(lambda *data: -_absolute_error(*data), True),
}


def find_metric(scoring: Any, classes: NDArray[Any] | None) -> Metric | None:
    """Return the metric that `scoring` names, if it is here. A regressor has no `classes`."""
    if not isinstance(scoring, str | None):
        return None
    if classes is None:
        return _FOR_TARGETS.get(scoring)
    if scoring == "roc_auc" and len(classes) == 2:
        return Metric(_roc_auc, True)
    if scoring == "f1" and classes.tolist()[1:] == [1]:  # Its positive label is 1.
        return Metric(partial(_f1, average="binary"))
    return _FOR_CLASSES.get(scoring)
