"""The figures of a certificate, from an answer and its products with the data.

A variable's lead is sign (w.phi + level - target): how far its row is beyond its margin. With
alpha = sign beta and v = sum beta phi, the primal value and the gap are

    P = |w|^2/2 + sum bound max(-lead, 0) + levels.totals + constant,
    P - D = |w - v|^2/2 + sum alpha max(lead, 0) + sum (bound - alpha) max(-lead, 0)
            + levels.(totals - sums of beta),

so a gap can be traced to a KKT condition and to rows. docs/algorithms.md derives the allowance
for rounding. Every constant here decides what is called optimal.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qpsvm.base.arrays import EPS
from qpsvm.dual.feasibility import group_excess
from qpsvm.dual.problem import Variables
from qpsvm.machine.jit import compiled, subroutine
from qpsvm.machine.signatures import DoubleMatrixOut, Doubles, record

MOST_ALLOWANCE = 1e-6  # Whatever the rounding, no larger gap than tol plus this passes.
W_ERROR_PER_ROOT_TOL = 50.0  # w must be right to this times sqrt(tol): 0.5% at the default tol.
V_ROUNDINGS = 4.0  # A sum of multiples of rows is rounded by at most so many EPS of its terms.
_ZERO_OBJECTIVE = 8 * EPS  # of (sum |beta| |phi|)^2; float64 cannot tell a smaller |w|^2/2 from 0
_MOST_EXCUSED_LEAD = 1e-5  # of |w| |phi|. Rounding excuses no larger error in the test of w.
_TINY = math.ulp(0)

LEADS, OUTSIDE_BOX, MARGIN_TERMS, BOUND_TERMS, N_LINES = range(5)  # the lines of `by_variable`


@record
class Products(NamedTuple):
    """All that needs the data. The arrays have one value for each variable."""

    scores: Doubles  # w.phi(x), about the Gram's origin
    low_scores: Doubles  # what rounding them lost, in extended precision; otherwise empty
    rounding: Doubles  # how far rounding can move each score
    lengths: Doubles  # |phi(x)|
    w_square: float
    feasible_square: float  # |v|^2 of the repaired beta
    mismatch: float  # |w - v|, where w is given apart from beta
    v_rounding: float  # how much of that the rounding of beta explains


class Figures(NamedTuple):
    """The residuals of the conditions come first."""

    box: float
    balance: float
    stationarity: float
    margin_slackness: float
    bound_slackness: float  # With infinite bounds: the worst violation of a margin.
    gap: float
    primal: float
    dual: float
    allowance: float  # added to tol where float64 cannot hold a better answer
    doubt: float  # how far rounding could have moved the gap
    w_error: float  # a bound on |w - w*| / |w|, from the violations that rounding does not explain
    violation: float  # the KKT violation of the worst pair of variables, as LIBSVM measures it
    w_norm: float
    degenerate: float  # 1 if w = 0 is optimal in a homogeneous dual, and otherwise 0


def holds(figures: Any, tol: float) -> bool:
    """Whether all six conditions hold. NaN fails."""
    limit = tol + figures.allowance
    feasible = figures.box <= tol and figures.balance <= tol
    slack = figures.margin_slackness <= limit and figures.bound_slackness <= limit
    return feasible and slack and figures.stationarity <= math.sqrt(tol) and figures.gap <= limit


def w_is_proved(figures: Any, tol: float) -> bool:
    """Where a constant makes up most of the objective, a small gap alone says little about w."""
    return figures.w_error <= W_ERROR_PER_ROOT_TOL * math.sqrt(tol)


@compiled
def kernel_squares(
    beta: Doubles, feasible: Doubles, scores: Doubles, lengths: Doubles
) -> tuple[float, float, float]:
    """With d = feasible - beta, return beta.K beta, 2 d.K beta, and an upper bound on d.K d."""
    square = cross = distance = 0.0
    for i in range(len(beta)):
        change = feasible[i] - beta[i]
        square, cross = square + beta[i] * scores[i], cross + 2 * change * scores[i]
        distance += abs(change) * lengths[i]
    return square, cross, distance**2


@subroutine
def _lead(dual: Any, products: Any, level: float, i: int) -> float:
    """At a huge bound, a shortfall below the last digit of the score still counts."""
    value = products.scores[i] + level
    lead = value - dual.target[i]
    if len(products.low_scores):
        taken = value - products.scores[i]
        lead += (products.scores[i] - (value - taken)) + (level - taken) + products.low_scores[i]
    return dual.sign[i] * lead


@subroutine
def _worst_pair(dual: Any, beta: Any, scores: Any, group: int) -> tuple[float, float]:
    """Return the largest gradient that can rise, and the least that can fall."""
    top, bottom = -np.inf, np.inf
    for i in range(len(beta)):
        alpha, gradient = dual.sign[i] * beta[i], dual.target[i] - scores[i]
        grows, shrinks = (
            (alpha < dual.bounds[i]) & (dual.group[i] == group),
            (alpha > 0) & (dual.group[i] == group),
        )
        top = max(top, gradient if (grows if dual.sign[i] > 0 else shrinks) else -np.inf)
        bottom = min(bottom, gradient if (shrinks if dual.sign[i] > 0 else grows) else np.inf)
    return top, bottom


@subroutine
def _hard_bracket(dual: Any, products: Any, total: float) -> tuple[float, float]:
    """The best bounds that any multiple of w, and of beta, gives. They ignore b and the scale."""
    least_positive, most_negative = np.inf, -np.inf
    for i in range(len(dual.sign)):
        if dual.bounds[i] > 0 and dual.sign[i] > 0:
            least_positive = min(least_positive, products.scores[i])
        elif dual.bounds[i] > 0:
            most_negative = max(most_negative, products.scores[i])
    half_width = (least_positive - most_negative) / 2
    primal = products.w_square / (2 * half_width**2) if half_width > 0 else np.inf
    return primal, total * (total / (2 * max(products.feasible_square, 0.0))) if total else 0.0


@subroutine
def _scales_if_zero_is_optimal(dual: Any) -> tuple[float, float]:
    """If beta = 0 is optimal, return the largest bound and the largest cost. Otherwise, zeros."""
    top, bottom, bound, cost = -np.inf, np.inf, 0.0, 0.0
    for i in range(len(dual.sign)):
        if dual.bounds[i] > 0:
            top = max(top, dual.target[i] if dual.sign[i] > 0 else -np.inf)
            bottom = min(bottom, dual.target[i] if dual.sign[i] < 0 else np.inf)
            if top > bottom or dual.totals[0]:
                return 0.0, 0.0
            bound, cost = (
                max(bound, dual.bounds[i]),
                max(cost, dual.bounds[i] * abs(dual.target[i])),
            )
    return bound, cost


@compiled
def measure(
    dual: Variables,
    beta: Doubles,
    feasible: Doubles,
    products: Products,
    levels: Doubles,
    tol: float,
    by_variable: DoubleMatrixOut,
) -> Figures:
    """Return the figures of beta, whose repair is `feasible`, and fill `by_variable`."""
    w_norm = math.sqrt(abs(products.w_square))
    largest = outside = loss = gain = mass = 0.0
    margin_sum = bound_sum = worst_slack = unexcused = 0.0
    margin_noise = bound_noise = worst_noise = all_noise = 0.0
    unbounded = False
    for i in range(len(beta)):
        alpha, bound, level = dual.sign[i] * beta[i], dual.bounds[i], levels[dual.group[i]]
        lead = _lead(dual, products, level, i)
        surplus, slack = max(lead, 0.0), max(-lead, 0.0)
        noise, room = products.rounding[i] + EPS * abs(level), abs(bound - alpha)
        if bound == np.inf:  # A margin is then a constraint, and no slack is paid for.
            unbounded, margin_term, bound_term = True, abs(alpha) * abs(lead), slack
            worst_slack, worst_noise = (
                max(worst_slack, slack),
                max(worst_noise, noise * (lead <= noise)),
            )
        else:
            margin_term, bound_term, loss = abs(alpha) * surplus, room * slack, loss + bound * slack
            bound_noise += room * noise * (lead <= noise)
            excused = min(
                2 * noise, _MOST_EXCUSED_LEAD * w_norm * products.lengths[i] + 2 * EPS * abs(level)
            )
            unexcused += abs(alpha) * max(surplus - excused, 0.0) + room * max(slack - excused, 0.0)
        by_variable[LEADS, i], by_variable[OUTSIDE_BOX, i] = lead, max(-alpha, alpha - bound, 0.0)
        by_variable[MARGIN_TERMS, i], by_variable[BOUND_TERMS, i] = margin_term, bound_term
        margin_sum, bound_sum = margin_sum + margin_term, bound_sum + bound_term
        largest, outside = max(largest, abs(alpha)), max(outside, by_variable[OUTSIDE_BOX, i])
        gain, mass = (
            gain + dual.target[i] * feasible[i],
            mass + abs(feasible[i]) * products.lengths[i],
        )
        # Rounding a row deep inside its margin moves P and D alike, so it earns no allowance.
        margin_noise += abs(feasible[i]) * noise * (lead >= -noise)
        all_noise += abs(feasible[i]) * noise

    # If beta = 0 is optimal, an answer has no size of its own, and one variable's box serves.
    zero_bound, zero_scale = _scales_if_zero_is_optimal(dual)
    largest, balance, violation = max(largest, zero_bound), 0.0, 0.0
    primal = products.w_square / 2 + loss
    for group in range(len(levels)):
        excess, size = group_excess(dual, beta, group)
        top, bottom = _worst_pair(dual, beta, products.scores, group)
        balance, violation = (
            max(balance, abs(excess) / max(size, zero_bound, _TINY)),
            max(violation, top - bottom),
        )
        primal += levels[group] * dual.totals[group]
    lower = gain - products.feasible_square / 2

    # The constant is left out of the gap's scale wherever that makes the test stricter.
    scale = min(max(abs(primal), abs(products.w_square) / 2), abs(primal + dual.constant))
    scale = max(scale, zero_scale, _TINY)
    gap = abs(primal - lower) / scale
    if unbounded:
        primal, lower = _hard_bracket(dual, products, gain)
        scale, gap = max(products.w_square / 2, _TINY), abs(primal - lower) / primal
        bound_sum, bound_noise = worst_slack * scale, worst_noise * scale
    floor = (bound_noise + margin_noise + (products.v_rounding / V_ROUNDINGS) ** 2) / scale
    allowance = min(floor, MOST_ALLOWANCE) if len(products.low_scores) and floor > tol else 0.0
    doubt = max(floor, all_noise / scale)
    unexplained = max(0.0, products.mismatch - products.v_rounding)
    stationarity = unexplained / w_norm if unexplained else 0.0
    w_distance = math.sqrt(2 * unexcused + unexplained**2)
    w_error = w_distance / w_norm if w_distance else 0.0
    primal, lower = primal + dual.constant, lower + dual.constant

    natural = mass**2 + 2 * abs(dual.constant)
    degenerate = dual.homogeneous and abs(lower) + products.mismatch**2 <= _ZERO_OBJECTIVE * natural
    if degenerate:  # w = 0 with levels of 0 has the primal value 0, and no slack at all.
        primal, gap = 0.0, abs(lower) / max(natural, _TINY)
        margin_sum = bound_sum = stationarity = doubt = w_error = allowance = 0.0
    return Figures(
        outside / max(largest, _TINY),
        balance,
        stationarity,
        margin_sum / scale,
        bound_sum / scale,
        np.inf if np.isnan(gap) else gap,
        primal,
        lower,
        allowance,
        doubt,
        w_error,
        violation,
        w_norm,
        1.0 if degenerate else 0.0,
    )
