"""Solve the dual on one working set: fill its block of K, solve on it, and take the step."""

import math
from typing import Any

from qpsvm.dual.active_set import solve_by_newton
from qpsvm.dual.smo.inner import approach_by_conjugate_gradients, solve_by_pair_steps
from qpsvm.dual.smo.state import (
    BLOCK_LINES,
    BLOCK_VARIABLES,
    MIXED_LINES,
    Lists,
    Point,
    State,
    line_length,
)
from qpsvm.dual.smo.targets import SINGLE_ROUNDING
from qpsvm.dual.subproblem import Subproblem, kkt_violation, moved
from qpsvm.kernels.operator import Operator, fill_block, multiply
from qpsvm.machine.intrinsics import as_matrix
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import DoublesOut, Longs, SingleMatrixOut
from qpsvm.machine.team import Team, check_in

_line_length = subroutine(line_length)


@compiled_with(internal=True)
def solve_working_set(
    team: Team,
    K: Operator,
    state: State,
    point: Point,
    lists: Lists,
    working: Longs,
    target: float,
    most_steps: int,
) -> bool:
    """Optimise over the working set, and leave each variable's step in `lists.change`.

    Return False if the step overflowed or, in the float32 stage, pair steps could not solve the
    block. In float64 any gain counts, and the outer level watches whether it is enough.
    """
    progress, settings, size = state.progress[0], state.settings, len(working)
    block, rows = _subproblem(point, lists, state.doubles[BLOCK_LINES:], working), lists.rows[:size]
    mixed = progress.mixed and size > min(settings.least_mixed, state.capacity)
    is_new, steps_before = _note_block(state, working, progress.single or mixed), progress.steps
    solved = True
    if progress.single or mixed:
        rough = as_matrix(state.single_block, size, _line_length(size, 4))
        if is_new:
            progress.kernel_work += fill_block(
                team, K.formula, K.single, K.stored, rows, rows, size, rough
            )
        if mixed:
            _solve_mixed(team, K, rough, block, state, rows, lists.sums, target, most_steps)
        else:
            solved = _solve_in_single(team, rough, block, state, target, most_steps)
    else:
        exact = as_matrix(state.block, size, _line_length(size, 8))
        if is_new:
            progress.kernel_work += fill_block(
                team, K.formula, K.double, K.stored, rows, rows, size, exact
            )
        steps, work, reached = solve_by_pair_steps(
            team, exact, block, state.block_lines, state.history, settings, target, most_steps, True
        )
        if not reached and steps < most_steps and not check_in(team, 0):
            work += solve_by_newton(team, exact, block, state.newton, target)
        progress.steps += steps
        progress.block_work += work
    gain = _commit(point, progress, block, working, lists.change, not mixed)
    progress.steps = max(progress.steps, steps_before + 1)
    progress.objective += gain
    return math.isfinite(gain) and solved


@compiled_with(internal=True)
def _solve_in_single(
    team: Team, K: SingleMatrixOut, block: Subproblem, state: State, target: float, most_steps: int
) -> bool:
    progress, settings, lines = state.progress[0], state.settings, state.single_block_lines
    # Conjugate gradients take no limit on their steps, so they run only if it is far away.
    is_unlimited = most_steps > 2 * settings.most_passes * len(K)
    if progress.conjugate and is_unlimited and len(K) > settings.least_conjugate:
        steps, work, progress.conjugate = approach_by_conjugate_gradients(
            team, K, block, lines, settings, target
        )
        progress.steps += steps
        progress.block_work += work
    steps, work, solved = solve_by_pair_steps(
        team, K, block, lines, state.history, settings, target, most_steps, progress.mixed
    )
    progress.steps += steps
    progress.block_work += work
    return solved


@compiled_with(internal=True)
def _solve_mixed(
    team: Team,
    K: Operator,
    rough: SingleMatrixOut,
    block: Subproblem,
    state: State,
    rows: Longs,
    sums: DoublesOut,
    target: float,
    most_steps: int,
) -> None:
    """Solve in float32 with a ridge, and end with a gradient that is precise enough to keep."""
    progress, settings, size = state.progress[0], state.settings, len(rows)
    diagonal, first_gradient = state.doubles[MIXED_LINES], state.doubles[MIXED_LINES + 1]
    for k in range(size):
        diagonal[k], first_gradient[k] = rough[k, k], block.gradient[k]
        rough[k, k] *= 1 + settings.mixed_ridge * state.rounding_scale[rows[k]]
    before = kkt_violation(block)
    aim = max(settings.mixed_target * target, settings.mixed_reduction * before)
    solved = _solve_in_single(team, rough, block, state, aim, most_steps)

    # Take the ridge out again. If the step is so long that its rounding matters, compute its true
    # effect in float64.
    square = 0.0
    for k in range(size):
        block.gradient[k] += (rough[k, k] - diagonal[k]) * block.step[k]
        rough[k, k], square = diagonal[k], square + block.step[k] ** 2 * block.sizes[k]
    rounding = SINGLE_ROUNDING * math.sqrt(square) * progress.rounding_scale
    final = progress.final_violation  # An error stays, so this round's own target is not enough.
    if rounding + settings.step_rounding * before > settings.most_unchecked_error * final:
        progress.kernel_work += multiply(team, K, rows, rows, block.step, sums, size, False)
        for k in range(size):
            block.gradient[k] = first_gradient[k] - sums[k]
    enough = max(2 * target, settings.least_mixed_progress * before)
    progress.mixed = solved and kkt_violation(block) <= enough


@subroutine
def _subproblem(point: Any, lists: Any, lines: Any, working: Any) -> Subproblem:
    """The gradient is taken relative to the level, so that float32 keeps its small differences."""
    size, group = len(working), lists.sources[: len(working)]
    gradient, low, high, step, sizes = (
        lines[0, :size],
        lines[1, :size],
        lines[2, :size],
        lines[3, :size],
        lines[4, :size],
    )
    for k in range(size):
        i = working[k]
        gradient[k], step[k] = point.gradient[i] - point.levels[point.group[i]], 0
        low[k], high[k] = point.low[i] - point.beta[i], point.high[i] - point.beta[i]
        lists.rows[k], group[k], sizes[k] = point.rows[i], point.group[i], point.diagonal[i]
    return Subproblem(gradient, low, high, step, group, sizes, len(point.levels))


@subroutine
def _commit(
    point: Any, progress: Any, block: Any, working: Any, change: Any, may_lose: bool
) -> float:
    """Take the block's step, unless it has overflowed or lost. Return the gain in the objective."""
    gain = 0.0
    for k in range(len(working)):
        before = point.gradient[working[k]] - point.levels[block.group[k]]
        gain, change[k] = gain + block.step[k] * (before + block.gradient[k]) / 2, 0
    if not math.isfinite(gain):
        return gain
    if gain < 0 and not may_lose:
        progress.mixed = False
        return 0.0
    for k in range(len(working)):
        i, change[k] = working[k], block.step[k]
        beta = moved(point.beta[i], block.step[k], point.low[i], point.high[i])
        progress.square_size += (beta**2 - point.beta[i] ** 2) * point.diagonal[i]
        point.beta[i], point.gradient[i] = beta, block.gradient[k] + point.levels[block.group[k]]
    return gain


@subroutine
def _note_block(state: Any, working: Any, single: bool) -> bool:
    """Record which block the memory is to hold. Return whether it is another than the last."""
    progress, held = state.progress[0], state.longs[BLOCK_VARIABLES]
    same = progress.block_size == len(working) and progress.block_is_single == single
    for k in range(len(working)):
        same, held[k] = same and held[k] == working[k], working[k]
    progress.block_size, progress.block_is_single = len(working), single
    return not same
