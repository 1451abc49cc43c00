"""Score a search's fits: many at once from their values, or one by one as scikit-learn does."""

import time
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.model_selection._validation import _fit_and_score, _score
from sklearn.utils import _safe_indexing
from sklearn.utils.metaestimators import _safe_split

from qpsvm.base.arrays import Floats, Indices
from qpsvm.base.lazy import cached_property
from qpsvm.estimator.metrics import Metric, find_metric

# What scikit-learn keeps of one candidate on one split: its scores, times and error.
Record: TypeAlias = dict[str, Any]


@dataclass(frozen=True, eq=False, kw_only=True)
class Scoring:
    """The data of a search, and how it is to be scored."""

    estimator: Any
    X: Any
    y: Any
    splits: list[tuple[Indices, Indices]]
    fit_params: dict[str, Any]
    score_params: dict[str, Any]
    names: Any  # the search's `scoring`
    scorer: Any  # what scikit-learn made of it
    error_score: float | str
    with_train_scores: bool

    @cached_property
    def all_rows(self) -> Indices:
        return np.arange(self.X.shape[0] if hasattr(self.X, "shape") else len(self.X))

    def train(self, split: int) -> Indices:
        return self._numbered(self.splits[split][0])

    def sides(self, split: int) -> dict[str, Indices]:
        """Return the rows to score, by the key of their scores in a record."""
        sides = {"test_scores": self._numbered(self.splits[split][1])}
        if self.with_train_scores:
            sides["train_scores"] = self.train(split)
        return sides

    def _numbered(self, rows: Any) -> Indices:
        """A split may be a list or a mask, and may count from the end."""
        return self.all_rows[np.asarray(rows)]

    def metrics(self, classes: NDArray[Any] | None) -> dict[str | None, Metric] | None:
        """Return our metric for each score, or None if one is not ours. A lone score has no key."""
        if isinstance(self.names, list | tuple | set):
            names = {name: name for name in self.names}
        else:
            names = self.names if isinstance(self.names, dict) else {None: self.names}
        found = {key: find_metric(name, classes) for key, name in names.items()}
        ours = {key: metric for key, metric in found.items() if metric}
        return ours if len(ours) == len(found) else None

    def weights(self, split: int, side: str) -> Floats:
        """Return the weights that scikit-learn would give to the scorer."""
        weights, rows = self.score_params.get("sample_weight"), self.sides(split)[side]
        return np.ones(len(rows)) if weights is None else np.asarray(weights, float)[rows]

    def of_model(self, model: Any, split: int) -> Record:
        """Ask scikit-learn's scorer about a fitted model."""
        began, record = time.perf_counter(), {}
        for side, rows in self.sides(split).items():
            X, y = _safe_split(model, self.X, self.y, rows, self.train(split))
            params = {name: _safe_indexing(v, rows) for name, v in self.score_params.items()}
            record[side] = _score(model, X, y, self.scorer, params, self.error_score)
        return record | {"score_time": time.perf_counter() - began}

    def of_separate_fit(self, candidate: dict[str, Any], split: int) -> Record:
        """Let scikit-learn fit and score one candidate, and record or raise its errors."""
        train, test = self.splits[split]
        return _fit_and_score(
            clone(self.estimator),
            self.X,
            self.y,
            scorer=self.scorer,
            train=train,
            test=test,
            verbose=0,
            parameters=candidate,
            fit_params=self.fit_params,
            score_params=self.score_params,
            return_train_score=self.with_train_scores,
            return_times=True,
            error_score=self.error_score,
        )
