"""Polish: an active-set refinement of any backend's answer, which never makes it worse."""

from collections.abc import Callable

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.dual.active_set import MOST_FREE, solve_subproblem
from qpsvm.dual.feasibility import EPS, feasible_alpha, on_bounds
from qpsvm.dual.subproblem import Subproblem, block_capacity, move, signed_box
from qpsvm.kernels.extended import extended_product
from qpsvm.kernels.points import take_rows
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem
from qpsvm.svm.verification import certify

_ROUNDS = 12
_FRUITLESS_ROUNDS = 4
_GAP_ROUNDING = 1e-14  # gaps that differ by less are equal


def polished(problem: Problem, given: SVMCertificate, stop: Callable[[], bool]) -> SVMCertificate:
    """Return the certificate of a better answer with exact zeros, or else `given`."""
    at_zero, at_bound = on_bounds(given.alpha, problem.bounds, given.margins)
    alpha = np.where(at_zero, 0, np.where(at_bound, problem.bounds, given.alpha))
    if given.ok and np.array_equal(alpha, given.alpha):
        return given
    alpha = feasible_alpha(alpha, problem.y, problem.bounds)
    best, latest, w, fruitless = given, given, None, 0
    for round_number in range(_ROUNDS):
        # Later rounds see the rounding of earlier ones, and stand back from the margin further.
        refined = _refine(problem, alpha, w, latest, round_number, stop)
        if refined is None or not np.isfinite(refined[0]).all():
            break
        alpha, b, w = refined
        latest, fruitless = certify(problem, alpha, b, w, given.tol), fruitless + 1
        if no_worse(latest, best):
            best, fruitless = latest, 0
        if (best is latest and best.ok) or fruitless == _FRUITLESS_ROUNDS or stop():
            break
    return best


def no_worse(new: SVMCertificate, old: SVMCertificate) -> bool:
    if new.ok != old.ok:
        return new.ok
    return new.gap <= old.gap + _GAP_ROUNDING and new.primal < np.inf


def _refine(
    problem: Problem,
    alpha: Floats,
    w: Floats | None,
    latest: SVMCertificate,
    caution: int,
    stop: Callable[[], bool],
) -> tuple[Floats, float | None, Floats | None] | None:
    """Solve exactly on the rows near the margin. Return None if they are too many.

    A linear w is moved by the step and not rebuilt, so the rounding of alpha does not reach it.
    """
    gram, y, beta = problem.gram, problem.y, problem.y * alpha
    rows = _near_margin(alpha, problem.bounds, latest)
    if rows is None:
        return None
    if problem.linear:
        w = gram.combine(beta) if w is None else w
        near = take_rows(gram.X, rows)
        scores, noise = near @ w, EPS * (abs(near) @ abs(w))
    elif latest.extended_precision:
        scores, _, sizes = extended_product(gram, beta, rows)
        noise = EPS * sizes / 8
    else:
        support = np.flatnonzero(beta)
        scores, noise = gram.times(rows, support, beta[support]), gram.rounding(beta)[rows] / 8
    noise += EPS * (1 + abs(latest.centred_b))
    # A row that rounding leaves inside the margin costs C - alpha, and one outside only alpha.
    cheaper_outside = problem.bounds[rows] > 4 * alpha[rows]
    t = y[rows] * (1 + caution * noise * cheaper_outside) - scores - latest.centred_b
    low, high = signed_box(y[rows], problem.bounds[rows])
    K, near_beta = gram.padded_block(rows, rows), beta[rows]
    local = Subproblem(K, t, low - near_beta, high - near_beta, np.zeros(len(rows)))
    solve_subproblem(local, float(noise.min()), stop)
    move(near_beta, local.step, low, high)
    beta[rows] = near_beta
    # The best b would put a row back on the very margin from which caution moved it.
    stand_back = caution and (local.free & cheaper_outside).any()
    b = latest.centred_b + float(np.median(local.t[local.free])) if stand_back else None
    return abs(beta), b, None if w is None else w + near.T @ local.step


def _near_margin(alpha: Floats, bounds: Floats, latest: SVMCertificate) -> Indices | None:
    """The free rows, then the worst violators, then those nearest to becoming violators."""
    violation = np.where(alpha > 0, latest.margins - 1, 1 - latest.margins)
    free = (alpha > 0) & (alpha < bounds)
    violation[free], violation[bounds == 0] = np.inf, -np.inf
    n_free, capacity = np.count_nonzero(free), block_capacity(8)
    if n_free > min(MOST_FREE, capacity):
        return None
    n_violators = int(np.count_nonzero(violation > 0) - n_free)
    wanted = int(n_free) + min(2 * n_violators, 1000) + 32
    size = min(wanted if latest.ok else wanted + 200, capacity, int(np.count_nonzero(bounds)))
    return np.sort(np.argpartition(-violation, size - 1)[:size])
