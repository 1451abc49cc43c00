"""What the five SVM models share. A problem is checked once, and then immutable.

A model is a subclass that says how to read its `y`, which parameters it has, and how to build the
signed dual of `dual.problem` from them. `catalogue` lists the models.
"""

import math
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_matrix, as_positive, as_vector, as_weights, column_names
from qpsvm.base.lazy import cached_property
from qpsvm.dual.problem import DualBatch, KernelDual, dual_at
from qpsvm.kernels import Kernel, Linear
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.points import Points
from qpsvm.kernels.validity import LARGEST, SMALLEST, checked_gram
from qpsvm.machine import workspace
from qpsvm.svm.tasks import Tasks
from qpsvm.svm.terms import Terms


class SVMProblem(ABC):
    """The base of `Problem`, `NuProblem`, `RegressionProblem`, and the other models.

    Attributes
    ----------
    X : array or CSR array
        The features, as float64.
    y : array
        -1 or +1 for a classifier, the targets for regression, and +1 for a one-class model.
    classes : array or None
        A classifier's labels for -1 and +1.
    kernel
        The kernel, with a number for gamma.
    sample_weight, bounds : arrays
        Each row's weight, and the bound on its |alpha|.
    parameters : dict
        The model's own, such as C and nu. Each is an attribute too.
    """

    kind: ClassVar[str]  # the model's name on the command line and in files
    parameter_names: ClassVar[tuple[str, ...]]
    terms: ClassVar[Terms]  # how its answers read

    X: Matrix
    y: Floats
    classes: NDArray[Any] | None
    kernel: Kernel
    sample_weight: Floats
    bounds: Floats
    parameters: dict[str, float]
    feature_names: tuple[str, ...] | None
    gram: Gram
    _shares_X: bool = False  # The caller may still hold a view through which X can be changed.

    # What a model defines.

    @classmethod
    @abstractmethod
    def _read_y(cls, y: Any, weights: Floats) -> tuple[NDArray[Any] | None, Floats]:
        """Check the caller's y, and return `classes` and `y`."""

    @classmethod
    @abstractmethod
    def build_duals(cls, gram: Gram, tasks: Tasks) -> DualBatch:
        """Return the dual of each task."""

    @classmethod
    def checked_parameters(cls, y: Floats, weights: Floats, **given: Any) -> dict[str, float]:
        """Return the parameters as floats, or say which is wrong for these rows."""
        return {name: _CHECKS[name](value) for name, value in given.items()}

    @classmethod
    def target_offset(cls, y: Floats) -> float:
        """What `build_duals` has subtracted from the targets, and b gets back."""
        return 0.0

    @classmethod
    def w_offset(cls, gram: Gram, totals: Floats) -> Floats | None:
        """What `build_duals` has taken out of a linear w, if anything."""
        return None

    # Construction.

    def _set_up(
        self,
        X: Any,
        y: Any,
        kernel: Kernel | None,
        sample_weight: Any,
        copy: bool,
        **parameters: Any,
    ) -> None:
        matrix = as_matrix(X)
        if isinstance(matrix, np.ndarray) and (copy or matrix is not X or not _can_be_frozen(X)):
            matrix = workspace.copy(matrix)
        weights = as_weights(sample_weight, matrix.shape[0])
        classes, y = self._read_y(y, weights)
        gram = checked_gram(matrix, Linear() if kernel is None else kernel, weights)
        self._set_rows(gram, y, weights, classes, parameters)
        self._set(feature_names=column_names(X), _shares_X=self.X is X)
        if self._shares_X:
            self._set(_fingerprints=Points.of(self.X).fingerprints)

    @classmethod
    def on_gram(
        cls,
        gram: Gram,
        y: Floats,
        weights: Floats,
        parameters: dict[str, Any],
        classes: NDArray[Any] | None = None,
    ) -> Self:
        """Return the problem on a checked Gram, with a `y` and weights that are checked too."""
        problem = object.__new__(cls)
        problem._set_rows(gram, y, weights, classes, parameters)
        return problem

    def _set_rows(
        self,
        gram: Gram,
        y: Floats,
        weights: Floats,
        classes: NDArray[Any] | None,
        parameters: dict[str, Any],
    ) -> None:
        self._set(X=gram.given_X, y=y, classes=classes, kernel=gram.kernel, sample_weight=weights)
        self._set(gram=gram, feature_names=None)
        self._set_parameters(parameters)

    def _set_parameters(self, given: dict[str, Any]) -> None:
        weights = self.sample_weight
        parameters = self.checked_parameters(self.y, weights, **given)
        C = parameters.get("C", 1.0)
        if math.isfinite(C):
            check_bound(C * float(weights.max()), self.gram)
        bounds = C * weights if math.isfinite(C) else np.where(weights > 0, C, 0.0)
        self._set(parameters=parameters, bounds=bounds, **parameters)

    def _set(self, **fields: Any) -> None:
        for value in fields.values():
            array = value.data if type(value) is sp.csr_array else value
            if isinstance(array, np.ndarray):
                array.setflags(write=False)
        vars(self).update(fields)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A problem is immutable. Make a new one, or use with_parameters.")

    def with_parameters(self, **changes: float) -> Self:
        """Return the same data and kernel, not copied, with other parameters such as `C=10`."""
        if unknown := changes.keys() - self.parameters.keys():
            raise InputError(
                f"{type(self).__name__} has no parameter {unknown.pop()}. "
                f"It has {' and '.join(self.parameters)}."
            )
        other = object.__new__(type(self))
        vars(other).update({name: value for name, value in vars(self).items() if name != "dual"})
        other._set_parameters(self.parameters | changes)
        return other

    def with_C(self, C: float) -> Self:
        """Return the same data and kernel with another C. Nothing is copied."""
        return self.with_parameters(C=C)

    def check_unchanged(self) -> None:
        """An array that was kept with `copy=False` can still be written through an older view."""
        if self._shares_X and not np.array_equal(
            Points.of(self.X).fingerprints, vars(self)["_fingerprints"]
        ):
            raise InputError(
                "X has been changed since this problem was made with `copy=False`. Make a new "
                "problem, or leave `copy` at its default."
            )

    # The dual, and the way back.

    @cached_property
    def dual(self) -> KernelDual:
        parameters = {name: np.array([value]) for name, value in self.parameters.items()}
        tasks = Tasks(
            np.array([0, self.n_rows]), self.gram.all_rows, self.y, self.sample_weight, parameters
        )
        return KernelDual(self.gram, dual_at(self.build_duals(self.gram, tasks), 0))

    def beta_of(self, alpha: Floats) -> Floats:
        """Return the dual's variables for one alpha per row."""
        return self.y * alpha

    def beta_without_tube(self, alpha: Floats) -> Floats | None:
        """Return beta for `as_one_group` of the dual, if that can prove alpha with more digits."""
        return None

    def alpha_of(self, beta: Floats) -> Floats:
        return self.terms.alpha_of(beta, self.y)

    def coefficients(self, alpha: Floats) -> Floats:
        """Return each row's weight in f(x) = sum of coefficients[i] K(x_i, x) + b."""
        return self.y * alpha

    def intercept_of(self, levels: Any) -> float:
        """Return b, from the multiplier of each of the dual's groups."""
        return float(np.mean(levels)) + self.target_offset(self.y)

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def hard_margin(self) -> bool:
        return self.parameters.get("C") == math.inf

    @property
    def linear(self) -> bool:
        return self.gram.linear

    def __repr__(self) -> str:
        settings = ", ".join(f"{name}={value:g}" for name, value in self.parameters.items())
        settings = "hard margin" if self.hard_margin else settings
        return (
            f"{type(self).__name__}({self.n_rows} x {self.n_features}, {settings}, {self.kernel})"
        )


def _can_be_frozen(X: Any) -> bool:
    """A view of a writable array cannot: its base can still be written to."""
    base = getattr(X, "base", None)
    return isinstance(X, np.ndarray) and (
        base is None or (isinstance(base, np.ndarray) and not base.flags.writeable)
    )


def check_bound(largest: float, gram: Gram) -> None:
    if not SMALLEST < largest < LARGEST / max(1.0, float(gram.diagonal.max())):
        raise InputError(
            f"C * sample_weight reaches {largest:g}, at which the objective overflows or "
            "underflows float64. Use a moderate C, or infinity for a hard margin."
        )


def check_is_problem(problem: Any, remedy: str = "") -> None:
    if not isinstance(problem, SVMProblem):
        raise InputError(f"Expected a qpsvm.Problem, not a {type(problem).__name__}.{remedy}")


def _checked_nu(nu: Any) -> float:
    if as_positive(nu, "nu") > 1:
        raise InputError(
            f"nu is a share of the rows, so it must be above 0 and at most 1, not {nu!r}."
        )
    return float(nu)


def _checked_epsilon(epsilon: Any) -> float:
    (value,) = as_vector([epsilon], "epsilon", 1)
    if value < 0:
        raise InputError(
            f"epsilon is half the tube's width, so it cannot be negative: {epsilon!r}."
        )
    return float(value)


_CHECKS = {
    "C": lambda C: as_positive(C, "C", " Use infinity for a hard margin."),
    "nu": _checked_nu,
    "epsilon": _checked_epsilon,
}
