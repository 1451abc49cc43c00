"""SMO's first point: a cold start, a given beta, or the answer at the last C."""

from typing import Any

import numpy as np

from qpsvm.dual.feasibility import repair
from qpsvm.dual.presolve import ABSENT, add_up, merge, share_out
from qpsvm.dual.problem import DualBatch, Variables, compiled_dual_at
from qpsvm.dual.smo.gradient import compute_gradient
from qpsvm.dual.smo.state import Lists, Point, State, lists_in, point_in
from qpsvm.kernels.operator import Operator
from qpsvm.machine.jit import compiled, compiled_with, subroutine
from qpsvm.machine.signatures import Doubles, DoublesOut
from qpsvm.machine.team import Team

_TOO_LONG = 1.1  # times its best multiple. A beta that is nearer than this is left alone.
_PROPORTIONAL = 1e-12  # Two lists of bounds are multiples of each other within this rounding.


@compiled_with(internal=True)
def start_afresh(team: Team, K: Operator, state: State, dual: Variables, start: Doubles) -> None:
    """Presolve the dual into the state, and begin from `start` or, if that is empty or 0, cold."""
    progress, lists = state.progress[0], lists_in(state)
    place, leaders = lists.place[: len(dual.rows)], lists.others
    progress.size = size = merge(dual, state.first_copy, state.table, place, leaders, True)
    point = point_in(state, len(dual.totals))
    _add_up_bounds(dual, place, point)
    largest_bound = target_sum = rounding_sum = 0.0
    for k in range(size):
        i = leaders[k]
        point.rows[k] = row = state.first_copy[dual.rows[i]]
        point.target[k], point.group[k], point.diagonal[k] = (
            dual.target[i],
            dual.group[i],
            state.diagonal[row],
        )
        point.beta[k], largest_bound = 0, max(largest_bound, point.high[k], -point.low[k])
        target_sum, rounding_sum = (
            target_sum + abs(dual.target[i]),
            rounding_sum + state.rounding_scale[row],
        )
    progress.largest_bound, progress.target_scale = largest_bound, target_sum / size
    progress.rounding_scale = rounding_sum / size
    reset_counts(state)
    if _has_any(start):
        repair(dual, start, lists.change[: len(start)])
        add_up(place, lists.change, point.beta)
        for k in range(size):
            point.beta[k] = min(max(point.beta[k], point.low[k]), point.high[k])
    else:
        for group in range(len(dual.totals)):
            _spread_total(point, group, dual.totals[group])
    restart(team, K, state, point, lists, dual.totals[0] == 0)


@subroutine
def _add_up_bounds(dual: Any, place: Any, point: Any) -> None:
    for k in range(len(point.beta)):
        point.low[k] = point.high[k] = 0
    for i in range(len(place)):
        if place[i] != ABSENT:
            point.high[place[i]] += dual.bounds[i] if dual.sign[i] > 0 else 0.0
            point.low[place[i]] -= 0.0 if dual.sign[i] > 0 else dual.bounds[i]


@subroutine
def _bound_on_own_side(point: Any, i: int) -> float:
    """The largest |beta| with the sign that beta has now. A merged variable may take either."""
    is_positive = point.beta[i] > 0 or not point.low[i]
    return point.high[i] if is_positive else -point.low[i]


@subroutine
def _has_any(values: Any) -> bool:
    for value in values:  # noqa: SIM110  (Numba has no generator expressions.)
        if value:
            return True
    return False


@subroutine
def reset_counts(state: Any) -> None:
    progress = state.progress[0]
    progress.steps, progress.block_work, progress.kernel_work = 0, 0.0, 0.0
    progress.best_objective = progress.marked_objective = -np.inf
    progress.thorough = progress.gradient_is_kept = progress.mixed = False
    progress.conjugate = True
    progress.single = state.fits_single and progress.size > state.settings.most_single_stage


@subroutine
def _spread_total(point: Any, group: int, total: float) -> None:
    """Put evenly spaced variables on their bounds, until the group has its total."""
    if not total:
        return
    capacity = 0.0
    for i in range(len(point.beta)):
        capacity += (point.high[i] - point.low[i]) * (point.group[i] == group)
    owed, left = 0.0, abs(total)
    for sweep in range(2):  # The second sweep places what the first has left over.
        for i in range(len(point.beta)):
            if point.group[i] == group and not point.beta[i] and left > 0:
                bound = point.high[i] - point.low[i]
                owed += bound * abs(total) / capacity
                if owed >= bound or sweep:
                    point.beta[i] = np.sign(total) * min(bound, left)
                    owed, left = owed - bound, left - min(bound, left)


@compiled_with(internal=True)
def restart(
    team: Team, K: Operator, state: State, point: Point, lists: Lists, may_scale: bool
) -> None:
    """Compute the whole gradient afresh, in the present precision."""
    progress, everything = state.progress[0], lists.stage[: len(point.beta)]
    for i in range(len(everything)):
        everything[i] = i
    progress.kernel_work += compute_gradient(team, K, point, lists, everything, progress.single)
    progress.best_objective = progress.marked_objective = -np.inf
    if may_scale:
        _shorten_if_too_long(point)


@subroutine
def _shorten_if_too_long(point: Any) -> None:
    """Go to the best multiple of beta. If that frees bounded variables, it must gain much."""
    gain = square = 0.0
    has_bounded = False
    for i in range(len(point.beta)):
        gain += point.beta[i] * point.target[i]
        square += point.beta[i] * (point.target[i] - point.gradient[i])
        has_bounded |= abs(point.beta[i]) == _bound_on_own_side(point, i)
    is_worse_than_zero = square > 2 * gain
    if square > 0 and (is_worse_than_zero or (square > _TOO_LONG * gain and not has_bounded)):
        _scale_beta(point, max(gain, 0.0) / square)


@subroutine
def _scale_beta(point: Any, factor: float) -> None:
    for i in range(len(point.beta)):
        point.beta[i] *= factor
        point.gradient[i] = point.target[i] - factor * (point.target[i] - point.gradient[i])


@compiled_with(internal=True)
def bound_growth(last: Variables, dual: Variables) -> float:
    """If the dual is the last one with its bounds and totals scaled, return the factor, or 0."""
    if len(last.rows) != len(dual.rows):
        return 0.0
    growth = 0.0
    for i in range(len(dual.rows)):
        if not growth and last.bounds[i]:
            growth = dual.bounds[i] / last.bounds[i]
        same = (
            last.rows[i] == dual.rows[i]
            and last.target[i] == dual.target[i]
            and last.sign[i] == dual.sign[i]
        )
        if not (
            same and abs(dual.bounds[i] - growth * last.bounds[i]) <= _PROPORTIONAL * dual.bounds[i]
        ):
            return 0.0
    for group in range(len(dual.totals)):
        if abs(dual.totals[group] - growth * last.totals[group]) > _PROPORTIONAL * abs(
            dual.totals[group]
        ):
            return 0.0
    return growth if growth < np.inf else 0.0


@compiled
def measure_growths(batch: DualBatch, growths: DoublesOut) -> None:
    """Write the `bound_growth` of each dual but the first."""
    for k in range(1, len(growths)):
        growths[k] = bound_growth(compiled_dual_at(batch, k - 1), compiled_dual_at(batch, k))


@compiled_with(internal=True)
def start_from_last(team: Team, K: Operator, state: State, dual: Variables, growth: float) -> bool:
    """Begin from the answer that the state holds, if that is worth it; its bounds have grown.

    If most of the support vectors were on their bounds, beta grows with them. If most were free,
    the margin is nearly hard, and beta stays as it is.
    """
    progress, settings = state.progress[0], state.settings
    point, lists = point_in(state, len(dual.totals)), lists_in(state)
    n_free = n_bounded = 0
    for i in range(len(point.beta)):
        inside = (point.low[i] < point.beta[i]) & (point.beta[i] < point.high[i])
        n_free, n_bounded = n_free + inside, n_bounded + ((not inside) & (point.beta[i] != 0))
    stays = n_bounded <= settings.most_bounded_per_free * n_free and not dual.totals[0]
    if growth < 1 or (growth > settings.most_bound_growth and not stays):
        return False
    for i in range(len(point.beta)):
        point.low[i], point.high[i] = growth * point.low[i], growth * point.high[i]
    progress.largest_bound *= growth
    gradient_is_kept = progress.gradient_is_kept
    reset_counts(state)
    if not stays:
        _scale_beta(point, growth)
    if not gradient_is_kept:
        restart(team, K, state, point, lists, False)
    return True


@compiled
def read_beta(state: State, dual: Variables, beta: DoublesOut) -> None:
    """Write the present point, in the dual's own variables."""
    point, lists = point_in(state, len(dual.totals)), lists_in(state)
    merged_bounds = state.doubles[-1, : len(point.beta)]
    for k in range(len(merged_bounds)):
        merged_bounds[k] = _bound_on_own_side(point, k)
    share_out(dual.bounds, lists.place[: len(beta)], point.beta, merged_bounds, beta)
    for i in range(len(beta)):
        beta[i] = 0.0 if beta[i] * dual.sign[i] < 0 else beta[i]
