"""Find the multipliers that go with a primal answer which came without them."""

import math

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix, dense
from qpsvm.dual.levels import best_levels
from qpsvm.dual.problem import Variables

# How near a row must be to count as on its margin depends on the solver's accuracy, so each of
# these widths is tried. They are relative to the size of f.
_MARGIN_WIDTHS = np.logspace(-11, -1, 6)
_NEGLIGIBLE_GAP = 1e-10  # relative to the dual's terms; no other width is tried after this
# An optimum needs at most one free row for each feature. So many more are allowed for ties, since
# the least-squares problem grows as their square.
_SPARE_ROWS = 500


def beta_from_w(dual: Variables, features: Matrix, w: Floats) -> Floats:
    """Return the beta that leaves the least gap with w. `features` has phi(x) for each variable.

    By the KKT conditions a multiplier is at its bound where its row has a loss, and 0 where the
    row is beyond its margin. Those on the margin solve w = sum beta phi and the groups' sums, by
    least squares within their boxes.
    """
    scores, used = features @ w, dual.bounds > 0
    levels = best_levels(dual, scores, None)
    surplus = dual.sign * (scores + levels[dual.group] - dual.target)
    # A hard margin's multipliers sum to |w|^2, so a larger bound than that changes nothing.
    bounds = np.where(np.isinf(dual.bounds), 2 * (w @ w), dual.bounds)
    unit = float(abs(dual.target[used]).mean() or abs(scores[used]).mean())

    # Each variable's column in the equations: its features, and a 1 in its group's line.
    in_group = dual.group[:, None] == np.arange(len(levels))
    columns = sp.hstack([sp.csr_array(features), sp.csr_array(in_group)], format="csr")
    columns, wanted = sp.diags_array(dual.sign) @ columns, np.r_[w, dual.totals]
    nearest = np.argsort(np.where(bounds > 0, abs(surplus), np.inf), kind="stable")
    nearest = nearest[: min(np.count_nonzero(bounds), len(wanted) + _SPARE_ROWS)]

    best, least_gap = np.zeros(len(bounds)), math.inf
    counts = np.searchsorted(abs(surplus[nearest]), unit * _MARGIN_WIDTHS, side="right")
    if dual.homogeneous:  # The optimum may be w = 0, where every row is on its margin.
        counts = np.append(counts, len(nearest))
    for count in np.unique(counts):
        on_margin, a = nearest[:count], np.where(surplus < 0, bounds, 0)
        a[on_margin] = 0
        if count:
            missing = wanted - columns.T @ a
            a[on_margin] = _least_squares_in_box(columns[on_margin].T, missing, bounds[on_margin])
        of_w, of_sums = np.split(wanted - columns.T @ a, [len(w)])
        slackness = a @ np.maximum(surplus, 0) + (bounds - a) @ np.maximum(-surplus, 0)
        gap = of_w @ of_w / 2 + unit * abs(of_sums).sum() + slackness
        if gap < least_gap:
            best, least_gap = a, gap
        if gap <= _NEGLIGIBLE_GAP * unit * a.sum():
            break
    return dual.sign * best


def _least_squares_in_box(system: Matrix, wanted: Floats, bounds: Floats) -> Floats:
    from scipy.optimize import lsq_linear

    system = sp.csr_array(system)
    lines = np.flatnonzero(np.diff(system.indptr))  # Wide sparse data leaves most lines empty.
    size = max(abs(wanted).max(), math.ulp(1) * bounds.max())  # BVLS has absolute tests.
    box = 0, bounds / size
    found = lsq_linear(dense(system[lines]), wanted[lines] / size, box, "bvls", tol=1e-14).x
    return np.clip(size * found, 0, bounds)
