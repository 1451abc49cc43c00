"""The four kernels. Parameters mean what they mean in scikit-learn."""

import math
from dataclasses import dataclass
from numbers import Real
from typing import Any, ClassVar, TypeAlias

from qpsvm.base.errors import InputError


def _is_finite(value: Any) -> bool:
    return isinstance(value, Real) and math.isfinite(value)


def _check_gamma(gamma: Any) -> None:
    if not (gamma > 0 if _is_finite(gamma) else gamma in ("scale", "auto")):
        raise InputError(f"gamma must be a positive number, 'scale' or 'auto', not {gamma!r}.")


@dataclass(frozen=True)
class Linear:
    """K(x, z) = x.z"""

    name: ClassVar[str] = "linear"


@dataclass(frozen=True)
class Polynomial:
    """K(x, z) = (gamma x.z + coef0)^degree"""

    name: ClassVar[str] = "poly"
    degree: int = 3
    gamma: float | str = "scale"
    coef0: float = 0.0

    def __post_init__(self) -> None:
        _check_gamma(self.gamma)
        if not _is_finite(self.degree) or self.degree < 1 or self.degree % 1:
            raise InputError(f"degree must be a whole number of 1 or more, not {self.degree!r}.")
        if not _is_finite(self.coef0):
            raise InputError(f"coef0 must be a finite number, not {self.coef0!r}.")
        if self.coef0 < 0:
            raise InputError(
                f"A polynomial kernel with coef0 = {self.coef0:g} is indefinite, so the problem "
                "is not convex and no answer can be proved. Use coef0 >= 0."
            )
        object.__setattr__(self, "degree", int(self.degree))


@dataclass(frozen=True)
class RBF:
    """K(x, z) = exp(-gamma |x - z|^2)"""

    name: ClassVar[str] = "rbf"
    gamma: float | str = "scale"

    def __post_init__(self) -> None:
        _check_gamma(self.gamma)


@dataclass(frozen=True)
class Precomputed:
    """X is the Gram matrix. To predict, pass K(new rows, training rows)."""

    name: ClassVar[str] = "precomputed"


Kernel: TypeAlias = Linear | Polynomial | RBF | Precomputed


def kernel_named(
    name: str, *, gamma: float | str = "scale", degree: int = 3, coef0: float = 0.0
) -> Kernel:
    """Build a kernel from scikit-learn's name for it, with the parameters that it uses."""
    match name:
        case Linear.name:
            return Linear()
        case Polynomial.name:
            return Polynomial(degree, gamma, coef0)
        case RBF.name:
            return RBF(gamma)
        case Precomputed.name:
            return Precomputed()
        case "sigmoid":
            raise InputError(
                "The sigmoid kernel is indefinite, so the problem is not convex and no answer "
                "can be proved. Use the 'rbf' kernel, which fits the same shapes."
            )
    raise InputError(f"Unknown kernel {name!r}. Use linear, poly, rbf or precomputed.")
