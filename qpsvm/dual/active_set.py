"""A primal active-set method for a `Subproblem`: Newton steps on the free rows.

A = K + lift + ridge on the free rows is held as U^T U. The constant `lift` changes nothing where
sum(step) = 0, and makes A definite wherever the step is unique. The ridge, at the level of
rounding, turns a flat direction into a long step that ends on a bound. A row that joins appends
a column to U, and one that leaves is rotated out, so each change costs O(free^2).
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.linalg import lapack

from qpsvm.base.arrays import Floats, Indices
from qpsvm.dual.feasibility import EPS
from qpsvm.dual.subproblem import Subproblem, extremes
from qpsvm.machine.jit import (
    DoubleMatrix,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Longs,
    LongsOut,
    compiled,
    compiled_reordering,
    subroutine,
)
from qpsvm.machine.simd import element

MOST_FREE = 4500  # one factorisation of this size takes about half a second
_GONE = -1  # a member that has left; its line of U is a line of the identity
_JOINING = 16
_FRUITLESS_STEPS = 6
_WORK_PER_BURST = 400_000_000


@subroutine
def _subtract(target: Any, scale: float, line: Any) -> None:
    for k in range(len(target)):
        target[k] -= scale * line[k]


@subroutine
def _dot(left: Any, right: Any) -> float:
    result = 0.0
    for k in range(len(left)):
        result += left[k] * right[k]
    return result


@subroutine
def _solve_lower(U: Any, x: Any) -> None:
    for k in range(len(x)):
        x[k] /= U[k, k]
        _subtract(x[k + 1 :], x[k], U[k, k + 1 :])


@subroutine
def _rotate_out(U: Any, count: int, slot: int, ones: Any, pull: Any) -> None:
    """Remove one member from U, and from the two vectors that have been divided by U^T."""
    for k in range(slot + 1, count):
        if U[slot, k]:
            radius = math.sqrt(U[k, k] ** 2 + U[slot, k] ** 2)
            cos, sin = U[k, k] / radius, U[slot, k] / radius
            kept, lost = U[k, k:count], U[slot, k:count]
            for j in range(len(kept)):
                kept[j], lost[j] = cos * kept[j] + sin * lost[j], cos * lost[j] - sin * kept[j]
            for x in ones, pull:
                x[k], x[slot] = cos * x[k] + sin * x[slot], cos * x[slot] - sin * x[k]
    for k in range(count):
        U[min(k, slot), max(k, slot)] = k == slot
    ones[slot] = pull[slot] = 0


@compiled_reordering
def _pivot(
    K: DoubleMatrix,
    t: DoublesOut,
    low: Doubles,
    high: Doubles,
    step: DoublesOut,
    U: DoubleMatrixOut,
    members: LongsOut,
    count: int,
    scratch: DoubleMatrixOut,
    lift: float,
    ridge: float,
    target: float,
    most_work: int,
) -> tuple[int, bool]:
    """Return the work done, and whether more would help. U comes with `count` members."""
    ones, pull, direction, before, is_member = (
        scratch[0],
        scratch[1],
        scratch[2],
        scratch[3],
        scratch[4],
    )
    for k in range(count):
        ones[k] = is_member[members[k]] = 1
    _solve_lower(U, ones[:count])
    work, fruitless, live, levelled, least = 0, 0, count, count == 0, np.inf
    while True:
        top, bottom = extremes(t, step, low, high)
        fruitless += 1
        if top - bottom < least / 2:
            fruitless, least = 0, top - bottom
        if top - bottom <= target or fruitless > _FRUITLESS_STEPS:
            return work, False
        if work > most_work or count == len(members):
            return work, True
        b, unevenness = (top + bottom) / 2 if live == 0 else 0.0, target / 2
        for row in members[:count]:
            b += t[row] / live if row != _GONE else 0
        for row in members[:count]:
            unevenness = max(unevenness, abs(t[row] - b) if row != _GONE else 0)

        for _ in range(min(_JOINING, 2 + live // 8, len(members) - count) * levelled):
            row, worst = -1, unevenness
            for i in range(len(t)):
                can_move = step[i] < high[i] if t[i] > b else step[i] > low[i]
                if abs(t[i] - b) > worst and can_move and not is_member[i]:
                    row, worst = i, abs(t[i] - b)
            if row < 0:
                break
            column, own = direction[:count], K[row, row] + lift
            for k in range(count):
                column[k] = K[row, members[k]] + lift if members[k] != _GONE else 0
            _solve_lower(U, column)
            for k in range(count):
                U[k, count] = column[k]
            U[count, count] = math.sqrt(max(own - _dot(column, column), 0) + ridge * own)
            ones[count] = (1 - _dot(column, ones)) / U[count, count]
            members[count], is_member[row] = row, 1
            count, live, work = count + 1, live + 1, work + count**2 + 4 * len(t)

        for k in range(count):
            pull[k] = t[members[k]] - b if members[k] != _GONE else 0
        _solve_lower(U, pull[:count])
        for i in range(len(t)):
            before[i] = step[i]
        while live > 1 and work < 2 * most_work:
            shift = _dot(ones[:count], pull) / _dot(ones[:count], ones)
            _subtract(pull[:count], shift, ones)
            length, blocker = 1.0, -1
            for k in range(count - 1, -1, -1):
                direction[k] = (pull[k] - _dot(direction[k + 1 : count], U[k, k + 1 :])) / U[k, k]
                if members[k] != _GONE and direction[k]:
                    room = (high if direction[k] > 0 else low)[members[k]] - step[members[k]]
                    if room / direction[k] < length:
                        length, blocker = max(0.0, room / direction[k]), k
            for k in range(count):
                step[members[k]] += length * direction[k] if members[k] != _GONE else 0
                pull[k] *= 1 - length
            work += 2 * count**2
            if blocker < 0:
                break
            row = members[blocker]
            step[row] = high[row] if direction[blocker] > 0 else low[row]
            _rotate_out(U, count, blocker, ones, pull)
            members[blocker], is_member[row], live = _GONE, 0, live - 1
            if step[row] != before[row]:
                fruitless = 0

        levelled = True
        for i in range(len(t)):
            if step[i] != before[i]:
                _subtract(t, step[i] - before[i], K[i])
                work += len(t)
                if before[i] == low[i] or before[i] == high[i]:
                    fruitless = 0
        work += 20 * len(t)


@compiled
def _fill(K: DoubleMatrix, rows: Longs, lift: float, ridge: float, U: DoubleMatrixOut) -> None:
    for k in range(len(U)):
        line = U[k, k:]
        for j in range(len(line)):
            inside = k + j < len(rows)
            line[j] = element(K, rows[k] * K.shape[1] + rows[k + j]) + lift if inside else j == 0
        line[0] *= 1 + ridge


def _factorised(K: Floats, rows: Indices, slots: int, lift: float) -> tuple[Floats, float]:
    """Return U for these rows with spare slots after them, and the ridge that it took."""
    U, ridge = np.empty((slots, slots)), EPS * (4 + math.sqrt(slots))
    while ridge < slots:
        _fill(K, rows, lift, ridge, U)
        if not lapack.dpotrf(U.T, lower=True, overwrite_a=True, clean=False)[1]:
            return U, ridge
        ridge *= 30
    raise FloatingPointError("the kernel matrix is not finite")


def solve_subproblem(problem: Subproblem, target: float, stop: Callable[[], bool]) -> int:
    """Bring the violation down to `target`, or as far as rounding lets it. Return the work done."""
    K, size, total_work = problem.K, len(problem.t), 0
    diagonal = np.sort(K.diagonal())
    lift = float(diagonal[size // 2] or diagonal[-1] or 1)
    for _ in range(20 + size // 8):
        free = np.flatnonzero(problem.free)
        if len(free) > MOST_FREE or stop():
            break
        # Rows near a bound are likely to leave, and the last members are the cheapest to remove.
        room = np.minimum(problem.high - problem.step, problem.step - problem.low)
        free = free[np.argsort(-room[free], kind="stable")]
        slots = len(free) + 64
        U, ridge = _factorised(K, free, slots, lift)
        members, scratch = np.concatenate([free, np.zeros(64, np.int64)]), np.zeros((5, size + 64))
        block = K, problem.t, problem.low, problem.high, problem.step
        work, unfinished = _pivot(
            *block, U, members, len(free), scratch, lift, ridge, target, _WORK_PER_BURST
        )
        total_work += work + slots**3 // 30
        if not unfinished:
            break
    return total_work
