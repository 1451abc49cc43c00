"""The kernels. Parameters mean what they mean in scikit-learn."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, TypeAlias

from qpsvm.base.errors import InputError

# Above this degree, any base that is not within a factor of two of 1 leaves the range of float64.
_HIGHEST_DEGREE = 1000


def _is_finite(value: Any) -> bool:
    try:
        return isinstance(value, Real) and math.isfinite(value)
    except OverflowError:  # a huge integer
        return False


def _check_gamma(gamma: Any) -> None:
    is_named = isinstance(gamma, str) and gamma in ("scale", "auto")
    if not is_named and not (_is_finite(gamma) and gamma > 0):
        raise InputError(f"gamma must be a positive number, 'scale' or 'auto', not {gamma!r}.")


def _check_coef0(coef0: Any) -> None:
    if not _is_finite(coef0):
        raise InputError(f"coef0 must be a finite number, not {coef0!r}.")


@dataclass(frozen=True)
class Linear:
    """The linear kernel, K(x, z) = x.z.

    Examples
    --------
    >>> import qpsvm
    >>> qpsvm.Problem([[0], [1]], ["a", "b"], kernel=qpsvm.Linear())
    Problem(2 x 1, C=1, Linear())
    """

    name: ClassVar[str] = "linear"


@dataclass(frozen=True)
class Polynomial:
    """The polynomial kernel, K(x, z) = (gamma x.z + coef0)^degree.

    Parameters
    ----------
    degree : int, default 3
        From 1 to 1000.
    gamma : float, "scale" or "auto", default "scale"
        As for `RBF`.
    coef0 : float, default 0
        It must not be negative, since the kernel would then be indefinite.

    Examples
    --------
    >>> import qpsvm
    >>> qpsvm.Polynomial(2, coef0=1.0)
    Polynomial(degree=2, gamma='scale', coef0=1.0)
    """

    name: ClassVar[str] = "poly"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0

    def __post_init__(self) -> None:
        _check_gamma(self.gamma)
        if not _is_finite(self.degree) or self.degree % 1 or not 0 < self.degree <= _HIGHEST_DEGREE:
            raise InputError(
                f"degree must be a whole number from 1 to {_HIGHEST_DEGREE}, "
                f"not {self.degree!r:.20}."
            )
        _check_coef0(self.coef0)
        if self.coef0 < 0 and not isinstance(self, IndefinitePolynomial):
            raise InputError(
                f"A polynomial kernel with coef0 = {self.coef0:g} is indefinite, so the problem "
                "is not convex and no answer can be proved. Use coef0 >= 0."
            )
        object.__setattr__(self, "degree", int(self.degree))


@dataclass(frozen=True)
class RBF:
    """The Gaussian kernel, K(x, z) = exp(-gamma |x - z|^2).

    Parameters
    ----------
    gamma : float, "scale" or "auto", default "scale"
        With d features, "auto" is 1 / d, and "scale" is 1 / (d times the weighted variance of X).

    Examples
    --------
    >>> import qpsvm
    >>> qpsvm.Problem([[0], [4]], ["a", "b"], kernel=qpsvm.RBF()).kernel
    RBF(gamma=0.25)
    """

    name: ClassVar[str] = "rbf"
    gamma: float | str = "scale"

    def __post_init__(self) -> None:
        _check_gamma(self.gamma)


@dataclass(frozen=True)
class Precomputed:
    """Says that X is the kernel matrix itself. To predict, pass K(new rows, training rows).

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.Problem([[1, 0], [0, 1]], ["a", "b"], kernel=qpsvm.Precomputed())
    >>> qpsvm.solve(problem).predict([[0.1, 0.9]]).tolist()
    ['b']
    """

    name: ClassVar[str] = "precomputed"


@dataclass(frozen=True)
class IndefinitePolynomial(Polynomial):
    """The polynomial kernel with a negative coef0. Only the estimators take it."""


@dataclass(frozen=True)
class Sigmoid:
    """K(x, z) = tanh(gamma x.z + coef0). It is indefinite, so only the estimators take it."""

    name: ClassVar[str] = "sigmoid"
    gamma: float | str = "scale"
    coef0: float = 0.0

    def __post_init__(self) -> None:
        _check_gamma(self.gamma)
        _check_coef0(self.coef0)


Kernel: TypeAlias = Linear | Polynomial | RBF | Precomputed | Sigmoid


def parameters_of(kernel: Kernel) -> tuple[float, float, int]:
    """Return gamma, coef0 and the degree. Those that the kernel lacks have their neutral value."""
    given = vars(kernel)
    return float(given.get("gamma", 1)), float(given.get("coef0", 0)), given.get("degree", 1)


def kernel_named(
    name: str,
    *,
    gamma: float | str = "scale",
    degree: int = 3,
    coef0: float = 0.0,
    indefinite: bool = False,
) -> Kernel:
    """Build a kernel from scikit-learn's name for it, with the parameters that it uses.

    A kernel that makes the problem non-convex is refused, unless `indefinite` allows it.
    """
    match name:
        case Linear.name:
            return Linear()
        case Polynomial.name if indefinite and _is_finite(coef0) and coef0 < 0:
            return IndefinitePolynomial(degree, gamma, coef0)
        case Polynomial.name:
            return Polynomial(degree, gamma, coef0)
        case RBF.name:
            return RBF(gamma)
        case Precomputed.name:
            return Precomputed()
        case Sigmoid.name if indefinite:
            return Sigmoid(gamma, coef0)
        case Sigmoid.name:
            raise InputError(
                "The sigmoid kernel is indefinite, so the problem is not convex and no answer "
                "can be proved. Use the 'rbf' kernel, which fits the same shapes."
            )
    raise InputError(f"Unknown kernel {name!r}. Use linear, poly, rbf or precomputed.")
