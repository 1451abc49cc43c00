"""Predict how much work a sparse factorisation of a QP's KKT matrix takes."""

from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.machine.jit import compiled
from qpsvm.machine.signatures import Ints, LongsOut
from qpsvm.qp.problem import QP

_LONG_ROW = 3  # times the square root of the matrix's order


class Fill(NamedTuple):
    """The nonzeros of a Cholesky factor, and the multiplications that it takes to compute."""

    entries: float
    operations: float


def predicted_fill(qp: QP) -> Fill:
    """Order the KKT matrix by approximate minimum degree, as the solvers do, and count its fill."""
    from cvxopt import amd, matrix, spmatrix

    rows = sp.vstack([qp.A, qp.G], format="coo")
    lower = sp.tril(qp.P, -1, format="coo")
    i = np.concatenate([lower.row, rows.row + qp.n_variables]).astype(int)
    j = np.concatenate([lower.col, rows.col]).astype(int)
    size = qp.n_variables + rows.shape[0]
    # A few long rows would make the ordering take seconds, and they belong at its end anyway.
    is_long = np.bincount(np.concatenate([i, j]), minlength=size) > _LONG_ROW * np.sqrt(size)
    short = ~(is_long[i] | is_long[j])
    order = np.arange(size)
    if short.any():
        graph = spmatrix(1.0, matrix(i[short]), matrix(j[short]), (size, size))
        order = np.array(amd.order(graph)).ravel()
    order = np.concatenate([order[~is_long[order]], np.flatnonzero(is_long)])
    place = np.argsort(order)
    i, j = np.maximum(place[i], place[j]), np.minimum(place[i], place[j])
    pattern = sp.csr_matrix((np.ones(len(i), bool), (i, j)), (size, size))
    counts = np.zeros(size, np.int64)
    _count_columns(pattern.indptr, pattern.indices, counts, *np.full((2, size), -1))
    return Fill(float(counts.sum()), float(counts @ counts.astype(float)))


@compiled
def _count_columns(
    starts: Ints, columns: Ints, counts: LongsOut, parent: LongsOut, seen_in: LongsOut
) -> None:
    """Count the factor's entries in each column, given the rows of a lower triangle.

    A row of the factor has an entry in each column on the paths that lead from the row's own
    entries up the elimination tree (Liu, 1990).
    """
    for row in range(len(counts)):
        seen_in[row] = row
        for entry in range(starts[row], starts[row + 1]):
            column = np.int64(columns[entry])
            while seen_in[column] != row:
                if parent[column] < 0:
                    parent[column] = row
                counts[column] += 1
                seen_in[column] = row
                column = parent[column]
