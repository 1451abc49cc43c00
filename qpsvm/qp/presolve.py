"""Simpler statements of a QP for a solver. Its answer is always verified on the original."""

import numpy as np

from qpsvm.qp.point import FullPoint
from qpsvm.qp.problem import QP

_FAR_LIMIT = 1e8  # From about here on, a limit that is never reached upsets the solvers.


class RowsAsBounds:
    """A dense QP without its rows of one entry. If their limits cross, all the rows are kept.

    Many users write x >= 0 as G = -I, since cvxopt has no other way. A dense solver pays for each
    such row as for a full one.

    Attributes
    ----------
    qp : QP
        The smaller problem.
    """

    def __init__(self, qp: QP) -> None:
        single = np.count_nonzero(qp.G, axis=1) == 1
        self.rows = np.flatnonzero(single)
        self.columns = (qp.G != 0).argmax(axis=1)[single]
        self.entries = qp.G[self.rows, self.columns]
        self.limits = qp.h[single] / self.entries
        lb, ub, upper = qp.lb.copy(), qp.ub.copy(), self.entries > 0
        np.minimum.at(ub, self.columns[upper], self.limits[upper])
        np.maximum.at(lb, self.columns[~upper], self.limits[~upper])
        self.kept, self.qp = ~single, qp
        if single.any() and (lb <= ub).all():
            self.qp = QP.unchecked(qp.P, qp.q, qp.G[~single], qp.h[~single], qp.A, qp.b, lb, ub)

    def restored(self, point: FullPoint) -> FullPoint:
        """Hand each bound's multiplier back to one row that sets the bound, if a row does."""
        if len(point.z) == len(self.kept):
            return point
        z, z_box = np.zeros(len(self.kept)), point.z_box.copy()
        z[self.kept] = point.z
        multipliers = z_box[self.columns] / self.entries
        bounds = np.where(self.entries > 0, self.qp.ub[self.columns], self.qp.lb[self.columns])
        binding = np.flatnonzero((multipliers > 0) & (self.limits == bounds))
        columns, first = np.unique(self.columns[binding], return_index=True)
        z[self.rows[binding[first]]] = multipliers[binding[first]]
        z_box[columns] = 0
        return FullPoint(point.x, point.y, z, z_box)


def has_far_limits(qp: QP) -> bool:
    """Whether `WithoutFarLimits` would leave anything out."""
    limits = np.concatenate([qp.h, qp.ub, -qp.lb])
    return bool((np.isfinite(limits) & (limits >= _FAR_LIMIT)).any())


class WithoutFarLimits:
    """A QP without its huge bounds and limits, which users often write in place of infinity.

    Attributes
    ----------
    qp : QP
        The relaxed problem.
    """

    def __init__(self, qp: QP) -> None:
        self.kept = qp.h < _FAR_LIMIT
        lb = np.where(qp.lb > -_FAR_LIMIT, qp.lb, -np.inf)
        ub = np.where(qp.ub < _FAR_LIMIT, qp.ub, np.inf)
        self.qp = QP.unchecked(qp.P, qp.q, qp.G[self.kept], qp.h[self.kept], qp.A, qp.b, lb, ub)

    def restored(self, point: FullPoint) -> FullPoint:
        """Give the rows that were left out a multiplier of zero."""
        z = np.zeros(len(self.kept))
        z[self.kept] = point.z
        return point._replace(z=z)
