"""The problem: checked once, then immutable."""

import math
from types import SimpleNamespace
from typing import Any, Self

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_labels, as_matrix, as_positive, as_vector, column_names
from qpsvm.kernels import Kernel, Linear, Precomputed
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.validity import (
    LARGEST,
    SMALLEST,
    check_range,
    checked_gram_matrix,
    with_numeric_gamma,
)


class Problem:
    """Minimise |w|^2/2 + sum of bounds[i] * max(0, 1 - y[i] f(x_i)), with f = w.phi + b.

    X is an array, a data frame or a SciPy sparse matrix. y has any two labels, of which the later
    in sorted order is positive. `C=math.inf` is the hard margin. With `copy=False`, an X that is
    already a float64 array in C order is kept, and becomes read-only.
    """

    X: Matrix
    y: Floats  # -1 or +1
    classes: NDArray[Any]  # the caller's labels for -1 and +1
    C: float
    kernel: Kernel  # with a number for gamma
    sample_weight: Floats
    bounds: Floats  # C * sample_weight, and 0 where the weight is 0
    feature_names: tuple[str, ...] | None
    gram: Gram

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        kernel: Kernel | None = None,
        sample_weight: Any = None,
        *,
        copy: bool = True,
    ) -> None:
        kernel = Linear() if kernel is None else kernel
        if not isinstance(kernel, Kernel):
            raise InputError(
                f"kernel must be qpsvm.Linear(), Polynomial(...), RBF(...) or Precomputed(), "
                f"not {kernel!r}."
            )
        matrix = as_matrix(X, copy)
        classes, signs = as_labels(y, matrix.shape[0])
        weights = _checked_weights(sample_weight, signs, classes)
        if isinstance(kernel, Precomputed):
            matrix = checked_gram_matrix(matrix, X)
        kernel = with_numeric_gamma(kernel, matrix, weights)
        gram = Gram(matrix, kernel, (weights > 0).nonzero()[0])
        check_range(gram)
        self._set(X=matrix, y=signs, classes=classes, kernel=kernel, sample_weight=weights)
        self._set(feature_names=column_names(X), gram=gram, **_penalty(C, weights, gram))

    def _set(self, **fields: Any) -> None:
        for value in fields.values():
            array = value.data if type(value) is sp.csr_array else value
            if isinstance(array, np.ndarray):
                array.setflags(write=False)
        vars(self).update(fields)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("A Problem is immutable. Make a new one, or use with_C.")

    def derived(self, **fields: Any) -> Self:
        """A copy with some fields replaced and nothing checked, for exact reformulations."""
        other = object.__new__(type(self))
        vars(other).update(vars(self))
        other._set(**fields)
        return other

    def with_C(self, C: float) -> Self:
        """The same data and kernel with another C. Nothing is copied."""
        return self.derived(**_penalty(C, self.sample_weight, self.gram))

    kind = "c-svc"

    @property
    def parameters(self) -> dict[str, float]:
        return {"C": self.C}

    @property
    def dual(self) -> Any:
        signed, n = self.y * self.bounds, self.n_rows
        box = {"low": np.minimum(signed, 0), "high": np.maximum(signed, 0)}
        groups = {"group": np.zeros(n, int), "totals": np.zeros(1)}
        return SimpleNamespace(gram=self.gram, rows=np.arange(n), target=self.y, **box, **groups)

    def beta_of(self, alpha: Floats) -> Floats:
        return self.y * alpha

    def alpha_of(self, beta: Floats) -> Floats:
        return self.y * beta

    def intercept_of(self, multipliers: Floats) -> float:
        return float(multipliers[0])

    @property
    def n_rows(self) -> int:
        return len(self.y)

    @property
    def n_features(self) -> int:
        return self.X.shape[1]

    @property
    def hard_margin(self) -> bool:
        return math.isinf(self.C)

    @property
    def linear(self) -> bool:
        return isinstance(self.kernel, Linear)

    def __repr__(self) -> str:
        margin = "hard margin" if self.hard_margin else f"C={self.C:g}"
        return f"Problem({self.n_rows} x {self.n_features}, {margin}, {self.kernel})"


def check_is_problem(problem: Any, remedy: str = "") -> None:
    if not isinstance(problem, Problem):
        raise InputError(f"Expected a qpsvm.Problem, not a {type(problem).__name__}.{remedy}")


def _checked_weights(sample_weight: Any, y: Floats, classes: NDArray[Any]) -> Floats:
    if sample_weight is None:
        return np.ones(len(y))
    weights = as_vector(sample_weight, "sample_weight", len(y))
    row = int(weights.argmin())
    if weights[row] < 0:
        raise InputError(
            f"sample_weight is negative ({weights[row]:g}) in row {row}. Weights must be 0 or more."
        )
    for sign, label in zip((-1, 1), classes.tolist(), strict=True):
        if not weights[row] and not weights[y == sign].any():
            raise InputError(
                f"Every row of class {label!r} has a sample_weight of zero, which leaves only one "
                "class. Give both classes some weight."
            )
    return weights


def _penalty(C: Any, weights: Floats, gram: Gram) -> dict[str, Any]:
    C = as_positive(C, "C", " Use infinity for a hard margin.")
    if math.isinf(C):
        return {"C": C, "bounds": np.where(weights > 0, C, 0.0)}
    top = C * float(weights.max())
    if not SMALLEST < top < LARGEST / max(1.0, float(gram.diagonal.max())):
        raise InputError(
            f"C * sample_weight reaches {top:g}, at which the objective overflows or underflows "
            "float64. Use a moderate C, or infinity for a hard margin."
        )
    return {"C": C, "bounds": C * weights}
