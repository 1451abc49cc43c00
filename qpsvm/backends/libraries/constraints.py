"""A QP's bounds as rows of a matrix, for the solvers that have no bounds on variables."""

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.qp.problem import QP


def stacked(*blocks: Matrix) -> Matrix:
    """Return the blocks' rows as one CSC matrix."""
    return sp.vstack([sp.csc_matrix(block) for block in blocks], format="csc")


def upper_triangle(P: Matrix) -> Matrix:
    return sp.triu(P, format="csc") if sp.issparse(P) else sp.csc_matrix(np.triu(P))


def has_bounds(qp: QP) -> bool:
    return bool(np.isfinite(qp.lb).any() or np.isfinite(qp.ub).any())


class Inequalities:
    """Gx <= h with a further row for each finite bound: the lower ones, then the upper ones."""

    def __init__(self, qp: QP) -> None:
        self._n_variables, self._n_own = qp.n_variables, qp.n_inequalities
        lower, upper = np.flatnonzero(np.isfinite(qp.lb)), np.flatnonzero(np.isfinite(qp.ub))
        self._columns = np.concatenate([lower, upper])
        self._signs = np.repeat([-1.0, 1.0], [len(lower), len(upper)])
        n_bounds = len(self._columns)
        bounds = sp.csr_matrix(
            (self._signs, self._columns, np.arange(n_bounds + 1)), (n_bounds, qp.n_variables)
        )
        self.G = stacked(qp.G, bounds)
        self.h = np.concatenate([qp.h, -qp.lb[lower], qp.ub[upper]])

    def split(self, multipliers: Floats) -> dict[str, Floats]:
        """Return z and z_box, from the multipliers of all the rows."""
        z, of_bounds = np.split(multipliers, [self._n_own])
        z_box = np.bincount(self._columns, self._signs * of_bounds, self._n_variables)
        return {"z": z, "z_box": z_box.astype(float, copy=False)}
