"""Polish: an active-set refinement of any solver's answer, which never makes it worse."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qpsvm.base.arrays import EPS, Floats, Indices, dense
from qpsvm.dual.active_set import MOST_FREE, newton_scratch, solve_by_newton
from qpsvm.dual.examination import Findings, examine
from qpsvm.dual.feasibility import feasible_beta, snap
from qpsvm.dual.presolve import Presolved
from qpsvm.dual.problem import KernelDual, Variables
from qpsvm.dual.subproblem import Subproblem, block_capacity, move
from qpsvm.kernels.points import take_rows
from qpsvm.machine import workspace
from qpsvm.machine.team import new_team


class PolishSettings(NamedTuple):
    """Guesses about speed. The verifier judges every result, so none of them affects a verdict."""

    most_rounds: int = 12  # Each costs a certificate. A near answer needs one or two.
    most_fruitless_rounds: int = 4  # in a row; the stand-back from the margin has then been tried
    least_dear_free: int = 500  # variables, whose factorisation can cost as much as the solve
    free_per_unpolished: int = 4  # A proved answer may keep one tiny alpha for so many of those.
    least_lead_unit: float = 1e-3  # of the scores. With all rows on the margin, leads are rounding.
    most_violators: int = 1000  # variables in one block, which keeps a round to about a second
    most_unmerged: int = 300  # variables, whose factorisation takes a fraction of a millisecond
    spare_variables: int = 32  # near the margin, which the step may turn into violators
    spare_if_not_optimal: int = 200  # more of them, since the step will then be longer
    likely_rounding: float = 1 / 8  # of the worst case, in a product with K
    outside_is_cheaper: float = 4.0  # times alpha. With a larger bound, a row should err outside.


SETTINGS = PolishSettings()
GAP_ROUNDING = 1e-14  # Gaps that differ by less are equal.


def polish(dual: KernelDual, given: Findings, stop: Callable[[], bool]) -> Findings:
    """Return the findings of a better answer, with exact zeros, or else `given`."""
    alpha = dual.sign * given.beta
    n_moved = snap(alpha, dual.bounds, given.leads, _lead_unit(dual, given), alpha)
    if given.conclusive and (given.figures.degenerate or not n_moved):
        return given
    if given.conclusive and _has_few_inexact_bounds(dual, given, alpha, n_moved):
        return given
    beta, w = _rebalanced(dual.variables, alpha, given.leads), None
    best, latest, fruitless = given, given, 0
    for round_number in range(SETTINGS.most_rounds):
        # Later rounds see the rounding of earlier ones, and stand back from the margin further.
        refined = _refine(dual, beta, w, latest, round_number, stop)
        if refined is None:
            break
        beta, w, b_range = refined
        latest, fruitless = examine(dual, beta, w, b_range, given.tol), fruitless + 1
        if _no_worse(latest, best):
            best, fruitless = latest, 0
        if (
            (best is latest and best.conclusive)
            or fruitless == SETTINGS.most_fruitless_rounds
            or stop()
        ):
            break
    return best


def _rebalanced(dual: Variables, alpha: Floats, leads: Floats) -> Floats:
    """Return a feasible beta near this snapped alpha, with few more free variables.

    If the free ones cannot take up a group's excess, a plain repair takes a little from every
    variable on its bound, and Newton's method would have to put them back one by one.
    """
    beta, is_free = dual.sign * alpha, (alpha > 0) & (alpha < dual.bounds)
    feasible = feasible_beta(dual, beta)
    if np.count_nonzero((feasible != beta) & ~is_free) <= SETTINGS.spare_variables:
        return feasible
    is_near = is_free | (abs(leads) <= np.sort(abs(leads[~is_free]))[SETTINGS.spare_variables])
    near, far_sums = np.flatnonzero(is_near), np.bincount(dual.group, beta * ~is_near)
    part = dual.restricted(near)._replace(totals=dual.totals - far_sums)
    beta[near] = feasible_beta(part, beta[near])
    return feasible_beta(dual, beta)


def _has_few_inexact_bounds(
    dual: KernelDual, given: Findings, snapped: Floats, n_moved: int
) -> bool:
    """Whether a proved answer has exact bounds already, but for a few among many free variables."""
    n_free = np.count_nonzero((snapped > 0) & (snapped < dual.bounds))
    if n_free < max(SETTINGS.least_dear_free, SETTINGS.free_per_unpolished * n_moved):
        return False
    # A variable without weight is at 0 and at its bound, and shows nothing.
    return bool(((given.beta == 0) != (abs(given.beta) == dual.bounds)).any())


def _no_worse(new: Findings, old: Findings) -> bool:
    if (new.holds, new.conclusive) != (old.holds, old.conclusive):
        return (new.holds, new.conclusive) > (old.holds, old.conclusive)
    if new.holds and not new.conclusive:
        return new.figures.w_error <= old.figures.w_error
    return new.figures.gap <= old.figures.gap + GAP_ROUNDING and new.figures.primal < np.inf


def _lead_unit(dual: KernelDual, findings: Findings) -> float:
    """The natural size of a lead: that of the targets or, if they are 0, that of the leads."""
    square = dual.target @ dual.target or max(
        findings.leads @ findings.leads,
        SETTINGS.least_lead_unit**2 * (findings.scores @ findings.scores),
    )
    return math.sqrt(square / len(dual.target)) or 1.0


def _refine(
    dual: KernelDual,
    beta: Floats,
    w: Floats | None,
    latest: Findings,
    stand_back: int,
    stop: Callable[[], bool],
) -> tuple[Floats, Floats | None, tuple[float, float] | None] | None:
    """Solve exactly on the variables near the margin. Return beta, w and b, or None on failure.

    A linear w is moved by the step and not rebuilt, so the rounding of beta does not reach it.
    """
    chosen = _near_margin(abs(beta), dual.bounds, latest)
    if chosen is None:
        return None
    # Equal rows would make the block larger, and singular. Few rows are not worth a search.
    part = KernelDual(dual.gram, dual.variables.restricted(chosen))
    presolved = Presolved(part, merging=len(chosen) > SETTINGS.most_unmerged)
    near_dual, near_beta = presolved.variables, presolved.summed(beta[chosen])
    gram, rows, coefficients = dual.gram, near_dual.rows, dual.coefficients(beta)
    if gram.linear:
        w, near = gram.combine(coefficients) if w is None else w, take_rows(gram.X, rows)
        scores, noise = near @ w, EPS * (abs(near) @ abs(w))
    elif latest.extended:
        scores, _, sizes = gram.extended_product(coefficients, rows)
        noise = SETTINGS.likely_rounding * EPS * sizes
    else:
        support = np.flatnonzero(coefficients)
        scores = gram.times(rows, support, coefficients[support])
        noise = SETTINGS.likely_rounding * gram.rounding(coefficients)[rows]
    target, group = near_dual.target, near_dual.group
    sign, bounds = near_dual.sign, near_dual.bounds
    levels = latest.levels[group]
    noise += EPS * (abs(target) + abs(levels))
    # A row that rounding leaves inside the margin costs bound - alpha, and one outside only alpha.
    cheaper_outside = bounds > SETTINGS.outside_is_cheaper * abs(near_beta)
    gradient = target + stand_back * sign * noise * cheaper_outside - scores - levels
    signed_bounds, step = sign * bounds, np.zeros(len(rows))
    low, high = np.minimum(signed_bounds, 0), np.maximum(signed_bounds, 0)
    block = Subproblem(
        gradient,
        low - near_beta,
        high - near_beta,
        step,
        group,
        gram.diagonal[rows],
        len(latest.levels),
    )
    # A few rows of a linear kernel are not worth laying all of X out for.
    K = np.ascontiguousarray(dense(near @ near.T)) if gram.linear else gram.block(rows, rows)
    with new_team(stop) as team:
        solve_by_newton(team, K, block, newton_scratch(len(rows)), float(noise.min()))
    if not np.isfinite(step).all():
        return None
    move(near_beta, step, low, high)
    beta = workspace.copy(beta)
    beta[chosen] = presolved.shared_out(near_beta)
    # The best b would put a row back on the very margin from which it stood back.
    free, b_range = (block.low < step) & (step < block.high), None
    if stand_back and len(latest.levels) == 1 and (free & cheaper_outside).any():
        b = float(latest.levels[0] + np.median(gradient[free]))
        b_range = b, b
    return beta, None if w is None else w + near.T @ step, b_range


def _near_margin(alpha: Floats, bounds: Floats, latest: Findings) -> Indices | None:
    """The free variables, then the worst violators, then those nearest to becoming violators."""
    violation = np.where(alpha > 0, latest.leads, -latest.leads)
    free = (alpha > 0) & (alpha < bounds)
    violation[free], violation[bounds == 0] = np.inf, -np.inf
    n_free, capacity = int(np.count_nonzero(free)), block_capacity()
    if n_free > min(MOST_FREE, capacity):
        return None
    n_violators = int(np.count_nonzero(violation > 0)) - n_free
    size = n_free + min(2 * n_violators, SETTINGS.most_violators) + SETTINGS.spare_variables
    if not latest.holds:
        size += SETTINGS.spare_if_not_optimal
    size = min(size, capacity, int(np.count_nonzero(bounds)))
    return np.sort(np.argpartition(violation, -size)[-size:])
