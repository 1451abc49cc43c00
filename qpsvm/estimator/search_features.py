"""The rows that a job's SVMs see: the caller's own, or what a pipeline makes of one split."""

import copy
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from sklearn.base import clone
from sklearn.utils import check_array
from sklearn.utils.metaestimators import _safe_split

from qpsvm.base.arrays import Indices, Matrix, dense
from qpsvm.base.inputs import as_matrix
from qpsvm.estimator.answers import Answers
from qpsvm.estimator.base import BaseSVM
from qpsvm.estimator.classifier import BaseClassifier
from qpsvm.estimator.inputs import as_sample_weight, gram_of
from qpsvm.estimator.search_plan import Job, Plan
from qpsvm.estimator.search_scoring import Scoring
from qpsvm.estimator.training import TrainingSet
from qpsvm.kernels import Kernel, Precomputed
from qpsvm.kernels.full_cache import table_for
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.points import take_rows
from qpsvm.kernels.validity import check_range, with_numeric_gamma

# The folds' training sets are kept for the next gamma if they have at most so many rows in all.
# Larger ones take little time to make again, beside solving them.
_MOST_KEPT_ENTRIES = 200_000


@dataclass(frozen=True, eq=False)
class Fold:
    """One split, as rows of `Features.X`."""

    split: int
    train: Indices
    scored: dict[str, Indices]  # with the keys of `Scoring.sides`


class Features:
    """One matrix with the rows of all folds, so that a single K serves them all.

    `origins` tells which of the caller's rows each row of X stands for.
    """

    def __init__(
        self, X: Matrix, origins: Indices, folds: list[Fold], plan: Plan, scoring: Scoring
    ) -> None:
        self.X, self.folds, self.scoring = X, folds, scoring
        svm, n_rows = plan.svm, len(scoring.all_rows)
        y = svm._checked_targets(scoring.y, n_rows)
        weights = as_sample_weight(scoring.fit_params.get(plan.weight_name), n_rows)
        self.y, self.sample_weight = y[origins], weights[origins]
        self.classes = np.unique(y) if isinstance(svm, BaseClassifier) else None
        self.truth = self.y if self.classes is None else self.classes.searchsorted(self.y)
        self._gram: Gram | None = None
        self._unweighted_sets: dict[int, TrainingSet] = {}  # by split

    @classmethod
    def of(cls, job: Job, plan: Plan, scoring: Scoring) -> Self:
        folds = [Fold(split, scoring.train(split), scoring.sides(split)) for split in job.splits]
        return cls(_as_features(scoring.X), scoring.all_rows, folds, plan, scoring)

    def training_set(self, svm: BaseSVM, fold: Fold) -> TrainingSet:
        """Class weights such as "balanced" are those of the fold's own rows."""
        class_weight = getattr(svm, "class_weight", None)
        if class_weight is None and fold.split in self._unweighted_sets:
            return self._unweighted_sets[fold.split]
        weights = as_sample_weight(self.sample_weight[fold.train], len(fold.train))
        training = svm._training_set(self.y[fold.train], weights)
        if class_weight is None and len(self.folds) * len(training.rows) <= _MOST_KEPT_ENTRIES:
            self._unweighted_sets[fold.split] = training
        return training

    def kernel(self, svm: BaseSVM, fold: Fold) -> Kernel:
        """gamma="scale" comes from the fold's own rows."""
        kernel = svm._kernel()
        if not isinstance(getattr(kernel, "gamma", None), str):
            return kernel
        rows = take_rows(self.X, fold.train)
        return with_numeric_gamma(kernel, rows, self.sample_weight[fold.train])

    def gram(self, kernel: Kernel, n_alike: int) -> Gram:
        """`n_alike` counts the job's kernels of this kind, which may share their inner products."""
        gram = self._gram
        if gram and gram.kernel == kernel:
            return gram
        if gram and gram.table and gram.table.serves(kernel):
            gram = gram.with_kernel(kernel)
            check_range(gram)
        else:
            X = dense(self.X) if isinstance(kernel, Precomputed) else self.X
            gram = gram_of(X, kernel, self.sample_weight)
            gram.table = table_for(gram, n_alike)
        self._gram = gram
        return gram

    def model(self, svm: BaseSVM, fold: Fold, training: TrainingSet, answers: Answers) -> Any:
        """Make `svm` what a separate fit on the fold would have made it, and return the model."""
        given = _safe_split(svm, self.scoring.X, None, fold.train)[0]
        svm._adopt(training, svm._rows_to_fit(given), answers)
        return svm


class PipelineFeatures(Features):
    """The steps before the SVM are fitted once, for all candidates that share their parameters."""

    pipeline: Any
    training_input: Any

    @classmethod
    def of(cls, job: Job, plan: Plan, scoring: Scoring) -> Self:
        (split,) = job.splits
        train, sides = scoring.train(split), scoring.sides(split)
        pipeline = clone(scoring.estimator).set_params(**clone(job.preprocessing, safe=False))
        pipeline.steps[-1] = plan.step, "passthrough"
        X, y = _safe_split(pipeline, scoring.X, scoring.y, train)
        blocks = [pipeline.fit_transform(X, y)]
        # A step such as `TargetEncoder` transforms the training rows differently once fitted.
        for rows in sides.values():
            blocks.append(
                pipeline.transform(_safe_split(pipeline, scoring.X, None, rows, train)[0])
            )

        matrices = [_as_features(block) for block in blocks]
        origins = [train, *sides.values()]
        if [matrix.shape[0] for matrix in matrices] != [len(rows) for rows in origins]:
            raise ValueError("A step of the pipeline changed the number of rows.")
        ends = np.cumsum([len(rows) for rows in origins])
        places = np.split(np.arange(ends[-1]), ends[:-1])
        fold = Fold(split, places[0], dict(zip(sides, places[1:], strict=True)))
        stacked = sp.vstack(matrices, "csr") if sp.issparse(matrices[0]) else np.vstack(matrices)
        features = cls(stacked, np.concatenate(origins), [fold], plan, scoring)
        features.pipeline, features.training_input = pipeline, blocks[0]
        return features

    def model(self, svm: BaseSVM, fold: Fold, training: TrainingSet, answers: Answers) -> Any:
        svm._adopt(training, svm._rows_to_fit(self.training_input), answers)
        model = copy.copy(self.pipeline)
        model.steps = [*model.steps[:-1], (model.steps[-1][0], svm)]
        return model


def _as_features(X: Any) -> Matrix:
    return as_matrix(check_array(X, accept_sparse="csr", ensure_all_finite=False))
