"""Regression. Each row has two variables: one that pulls f up, and one that pulls it down."""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_vector
from qpsvm.certificate.categories import Category
from qpsvm.dual.problem import DualBatch, least_beta
from qpsvm.kernels import Kernel
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.validity import LARGEST
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.tasks import Tasks
from qpsvm.svm.terms import Terms, spread_of_targets

_MEDIAN_SAMPLE = 1000  # targets; any value in their midst serves as the offset
_ROUNDING = 1e-12  # of a sum of alpha


class _Regression(SVMProblem):
    C: float
    terms = Terms(
        task="regression",
        formulas=(
            "|alpha| <= C",
            "sum alpha = 0",
            "w = sum alpha x",
            "alpha = 0 inside the tube",
            "|alpha| = C outside the tube",
        ),
        places=(Category.IN_TUBE, Category.ON_TUBE, Category.OUTLIER),
        unit=spread_of_targets,
    )

    @classmethod
    def _read_y(cls, y: Any, weights: Floats) -> tuple[None, Floats]:
        targets = as_vector(y, "y", len(weights))
        if not abs(targets).max() < LARGEST:
            raise InputError(
                f"y reaches {abs(targets).max():g}, at which float64 overflows. Scale it down."
            )
        return None, targets

    @classmethod
    def checked_parameters(cls, y: Floats, weights: Floats, **given: Any) -> dict[str, float]:
        parameters = super().checked_parameters(y, weights, **given)
        if math.isinf(parameters["C"]):
            raise InputError(
                "C must be finite for regression. Only a classifier has a hard margin."
            )
        return parameters

    @classmethod
    def target_offset(cls, y: Floats) -> float:
        """The offset is one of the targets, so subtracting it is exact for those near it."""
        sample = np.sort(y[:: 1 + len(y) // _MEDIAN_SAMPLE])
        return float(sample[len(sample) // 2])

    @classmethod
    def _variables(cls, tasks: Tasks) -> tuple[Floats, Floats, Floats]:
        """Return the targets, signs and bounds, before any tube."""
        target = np.repeat(tasks.y - cls.target_offset(tasks.y), 2)
        return (
            target,
            np.tile([1.0, -1.0], len(tasks.y)),
            np.repeat(tasks.bounds(tasks.parameters["C"]), 2),
        )

    def beta_of(self, alpha: Floats) -> Floats:
        return least_beta(self.dual.sign, alpha)

    def coefficients(self, alpha: Floats) -> Floats:
        return alpha


class RegressionProblem(_Regression):
    """Minimise |w|^2/2 + C sum of weight[i] max(0, |y[i] - f(x_i)| - epsilon).

    A row's alpha is signed: it is positive where y lies on or above the tube around f.

    Parameters
    ----------
    X, kernel, sample_weight, copy
        As for `Problem`.
    y : array of shape (n_rows,)
        The targets, in any unit.
    C : float, default 1
        The price of an error beyond the tube.
    epsilon : float, default 0.1
        Half the width of the tube, within which an error costs nothing.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.RegressionProblem([[0], [1], [2]], [0, 1, 2], C=10, epsilon=0.5)
    >>> qpsvm.solve(problem).predict([[0], [2]]).round(6).tolist()
    [0.5, 1.5]
    """

    kind, parameter_names = "epsilon-svr", ("C", "epsilon")
    epsilon: float

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        epsilon: float = 0.1,
        kernel: Kernel | None = None,
        sample_weight: Any = None,
        *,
        copy: bool = True,
    ) -> None:
        self._set_up(X, y, kernel, sample_weight, copy, C=C, epsilon=epsilon)

    @classmethod
    def build_duals(cls, gram: Gram, tasks: Tasks) -> DualBatch:
        target, sign, bounds = cls._variables(tasks)
        epsilon = tasks.spread(tasks.parameters["epsilon"])
        target[::2] -= epsilon
        target[1::2] += epsilon
        return tasks.duals(target, sign, bounds)


class NuRegressionProblem(_Regression):
    """Like `RegressionProblem`, but epsilon is found too, at the price C nu S.

    S is the sum of the weights. The certificate's `epsilon` is the one that was found.

    Parameters
    ----------
    X, y, C, kernel, sample_weight, copy
        As for `RegressionProblem`.
    nu : float, default 0.5
        At most this share of the rows is outside the tube, and at least this share are support
        vectors.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.NuRegressionProblem([[0], [1], [1], [2]], [0, 0.5, 1.5, 2], C=10)
    >>> round(qpsvm.solve(problem).certificate.epsilon, 6)
    0.5
    """

    kind, parameter_names = "nu-svr", ("C", "nu")
    terms = replace(
        _Regression.terms,
        formulas=(
            "|alpha| <= C",
            "sum alpha = 0, sum |alpha| <= C nu n",
            *_Regression.terms.formulas[2:],
        ),
        half_distance="epsilon",
    )
    nu: float

    def __init__(
        self,
        X: Any,
        y: Any,
        C: float = 1.0,
        nu: float = 0.5,
        kernel: Kernel | None = None,
        sample_weight: Any = None,
        *,
        copy: bool = True,
    ) -> None:
        self._set_up(X, y, kernel, sample_weight, copy, C=C, nu=nu)

    @classmethod
    def build_duals(cls, gram: Gram, tasks: Tasks) -> DualBatch:
        target, sign, bounds = cls._variables(tasks)
        half = tasks.parameters["C"] * tasks.parameters["nu"] * tasks.sums(tasks.weights) / 2
        return tasks.duals(
            target,
            sign,
            bounds,
            group=(sign < 0).astype(np.int64),
            totals=np.column_stack([half, -half]),
        )

    def beta_of(self, alpha: Floats) -> Floats:
        """Where the tube has no width, alpha falls short of its total, and pairs fill it up."""
        beta, total = super().beta_of(alpha), self.dual.totals[0]
        missing, room = total - abs(alpha).sum() / 2, np.maximum(self.bounds - abs(alpha), 0)
        if missing > _ROUNDING * total:
            beta += self.dual.sign * np.repeat(room * (missing / room.sum()), 2)
        return beta

    def beta_without_tube(self, alpha: Floats) -> Floats | None:
        """Leave out the pairs that `beta_of` adds, if they would round away digits of alpha.

        Such an alpha is feasible as it is. If it is optimal at epsilon = 0, it is optimal here too.
        """
        is_less_than_half = abs(alpha).sum() < self.dual.totals[0]
        return super().beta_of(alpha) if is_less_than_half else None
