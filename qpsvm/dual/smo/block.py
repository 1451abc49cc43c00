"""Solve the dual on one working set: by pair steps while they are cheaper, then by Newton steps."""

import math
from typing import Any

import numpy as np

from qpsvm.dual.active_set import SETTINGS as NEWTON
from qpsvm.dual.active_set import solve_by_newton
from qpsvm.dual.smo.pairs import take_pair_steps
from qpsvm.dual.smo.settings import SmoSettings
from qpsvm.dual.smo.state import BLOCK_LINES, BLOCK_ROWS, Lists, Point, Room
from qpsvm.dual.subproblem import Subproblem, is_free, kkt_violation, moved
from qpsvm.kernels.operator import Operator, fill_block, multiply
from qpsvm.machine.intrinsics import as_matrix
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import Longs, RealMatrix, RealsOut
from qpsvm.machine.simd import wide_lanes
from qpsvm.machine.team import CHECK_INTERVAL, Team, check_in


@subroutine
def _as_block(memory: Any, size: int) -> Any:
    return size, size + -size % wide_lanes(memory)


@subroutine
def _newton_work(block: Any, settings: Any) -> tuple[int, float]:
    n_free = 0
    for i in range(len(block.step)):
        n_free += is_free(block, i)
    per_square = settings.newton_square_work + NEWTON.factor_work * n_free
    return n_free, settings.newton_work + n_free**2 * per_square


@compiled_with(internal=True)
def _step_while_cheaper(
    team: Team,
    K: RealMatrix,
    block: Subproblem,
    memory: RealsOut,
    settings: SmoSettings,
    target: float,
    most_steps: int,
) -> tuple[int, float, bool]:
    """Take pair steps in bursts. Return their number, their work, and whether they got there.

    In float64 they end early, once their rate of convergence shows Newton's method to be cheaper.
    """
    size, lines = len(block.step), as_matrix(memory, 6, K.shape[1])
    slowdown = 1 if K.size * K.itemsize < settings.cache_bytes else 2
    step_work = settings.step_work + slowdown * settings.step_byte_work * size * K.itemsize
    allowed, steps = min(most_steps, settings.most_passes * (size + 10)), 0
    violation = first_violation = kkt_violation(block)
    newton_work = np.inf
    while steps < allowed and violation > target:
        burst, n_free = CHECK_INTERVAL / step_work, 0
        if K.itemsize == 8:
            n_free, newton_work = _newton_work(block, settings)
            trial = newton_work / settings.trials_per_newton / step_work
            burst = min(burst, max(trial, size / 2 if n_free else 2 * size))
        count = int(max(1, min(burst, allowed - steps)))
        per_fall = int(steps / max(1.0, math.log10(first_violation / violation)))
        taken = take_pair_steps(K, block, lines, settings, violation, target, per_fall, count)
        steps += taken
        if taken < count:
            return steps, steps * step_work, True
        before, violation = violation, kkt_violation(block)
        if check_in(team, taken * step_work):
            break
        if 0 < n_free <= NEWTON.most_free and violation > target:
            rate = math.log(max(before, violation) / violation) / (taken * step_work)
            if rate * newton_work < math.log(violation / target):
                break
    return steps, steps * step_work, not violation > target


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
    point: Any, progress: Any, block: Any, working: Any, change: Any, is_ascent: bool
) -> float:
    """Take the block's step, unless it has overflowed or lost. Return the gain in the objective."""
    gain = 0.0
    for k in range(len(working)):
        before = point.gradient[working[k]] - point.levels[block.group[k]]
        gain, change[k] = gain + block.step[k] * (before + block.gradient[k]) / 2, 0
    if not math.isfinite(gain):
        return gain
    if gain < 0 and not is_ascent:
        progress.mixed = False
        return 0.0
    for k in range(len(working)):
        i, change[k] = working[k], block.step[k]
        beta = moved(point.beta[i], block.step[k], point.low[i], point.high[i])
        progress.square_size += (beta**2 - point.beta[i] ** 2) * point.diagonal[i]
        point.beta[i], point.gradient[i] = beta, block.gradient[k] + point.levels[block.group[k]]
    return gain


@compiled_with(internal=True)
def solve_working_set(
    team: Team,
    K: Operator,
    room: Room,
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
    progress, settings, size = room.progress[0], room.settings, len(working)
    block, rows = _subproblem(point, lists, room.doubles[BLOCK_LINES:], working), lists.rows[:size]
    mixed = progress.mixed and size > min(settings.least_mixed, room.capacity)
    is_new = _note_block(room, rows, progress.single or mixed)
    if progress.single or mixed:
        rough = as_matrix(room.single_block, *_as_block(room.single_block, size))
        if is_new:
            progress.kernel_work += fill_block(
                team, K.formula, K.single, K.stored, rows, rows, size, rough
            )
        before, diagonal = kkt_violation(block) if mixed else 0.0, lists.coefficients
        for k in range(size if mixed else 0):
            diagonal[k] = rough[k, k]
            rough[k, k] *= 1 + settings.mixed_ridge * room.rounding_scale[rows[k]]
        aim = max(target, settings.mixed_reduction * before)
        steps, work, solved = _step_while_cheaper(
            team, rough, block, room.single_block_lines, settings, aim, most_steps
        )
        if mixed:
            for k in range(size):
                rough[k, k] = diagonal[k]
            _correct_gradient(team, K, room, point, lists, block, working)
            enough = max(2 * target, settings.least_mixed_progress * before)
            progress.mixed = solved and kkt_violation(block) <= enough
    else:
        exact = as_matrix(room.block, *_as_block(room.block, size))
        if is_new:
            progress.kernel_work += fill_block(
                team, K.formula, K.double, K.stored, rows, rows, size, exact
            )
        steps, work, solved = _step_while_cheaper(
            team, exact, block, room.block_lines, settings, target, most_steps
        )
        if not solved and steps < most_steps and not check_in(team, 0):
            work += solve_by_newton(team, exact, block, room.newton, target)
    gain = _commit(point, progress, block, working, lists.change, not mixed)
    progress.steps += max(1, steps)
    progress.block_work += work
    progress.objective += gain
    return math.isfinite(gain) and (solved or not progress.single)


@subroutine
def _note_block(room: Any, rows: Any, single: bool) -> bool:
    """Record which block the room is to hold. Return whether it is another than the last."""
    progress, last_rows = room.progress[0], room.longs[BLOCK_ROWS]
    same = progress.block_size == len(rows) and progress.block_is_single == single
    for k in range(len(rows)):
        same, last_rows[k] = same and last_rows[k] == rows[k], rows[k]
    progress.block_size, progress.block_is_single = len(rows), single
    return not same


@subroutine
def _correct_gradient(
    team: Any, K: Any, room: Any, point: Any, lists: Any, block: Any, working: Any
) -> None:
    """Replace the gradient that float32 steps have left by the true one."""
    rows = lists.rows[: len(working)]
    room.progress[0].kernel_work += multiply(
        team, K, rows, rows, block.step, lists.sums, len(rows), False
    )
    for k in range(len(working)):
        block.gradient[k] = (
            point.gradient[working[k]] - point.levels[block.group[k]] - lists.sums[k]
        )
