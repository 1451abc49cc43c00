"""The matrix A = sign (phi, indicator of the group), which turns z = (w, levels) into leads."""

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.dual.problem import Variables
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled
from qpsvm.machine.signatures import (
    DoubleMatrix,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Ints,
    IntsOut,
    Longs,
)
from qpsvm.machine.simd import element, put
from qpsvm.machine.threads import map_shared

_WORK_PER_PART = 2_000_000  # multiply-adds; less is done before a helper would wake
_MOST_PARTS = 8  # Each needs a square of its own.
_CACHED_ENTRIES = 1 << 15  # of A that are scaled at a time, within the second-level cache
_LEAST_STEP = 512  # rows in one call of BLAS
_SPARSE_COST = 10  # dense multiply-adds that take as long as a sparse one
_STRIP = 64  # rows that are transposed at a time


@compiled
def _add_outer_products(
    values: Doubles, columns: Ints, starts: Longs, weights: Doubles, out: DoubleMatrixOut
) -> None:
    for row in range(len(weights)):
        for p in range(starts[row], starts[row + 1]):
            line, scale = out[element(columns, p)], weights[row] * element(values, p)
            for q in range(starts[row], p + 1):
                line[np.uint32(element(columns, q))] += scale * element(values, q)


@compiled
def _transpose_signed(features: DoubleMatrix, dual: Variables, lines: DoubleMatrixOut) -> None:
    width = features.shape[1]
    for top in range(0, len(dual.rows), _STRIP):
        rows, sign, group = dual.rows[top : top + _STRIP], dual.sign[top:], dual.group[top:]
        for k in range(len(lines)):
            line = lines[k, top:]
            for i in range(len(rows)):
                line[i] = sign[i] * (
                    element(features, rows[i] * width + k) if k < width else group[i] == k - width
                )


@compiled
def _copy_signed(
    values: Doubles,
    columns: Ints,
    starts: Longs,
    dual: Variables,
    width: int,
    new_values: DoublesOut,
    new_columns: IntsOut,
) -> None:
    place = 0
    for i in range(len(dual.rows)):
        for entry in range(starts[dual.rows[i]], starts[dual.rows[i] + 1]):
            put(new_values, place, dual.sign[i] * element(values, entry))
            put(new_columns, place, element(columns, entry))
            place += 1
        new_values[place], new_columns[place] = dual.sign[i], width + dual.group[i]
        place += 1


def _signed_sparse_rows(features: Matrix, dual: Variables) -> Matrix:
    """SciPy would take four passes to pick the rows, add the indicators and apply the signs."""
    starts, width = features.indptr.astype(np.int64), features.shape[1]
    new_starts = np.append(0, (np.diff(starts)[dual.rows] + 1).cumsum())
    values, columns = workspace.empty((new_starts[-1],)), np.empty(new_starts[-1], np.int32)
    given_columns = features.indices.astype(np.int32, copy=False)
    _copy_signed(features.data, given_columns, starts, dual, width, values, columns)
    return sp.csr_array((values, columns, new_starts), (len(dual.rows), width + len(dual.totals)))


class Design:
    """Holds A^T where dense, since then every operation runs along long lines."""

    def __init__(self, A: Matrix) -> None:
        self.A, self.transposed = A, A.T
        self.sparse = sp.issparse(A)
        self.n_rows, self.width = A.shape
        self.work = self.n_rows * self.width**2 // 2
        if self.sparse:
            self._starts, self._columns = A.indptr.astype(np.int64), A.indices.astype(np.int32)
            self.work = _SPARSE_COST * int((np.diff(self._starts) ** 2).sum())

    @classmethod
    def of(cls, features: Matrix, dual: Variables) -> "Design":
        n_groups = len(dual.totals)
        if sp.issparse(features):
            return cls(_signed_sparse_rows(features, dual))
        lines = workspace.empty((features.shape[1] + n_groups, len(dual.rows)))
        _transpose_signed(features, dual, lines)
        return cls(lines.T)

    def part(self, rows: Indices) -> "Design":
        if self.sparse:
            return Design(self.A[rows])
        lines = workspace.empty((self.width, len(rows)))
        return Design(self.transposed.take(rows, axis=1, out=lines, mode="clip").T)

    def weighted_square(self, weights: Floats) -> Floats:
        """Return A^T diag(weights) A. Only its lower triangle is sure to be filled."""
        parts = min(self.work // _WORK_PER_PART, _MOST_PARTS, self.n_rows // self.width) // 2 * 2
        if not parts:
            return self._square(weights, 0, self.n_rows)
        edges = [self.n_rows * k // parts for k in range(parts + 1)]
        squares = map_shared(lambda k: self._square(weights, edges[k], edges[k + 1]), range(parts))
        return sum(squares[1:], squares[0])

    def _square(self, weights: Floats, start: int, stop: int) -> Floats:
        out = np.zeros((self.width, self.width))
        if self.sparse:
            arrays = self.A.data, self._columns, self._starts[start:], weights[start:stop]
            _add_outer_products(*arrays, out)
            return out
        step = max(_LEAST_STEP, self.width, _CACHED_ENTRIES // self.width)
        for top in range(start, stop, step):
            rows = slice(top, min(top + step, stop))
            scaled = self.transposed[:, rows] * np.sqrt(weights[rows])
            out += scaled @ scaled.T
        return out
