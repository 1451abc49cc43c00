"""Score settings by cross-validation, for `solve --cv` and `tune`."""

import warnings
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.metrics import get_scorer_names
from sklearn.model_selection import KFold, StratifiedKFold
from sklearn.pipeline import Pipeline

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.cli.training import Solver, class_labels, estimator_for
from qpsvm.data import Prepared, Scaling
from qpsvm.data.building import class_weights
from qpsvm.data.settings import CLASSIFIERS, ONE_CLASS, Settings
from qpsvm.estimator.search import GridSearchCV

_RMSE = "neg_root_mean_squared_error"


class _Scaler(TransformerMixin, BaseEstimator):
    """Fits the scaling on each fold's training rows, so that its test rows play no part in it."""

    def __init__(self, name: str) -> None:
        self.name = name

    def fit(self, X: Matrix, y: Any = None) -> Self:
        self.scaling_ = Scaling.fit(self.name, X)
        return self

    def transform(self, X: Matrix) -> Matrix:
        return self.scaling_.apply(X)


@dataclass(frozen=True, eq=False)
class GridScores:
    """The mean score over the folds at each point of a grid; NaN where a fit failed."""

    grid: Mapping[str, Sequence[Any]]
    values: Floats  # one axis for each key of the grid
    measure: str
    lower_is_better: bool
    folds: int
    notes: tuple[str, ...]

    @property
    def best_place(self) -> tuple[int, ...]:
        """Of equal scores the first wins, which has the smallest C and gamma."""
        best = np.nanargmin(self.values) if self.lower_is_better else np.nanargmax(self.values)
        return tuple(map(int, np.unravel_index(best, self.values.shape)))

    @property
    def best_value(self) -> float:
        return float(self.values[self.best_place])

    def point(self, place: tuple[int, ...]) -> dict[str, Any]:
        return {name: axis[i] for (name, axis), i in zip(self.grid.items(), place, strict=True)}

    def summary(self) -> dict[str, Any]:
        return {"cv": self.folds, f"cv_{self.measure}": self.best_value}

    def __str__(self) -> str:
        value = self.best_value
        shown = f"{100 * value:.5g}%" if self.measure == "accuracy" else f"{value:.6g}"
        measure = "root mean squared error" if self.measure == "rmse" else self.measure
        return "\n".join([*self.notes, f"Cross-validation {measure} ({self.folds} folds): {shown}"])


def cross_validate(
    prepared: Prepared,
    settings: Settings,
    solver: Solver,
    folds: int,
    grid: Mapping[str, Sequence[Any]],
    scoring: str | None = None,
    verbose: bool = False,
) -> GridScores:
    """Score each point of the grid. An empty grid has one point: the settings themselves."""
    splitter = _splitter(prepared, settings, folds)
    scoring = scoring or ("accuracy" if settings["type"] in CLASSIFIERS else _RMSE)
    if scoring not in get_scorer_names():
        raise InputError(f"`scoring` must be a score of scikit-learn, such as f1, not {scoring!r}.")
    X, estimator, prefix = prepared.X, estimator_for(settings, solver), ""
    y = class_labels(prepared) if settings["type"] in CLASSIFIERS else prepared.y
    if settings["class_weight"] and settings["type"] in CLASSIFIERS:
        weight_of = zip(np.unique(y).tolist(), class_weights(prepared, settings), strict=True)
        estimator.set_params(class_weight=dict(weight_of))
    if settings["scale"] != "none":
        X, prefix = prepared.dataset.X[prepared.rows], "svm__"
        estimator = Pipeline([("scaler", _Scaler(settings["scale"])), ("svm", estimator)])
    weights = {}
    if prepared.sample_weight is not None:
        weights[prefix + "sample_weight"] = prepared.sample_weight

    # scikit-learn goes through a grid in the sorted order of its keys.
    grid = dict(sorted(grid.items()))
    parameters = {prefix + name: list(axis) for name, axis in grid.items()}
    search = GridSearchCV(estimator, parameters, splitter, scoring, False, verbose=int(verbose))
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            means = search.fit(X, y, **weights).cv_results_["mean_test_score"]
        except ValueError as error:  # as when every fit fails
            raise InputError(f"Cross-validation failed: {_last_line(error)}") from error
    causes = list(dict.fromkeys(_last_line(warning.message) for warning in caught))
    if np.isnan(means).all():
        raise InputError(f"Cross-validation gave no score: {causes[0]}")
    is_loss = scoring.startswith("neg_")
    values = (-means if is_loss else means).reshape([len(axis) for axis in grid.values()])
    measure = "rmse" if scoring == _RMSE else scoring.removeprefix("neg_")
    notes = tuple(f"Note: {cause}" for cause in causes[:1])
    return GridScores(grid, values, measure, is_loss, folds, notes)


def _splitter(prepared: Prepared, settings: Settings, folds: int) -> Any:
    if settings["type"] == ONE_CLASS:
        raise InputError("A one-class SVM has no labels, so cross-validation has nothing to score.")
    if folds > prepared.X.shape[0]:
        raise InputError(f"`cv` asks for {folds} folds of {prepared.X.shape[0]} rows. Give fewer.")
    kind = KFold
    if settings["type"] in CLASSIFIERS:
        # With more folds than any class has rows, as in leave-one-out, there are no strata.
        sizes = np.unique(prepared.y, return_counts=True)[1]
        kind = StratifiedKFold if folds <= sizes.max() else KFold
    return kind(folds, shuffle=True, random_state=settings["seed"] % 2**32)


def _last_line(message: object) -> str:
    """scikit-learn reports a failed fit with its whole traceback."""
    return str(message).strip().splitlines()[-1].removeprefix("qpsvm.base.errors.InputError: ")
