"""The search for a witness that no hard margin exists."""

from collections.abc import Callable

import numpy as np

from qpsvm.base.arrays import Floats, Matrix, dense
from qpsvm.kernels import RBF
from qpsvm.kernels.factor import affordable_rank, factor
from qpsvm.svm.classification import Problem

QUICK_RANK = 256  # up to here the search costs less than a solve


def overlap_weights(
    problem: Problem, most_rank: int | None, stop: Callable[[], bool]
) -> Floats | None:
    """Return a candidate for `verify_witness`, if one is found. Every row must have weight."""
    first = problem.gram.points.first_copy
    weights = np.zeros(problem.n_rows)
    for row in np.flatnonzero(problem.y != problem.y[first])[:1]:
        weights[[row, first[row]]] = 1
        return weights
    if isinstance(problem.kernel, RBF):
        return None
    features = factor(problem.gram, most_rank or affordable_rank(problem.gram), stop)
    return None if features is None else _nearest_hulls(features, problem.y, stop)


def _nearest_hulls(features: Matrix, y: Floats, stop: Callable[[], bool]) -> Floats | None:
    """Minimise |sum weight y phi|^2 + |y.weight|^2 + (1 - sum weight)^2 over weights >= 0.

    Non-negative least squares gives at most rank + 2 rows. Where the minimum is not zero, its
    residual is a separating direction, and only rows on the wrong side of it can help.
    """
    from scipy.optimize import nnls

    reach = abs(features).max(axis=0)
    reach = dense(reach)
    units = 1 / np.where(reach > 0, reach, 1)  # separability does not depend on a column's unit
    target = np.r_[np.zeros(len(units) + 1), 1]
    batch = 500 + 2 * len(units)
    rows = np.arange(0, len(y), -(-len(y) // batch))
    weights = np.zeros(len(y))
    for _ in range(100):
        part = dense(features[rows])
        system = np.vstack([(part * units).T * y[rows], y[rows], np.ones(len(rows))])
        try:
            found = nnls(system, target, maxiter=30 * len(rows))[0]
        except RuntimeError:  # its iteration limit
            return None
        residual = target - system @ found
        gains = y * (features @ (units * residual[:-2]) + residual[-2]) + residual[-1]
        gains[rows] = 0
        helpful = np.argsort(-gains)[: min(batch, np.count_nonzero(gains > 0))]
        if abs(residual).max() < 1e-14 or not len(helpful) or stop():
            weights[rows] = np.where(found > 1e-14, found, 0)
            return weights
        rows = np.r_[rows[found > 0], helpful]
    return None
