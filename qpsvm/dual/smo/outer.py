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
from qpsvm.dual.smo.gradient import reconstruct_gradient, shrink
from qpsvm.dual.smo.rounds import holds_whole_block, take_round
from qpsvm.dual.smo.state import MOST_SHRINKINGS, Goal, Lists, Point, State
from qpsvm.dual.smo.targets import measure_scales, rounding_error
from qpsvm.dual.smo.working_set import measure_distances, survey
from qpsvm.kernels.operator import Operator
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import Longs
from qpsvm.machine.team import Team, check_in

FINAL = 0.0  # the aim that stands for the violation at which the gap is within tol
_VISIBLE_GAIN = 100 * EPS  # of the objective
_PASS_WORK = 6.0  # of a round's passes over one active variable


@compiled_with(internal=True)
def optimise(
    team: Team,
    K: Operator,
    state: State,
    point: Point,
    lists: Lists,
    goal: Goal,
    variables: Longs,
    aim: float,
) -> int:
    """Optimise over these variables, and return the outcome.

    `aim` is the violation to reach, in units of the gradient's scale, or FINAL.
    """
    progress, settings = state.progress[0], state.settings
    n_active = _activate(lists, progress, variables)
    while True:
        # 1. Measure the KKT violation of the active variables.
        found = survey(point, lists.order[:n_active])
        if n_active == len(point.beta) and aim != FINAL:
            measure_scales(point, state.progress)
        rounding = rounding_error(progress)
        target = max(progress.final_violation if aim == FINAL else aim * progress.scale, rounding)
        if progress.single and rounding > settings.most_single_rounding * progress.scale:
            return TOO_ROUGH
        if not progress.single and rounding > settings.most_rounding * progress.target_scale > 0:
            return STALLED

        # 2. If they are optimal, bring back the shrunk variables, or finish if there are none.
        if not found.violation > target:
            if not progress.n_shrinkings:
                return CONVERGED
            progress.kernel_work += reconstruct_gradient(
                team, K, point, lists, state.doubles, progress.n_shrinkings, progress.single
            )
            n_active = _activate(lists, progress, variables)
            continue

        # 3. Stop at a limit, or if the rounds so far have made too little progress.
        outcome = _check_limits(team, state, goal, found.violation, n_active)
        if outcome != RUNNING:
            return outcome

        # 4. Shrink the variables that are far from violating.
        far = max(settings.far_distance * found.violation, settings.near_distance * target)
        n_far = measure_distances(point, lists.order[:n_active], far, lists.distance)
        worthwhile = n_far > max(settings.least_shrunk, settings.least_shrunk_share * n_active)
        if (
            worthwhile
            and progress.n_shrinkings < MOST_SHRINKINGS
            and not holds_whole_block(progress)
        ):
            n_active = shrink(point, lists, state.doubles, progress.n_shrinkings, n_active, far)
            progress.n_shrinkings += 1

        # 5. Solve a working set, and update the gradient of the other active variables.
        if not take_round(team, K, state, point, lists, goal, found, n_active, target):
            return TOO_ROUGH if progress.single else STALLED


@subroutine
def _activate(lists: Any, progress: Any, variables: Any) -> int:
    for k in range(len(variables)):
        lists.order[k] = variables[k]
    progress.n_shrinkings = progress.fruitless_rounds = progress.unmarked_rounds = 0
    progress.best_violation = progress.marked_violation = np.inf
    progress.free_if_growing = progress.full_gain_rate = np.inf
    progress.partial_gain_rate = 0.0
    return len(variables)


@compiled_with(internal=True)
def _check_limits(team: Team, state: State, goal: Goal, violation: float, n_active: int) -> int:
    """Watch the caller's limits, and the progress per unit of work.

    If the work doubles without progress, float32 gives way to float64, and loosely solved blocks
    to thoroughly solved ones. Such a round is sure to advance: it solves, exactly, a block that
    holds the worst pair. If even those rounds gain nothing, only rounding is left.
    """
    progress, settings = state.progress[0], state.settings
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
