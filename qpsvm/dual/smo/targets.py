"""How small the KKT violation must become, and how small rounding lets it become."""

import math
from typing import Any

import numpy as np

from qpsvm.base.arrays import EPS
from qpsvm.dual.residuals import W_ERROR_PER_ROOT_TOL
from qpsvm.dual.smo.settings import SmoSettings
from qpsvm.dual.smo.state import Goal, Point, Progress
from qpsvm.machine.jit import compiled_with, subroutine

SINGLE_ROUNDING = 2e-7  # A float32 entry of K is right to about two roundings.
_TARGET_ROUNDINGS = 8.0  # of a gradient, from being updated many times
_SPREAD_PER_MARGIN = 4.0  # Without targets, the scores span about so many margins.
_LEAST_SPREAD = 1e-4  # of the scores, which are all equal if every variable is free
# The verifier accepts the error of w if the gap is below this times tol |w|^2.
_GAP_PER_W_SQUARE = W_ERROR_PER_ROOT_TOL**2 / 2


@compiled_with(internal=True, reordering=True)
def measure_scales(point: Point, record: Progress) -> None:
    """Measure the objective and the sizes that depend on beta. No variable may be shrunk."""
    progress = record[0]
    least, most, gain, w_square, square_size = np.inf, -np.inf, 0.0, 0.0, 0.0
    for i in range(len(point.beta)):
        score = point.target[i] - point.gradient[i]
        gain, w_square = gain + point.beta[i] * point.target[i], w_square + point.beta[i] * score
        square_size += point.beta[i] ** 2 * point.diagonal[i]
    for i in range(0, len(point.beta), 1 + len(point.beta) // 1000):  # A sample is enough.
        score = point.target[i] - point.gradient[i]
        least, most = min(least, score), max(most, score)
    progress.objective, progress.square_size = gain - w_square / 2, square_size
    objective_size = max(abs(progress.objective), abs(w_square) / 2)
    progress.gap_scale = min(objective_size, _GAP_PER_W_SQUARE * abs(w_square))
    if not progress.target_scale:
        progress.scale = max((most - least) / _SPREAD_PER_MARGIN, _LEAST_SPREAD * abs(most))
    else:  # At a small C the scores are far smaller than the targets, and decide among them.
        progress.scale = min(progress.target_scale, most - least if most > least else np.inf)


@subroutine
def rounding_error(progress: Any) -> float:
    """The likely error of the gradient, in the working precision."""
    size = math.sqrt(max(progress.square_size, 0.0)) * progress.rounding_scale
    if progress.single:
        return SINGLE_ROUNDING * (size + progress.target_scale)
    return EPS * (size + _TARGET_ROUNDINGS * progress.target_scale)


@subroutine
def levels_meet(point: Any, progress: Any, settings: Any) -> bool:
    """Whether there are two levels, and the first stage cannot tell them apart."""
    distance = abs(point.levels[0] - point.levels[-1])
    resolution = max(settings.coarse_violation * progress.scale, rounding_error(progress))
    return len(point.levels) == 2 and distance < resolution


@compiled_with(internal=True)
def plan_final_stage(point: Point, record: Progress, settings: SmoSettings, goal: Goal) -> None:
    """Set the violation at which the gap is within tol, and how far to stand back.

    A row that ends just inside its margin costs bound - alpha, and one just outside it only alpha.
    At a large C the first is far more. So the stage may aim each row beyond its margin by half
    the violation, on the side where an error is cheap.
    """
    progress, allowed = record[0], goal.tol * record[0].gap_scale
    costs = settings.extra_bounds * progress.largest_bound
    cheap_costs = 0.0
    for i in range(len(point.beta)):
        slack = min(point.high[i] - point.beta[i], point.beta[i] - point.low[i])
        costs, cheap_costs = (
            costs + (point.high[i] - point.low[i] if slack else 0.0),
            cheap_costs + slack,
        )
    most = min(settings.most_final_violation * goal.tol * progress.scale, goal.most_violation / 2)
    if progress.largest_bound == np.inf:  # The gap of a hard margin is about twice the violation.
        plain = standing_back = min(goal.tol * progress.target_scale / 4, most)
    else:
        plain = min(settings.gap_share * allowed / costs, most)
        standing_back = (
            min(settings.stand_back_share * allowed / cheap_costs, most) if cheap_costs else 0.0
        )
    # Where two levels meet, as in a tube of no width, a row has no cheap side.
    is_worth_it = standing_back > settings.least_stand_back_gain * plain
    is_worth_it &= not levels_meet(point, progress, settings)
    progress.final_violation = standing_back if is_worth_it else plain
    progress.plain_violation = plain
    progress.stand_back = standing_back / 2 if is_worth_it else 0.0


@subroutine
def stand_back(point: Any, progress: Any, variables: Any) -> None:
    """Tilt the gradient of these variables away from their nearer bound."""
    for i in variables:
        nearer_to_low = point.beta[i] - point.low[i] < point.high[i] - point.beta[i]
        point.gradient[i] += progress.stand_back if nearer_to_low else -progress.stand_back
