"""The outer level of SMO: rounds on working sets, with shrinking and a watch on progress.

Each round solves the dual on a working set of a few hundred variables, and then updates the
gradient of all other active variables with one product. Variables that are far from violating
are shrunk: they leave the active set, and their gradient is reconstructed when the rest is solved.
"""

from typing import Any

import numpy as np

from qpsvm.base.arrays import EPS
from qpsvm.dual.outcome import (
    CONVERGED,
    RUNNING,
    STALLED,
    STEP_LIMIT,
    STOPPED,
    TOO_ROUGH,
    WORK_LIMIT,
)
from qpsvm.dual.smo.block import solve_working_set
from qpsvm.dual.smo.gradient import reconstruct_gradient, shrink, subtract_product
from qpsvm.dual.smo.state import MOST_SHRINKINGS, Goal, Lists, Point, Room
from qpsvm.dual.smo.targets import measure_scales, rounding_error
from qpsvm.dual.smo.working_set import Survey, measure_distances, select_working_set, survey
from qpsvm.kernels.operator import Operator, store_lines
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import Longs
from qpsvm.machine.team import Team, check_in

_VISIBLE_GAIN = 100 * EPS  # of the objective
_PASS_WORK = 6.0  # of a round's passes over one active variable


@compiled_with(internal=True)
def optimise(
    team: Team,
    K: Operator,
    room: Room,
    point: Point,
    lists: Lists,
    goal: Goal,
    variables: Longs,
    final: bool,
) -> int:
    """Optimise over these variables, to the final or the coarse violation. Return the outcome."""
    progress, settings = room.progress[0], room.settings
    n_active = _activate(lists, progress, variables)
    while True:
        # 1. Measure the KKT violation of the active variables.
        found = survey(point, lists.order[:n_active])
        if n_active == len(point.beta) and not final:
            measure_scales(point, room.progress)
        rounding = rounding_error(progress)
        coarse = settings.coarse_violation * progress.scale
        target = max(progress.final_violation if final else coarse, rounding)
        if progress.single and rounding > settings.most_single_rounding * progress.scale:
            return TOO_ROUGH
        if rounding > settings.most_rounding * progress.target_scale > 0:
            return STALLED

        # 2. If they are optimal, bring back the shrunk variables, or finish if there are none.
        if not found.violation > target:
            if not progress.n_shrinkings:
                return CONVERGED
            progress.kernel_work += reconstruct_gradient(
                team, K, point, lists, room.doubles, progress.n_shrinkings, progress.single
            )
            n_active = _activate(lists, progress, variables)
            continue

        # 3. Stop at a limit, or if the rounds so far have made too little progress.
        outcome = _check_limits(team, room, goal, found.violation, n_active)
        if outcome != RUNNING:
            return outcome

        # 4. Shrink the variables that are far from violating.
        far = max(settings.far_distance * found.violation, settings.near_distance * target)
        n_far = measure_distances(point, lists.order[:n_active], far, lists.distance)
        worthwhile = n_far > max(settings.least_shrunk, settings.least_shrunk_share * n_active)
        if worthwhile and progress.n_shrinkings < MOST_SHRINKINGS:
            n_active = shrink(point, lists, room.doubles, progress.n_shrinkings, n_active, far)
            progress.n_shrinkings += 1

        # 5. Solve a working set, and update the gradient of the other active variables.
        if not _take_round(team, K, room, point, lists, goal, found, n_active, target):
            return TOO_ROUGH if progress.single else STALLED


@subroutine
def _activate(lists: Any, progress: Any, variables: Any) -> int:
    for k in range(len(variables)):
        lists.order[k] = variables[k]
    progress.n_shrinkings = progress.fruitless_rounds = progress.unmarked_rounds = 0
    progress.best_violation = progress.marked_violation = np.inf
    return len(variables)


@compiled_with(internal=True)
def _check_limits(team: Team, room: Room, goal: Goal, violation: float, n_active: int) -> int:
    """Watch the caller's limits, and the progress per unit of work.

    If the work doubles without progress, float32 gives way to float64, and loosely solved blocks
    to thoroughly solved ones. Such a round is sure to advance: it solves, exactly, a block that
    holds the worst pair. If even those rounds gain nothing, only rounding is left.
    """
    progress, settings = room.progress[0], room.settings
    work, objective = progress.block_work + progress.kernel_work, progress.objective
    if check_in(team, _PASS_WORK * n_active):
        return STOPPED
    if progress.steps >= goal.most_steps:
        return STEP_LIMIT
    if work > goal.most_work or progress.block_work - progress.kernel_work > goal.most_block_work:
        return WORK_LIMIT

    progress.fruitless_rounds += 1
    has_gained = objective > progress.best_objective + _VISIBLE_GAIN * abs(objective)
    if has_gained or violation < progress.best_violation:
        progress.best_objective = max(objective, progress.best_objective)
        progress.best_violation, progress.fruitless_rounds = (
            min(violation, progress.best_violation),
            0,
        )
    if progress.fruitless_rounds > settings.most_fruitless_rounds:
        return TOO_ROUGH if progress.single else STALLED

    progress.unmarked_rounds += 1
    has_gained = objective > progress.marked_objective + settings.least_gain * abs(objective)
    if has_gained or violation < progress.marked_violation / 2:
        progress.marked_violation = min(violation, progress.marked_violation)
        progress.marked_objective, progress.marked_work, progress.unmarked_rounds = (
            objective,
            work,
            0,
        )
    if progress.unmarked_rounds > settings.patience_rounds and work > 2 * progress.marked_work:
        if progress.single:
            return TOO_ROUGH
        if progress.thorough:
            return STALLED if work > settings.most_slow_growth * progress.marked_work else RUNNING
        progress.thorough, progress.mixed = True, False
    return RUNNING


@compiled_with(internal=True)
def _take_round(
    team: Team,
    K: Operator,
    room: Room,
    point: Point,
    lists: Lists,
    goal: Goal,
    found: Survey,
    n_active: int,
    target: float,
) -> bool:
    """Return False if the working set could not be solved in the present precision."""
    progress, settings = room.progress[0], room.settings
    working, others = lists.order[:n_active], lists.others[:0]
    capacity = room.single_capacity if progress.single or progress.mixed else room.capacity
    n_new = min(settings.most_new, settings.least_new + int(settings.new_share * n_active))
    size = found.n_free + n_new
    if n_active > min(settings.whole_set_slack * size + settings.whole_set_extra, capacity):
        size = min(size, capacity)
        keep_free = found.n_free < settings.most_free_share * size
        count = select_working_set(point, lists, working, found, size, keep_free)
        working, others = lists.working[:count], lists.others[: n_active - count]
        if not progress.thorough:
            reduction = max(settings.least_reduction, settings.reduction_per_left_out * len(others))
            target = max(target, min(reduction, settings.most_reduction) * found.violation)

    steps_left = goal.most_steps - progress.steps
    solved = solve_working_set(
        team, K, room, point, lists, working, settings.block_target * target, steps_left
    )
    if len(K.stored.lines) and not K.stored.n_filled[0]:
        # If most of the first working set moves, most lines will be needed, and all cost less.
        n_moved = 0
        for step in lists.change[: len(working)]:
            n_moved += step != 0
        if n_moved > settings.least_caching_share * len(working):
            progress.kernel_work += store_lines(team, K, K.stored.all_rows)
    progress.kernel_work += subtract_product(
        team, K, point, lists, others, working, lists.change, progress.single
    )
    return solved
