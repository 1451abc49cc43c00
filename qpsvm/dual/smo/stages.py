"""SMO's two stages.

The first runs in float32, on all variables, down to a coarse violation. The second runs in
float64 on the variables near their levels. It leaves the far ones alone wherever the bound
|change of gradient| <= |change of w| |phi| shows that they cannot have become violators.
"""

import math
from typing import Any

import numpy as np

from qpsvm.dual.outcome import (
    CONVERGED,
    NO_TUBE,
    TOO_ROUGH,
)
from qpsvm.dual.problem import Variables
from qpsvm.dual.smo.gradient import compute_gradient, subtract_product
from qpsvm.dual.smo.outer import FINAL, optimise
from qpsvm.dual.smo.start import restart
from qpsvm.dual.smo.state import (
    BLOCK_VARIABLES,
    ROUGH_BETA,
    ROUGH_DISTANCE,
    ROUGH_GRADIENT,
    Goal,
    Lists,
    Point,
    State,
    lists_in,
    point_in,
)
from qpsvm.dual.smo.targets import levels_meet, plan_final_stage, rounding_error, stand_back
from qpsvm.dual.smo.working_set import measure_distances, survey
from qpsvm.kernels.operator import Operator
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.team import Team

_NEAR = -np.inf  # the rough distance that marks a variable of the second stage


@compiled_with(internal=True)
def run_stages(team: Team, K: Operator, state: State, dual: Variables, goal: Goal) -> int:
    """Solve from the point that the state holds, and return the outcome."""
    progress, point, lists = state.progress[0], point_in(state, len(dual.totals)), lists_in(state)
    everything = lists.stage[: len(point.beta)]
    for i in range(len(everything)):
        everything[i] = i
    coarse = state.settings.coarse_violation
    outcome = optimise(team, K, state, point, lists, goal, everything, coarse)
    is_rough = rounding_error(progress) > state.settings.most_rough_violation * progress.scale
    if outcome == TOO_ROUGH or (outcome == CONVERGED and progress.single and is_rough):
        progress.single = False
        restart(team, K, state, point, lists, dual.totals[0] == 0)
        outcome = optimise(team, K, state, point, lists, goal, everything, coarse)
    if outcome != CONVERGED:
        return outcome
    may_stop = goal.stops_without_tube and not dual.homogeneous
    if may_stop and levels_meet(point, progress, state.settings):
        return NO_TUBE
    plan_final_stage(point, state.progress, state.settings, goal)
    if len(everything) > state.settings.most_single_stage:
        return _refine_near_levels(team, K, state, point, lists, goal)
    _stand_back_unless_solved(point, progress, everything)
    return optimise(team, K, state, point, lists, goal, everything, FINAL)


@compiled_with(internal=True)
def _refine_near_levels(
    team: Team, K: Operator, state: State, point: Point, lists: Lists, goal: Goal
) -> int:
    progress, settings, size = state.progress[0], state.settings, len(point.beta)
    rough_beta, rough_gradient = (
        state.doubles[ROUGH_BETA, :size],
        state.doubles[ROUGH_GRADIENT, :size],
    )
    rough_distance, rough_single = state.doubles[ROUGH_DISTANCE, :size], progress.single

    # 1. Record the rough answer, and choose the variables that are near their levels.
    violation = survey(point, lists.stage[:size]).violation
    rough_levels = point.levels[0], point.levels[-1]
    coarse = max(settings.coarse_violation * progress.scale, rounding_error(progress))
    reach = max(violation, settings.near_distance * coarse)
    while (
        size - measure_distances(point, lists.stage[:size], reach, rough_distance)
        < settings.least_near
    ):
        reach = 2 * reach if reach > 0 else np.inf
    for i in range(size):
        rough_beta[i], rough_gradient[i] = point.beta[i], point.gradient[i]
        if rough_distance[i] <= reach:
            rough_distance[i] = _NEAR
    _widen_to_block(state, rough_distance, _list_near(rough_distance, lists.stage))
    near = lists.stage[: _list_near(rough_distance, lists.stage)]
    if rough_single and len(near) > settings.least_mixed:
        outcome = optimise(team, K, state, point, lists, goal, near, settings.fine_violation)
        if outcome != CONVERGED and outcome != TOO_ROUGH:
            return outcome

    # 2. Compute their gradient in float64, which also shows the error of the rough gradient.
    progress.single, error = False, 0.0
    progress.mixed = rough_single
    single_gradient = lists.distance
    for i in near:
        single_gradient[i] = point.gradient[i]
    progress.kernel_work += compute_gradient(team, K, point, lists, near, False)
    for i in near:
        correction, scale = (
            point.gradient[i] - single_gradient[i],
            state.rounding_scale[point.rows[i]],
        )
        rough_gradient[i] += correction
        if scale:
            error = max(error, abs(correction) / scale)
    error *= settings.error_margin
    _stand_back_unless_solved(point, progress, near)

    while True:
        # 3. Solve on them.
        outcome = optimise(team, K, state, point, lists, goal, near, FINAL)
        if outcome != CONVERGED:
            return outcome

        # 4. Update the far variables that may have come to violate.
        w_change = 0.0
        for k in range(len(near)):
            lists.change[k] = change = point.beta[near[k]] - rough_beta[near[k]]
            w_change += change * (rough_gradient[near[k]] - point.gradient[near[k]])
        level_change = max(
            abs(point.levels[0] - rough_levels[0]), abs(point.levels[-1] - rough_levels[1])
        )
        w_change, n_doubtful = math.sqrt(abs(w_change)), 0
        for i in range(size):
            drift = (
                w_change * math.sqrt(point.diagonal[i])
                + error * state.rounding_scale[point.rows[i]]
                + level_change
            )
            if rough_distance[i] != _NEAR and (rough_distance[i] < drift or progress.keep_gradient):
                lists.working[n_doubtful], point.gradient[i] = i, rough_gradient[i]
                n_doubtful += 1
        doubtful = lists.working[:n_doubtful]
        progress.kernel_work += subtract_product(
            team, K, point, lists, doubtful, near, lists.change, rough_single
        )

        # 5. Finish if none does. Otherwise they join the near variables.
        late = doubtful[: _keep_violators(state, point, lists, doubtful, error)]
        if not len(late):
            small_error = (
                error * progress.rounding_scale < settings.most_kept_error * progress.scale
            )
            progress.gradient_is_kept = progress.keep_gradient and small_error
            return CONVERGED
        progress.kernel_work += compute_gradient(team, K, point, lists, late, False)
        stand_back(point, progress, late)
        for i in late:
            rough_distance[i] = _NEAR
        near = lists.stage[: _list_near(rough_distance, lists.stage)]


@subroutine
def _widen_to_block(state: Any, rough_distance: Any, n_near: int) -> None:
    """If the block in memory has all the near variables and few others, take those too."""
    progress, settings = state.progress[0], state.settings
    held = state.longs[BLOCK_VARIABLES, : progress.block_size]
    is_large = n_near > settings.least_mixed and progress.block_is_single
    if is_large and len(held) < settings.most_widening * n_near:
        n_held = 0
        for i in held:
            n_held += rough_distance[i] == _NEAR
        if n_held == n_near:
            for i in held:
                rough_distance[i] = _NEAR


@subroutine
def _stand_back_unless_solved(point: Any, progress: Any, variables: Any) -> None:
    if survey(point, variables).violation <= max(
        progress.plain_violation, rounding_error(progress)
    ):
        progress.stand_back, progress.final_violation = 0.0, progress.plain_violation
    stand_back(point, progress, variables)


@subroutine
def _list_near(rough_distance: Any, near: Any) -> int:
    count = 0
    for i in range(len(rough_distance)):
        near[count] = i
        count += rough_distance[i] == _NEAR
    return count


@subroutine
def _keep_violators(state: Any, point: Any, lists: Any, doubtful: Any, error: float) -> int:
    """Move the possible violators to the front, with those that mending them may affect."""
    measure_distances(point, doubtful, 0.0, lists.distance)
    worst = np.inf
    for k in range(len(doubtful)):
        lists.distance[k] -= error * state.rounding_scale[point.rows[doubtful[k]]]
        worst = min(worst, lists.distance[k])
    count = 0
    for k in range(len(doubtful) if worst < 0 else 0):
        doubtful[count] = doubtful[k]
        count += lists.distance[k] < -state.settings.late_reach * worst
    return count
