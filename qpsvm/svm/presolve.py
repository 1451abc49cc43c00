"""Exact changes made ahead of a backend, and the way back.

Rows of weight zero are dropped, and X is centred where the model allows it. For a backend that
asks, equal rows become one row that has the sum of their weights. Where it helps, K and C are
scaled by a power of two in opposite directions. No feature changes its size relative to another.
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

# A typical entry of K within this many factors of two of 1 is left alone. A hard margin has no C
# that would show whether rescaling helps, so there it takes twice as many.
_TOLERATED_DOUBLINGS = 12


class Presolve:
    """The problem that a backend sees, and the way back to the original.

    Parameters
    ----------
    original : SVMProblem
    merge_duplicates : bool
    as_stated : bool
        Neither centre nor rescale, but only drop the rows of weight zero.

    Attributes
    ----------
    problem : SVMProblem
        Its X and its K have the same origin, since a backend may read either.
    centred : bool
        Whether its b is the original's intercept about `original.gram.origin`, or about zero.
    """

    def __init__(
        self, original: SVMProblem, merge_duplicates: bool = False, as_stated: bool = False
    ) -> None:
        gram, kernel, parameters = original.gram, original.kernel, dict(original.parameters)
        self._rows = Presolved(KernelDual(gram, _one_variable_per_row(original)), merge_duplicates)
        kept = self._rows.leaders
        # A model whose beta does not sum to 0 is changed by a shift of the rows.
        self.centred = not as_stated and original.w_offset(gram, np.ones(1)) is None
        X = restricted(gram.X if self.centred else original.X, kernel, kept)

        # K becomes K * factor^degree, near 1 on a typical row, and alpha changes inversely.
        self._w_unit = self._alpha_unit = 1.0
        if not as_stated and (doublings := _doublings_to_remove(original)):
            self._w_unit = 2.0 ** -round(doublings / (2 * gram.degree))
            factor = self._w_unit**2
            if isinstance(kernel, Polynomial):
                kernel = replace(kernel, gamma=gram.gamma * factor, coef0=gram.coef0 * factor)
            else:
                X = X * (self._w_unit if isinstance(kernel, Linear) else factor)
            self._alpha_unit = factor**gram.degree
            parameters["C"] /= self._alpha_unit

        has_shifted_K = gram.linear and gram.origin.any()
        if X is original.X and kernel is original.kernel and not has_shifted_K:
            self.problem = original
        else:
            y, weights = original.y[kept], self._rows.variables.bounds
            inner = gram.changed(X, kernel)
            self.problem = original.on_gram(inner, y, weights, parameters, original.classes)

    def inner_alpha(self, alpha: Floats) -> Floats:
        bounds = self.problem.bounds
        return np.clip(self._rows.summed(alpha) / self._alpha_unit, -bounds, bounds)

    def outer_alpha(self, alpha: Floats) -> Floats:
        return self._rows.shared_out(alpha * self._alpha_unit)

    def outer_w(self, w: Floats | None) -> Floats | None:
        return None if w is None else w * self._w_unit


def _doublings_to_remove(problem: SVMProblem) -> float:
    """Return log2 of K's typical size, or 0 if K should stay as it is.

    Bringing K to 1 multiplies C by as much, which helps only if C then comes near 1 as well.
    Otherwise it trades large features for a large C and a large objective, on which a general
    solver does worse than on the problem as it was stated.
    """
    typical = float(problem.gram.diagonal[problem.bounds > 0].mean())
    doublings = math.log2(typical) if typical else 0
    if "C" not in problem.parameters or abs(doublings) <= _TOLERATED_DOUBLINGS:
        return 0
    if problem.hard_margin:
        helps = abs(doublings) > 2 * _TOLERATED_DOUBLINGS
    else:
        helps = abs(doublings + math.log2(problem.bounds.max())) <= abs(doublings) / 2
    return doublings if helps else 0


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
