"""The two regressors."""

from typing import Any

from sklearn.base import RegressorMixin

from qpsvm.backends import Backend
from qpsvm.base.arrays import Floats
from qpsvm.base.inputs import as_vector
from qpsvm.estimator.base import BaseSVM, KernelName
from qpsvm.estimator.docstrings import public_estimator
from qpsvm.estimator.inputs import as_column
from qpsvm.estimator.training import TrainingSet
from qpsvm.solving.batch import Tasks
from qpsvm.svm.regression import NuRegressionProblem, RegressionProblem

# `tol` is in the targets' unit. Beside a range of 1e13 its default would be below their rounding.
_LEAST_RELATIVE_TOL = 1e-11


class BaseRegressor(RegressorMixin, BaseSVM):
    def _checked_targets(self, y: Any, n_rows: int) -> Floats:
        return as_vector(as_column(y, n_rows), "y", n_rows)

    def _training_set(self, y: Floats, sample_weight: Floats) -> TrainingSet:
        return TrainingSet.single("regression", y, sample_weight)

    def _max_violation(self, tasks: Tasks) -> float:
        return max(self.tol, _LEAST_RELATIVE_TOL * float(tasks.y.max() - tasks.y.min()))

    def predict(self, X: Any) -> Floats:
        """Return the predicted target of each row of X."""
        rows = self._rows_to_predict(X)
        return self.rule_.predict(rows)


@public_estimator
class SVR(BaseRegressor):
    """`sklearn.svm.SVR`, solved to a verified optimum.

    Parameters
    ----------
    C : float, default 1.0
        The price of a unit of error beyond the tube.
    epsilon : float, default 0.1
        Errors up to this size cost nothing.
    {shared_parameters}

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import qpsvm
    >>> model = qpsvm.SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.predict([[2]]).round(6).tolist()
    [3.5]
    """

    _problem_type = RegressionProblem

    def __init__(
        self,
        *,
        kernel: KernelName = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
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
        self.C = C
        self.epsilon = epsilon
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.backend = backend
        self.gap_tol = gap_tol
        self.time_limit = time_limit
        self.warm_start = warm_start


@public_estimator
class NuSVR(BaseRegressor):
    """`sklearn.svm.NuSVR`, solved to a verified optimum.

    Parameters
    ----------
    nu : float in (0, 1], default 0.5
        At most this share of the rows lie outside the tube, whose width is found with the model.
    C : float, default 1.0
        The price of a unit of error beyond the tube.
    {shared_parameters}

    Attributes
    ----------
    {shared_attributes}

    Examples
    --------
    >>> import qpsvm
    >>> model = qpsvm.NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [0, 2, 4])
    >>> model.predict([[2]]).round(6).tolist()
    [4.0]
    """

    _problem_type = NuRegressionProblem

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelName = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: bool = False,
        max_iter: int = -1,
        backend: str | Backend = "auto",
        gap_tol: float = 1e-8,
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.nu = nu
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.tol = tol
        self.shrinking = shrinking
        self.cache_size = cache_size
        self.verbose = verbose
        self.max_iter = max_iter
        self.backend = backend
        self.gap_tol = gap_tol
        self.time_limit = time_limit
        self.warm_start = warm_start
