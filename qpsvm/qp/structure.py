"""Which kind of factorisation suits a QP's KKT matrix. These are guesses about speed only."""

from enum import Enum

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import dense
from qpsvm.qp.problem import QP

# Below this many entries any factorisation is quick, and predicting its fill would not pay.
_FEW_ENTRIES = 10_000
# A dense factorisation does about this many operations in the time of one sparse operation.
_DENSE_SPEED = 15
# Supernodes pay once the factor's typical column is this long: they gain 5 to 10 times at 1,200,
# and lose at 200.
_LONG_COLUMN = 500
_MOSTLY_ZERO = 0.1  # A dense array with a smaller share of nonzeros is tried as a sparse one.


class Factorisation(Enum):
    DENSE = "a dense Cholesky factorisation"
    SPARSE = "a sparse one, column by column"
    SUPERNODAL = "a sparse one that treats similar columns as dense blocks"


def best_factorisation(qp: QP) -> Factorisation:
    n, rows = qp.n_variables, qp.n_equalities + qp.n_inequalities
    if qp.n_entries < _FEW_ENTRIES:
        return Factorisation.SPARSE if qp.sparse else Factorisation.DENSE
    count = (lambda matrix: matrix.nnz) if qp.sparse else np.count_nonzero
    if count(qp.P) + count(qp.A) + count(qp.G) > _MOSTLY_ZERO * n * (n + rows):
        return Factorisation.DENSE

    from qpsvm.qp.fill import predicted_fill

    fill = predicted_fill(stored_as(qp, sparse=True))
    if n**3 / 3 + qp.n_inequalities * n**2 < _DENSE_SPEED * fill.operations:
        return Factorisation.DENSE
    if fill.operations > _LONG_COLUMN * fill.entries:
        return Factorisation.SUPERNODAL
    return Factorisation.SPARSE


def stored_as(qp: QP, sparse: bool) -> QP:
    """Return the QP with sparse or with dense matrices."""
    if qp.sparse == sparse:
        return qp
    P, G, A = map(sp.csc_matrix if sparse else dense, (qp.P, qp.G, qp.A))
    return QP.unchecked(P, qp.q, G, qp.h, A, qp.b, qp.lb, qp.ub, qp.constant)
