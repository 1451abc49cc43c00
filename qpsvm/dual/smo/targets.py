"""How small the KKT violation must become, and how small rounding lets it become."""

import math
from typing import Any

import numpy as np

from qpsvm.base.arrays import EPS
from qpsvm.dual.residuals import W_ERROR_PER_ROOT_TOL
from qpsvm.dual.smo.state import Point, Progress
from qpsvm.machine.jit import compiled_with, subroutine

_SINGLE_ROUNDING = 2e-7  # A float32 entry of K is right to about two roundings.
_TARGET_ROUNDINGS = 8.0  # of a gradient, from being updated many times
_SPREAD_PER_MARGIN = 4.0  # Without targets, the scores span about so many margins.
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
        progress.scale = (most - least) / _SPREAD_PER_MARGIN
    else:  # At a small C the scores are far smaller than the targets, and decide among them.
        progress.scale = min(progress.target_scale, most - least if most > least else np.inf)


@subroutine
def rounding_error(progress: Any) -> float:
    """The likely error of the gradient, in the working precision."""
    size = math.sqrt(max(progress.square_size, 0.0)) * progress.rounding_scale
    if progress.single:
        return _SINGLE_ROUNDING * (size + progress.target_scale)
    return EPS * (size + _TARGET_ROUNDINGS * progress.target_scale)


@subroutine
def target_violation(progress: Any, settings: Any, goal: Any, found: Any, final: bool) -> float:
    """The violation at which the coarse stage ends or, if `final`, the gap is within tol."""
    if not final:
        return settings.coarse_violation * progress.scale
    if progress.largest_bound == np.inf:  # The gap of a hard margin is about twice the violation.
        for_gap = goal.tol * progress.target_scale / 4
    else:
        bounds = found.free_bounds + settings.extra_bounds * progress.largest_bound
        for_gap = settings.gap_share * goal.tol * progress.gap_scale / bounds
    return min(
        for_gap, settings.most_final_violation * goal.tol * progress.scale, goal.most_violation
    )
