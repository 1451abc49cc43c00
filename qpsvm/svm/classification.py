"""Classification, with a price C for slack or with a share nu of rows in the margin."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import EPS, Floats
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_labels
from qpsvm.certificate.categories import Category
from qpsvm.dual.problem import DualBatch
from qpsvm.kernels import Kernel
from qpsvm.kernels.gram import Gram
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.tasks import Tasks
from qpsvm.svm.terms import Terms, fixed_margin, found_margin


class _Classifier(SVMProblem):
    classes: NDArray[Any]

    @classmethod
    def _read_y(cls, y: Any, weights: Floats) -> tuple[NDArray[Any], Floats]:
        classes, signs = as_labels(y, len(weights))
        for sign, label in zip((-1, 1), classes.tolist(), strict=True):
            if not weights.all() and not weights[signs == sign].any():
                raise InputError(
                    f"Every row of class {label!r} has a sample_weight of zero, which leaves only "
                    "one class. Give both classes some weight."
                )
        return classes, signs


class Problem(_Classifier):
    """Minimise |w|^2/2 + C sum of weight[i] max(0, 1 - y[i] f(x_i)), with f = w.phi + b.

    Parameters
    ----------
    X : array, data frame or SciPy sparse matrix, of shape (n_rows, n_features)
    y : array of shape (n_rows,)
        Any two labels. The later in sorted order is the positive class.
    C : float, default 1
        The price of slack. `math.inf` is the hard margin.
    kernel : Linear, Polynomial, RBF or Precomputed, default Linear()
    sample_weight : array of shape (n_rows,), optional
        A weight of 2 equals a repeated row, and one of 0 an absent row.
    copy : bool, default True
        If false, an X that is a float64 array in C order, and no view of a writable one, is kept
        and becomes read-only.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.Problem([[-1], [1]], ["no", "yes"], C=10)
    >>> round(qpsvm.solve(problem).objective, 6)
    0.5
    """

    kind, parameter_names = "c-svc", ("C",)
    terms = Terms(
        task="classification",
        formulas=(
            "0 <= alpha <= C",
            "y.alpha = 0",
            "w = sum alpha y x",
            "alpha (m - 1 + xi) = 0",
            "(C - alpha) xi = 0",
        ),
        places=(Category.OUTSIDE, Category.ON_MARGIN, Category.INSIDE),
        unit=fixed_margin,
    )
    C: float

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
        self._set_up(X, y, kernel, sample_weight, copy, C=C)

    @classmethod
    def build_duals(cls, gram: Gram, tasks: Tasks) -> DualBatch:
        return tasks.duals(target=tasks.y, sign=tasks.y, bounds=tasks.bounds(tasks.parameters["C"]))


class NuProblem(_Classifier):
    """Minimise |w|^2/2 - nu S rho + sum of weight[i] max(0, rho - y[i] f(x_i)).

    S is the sum of the weights. The margins lie at f = +-rho, and rho is found with w and b.
    LIBSVM and `qpsvm.NuSVC` divide alpha, w and b by it.

    Parameters
    ----------
    X, y, kernel, sample_weight, copy
        As for `Problem`.
    nu : float, default 0.5
        At most this share of the rows is inside the margin, and at least this share are support
        vectors. It cannot exceed twice the share of the smaller class.

    Examples
    --------
    >>> import qpsvm
    >>> solution = qpsvm.solve(qpsvm.NuProblem([[-2], [-1], [1], [2]], [0, 0, 1, 1], nu=0.25))
    >>> solution.alpha.round(6).tolist(), round(solution.certificate.rho, 6)
    ([0.0, 0.5, 0.5, 0.0], 1.0)
    """

    kind, parameter_names = "nu-svc", ("nu",)
    terms = replace(
        Problem.terms,
        formulas=(
            "0 <= alpha <= 1",
            "each class sums to nu n/2",
            "w = sum alpha y x",
            "alpha (m - rho + xi) = 0",
            "(1 - alpha) xi = 0",
        ),
        unit=found_margin,
        half_distance="rho",
    )
    nu: float

    def __init__(
        self,
        X: Any,
        y: Any,
        nu: float = 0.5,
        kernel: Kernel | None = None,
        sample_weight: Any = None,
        *,
        copy: bool = True,
    ) -> None:
        self._set_up(X, y, kernel, sample_weight, copy, nu=nu)

    @classmethod
    def largest_nu(cls, y: Floats, weights: Floats) -> float:
        return float(2 * min(weights[y > 0].sum(), weights[y < 0].sum()) / weights.sum())

    @classmethod
    def checked_parameters(cls, y: Floats, weights: Floats, **given: Any) -> dict[str, float]:
        parameters, largest = (
            super().checked_parameters(y, weights, **given),
            cls.largest_nu(y, weights),
        )
        if parameters["nu"] > largest * (1 + 8 * EPS):
            raise InputError(infeasible_nu(parameters["nu"], largest))
        return parameters

    @classmethod
    def build_duals(cls, gram: Gram, tasks: Tasks) -> DualBatch:
        half = tasks.parameters["nu"] * tasks.sums(tasks.weights) / 2
        return tasks.duals(
            target=np.zeros(len(tasks.y)),
            sign=tasks.y,
            bounds=tasks.weights,
            group=(tasks.y > 0).astype(np.int64),
            totals=np.column_stack([-half, half]),
            homogeneous=True,
        )


def infeasible_nu(nu: float, largest: float) -> str:
    """Return the message for a nu above the largest that is feasible."""
    return (
        f"nu = {nu:g} is infeasible: it can be at most twice the smaller class's share of the "
        f"weight. Choose nu above 0 and at most {_rounded_down(largest)}."
    )


def _rounded_down(value: float) -> str:
    """Return four digits that do not exceed the value, so that the advice can be followed."""
    unit = 10.0 ** (np.floor(np.log10(value)) - 3)
    return f"{np.floor(value / unit * (1 + 4 * EPS)) * unit:.4g}"
