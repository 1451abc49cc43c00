"""The estimator: scikit-learn's parameters, input checks and attributes."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.class_weight import compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from qpsvm.backends import Backend, get_backend
from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.errors import InputError, NotOptimalWarning
from qpsvm.base.inputs import as_matrix, as_positive, as_tolerance, as_vector
from qpsvm.estimator.model import PairwiseModel
from qpsvm.estimator.training import Training
from qpsvm.kernels import Kernel, Precomputed, kernel_named
from qpsvm.kernels.validity import with_numeric_gamma


class FitWarning(NotOptimalWarning, ConvergenceWarning):
    """A fit fell short of a tolerance. A filter for either base class catches it."""


class SVC(ClassifierMixin, BaseEstimator):
    """`sklearn.svm.SVC`, with every pair of classes solved to a verified optimum.

    The parameters and fitted attributes are scikit-learn's. `shrinking`, `cache_size`, `max_iter`
    and `random_state` steer only LIBSVM, and have no effect here. The additions are:

    C : may be `math.inf`, the hard margin.
    backend : the name of a qpsvm backend, or a backend object.
    gap_tol : the relative duality gap to certify. `tol` must hold as well.
    certificates_ : one `Certificate` for each pair of classes, in the order of `intercept_`.
    """

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: str | Callable[[Any, Any], Any] = "rbf",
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

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        tags.input_tags.sparse = True
        return tags

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Row i's bound is C times its sample weight times the weight of its class."""
        kernel, backend = self._checked_kernel(), get_backend(self.backend)
        tolerances = as_positive(self.tol, "tol"), as_tolerance(self.gap_tol)
        y = _checked_targets(y)
        self._fit_rows = X if callable(self.kernel) else None
        matrix = self._checked_rows(X, reset=True)
        if matrix.shape[0] != len(y):
            raise InputError(f"X has {matrix.shape[0]} rows, but y has {len(y)} labels.")
        if isinstance(kernel, Precomputed) and matrix.shape[1] != len(y):
            raise InputError(f"A precomputed kernel must be a square matrix, not {matrix.shape}.")
        sample_weight = _checked_weights(sample_weight, len(y))
        classes, class_weight, labels, weights = self._weighted_classes(y, sample_weight)
        kernel = with_numeric_gamma(kernel, matrix, sample_weight)

        training = Training(
            matrix, labels, classes.tolist(), weights, self.C, kernel, backend, *tolerances
        )
        fits = training.fit_pairs()
        self._model = PairwiseModel(training, fits)
        self.classes_, self.class_weight_, self.shape_fit_ = classes, class_weight, matrix.shape
        self.certificates_ = [fit.certificate for fit in fits]
        self.n_iter_ = np.array([fit.iterations for fit in fits])
        self._publish_model()
        shortfalls = [fit.shortfall for fit in fits if fit.shortfall]
        self.fit_status_ = int(bool(shortfalls))
        if shortfalls:
            count = f"{len(shortfalls)} of {len(fits)} fits fell short."
            warnings.warn(f"{count} {shortfalls[0]}", FitWarning, stacklevel=2)
        if self.verbose:
            print(*map(repr, self.certificates_), sep="\n")
        return self

    def _checked_kernel(self) -> Kernel:
        if self.probability not in (False, "deprecated"):
            raise InputError(
                "probability=True is not offered: Platt scaling is a second, randomised fit that "
                "no certificate covers. Use CalibratedClassifierCV(qpsvm.SVC(), ensemble=False)."
            )
        if self.decision_function_shape not in ("ovr", "ovo"):
            shape = self.decision_function_shape
            raise InputError(f"decision_function_shape must be 'ovr' or 'ovo', not {shape!r}.")
        if callable(self.kernel):
            return Precomputed()
        return kernel_named(self.kernel, gamma=self.gamma, degree=self.degree, coef0=self.coef0)

    def _checked_rows(self, X: Any, reset: bool) -> Matrix:
        """Return the features, or the kernel's values against the training rows."""
        if callable(self.kernel):
            X = self.kernel(X, self._fit_rows)
            if not reset and np.shape(X)[1:] != self.shape_fit_[1:]:
                raise InputError(
                    f"The kernel returned the shape {np.shape(X)}: it needs one "
                    f"column for each of the {self.shape_fit_[1]} training rows."
                )
        elif not self._is_plain(X, reset):
            X = validate_data(self, X, reset=reset, accept_sparse="csr", ensure_all_finite=False)
        elif reset:
            self.n_features_in_ = X.shape[1]
        matrix = as_matrix(X)
        if not callable(self.kernel) and self.kernel != "precomputed":
            return matrix
        # The test of convexity forgives the rounding of the precision that K came in.
        return dense(X if reset and getattr(X, "dtype", None) == np.float32 else matrix)

    def _is_plain(self, X: Any, reset: bool) -> bool:
        """Whether scikit-learn's checks, as slow as a small solve, have nothing to do."""
        return (
            type(X) is np.ndarray
            and X.ndim == 2
            and X.size > 0
            and X.dtype.kind in "fiub"
            and not hasattr(self, "feature_names_in_")
            and (reset or X.shape[1] == self.n_features_in_)
        )

    def _weighted_classes(
        self, y: NDArray[Any], sample_weight: Floats
    ) -> tuple[NDArray[Any], Floats, Indices, Floats]:
        """Return the classes that have weight, their weights, and each row's class and weight."""
        classes, labels = np.unique(y, return_inverse=True)
        class_weight = np.ones(len(classes))
        if self.class_weight is not None:
            class_weight = compute_class_weight(self.class_weight, classes=classes, y=y)
            if not (np.isfinite(class_weight) & (class_weight >= 0)).all():
                raise InputError(f"class_weight must be finite and 0 or more: {self.class_weight}.")
        weights = sample_weight * class_weight[labels]
        kept = np.bincount(labels, weights) > 0
        if kept.sum() < 2:
            raise InputError(
                f"y needs two classes or more with a weight above zero, but has {kept.sum()} class."
            )
        places = np.where(kept, kept.cumsum() - 1, -1)
        return classes[kept], class_weight[kept], places[labels], weights

    def _publish_model(self) -> None:
        model = self._model
        self.support_ = model.support.astype(np.int32)
        self.n_support_ = model.counts.astype(np.int32)
        self.support_vectors_ = self._like_input(model.vectors)
        self.dual_coef_ = self._like_input(self._sign * model.dual)
        self.intercept_ = self._sign * model.intercepts

    @property
    def _sign(self) -> int:
        """With two classes, scikit-learn makes the later one positive."""
        return -1 if len(self.classes_) == 2 else 1

    def _like_input(self, matrix: Matrix) -> Any:
        if not sp.issparse(self._model.vectors):
            return matrix
        arrays = get_config().get("sparse_interface") == "sparray"
        return (sp.csr_array if arrays else sp.csr_matrix)(matrix)

    @property
    def coef_(self) -> Any:
        """The w of each pair of classes, for the linear kernel."""
        check_is_fitted(self)
        if self._model.normals is None:
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._like_input(self._sign * self._model.normals)

    def _decisions(self, X: Any) -> Floats:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return self._model.decisions(self._checked_rows(X, reset=False))

    def decision_function(self, X: Any) -> Floats:
        """One value for each row with two classes; else one for each class, or for each pair."""
        decisions = self._decisions(X)
        if len(self.classes_) == 2:
            return -decisions[:, 0]
        if self.decision_function_shape == "ovo":
            return decisions
        return self._model.class_scores(decisions)

    def predict(self, X: Any) -> NDArray[Any]:
        """The class with most votes. A tie goes to the first, unless `break_ties` is set."""
        decisions = self._decisions(X)
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError("break_ties must be False when decision_function_shape is 'ovo'.")
        score = self._model.class_scores if self.break_ties else self._model.votes
        return self.classes_[score(decisions).argmax(axis=1)]


def _checked_targets(y: Any) -> NDArray[Any]:
    if y is None:
        raise InputError("SVC requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1:
        y = column_or_1d(y, warn=True)
    whole = y.dtype.kind == "f" and np.isfinite(y).all() and (y == y.round()).all()
    if y.dtype.kind not in "iubU" and not whole:
        check_classification_targets(y)
    return y


def _checked_weights(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_vector(sample_weight, "sample_weight", n_rows)
    if weights.min() < 0:
        raise InputError(f"sample_weight is negative in row {weights.argmin()}. Use 0 to drop it.")
    return weights
