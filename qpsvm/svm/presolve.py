"""Exact changes made ahead of a backend, and the way back.

Rows of weight zero are dropped, and X is centred where the model allows it. For a backend that
asks, equal rows become one row that has the sum of their weights, and K and C are scaled by a
power of two in opposite directions. No feature changes its size relative to another.
"""

import math
from dataclasses import replace

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.dual.presolve import Presolved
from qpsvm.dual.problem import KernelDual, Variables
from qpsvm.kernels import Linear, Polynomial
from qpsvm.kernels.points import restricted
from qpsvm.svm.problem import SVMProblem

_TOLERATED_DOUBLINGS = (
    12  # A typical entry of K within this many factors of two of 1 is left alone.
)


class Presolve:
    """`problem` is what the backend sees. If `centred`, its b is about the original's origin."""

    def __init__(
        self,
        original: SVMProblem,
        merge_duplicates: bool = False,
        rescale: bool = True,
        centre: bool = True,
    ) -> None:
        gram, kernel, parameters = original.gram, original.kernel, dict(original.parameters)
        self._rows = Presolved(KernelDual(gram, _one_variable_per_row(original)), merge_duplicates)
        kept = self._rows.leaders
        self.centred = centre and original.w_offset(gram, np.ones(1)) is None
        X = restricted(gram.X if self.centred else original.X, kernel, kept)

        # K becomes K * factor^degree, near 1 on a typical row, and alpha changes inversely.
        typical = float(gram.diagonal[kept].mean())
        doublings = math.log2(typical) if typical else 0
        self._w_unit = self._alpha_unit = 1.0
        if rescale and "C" in parameters and abs(doublings) > _TOLERATED_DOUBLINGS:
            self._w_unit = 2.0 ** -round(doublings / (2 * gram.degree))
            factor = self._w_unit**2
            if isinstance(kernel, Polynomial):
                kernel = replace(kernel, gamma=gram.gamma * factor, coef0=gram.coef0 * factor)
            else:
                X = X * (self._w_unit if isinstance(kernel, Linear) else factor)
            self._alpha_unit = factor**gram.degree
            parameters["C"] /= self._alpha_unit

        # A backend may read X or K, so the two must have the same origin.
        if (
            X is original.X
            and kernel is original.kernel
            and not (gram.linear and gram.origin.any())
        ):
            self.problem = original
        else:
            weights, inner = self._rows.variables.bounds, gram.changed(X, kernel)
            self.problem = original.on_gram(
                inner, original.y[kept], weights, parameters, original.classes
            )

    def inner_alpha(self, alpha: Floats) -> Floats:
        bounds = self.problem.bounds
        return np.clip(self._rows.summed(alpha) / self._alpha_unit, -bounds, bounds)

    def outer_alpha(self, alpha: Floats) -> Floats:
        return self._rows.shared_out(alpha * self._alpha_unit)

    def outer_w(self, w: Floats | None) -> Floats | None:
        return None if w is None else w * self._w_unit


def _one_variable_per_row(problem: SVMProblem) -> Variables:
    """Rows are interchangeable if their features and their y are equal. Their weights add up."""
    signs, groups = np.where(problem.y > 0, 1.0, -1.0), np.zeros(problem.n_rows, np.int64)
    return Variables(
        problem.gram.all_rows,
        problem.y,
        signs,
        problem.sample_weight,
        groups,
        np.zeros(1),
        0.0,
        False,
    )
