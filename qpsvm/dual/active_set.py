"""A primal active-set method for a `Subproblem`: Newton steps on the free variables.

Those variables are the members. On them, A = K + lift + ridge is held as U^T U. The constant
`lift`, added within each group, changes nothing where the group's steps sum to 0, and makes A
definite wherever the step is unique. The ridge, at the level of rounding, turns a flat direction
into a long step that ends on a bound. A variable that joins appends a column to U, and one that
leaves is rotated out, so each change costs O(members^2).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qpsvm.base.arrays import EPS
from qpsvm.dual.subproblem import (
    Subproblem,
    block_capacity,
    extremes,
    is_free,
    kkt_violation,
    level_between,
)
from qpsvm.dual.triangular import dot, rotate_out, solve_transposed, solve_upper, subtract
from qpsvm.machine import workspace
from qpsvm.machine.intrinsics import as_matrix
from qpsvm.machine.jit import compiled, compiled_with, subroutine
from qpsvm.machine.lapack import cholesky
from qpsvm.machine.signatures import DoubleMatrix, DoubleMatrixOut, DoublesOut, LongsOut, record
from qpsvm.machine.simd import element
from qpsvm.machine.team import Team, check_in


class NewtonSettings(NamedTuple):
    """Guesses about speed. None of them can make a wrong answer pass."""

    most_free: int = 5000  # members; their factorisation, which nothing interrupts, takes 0.5 s
    spare_slots: int = 64  # for variables that join, before U is made again without its gaps
    most_joining: int = 16  # at one step. More would mostly leave again.
    members_per_joining: int = 8  # Few members can absorb only few newcomers.
    most_fruitless_steps: int = 6  # in a row, that neither halve the violation nor change a bound
    entry_work: float = 0.1  # of one entry in a triangular solve or a product
    passes_work: float = 50.0  # times that, for each variable, in a step's scalar passes
    factor_work: float = 1 / 300  # times members^3, for a factorisation


SETTINGS = NewtonSettings()
MOST_FREE = SETTINGS.most_free
_GONE = -1  # a member that has left; its line of U is a line of the identity


@record
class NewtonScratch(NamedTuple):
    factor: DoublesOut
    lines: DoubleMatrixOut  # seven, each with a value for every variable and spare slot
    members: LongsOut


class _Factor(NamedTuple):
    U: DoubleMatrixOut
    members: LongsOut  # the variable in each slot
    is_member: DoublesOut  # by variable
    # Divided by U^T: the gradient less its level, and the indicator of each group.
    solved: DoubleMatrixOut
    direction: DoublesOut  # by slot
    step_before: DoublesOut  # by variable: the step for which the gradient is up to date
    levels: DoublesOut
    lift: float
    ridge: float


def newton_scratch(n_variables: int) -> NewtonScratch:
    slots = min(n_variables, MOST_FREE, block_capacity()) + SETTINGS.spare_slots
    length = n_variables + SETTINGS.spare_slots
    return NewtonScratch(
        workspace.scratch((slots**2,)), np.empty((7, length)), np.empty(length, np.int64)
    )


@subroutine
def _list_free(block: Any, members: Any, slacks: Any) -> int:
    """List the free variables, those nearest to a bound last, where leaving costs least."""
    count = 0
    for i in range(len(block.step)):
        if is_free(block, i):
            slack, place = min(block.high[i] - block.step[i], block.step[i] - block.low[i]), count
            while place and slacks[place - 1] < slack:
                members[place], slacks[place] = members[place - 1], slacks[place - 1]
                place -= 1
            members[place], slacks[place], count = i, slack, count + 1
    return count


@subroutine
def _typical(sizes: Any) -> float:
    """The geometric mean, which one far row does not dominate."""
    total, count = 0.0, 0
    for i in range(0, len(sizes), 1 + len(sizes) // 16):
        if sizes[i] > 0:
            total, count = total + math.log(sizes[i]), count + 1
    if not count:
        for size in sizes:
            total = max(total, size)
        return total if total else 1.0
    return math.exp(total / count)


@compiled_with(internal=True)
def _factorise(K: DoubleMatrix, block: Subproblem, factor: _Factor, count: int) -> float:
    """Make U for the first members. Return the ridge that it took, or infinity."""
    U, members = factor.U, factor.members
    for k in range(count):
        line, group = K[members[k]], block.group[members[k]]
        for j in range(k + 1):
            other = element(members, j)
            U[k, j] = element(line, other) + factor.lift * (element(block.group, other) == group)
    ridge = cholesky(U, count, factor.ridge)
    for i in range(len(block.step)):
        factor.is_member[i] = 0
    for k in range(count):
        factor.is_member[members[k]] = 1
    for group in range(block.n_groups):
        for k in range(count):
            factor.solved[1 + group, k] = block.group[members[k]] == group
        solve_transposed(U, factor.solved[1 + group, :count])
    return ridge


@compiled_with(internal=True)
def _find_levels(block: Subproblem, factor: _Factor, count: int) -> float:
    """Set each level to its members' mean gradient. Return how far a member is from its level."""
    unevenness = 0.0
    for group in range(block.n_groups):
        total, n_members, least, most = 0.0, 0, np.inf, -np.inf
        for i in factor.members[:count]:
            if i != _GONE and block.group[i] == group:
                total, n_members = total + block.gradient[i], n_members + 1
                least, most = min(least, block.gradient[i]), max(most, block.gradient[i])
        if n_members:
            factor.levels[group] = level = total / n_members
            unevenness = max(unevenness, most - level, level - least)
        else:
            top, bottom = extremes(block, group)
            factor.levels[group] = level_between(top, bottom)
    return unevenness


@compiled_with(internal=True)
def _admit_worst(
    K: DoubleMatrix, block: Subproblem, factor: _Factor, count: int, least: float
) -> bool:
    """Make the worst violator a member, if it is further than `least` from its level."""
    new, worst = -1, least
    for i in range(len(block.step)):
        distance = block.gradient[i] - element(factor.levels, block.group[i])
        if abs(distance) > worst and not factor.is_member[i]:
            can_move = (
                block.step[i] < block.high[i] if distance > 0 else block.step[i] > block.low[i]
            )
            if can_move:
                new, worst = i, abs(distance)
    if new < 0:
        return False
    U, column, own = factor.U, factor.direction[:count], K[new, new] + factor.lift
    for k in range(count):
        i = factor.members[k]
        column[k] = (
            0 if i == _GONE else K[new, i] + factor.lift * (block.group[i] == block.group[new])
        )
    solve_transposed(U, column)
    for k in range(count):
        U[k, count] = column[k]
    U[count, count] = math.sqrt(
        max(own - dot(column, column), 0) + factor.ridge * max(own, factor.lift)
    )
    for group in range(block.n_groups):
        indicator = factor.solved[1 + group]
        indicator[count] = ((block.group[new] == group) - dot(column, indicator)) / U[count, count]
    factor.members[count], factor.is_member[new] = new, 1
    return True


@subroutine
def _project(block: Any, factor: Any, count: int) -> None:
    """Take from the solved gradient its parts along the indicators, so each group's sum stays."""
    pull, first, second = (
        factor.solved[0, :count],
        factor.solved[1, :count],
        factor.solved[2, :count],
    )
    square, along_first = dot(first, first), dot(first, pull)
    if block.n_groups == 2:
        overlap = dot(first, second) / square if square else 0.0
        rest = dot(second, second) - overlap**2 * square
        along_second = (dot(second, pull) - overlap * along_first) / rest if rest > 0 else 0.0
        subtract(pull, along_second, second)
        along_first -= along_second * overlap * square
    if square:
        subtract(pull, along_first / square, first)


@compiled_with(internal=True)
def _walk(block: Subproblem, factor: _Factor, count: int) -> int:
    """Go towards the members' optimum. Drop and return the member that blocks it, or return -1."""
    members, direction, pull = factor.members, factor.direction[:count], factor.solved[0]
    _project(block, factor, count)
    solve_upper(factor.U, pull, direction)
    length, blocker = 1.0, -1
    for k in range(count - 1, -1, -1):
        if members[k] != _GONE and direction[k]:
            limit = block.high[members[k]] if direction[k] > 0 else block.low[members[k]]
            reach = (limit - block.step[members[k]]) / direction[k]
            if reach < length:
                length, blocker = max(0.0, reach), k
    for k in range(count):
        if members[k] != _GONE:
            block.step[members[k]] += length * direction[k]
        pull[k] *= 1 - length
    if blocker < 0:
        return -1
    i = members[blocker]
    block.step[i] = block.high[i] if direction[blocker] > 0 else block.low[i]
    rotate_out(factor.U, count, blocker, factor.solved[: 1 + block.n_groups])
    members[blocker], factor.is_member[i] = _GONE, 0
    _clear_empty_groups(block, factor, count)
    return i


@subroutine
def _clear_empty_groups(block: Any, factor: Any, count: int) -> None:
    """The rotations leave rounding in the indicator of a group that has lost its last member."""
    for group in range(block.n_groups):
        is_empty = True
        for i in factor.members[:count]:
            if i != _GONE and block.group[i] == group:
                is_empty = False
                break
        for k in range(count if is_empty else 0):
            factor.solved[1 + group, k] = 0


@compiled_with(internal=True)
def _newton_step(
    team: Team, K: DoubleMatrix, block: Subproblem, factor: _Factor, count: int
) -> tuple[float, int, bool]:
    """Reach the members' optimum, dropping those that meet a bound, and update the gradient.

    Return the work, the number of members that are left, and whether any variable reached or
    left a bound.
    """
    size, pull, before = len(block.step), factor.solved[0, :count], factor.step_before
    n_members = 0
    for k in range(count):
        i = factor.members[k]
        pull[k] = 0 if i == _GONE else block.gradient[i] - factor.levels[block.group[i]]
        n_members += i != _GONE
    solve_transposed(factor.U, pull)
    for i in range(size):
        before[i] = block.step[i]
    work, walk_work = 0.0, 2 * SETTINGS.entry_work * count**2
    while n_members > 1:
        work += walk_work
        if _walk(block, factor, count) < 0 or check_in(team, walk_work):
            break
        n_members -= 1
    changed_bound, n_moved = False, 0
    for i in range(size):
        if block.step[i] != before[i]:
            subtract(block.gradient, block.step[i] - before[i], K[i])
            was_bound = before[i] == block.low[i] or before[i] == block.high[i]
            changed_bound, n_moved = (
                changed_bound | was_bound | (not is_free(block, i)),
                n_moved + 1,
            )
    return (
        work + SETTINGS.entry_work * size * (n_moved + SETTINGS.passes_work),
        n_members,
        changed_bound,
    )


@compiled
def solve_by_newton(
    team: Team, K: DoubleMatrix, block: Subproblem, scratch: NewtonScratch, target: float
) -> float:
    """Bring the KKT violation down to `target`, or as far as rounding lets it. Return the work."""
    lines, members, size = scratch.lines, scratch.members, len(block.step)
    lift, work, least_violation, fruitless = 2 * _typical(block.sizes), 0.0, np.inf, 0
    for _ in range(20 + size // 8):  # Each pass fills the spare slots, so this many are ample.
        count = n_members = _list_free(block, members, lines[0])
        n_slots = count + SETTINGS.spare_slots
        if n_slots**2 > len(scratch.factor):
            break
        U, ridge = as_matrix(scratch.factor, n_slots, n_slots), EPS * (4 + math.sqrt(n_slots))
        factor = _Factor(
            U, members, lines[0], lines[1:4], lines[4], lines[5], lines[6], lift, ridge
        )
        ridge = _factorise(K, block, factor, count)
        factor = _Factor(
            U, members, lines[0], lines[1:4], lines[4], lines[5], lines[6], lift, ridge
        )
        last_work = count**2 * (1 + SETTINGS.factor_work * count)
        may_admit = count == 0  # The members are brought to their own optimum first.
        while count < n_slots:
            violation, work, fruitless = kkt_violation(block), work + last_work, fruitless + 1
            if violation < least_violation / 2:
                fruitless, least_violation = 0, violation
            stuck = fruitless > SETTINGS.most_fruitless_steps or ridge == np.inf
            if violation <= target or stuck or check_in(team, last_work):
                return work
            least = max(target / 2, _find_levels(block, factor, count))
            n_joining = min(SETTINGS.most_joining, 2 + n_members // SETTINGS.members_per_joining)
            for _ in range(min(n_joining, n_slots - count) if may_admit else 0):
                if not _admit_worst(K, block, factor, count, least):
                    break
                count, work = count + 1, work + SETTINGS.entry_work * count**2 + size
            last_work, n_members, changed_bound = _newton_step(team, K, block, factor, count)
            may_admit, fruitless = True, 0 if changed_bound else fruitless
    return work
