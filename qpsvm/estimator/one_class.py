"""The outlier detector."""

from typing import Any, Self

import numpy as np
from sklearn.base import OutlierMixin

from qpsvm.backends import Backend
from qpsvm.base.arrays import Floats, Indices
from qpsvm.estimator.base import BaseSVM, KernelName
from qpsvm.estimator.docstrings import public_estimator
from qpsvm.estimator.training import TrainingSet
from qpsvm.svm.one_class import OneClassProblem


@public_estimator
class OneClassSVM(OutlierMixin, BaseSVM):
    """`sklearn.svm.OneClassSVM`, solved to a verified optimum.

    Parameters
    ----------
    nu : float in (0, 1], default 0.5
        At most this share of the rows are outliers, and at least this share are support vectors.
    {shared_parameters}

    Attributes
    ----------
    offset_ : array of shape (1,)
        `score_samples` less `decision_function`.
    {shared_attributes}

    Examples
    --------
    >>> import qpsvm
    >>> model = qpsvm.OneClassSVM(nu=0.2, gamma=0.1).fit([[0], [1], [2], [3]])
    >>> model.predict([[1.5], [9]]).tolist()
    [1, -1]
    """

    _problem_type = OneClassProblem

    def __init__(
        self,
        *,
        kernel: KernelName = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        backend: str | Backend = "auto",
        gap_tol: float = 1e-8,
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.nu = nu
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.backend = backend
        self.gap_tol = gap_tol
        self.time_limit = time_limit
        self.warm_start = warm_start

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Find a region that holds most rows of X. `y` is ignored."""
        return super().fit(X, y, sample_weight)

    def _checked_targets(self, y: Any, n_rows: int) -> Floats:
        return np.ones(n_rows)

    def _training_set(self, y: Floats, sample_weight: Floats) -> TrainingSet:
        return TrainingSet.single("one-class", y, sample_weight)

    @property
    def offset_(self) -> Floats:
        return -self.intercept_

    def decision_function(self, X: Any) -> Floats:
        """Return a value for each row of X, which is positive inside the region."""
        rows = self._rows_to_predict(X)
        return self.rule_.decision_function(rows)

    def score_samples(self, X: Any) -> Floats:
        """Return `decision_function` without its intercept."""
        return self.decision_function(X) + self.offset_

    def predict(self, X: Any) -> Indices:
        """Return +1 for each inlier and -1 for each outlier."""
        rows = self._rows_to_predict(X)
        return self.rule_.predict(rows)
