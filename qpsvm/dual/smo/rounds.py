"""One round of SMO: choose a working set, solve on it, and update the other gradients."""

from typing import Any

import numpy as np

from qpsvm.dual.smo.block import solve_working_set
from qpsvm.dual.smo.gradient import subtract_product
from qpsvm.dual.smo.state import Goal, Lists, Point, State
from qpsvm.dual.smo.working_set import Survey, select_working_set
from qpsvm.kernels.operator import Operator, store_lines
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.team import Team


@subroutine
def holds_whole_block(progress: Any) -> bool:
    """Whether the float32 block of all variables is in memory, and can serve the present stage."""
    is_whole = progress.block_size == progress.size and progress.block_is_single
    return is_whole and (progress.single or progress.mixed)


@subroutine
def _has_empty_cache(stored: Any) -> bool:
    return len(stored.lines) > 0 and stored.n_filled[0] == 0


@subroutine
def _working_set_size(state: Any, n_free: int, distances: Any) -> tuple[int, bool]:
    """Return the size of the next working set, and whether it leaves free variables out.

    A full working set has all the free variables and some violators. Where its block would cost
    far more than the rest of the round, partial ones of the worst violators are tried in between,
    for as long as they gain more for their work.
    """
    progress, settings, n_active = state.progress[0], state.settings, len(distances)
    if n_active == progress.size and holds_whole_block(progress):
        return n_active, False
    capacity = state.single_capacity if progress.single or progress.mixed else state.capacity
    n_new = min(settings.most_new, settings.least_new + int(settings.new_share * n_active))
    is_growing = n_free > progress.free_if_growing
    progress.free_if_growing = n_free + settings.growing_share * n_new
    if is_growing:  # Nearly all the last violators became free, so the block may double.
        n_violators = -n_free  # A free variable's distance is never positive.
        for distance in distances:
            n_violators += distance <= 0
        # Each direction gets half the places, and all the violators may go one way.
        n_new = max(n_new, min(n_free, 2 * n_violators))
    elif (
        n_free > settings.least_free_for_partial
        and n_free**2 > n_new * n_active
        and progress.partial_gain_rate >= progress.full_gain_rate
        and not progress.mixed
    ):
        return min(n_new, capacity), True
    size = n_free + n_new
    if n_active <= min(settings.whole_set_slack * size + settings.whole_set_extra, capacity):
        return n_active, False
    return min(size, capacity), False


@compiled_with(internal=True)
def take_round(
    team: Team,
    K: Operator,
    state: State,
    point: Point,
    lists: Lists,
    goal: Goal,
    found: Survey,
    n_active: int,
    target: float,
) -> bool:
    """Return False if the working set could not be solved in the present precision."""
    progress, settings = state.progress[0], state.settings
    work_before, objective_before = progress.block_work + progress.kernel_work, progress.objective
    working, others = lists.order[:n_active], lists.others[:0]
    size, is_partial = _working_set_size(state, found.n_free, lists.distance[:n_active])
    if size < n_active:
        keep_free = found.n_free < settings.most_free_share * size
        count = select_working_set(point, lists, working, found, size, keep_free)
        working, others = lists.working[:count], lists.others[: n_active - count]
        if not progress.thorough and (progress.single or not is_partial):
            reduction = max(settings.least_reduction, settings.reduction_per_left_out * len(others))
            target = max(target, min(reduction, settings.most_reduction) * found.violation)

    # All lines of K at once cost half as much as one by one. They are stored if the first block is
    # most of K, or if most of it moves, since most lines will then be needed.
    is_most = len(working) > settings.least_caching_share * len(K.stored.lines)
    if is_most and _has_empty_cache(K.stored):
        progress.kernel_work += store_lines(team, K, K.stored.order)
    steps_left = goal.most_steps - progress.steps
    solved = solve_working_set(
        team, K, state, point, lists, working, settings.block_target * target, steps_left
    )
    if _has_empty_cache(K.stored):
        n_moved = 0
        for step in lists.change[: len(working)]:
            n_moved += step != 0
        if n_moved > settings.least_caching_share * len(working):
            progress.kernel_work += store_lines(team, K, K.stored.order)
    progress.kernel_work += subtract_product(
        team, K, point, lists, others, working, lists.change, progress.single
    )

    work = progress.block_work + progress.kernel_work - work_before
    if is_partial:
        progress.partial_gain_rate = (progress.objective - objective_before) / work
    else:
        progress.full_gain_rate = (progress.objective - objective_before) / work
        progress.partial_gain_rate = np.inf
    return solved
