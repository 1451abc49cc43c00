"""Which kind of factorisation suits a QP's KKT matrix. These are guesses about speed only."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import dense
from qpsvm.qp.fill import predicted_fill
from qpsvm.qp.problem import QP

# Below this many entries any factorisation is quick, and predicting its fill would not pay.
_FEW_ENTRIES = 10_000
_MOSTLY_ZERO = 0.1  # Matrices with a larger share of nonzeros are dense, however they are stored.
# What PIQP does in a second on one core: operations of a sparse and of a dense factorisation, and
# entries in the products of the rest of an iteration.
_SPARSE_OPERATIONS, _DENSE_OPERATIONS, _ENTRIES = 3e9, 4e10, 3e7
# Supernodes pay once the factor's typical column is this long. They gain five times at 1,200, and
# lose below 200.
_LONG_COLUMN = 220


class Structure(NamedTuple):
    """How an interior-point method should factor a QP's KKT matrix."""

    sparse: bool
    supernodal: bool  # The sparse factor fills in so much that dense blocks in it pay.
    step_seconds: float  # about one iteration, without supernodes


def structure_of(qp: QP) -> Structure:
    n, rows = qp.n_variables, qp.n_equalities + qp.n_inequalities
    products = qp.n_entries / _ENTRIES
    if qp.n_entries < _FEW_ENTRIES:
        return Structure(qp.sparse, False, products)
    dense_seconds = (n**3 / 3 + qp.n_inequalities * n**2) / _DENSE_OPERATIONS
    nonzeros = qp.n_entries if qp.sparse else sum(map(np.count_nonzero, (qp.P, qp.A, qp.G)))
    if nonzeros > _MOSTLY_ZERO * n * (n + rows):
        return Structure(False, False, dense_seconds)

    fill = predicted_fill(stored_as(qp, sparse=True))
    sparse_seconds = fill.operations / _SPARSE_OPERATIONS + nonzeros / _ENTRIES
    if dense_seconds < fill.operations / _SPARSE_OPERATIONS:
        return Structure(False, False, dense_seconds)
    return Structure(True, fill.operations > _LONG_COLUMN * fill.entries, sparse_seconds)


def stored_as(qp: QP, sparse: bool) -> QP:
    """Return the QP with sparse or with dense matrices."""
    if qp.sparse == sparse:
        return qp
    P, G, A = map(sp.csc_matrix if sparse else dense, (qp.P, qp.G, qp.A))
    return QP.unchecked(P, qp.q, G, qp.h, A, qp.b, qp.lb, qp.ub, qp.constant)
