"""The two classifiers."""

from typing import Any

from qpsvm.backends import Backend
from qpsvm.estimator.base import KernelName
from qpsvm.estimator.classifier import BaseClassifier
from qpsvm.estimator.docstrings import public_estimator
from qpsvm.svm.classification import NuProblem, Problem


@public_estimator
class SVC(BaseClassifier):
    """`sklearn.svm.SVC`, with every pair of classes solved to a verified optimum.

    Parameters
    ----------
    C : float, default 1.0
        The price of a unit of slack. `math.inf` is the hard margin.
    {classifier_parameters}
    {shared_parameters}

    Attributes
    ----------
    {classifier_attributes}
    {shared_attributes}

    Examples
    --------
    >>> import qpsvm
    >>> model = qpsvm.SVC(kernel="linear").fit([[-2], [-1], [1], [2]], ["a", "a", "b", "b"])
    >>> model.predict([[3]]).tolist(), model.certificates_[0].ok
    (['b'], True)
    """

    _problem_type = Problem

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: KernelName = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        backend: str | Backend = "auto",
        gap_tol: float = 1e-8,
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.backend = backend
        self.gap_tol = gap_tol
        self.time_limit = time_limit
        self.warm_start = warm_start


@public_estimator
class NuSVC(BaseClassifier):
    """`sklearn.svm.NuSVC`, with every pair of classes solved to a verified optimum.

    Parameters
    ----------
    nu : float in (0, 1], default 0.5
        At most this share of the rows violate the margin, and at least this share are support
        vectors. If it is infeasible, or leaves no margin, the error gives the range that works.
    {classifier_parameters}
    {shared_parameters}

    Attributes
    ----------
    {classifier_attributes}
    {shared_attributes}

    Examples
    --------
    >>> import qpsvm
    >>> model = qpsvm.NuSVC(nu=0.25, kernel="linear").fit([[-2], [-1], [1], [2]], [0, 0, 1, 1])
    >>> model.coef_.round(6).tolist()
    [[1.0]]
    """

    _problem_type = NuProblem

    def __init__(
        self,
        *,
        nu: float = 0.5,
        kernel: KernelName = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        verbose: bool = False,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        backend: str | Backend = "auto",
        gap_tol: float = 1e-8,
        time_limit: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self.nu = nu
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.verbose = verbose
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.backend = backend
        self.gap_tol = gap_tol
        self.time_limit = time_limit
        self.warm_start = warm_start
