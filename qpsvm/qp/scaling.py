"""Restate a QP in units that bring its numbers near 1, for a solver that failed on it as given."""

import numpy as np
import scipy.sparse as sp
from scipy.sparse.linalg import lsqr

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.qp.point import FullPoint
from qpsvm.qp.problem import QP

_FITS, _STEPS_OF_A_FIT = 3, 30  # The exponents are rounded to whole numbers, so this is enough.
_OUTLIER_BITS = 4  # A number that stays further from 1, such as a limit of 1e15, loses weight.
# Real data hold many a 1e-17 that stands for zero. Such numbers count only where no other does.
_NOISE, _NOISE_WEIGHT = 1e-12, 1e-3


class Rescaled:
    """The same QP with x = columns * u, its rows multiplied by `rows`, and its objective by `cost`.

    The factors minimise the sum of the squared logarithms of all nonzero numbers (Curtis and Reid,
    1972), which undoes any change of units. They are powers of two, so nothing is rounded.
    With `keep_units` they are all 1.

    Attributes
    ----------
    qp : QP
        The rescaled problem.
    """

    def __init__(self, qp: QP, keep_units: bool = False) -> None:
        ends = np.cumsum([qp.n_variables, qp.n_equalities, qp.n_inequalities])
        factors = np.ones(ends[-1] + 1) if keep_units else np.exp2(_exponents(qp).round())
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
    # Each kind of number, and the sum of exponents that rescaling adds to the logarithm of each.
    lengths = np.concatenate([qp.b, qp.h, qp.lb, qp.ub])
    kinds = [
        (rows.data, constraints[rows.row] + variables[rows.col]),
        (lengths, sp.vstack([constraints, -variables, -variables])),
        (
            np.append(qp.P.diagonal(), qp.q),
            sp.vstack([objective + 2 * variables, objective + variables]),
        ),
    ]
    sizes = [np.where(np.isfinite(numbers), abs(numbers), 0.0) for numbers, _ in kinds]
    is_noise = np.concatenate([size < _NOISE * min(1, size.max(initial=0)) for size in sizes])
    size = np.concatenate(sizes)
    counted = size > 0
    effects = sp.vstack([effect for _, effect in kinds], format="csr")[counted]
    return _robust_fit(
        effects, -np.log2(size[counted]), np.where(is_noise[counted], _NOISE_WEIGHT, 1.0)
    )


def _robust_fit(matrix: Matrix, target: Floats, weights: Floats) -> Floats:
    """Solve matrix @ x = target by least squares, and then again with less weight on outliers."""
    solution, trust = np.zeros(matrix.shape[1]), weights
    for _ in range(_FITS):
        weighted = sp.diags(trust) @ matrix
        norms = np.sqrt(weighted.power(2).T @ np.ones(len(target)))
        unit = sp.diags(1 / np.where(norms > 0, norms, 1.0))
        misses = target - matrix @ solution
        solution += unit @ lsqr(weighted @ unit, trust * misses, iter_lim=_STEPS_OF_A_FIT)[0]
        trust = weights / np.maximum(1, abs(target - matrix @ solution) / _OUTLIER_BITS)
    return solution
