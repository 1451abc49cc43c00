"""The matrix A = y (x, 1), which turns z = (w, b) into margins, dense or sparse."""

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.machine.jit import DoubleMatrixOut, Doubles, Ints, Longs, compiled
from qpsvm.machine.simd import element
from qpsvm.machine.threads import map_shared

_WORK_PER_PART = 2_000_000
_MOST_PARTS = 8
_CACHED_ENTRIES = 1 << 15


@compiled
def _add_outer_products(
    values: Doubles, columns: Ints, starts: Longs, weights: Doubles, out: DoubleMatrixOut
) -> None:
    for row in range(len(weights)):
        for p in range(starts[row], starts[row + 1]):
            line, scale = out[element(columns, p)], weights[row] * element(values, p)
            for q in range(starts[row], p + 1):
                line[np.uint32(element(columns, q))] += scale * element(values, q)


class Design:
    """Holds A^T where dense, since then every operation runs along long lines."""

    def __init__(self, A: Matrix) -> None:
        self.A, self.transposed = A, A.T
        self.sparse = sp.issparse(A)
        self.n_rows, self.width = A.shape
        self.work = self.n_rows * self.width**2 // 2
        if self.sparse:
            self._starts, self._columns = A.indptr.astype(np.int64), A.indices.astype(np.int32)
            self.work = 10 * int((np.diff(self._starts) ** 2).sum())

    @classmethod
    def of(cls, features: Matrix, y: Floats) -> "Design":
        if sp.issparse(features):
            A = sp.hstack([features, sp.csr_array(np.ones((len(y), 1)))], format="csr")
            A.data *= np.repeat(y, np.diff(A.indptr))
            A.sort_indices()
            return cls(A)
        lines = np.ones((features.shape[1] + 1, len(y)))
        step = max(16, _CACHED_ENTRIES // len(lines))
        for top in range(0, len(y), step):
            lines[:-1, top : top + step] = features[top : top + step].T
        lines *= y
        return cls(lines.T)

    def part(self, rows: Indices) -> "Design":
        return Design(self.A[rows] if self.sparse else self.transposed.take(rows, axis=1).T)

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
        step = max(512, self.width, _CACHED_ENTRIES // self.width)
        for top in range(start, stop, step):
            rows = slice(top, min(top + step, stop))
            scaled = self.transposed[:, rows] * np.sqrt(weights[rows])
            out += scaled @ scaled.T
        return out
