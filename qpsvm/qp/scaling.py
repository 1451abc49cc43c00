"""Restate a QP in units that bring its numbers near 1, for a solver that failed on it as given."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lsqr

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.qp.point import FullPoint
from qpsvm.qp.problem import QP

_FIT_STEPS = 50  # The exponents are rounded to whole numbers, so a rough fit is enough.


class Rescaled:
    """The same QP with x = columns * u, its rows multiplied by `rows`, and its objective by `cost`.

    The factors minimise the sum of the squared logarithms of all nonzero numbers (Curtis and Reid,
    1972), which undoes any change of units exactly. They are powers of two, so nothing is rounded.

    Attributes
    ----------
    qp : QP
        The rescaled problem.
    """

    def __init__(self, qp: QP) -> None:
        factors = np.exp2(_exponents(qp).round())
        ends = np.cumsum([qp.n_variables, qp.n_equalities, qp.n_inequalities])
        self.columns, self.A_rows, self.G_rows, (self.cost,) = np.split(factors, ends)
        self.qp = QP.unchecked(
            _scaled(qp.P, self.cost * self.columns, self.columns),
            self.cost * self.columns * qp.q,
            _scaled(qp.G, self.G_rows, self.columns),
            self.G_rows * qp.h,
            _scaled(qp.A, self.A_rows, self.columns),
            self.A_rows * qp.b,
            qp.lb / self.columns,
            qp.ub / self.columns,
        )

    def restored(self, point: FullPoint) -> FullPoint:
        """Return a point of the rescaled problem in the units of the original."""
        return FullPoint(
            point.x * self.columns,
            point.y * self.A_rows / self.cost,
            point.z * self.G_rows / self.cost,
            point.z_box / self.columns / self.cost,
        )


def _scaled(matrix: Matrix, rows: Floats, columns: Floats) -> Matrix:
    if sp.issparse(matrix):
        return (sp.diags(rows) @ matrix @ sp.diags(columns)).tocsc().sorted_indices()
    return matrix * np.outer(rows, columns)


def _exponents(qp: QP) -> Floats:
    """Fit one exponent to each variable, row of A and row of G, and one to the objective."""
    n, m = qp.n_variables, qp.n_equalities + qp.n_inequalities
    rows = sp.vstack([sp.coo_matrix(qp.A), sp.coo_matrix(qp.G)], format="coo")
    unit = sp.identity(n + m + 1, format="csr")
    variables, constraints, objective = unit[:n], unit[n:-1], unit[np.full(n, n + m)]
    # Each number, and the sum of exponents that rescaling adds to its logarithm.
    numbers, effects = zip(
        (rows.data, constraints[rows.row] + variables[rows.col]),
        (np.concatenate([qp.b, qp.h]), constraints),
        (qp.P.diagonal(), objective + 2 * variables),
        (qp.q, objective + variables),
        (qp.lb, -variables),
        (qp.ub, -variables),
        strict=True,
    )
    sizes = abs(np.concatenate(numbers))
    counted = (sizes > 0) & np.isfinite(sizes)
    effect = sp.vstack(effects, format="csr")[counted]
    weights = 1 / np.sqrt(np.maximum(effect.getnnz(axis=0), 1))
    return (
        weights * lsqr(effect @ sp.diags(weights), -np.log2(sizes[counted]), iter_lim=_FIT_STEPS)[0]
    )
