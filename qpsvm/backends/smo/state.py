"""SMO's current point, and the compiled passes over its active rows.

A row's clearance is how far its t is from the level b, on the side where it belongs. It is
negative for a violator, and never positive for a free row.
"""

from typing import Any, NamedTuple

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.dual.subproblem import BARRIER, Subproblem, moved, signed_box
from qpsvm.machine.jit import (
    DoubleMatrix,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Longs,
    LongsOut,
    compiled,
    subroutine,
)
from qpsvm.svm.classification import Problem

_T, _BETA, _LOW, _HIGH, _DIAGONAL = range(5)
_BINS = 64


class Survey(NamedTuple):
    top: float  # the largest t that can rise
    bottom: float  # the least t that can fall
    top_row: int
    bottom_row: int
    n_free: int
    free_width: float  # the sum of the free rows' bounds
    spread: float  # of the decision values
    size: float  # the root of the sum of |beta phi|^2, which sets the rounding error

    @property
    def violation(self) -> float:
        return self.top - self.bottom

    @property
    def level(self) -> float:
        return (self.top + self.bottom) / 2


@compiled
def _survey(lines: DoubleMatrixOut, rows: Longs) -> tuple[Any, ...]:
    t, beta, low, high = lines[_T], lines[_BETA], lines[_LOW], lines[_HIGH]
    top = most = -np.inf
    bottom = least = np.inf
    top_row = bottom_row = n_free = 0
    free_width = square = 0.0
    for row in rows:
        i = np.uint64(row)
        rises, falls = beta[i] < high[i], beta[i] > low[i]
        if t[i] - BARRIER * (not rises) > top:
            top, top_row = t[i] - BARRIER * (not rises), row
        if t[i] + BARRIER * (not falls) < bottom:
            bottom, bottom_row = t[i] + BARRIER * (not falls), row
        n_free += rises & falls
        free_width += min(high[i] - low[i], BARRIER) * (rises & falls)
        value = 2.0 * (high[i] > 0) - 1 - t[i]
        most, least = max(most, value), min(least, value)
        square += beta[i] ** 2 * lines[_DIAGONAL, i]
    return top, bottom, top_row, bottom_row, n_free, free_width, most - least, np.sqrt(square)


@compiled
def _measure(lines: DoubleMatrix, rows: Longs, level: float, far: float, out: DoublesOut) -> int:
    n_far = 0
    for k in range(len(rows)):
        i = np.uint64(rows[k])
        lead, beta = lines[_T, i] - level, lines[_BETA, i]
        rising = -lead + BARRIER * (beta >= lines[_HIGH, i])
        out[k] = min(rising, lead + BARRIER * (beta <= lines[_LOW, i]))
        n_far += out[k] > far
    return n_far


@subroutine
def _bin_of(
    lines: Any,
    row: int,
    clearance: float,
    level: float,
    start: float,
    scale: float,
    keep_free: bool,
) -> int:
    """Bin 0 is for rows that must be taken. Rows in odd bins would rise, and the rest fall."""
    i = np.uint64(row)
    rises, falls = lines[_BETA, i] < lines[_HIGH, i], lines[_BETA, i] > lines[_LOW, i]
    rising = rises & ((not falls) | (lines[_T, i] > level))
    place = int(min(_BINS - 1.0, max(0.0, (clearance - start) * scale + 1)))
    return (2 * place + 2 - rising) * (not (keep_free & rises & falls))


@compiled
def _choose(
    lines: DoubleMatrix,
    rows: Longs,
    clearance: Doubles,
    level: float,
    start: float,
    scale: float,
    keep_free: bool,
    quota: int,
    top_row: int,
    bottom_row: int,
    scratch: DoubleMatrixOut,
    bins: LongsOut,
    chosen: LongsOut,
    others: LongsOut,
) -> int:
    share, owed = scratch[0], scratch[1]
    for k in range(len(rows)):
        bins[k] = _bin_of(lines, rows[k], clearance[k], level, start, scale, keep_free)
        share[bins[k]] += 1
    share[0] = 1
    for side in range(1, 3):
        left = float(quota)
        for place in range(side, len(share), 2):
            taken = min(left, share[place])
            left, share[place] = left - taken, taken / max(share[place], 1)
    count = 0
    for k in range(len(rows)):
        owed[bins[k]] += share[bins[k]]
        take = (owed[bins[k]] >= 1) | (rows[k] == top_row) | (rows[k] == bottom_row)
        owed[bins[k]] -= owed[bins[k]] >= 1
        chosen[count] = others[k - count] = rows[k]
        count += take
    return count


@compiled
def _extract(lines: DoubleMatrix, rows: Longs, level: float, out: DoubleMatrixOut) -> None:
    for k in range(len(rows)):
        i = rows[k]
        out[0, k], out[3, k] = lines[_T, i] - level, 0
        out[1, k], out[2, k] = lines[_LOW, i] - lines[_BETA, i], lines[_HIGH, i] - lines[_BETA, i]


@compiled
def _commit(lines: DoubleMatrixOut, rows: Longs, level: float, t: Doubles, step: Doubles) -> float:
    gain = 0.0
    for k in range(len(rows)):
        i = rows[k]
        gain += step[k] * (lines[_T, i] - level + t[k]) / 2
        lines[_T, i] = t[k] + level
        lines[_BETA, i] = moved(lines[_BETA, i], step[k], lines[_LOW, i], lines[_HIGH, i])
    return gain


class State:
    def __init__(self, problem: Problem) -> None:
        zeros = np.zeros(problem.n_rows)
        self._lines = np.array(
            [problem.y, zeros, *signed_box(problem.y, problem.bounds), problem.gram.diagonal]
        )
        self.t, self.beta = self._lines[_T], self._lines[_BETA]
        self.dual = 0.0

    def survey(self, rows: Indices) -> Survey:
        return Survey(*_survey(self._lines, rows))

    def clearances(self, rows: Indices, level: float, far: float = 0.0) -> tuple[Floats, int]:
        """Return the rows' clearances, and how many are above `far`."""
        out = np.empty(len(rows))
        return out, _measure(self._lines, rows, level, far, out)

    def working_set(
        self, rows: Indices, clearance: Floats, survey: Survey, size: int, worst_first: bool
    ) -> tuple[Indices, Indices]:
        """Split off about `size` rows: the free ones, the worst pair, and violators each way.

        Unless `worst_first`, violators are sampled evenly. With few features the worst ones are
        neighbours, and moving a handful of them would satisfy the whole block.
        """
        keep_free = survey.n_free < 0.9 * size
        start = -survey.violation / 2 if worst_first or not keep_free else 0.0
        quota = (size - survey.n_free * keep_free) // 2 - 1
        bins, chosen, others = np.empty((3, len(rows)), np.int64)
        count = _choose(
            *(self._lines, rows, clearance, survey.level, start, _BINS / 1.5 / survey.violation),
            *(keep_free, quota, survey.top_row, survey.bottom_row),
            *(np.zeros((2, 2 * _BINS + 1)), bins, chosen, others),
        )
        return chosen[:count], others[: len(rows) - count]

    def subproblem(self, K: Floats, rows: Indices, level: float) -> Subproblem:
        out = np.empty((4, len(rows)))
        _extract(self._lines, rows, level, out)
        return Subproblem(K, *out)

    def commit(self, block: Subproblem, rows: Indices, level: float) -> None:
        self.dual += _commit(self._lines, rows, level, block.t, block.step)
