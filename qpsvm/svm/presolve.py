"""Exact changes made ahead of the backends, and the way back.

Rows of weight zero are dropped, X is centred where the problem allows it, and K and C are scaled
by a power of two in opposite directions. For a backend that asks, equal rows become one row that
has the sum of their bounds. No feature changes its size relative to another.
"""

import math
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.kernels import Linear, Polynomial
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.points import restricted
from qpsvm.svm.classification import Problem

_LEAST_MERGED_SHARE = 0.15  # merging fewer rows does not pay for the copy of X
_TOLERATED_DOUBLINGS = 12


class Reformulation:
    """`problem` is what the backend sees. Its intercept is the original's centred one."""

    def __init__(self, original: Problem, merge_duplicates: bool = False) -> None:
        self.original = original
        self._used = (original.bounds > 0).nonzero()[0]
        self._kept, self._groups = self._used, None
        if merge_duplicates:
            self._group_equal_rows()
        gram, kernel = original.gram, original.kernel
        X = restricted(gram.X, kernel, self._kept)

        # K becomes K * factor^degree, near 1 on a typical row, and alpha changes inversely.
        typical = float(gram.diagonal[self._kept].mean())
        doublings = math.log2(typical) if typical else 0
        self._w_unit = factor = 1.0
        if abs(doublings) > _TOLERATED_DOUBLINGS:
            self._w_unit = 2.0 ** -round(doublings / (2 * gram.degree))
            factor = self._w_unit**2
            if isinstance(kernel, Polynomial):
                kernel = replace(kernel, gamma=gram.gamma * factor, coef0=gram.coef0 * factor)
            else:
                X = X * (self._w_unit if isinstance(kernel, Linear) else factor)
        self._alpha_unit = factor**gram.degree

        if X is not gram.X or kernel is not gram.kernel:
            gram = Gram(X, kernel, centre=False)
        weights, y = self._summed(original.sample_weight), original.y[self._kept]
        self.problem = original.derived(
            X=X, y=y, kernel=kernel, sample_weight=weights, gram=gram, **self._penalty()
        )

    def _penalty(self) -> dict[str, Any]:
        original, unit = self.original, self._alpha_unit
        return {"C": original.C / unit, "bounds": self._summed(original.bounds) / unit}

    def at(self, original: Problem) -> Self:
        """The same changes, for a problem that differs only in C."""
        other = copy(self)
        other.original = original
        other.problem = self.problem.derived(**other._penalty())
        return other

    def _group_equal_rows(self) -> None:
        used, original = self._used, self.original
        first = original.gram.points.first_copy
        if np.count_nonzero(first != original.gram.all_rows) <= _LEAST_MERGED_SHARE * len(used):
            return
        keys = 2 * first[used] + (original.y[used] > 0)
        leader = np.full(2 * original.n_rows, -1)
        leader[keys[::-1]] = used[::-1]
        kept = used.compress(leader[keys] == used)
        if len(kept) < (1 - _LEAST_MERGED_SHARE) * len(used):
            position = np.empty(original.n_rows, np.int64)
            position[kept] = np.arange(len(kept))
            self._kept, self._groups = kept, position[leader[keys]]

    def _summed(self, values: Floats) -> Floats:
        values = values[self._used]
        return values if self._groups is None else np.bincount(self._groups, values)

    def inner_alpha(self, alpha: Floats) -> Floats:
        return np.minimum(self._summed(alpha) / self._alpha_unit, self.problem.bounds)

    def outer_alpha(self, alpha: Floats) -> Floats:
        outer = np.zeros(self.original.n_rows)
        if self._groups is None:
            outer[self._used] = alpha * self._alpha_unit
        else:
            outer[self._used] = self._shared_out(alpha, self._groups)
        return outer

    def _shared_out(self, alpha: Floats, groups: Indices) -> Floats:
        """Equal rows share their alpha in proportion to their weights."""
        if self.original.hard_margin:
            return (alpha * self._alpha_unit / np.bincount(groups))[groups]
        return (alpha / self.problem.bounds)[groups] * self.original.bounds[self._used]

    def outer_w(self, w: Floats | None) -> Floats | None:
        return None if w is None else w * self._w_unit
