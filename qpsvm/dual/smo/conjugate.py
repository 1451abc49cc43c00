"""Preconditioned conjugate gradients, for a large float32 block whose variables are mostly free.

A pair step on such a block waits for two lines of K from memory. A step of this method moves every
variable, and reads half of the block in order, on all threads. Each run ignores the bounds, and is
then clipped to them, as in a projected Newton method.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qpsvm.dual.smo.preconditioner import (
    N_TERMS,
    Preconditioner,
    build_preconditioner,
    precondition,
)
from qpsvm.dual.smo.settings import SmoSettings
from qpsvm.dual.smo.symmetric import multiply_symmetric
from qpsvm.dual.subproblem import Subproblem, extremes, is_free, level_between
from qpsvm.dual.triangular import dot, subtract
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import DoubleMatrixOut, DoublesOut, SingleMatrix
from qpsvm.machine.team import Team, check_in

# The whole step is taken if the best length exceeds this. At 0.5, the whole step gains nothing.
_LEAST_BEST_LENGTH = 0.6


class _Run(NamedTuple):
    """The vectors of one run. Each has a value for every variable, and 0 for one that is held."""

    G: Preconditioner
    members: DoubleMatrixOut  # by group: 1 for its moving variables
    balancing: DoubleMatrixOut  # by group: the direction that changes its sum by 1 at least cost
    moving: DoublesOut
    residual: DoublesOut  # the gradient, less its level
    preconditioned: DoublesOut
    direction: DoublesOut
    product: DoublesOut
    change: DoublesOut


@subroutine
def is_behind(work: float, fall: float, work_per_fall: float, settings: Any) -> bool:
    """Whether this fall took more work than pair steps usually would, even with a head start."""
    return work > work_per_fall * (settings.credited_falls + math.log10(fall))


@compiled_with(allocating=True, internal=True)
def run_conjugate_gradients(
    team: Team,
    K: SingleMatrix,
    block: Subproblem,
    settings: SmoSettings,
    target: float,
    work_per_fall: float,
) -> tuple[int, float]:
    """Move the free variables and the violators towards their optimum. Return steps and work.

    The run ends early if a tenfold fall of the residual takes more than `work_per_fall`.
    """
    size, n_groups = len(block.step), block.n_groups
    G = Preconditioner(np.empty((size, N_TERMS), np.int64), np.empty((size, N_TERMS)))
    lines = np.empty((10, size))
    run = _Run(
        G, lines[:n_groups], lines[2 : 2 + n_groups], lines[4], lines[5], lines[6], lines[7],
        lines[8], lines[9],
    )  # fmt: skip
    slowdown = 1 if K.size * K.itemsize < 2 * settings.cache_bytes else 2
    line_work = settings.conjugate_line_work + slowdown * settings.conjugate_entry_work * size
    step_work = size * line_work
    work = step_work + settings.preconditioner_line_work * size
    _choose_moving(block, run)
    build_preconditioner(team, K, run.moving, G, work)
    _find_balancing(run)

    # The alignment is the residual times its preconditioned form. Infinity makes the first
    # direction that form itself.
    steps, alignment = 0, np.inf
    spread, first_norm = _level_residual(run)
    norm = first_norm
    while spread > target:
        if is_behind(steps * step_work, first_norm / norm, work_per_fall, settings):
            break
        last_alignment, alignment = alignment, _precondition_within_groups(run, run.residual)
        for i in range(size):
            run.direction[i] = run.preconditioned[i] + alignment / last_alignment * run.direction[i]
        multiply_symmetric(team, K, run.direction, run.product, step_work)
        length, steps = alignment / dot(run.direction, run.product), steps + 1
        if not 0 < length < np.inf:  # The rounded block is not convex along this direction.
            break
        subtract(run.change, -length, run.direction)
        subtract(run.residual, length, run.product)
        spread, norm = _level_residual(run)
        # Clipping will bring a residual of about the size of what is clipped.
        if check_in(team, step_work) or norm < settings.clipped_share * _clipped_norm(block, run):
            break
    _take_clipped_step(team, K, block, run, step_work)
    return steps, work + (steps + 1) * step_work


@compiled_with(internal=True)
def _choose_moving(block: Subproblem, run: _Run) -> None:
    """Begin a run on the variables that their gradient pushes in a direction that they can go."""
    for group in range(block.n_groups):
        total, n_free = 0.0, 0
        for i in range(len(block.step)):
            counts = is_free(block, i) & (block.group[i] == group)
            total, n_free = total + counts * block.gradient[i], n_free + counts
        top, bottom = extremes(block, group)
        level = total / n_free if n_free else level_between(top, bottom)
        for i in range(len(block.step)):
            run.members[group, i] = 0
            if block.group[i] == group:
                rises = (block.gradient[i] > level) & (block.step[i] < block.high[i])
                falls = (block.gradient[i] <= level) & (block.step[i] > block.low[i])
                run.members[group, i] = run.moving[i] = rises | falls
                run.residual[i], run.direction[i], run.change[i] = block.gradient[i] - level, 0, 0


@subroutine
def _find_balancing(run: Any) -> None:
    """Each group's direction leaves the sums of the groups before it unchanged."""
    for group in range(len(run.members)):
        for i in range(len(run.moving)):
            run.balancing[group, i] = 0
    for group in range(len(run.members)):
        total = _precondition_within_groups(run, run.members[group])
        if total > 0:
            subtract(run.balancing[group], -1 / total, run.preconditioned)


@compiled_with(internal=True)
def _precondition_within_groups(run: _Run, vector: DoublesOut) -> float:
    """Precondition a vector so that each group sums to 0. Return its product with the result."""
    precondition(run.G, vector, run.preconditioned)
    for group in range(len(run.members)):
        excess = dot(run.members[group], run.preconditioned)
        subtract(run.preconditioned, excess, run.balancing[group])
    return dot(vector, run.preconditioned)


@compiled_with(internal=True)
def _level_residual(run: _Run) -> tuple[float, float]:
    """Take each group's mean from the residual. Return its range and its norm."""
    for group in range(len(run.members)):
        members = run.members[group]
        mean = dot(members, run.residual) / max(1.0, dot(members, members))
        subtract(run.residual, mean, members)
    least = most = 0.0
    for i in range(len(run.residual)):
        run.residual[i] *= run.moving[i]
        least, most = min(least, run.residual[i]), max(most, run.residual[i])
    return most - least, math.sqrt(dot(run.residual, run.residual))


@subroutine
def _clipped_norm(block: Any, run: Any) -> float:
    square = 0.0
    for i in range(len(block.step)):
        step = block.step[i] + run.change[i]
        square += (block.sizes[i] * max(step - block.high[i], block.low[i] - step, 0.0)) ** 2
    return math.sqrt(square)


@compiled_with(internal=True)
def _take_clipped_step(
    team: Team, K: SingleMatrix, block: Subproblem, run: _Run, work: float
) -> None:
    """Clip the change to the box, restore the sums, and take as much of it as gains."""
    goal, slack, change = run.direction, run.preconditioned, run.change
    for i in range(len(goal)):
        goal[i] = min(max(block.step[i] + change[i], block.low[i]), block.high[i])
        slack[i] = run.moving[i] * min(goal[i] - block.low[i], block.high[i] - goal[i])
        change[i] = goal[i] - block.step[i]
    for group in range(len(run.members)):
        members = run.members[group]
        excess, all_slack = dot(members, change), dot(members, slack)
        if not abs(excess) <= all_slack:
            return
        for i in range(len(goal) if excess else 0):
            goal[i] -= excess / all_slack * members[i] * slack[i]
            change[i] = goal[i] - block.step[i]
    multiply_symmetric(team, K, change, run.product, work)
    slope, curvature = dot(block.gradient, change), dot(change, run.product)
    if not (slope > 0 and curvature > 0):
        return
    # A whole step is preferred to the best one, since it leaves the clipped variables on bounds.
    is_whole = slope > _LEAST_BEST_LENGTH * curvature
    length = 1.0 if is_whole else slope / curvature
    for i in range(len(goal)):
        block.step[i] = goal[i] if is_whole else block.step[i] + length * change[i]
    subtract(block.gradient, length, run.product)
