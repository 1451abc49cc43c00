"""The matrix A = sign (phi, indicator of the group), which turns z = (w, levels) into leads."""

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.dual.ipm import products
from qpsvm.dual.ipm.products import ROWS_PER_VECTOR, SQUARE_MARGIN, DesignMatrix
from qpsvm.dual.problem import Variables
from qpsvm.kernels.points import Points
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled, compiled_with
from qpsvm.machine.signatures import (
    NO_DOUBLES,
    NO_INTS,
    NO_LONGS,
    NO_MATRIX,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Ints,
    IntsOut,
    Longs,
)
from qpsvm.machine.simd import element, prefetch, put
from qpsvm.machine.team import Team
from qpsvm.machine.vector import CACHE_LINE_BYTES, padded

_MULADDS_PER_WORK = 25  # dense multiply-adds of A^T D A in a nanosecond
_SPARSE_COST = 10  # dense multiply-adds that take as long as a sparse one, or as reading an entry
_WORK_PER_PIECE = 10_000  # Less would not pay for handing it over.
_MOST_PIECES = 8  # Each needs a square of its own.
_STRIP = 64  # rows that are transposed at a time


@compiled_with(allocating=True)
def _transpose_signed(
    features: Doubles, dual: Variables, chosen: Longs, columns: DoubleMatrixOut
) -> None:
    width = len(columns) - len(dual.totals)
    starts, signs = np.empty(_STRIP, np.int64), np.empty(_STRIP)
    for top in range(0, len(chosen), _STRIP):
        strip = chosen[top : top + _STRIP]
        for i in range(len(strip)):
            starts[i], signs[i] = dual.rows[strip[i]] * width, dual.sign[strip[i]]
            for group in range(len(dual.totals)):
                columns[width + group, top + i] = signs[i] * (dual.group[strip[i]] == group)
        for k in range(width):
            column = columns[k, top:]
            for ahead in range(_STRIP, 2 * _STRIP, CACHE_LINE_BYTES // 8):
                prefetch(column, ahead)
            for i in range(len(strip)):
                column[i] = signs[i] * element(features, starts[i] + k)


@compiled
def _copy_signed(
    values: Doubles,
    columns: Ints,
    starts: Longs,
    dual: Variables,
    chosen: Longs,
    width: int,
    new_values: DoublesOut,
    new_columns: IntsOut,
) -> None:
    place = 0
    for i in chosen:
        sign = dual.sign[i]
        for entry in range(starts[dual.rows[i]], starts[dual.rows[i] + 1]):
            put(new_values, place, sign * element(values, entry))
            put(new_columns, place, element(columns, entry))
            place += 1
        new_values[place], new_columns[place] = sign, width + dual.group[i]
        place += 1


def _dense_rows(features: Points, dual: Variables, chosen: Indices) -> DesignMatrix:
    n_rows, width = len(chosen), features.n_features + len(dual.totals)
    # An odd number of vectors keeps the columns from crowding into few sets of the cache.
    columns = workspace.empty((width, padded(n_rows, float) | ROWS_PER_VECTOR), aligned=True)
    columns[:, n_rows:] = 0
    _transpose_signed(features.values, dual, chosen, columns)
    return DesignMatrix(n_rows, width, False, columns, NO_DOUBLES, NO_INTS, NO_LONGS)


def _sparse_rows(features: Points, dual: Variables, chosen: Indices) -> DesignMatrix:
    """SciPy would take four passes to pick the rows, add the indicators and apply the signs."""
    rows, width = dual.rows[chosen], features.n_features + len(dual.totals)
    starts = np.append(0, (features.starts[rows + 1] - features.starts[rows] + 1).cumsum())
    values, columns = workspace.empty((starts[-1],)), workspace.empty((starts[-1],), np.int32)
    _copy_signed(*features.arrays, dual, chosen, features.n_features, values, columns)
    return DesignMatrix(len(chosen), width, True, NO_MATRIX, values, columns, starts)


class Design:
    """The rows of A for the chosen variables. `work` counts the multiply-adds of its square."""

    def __init__(self, team: Team, features: Points, dual: Variables, chosen: Indices) -> None:
        self.team, self.features, self.dual = team, features, dual
        self.A = A = (_sparse_rows if features.sparse else _dense_rows)(features, dual, chosen)
        self.n_rows, self.width = A.n_rows, A.width
        self.work, n_entries = A.n_rows * A.width**2 // 2, A.n_rows * A.width
        if A.sparse:
            lengths = A.starts[1:] - A.starts[:-1]
            self.work, n_entries = _SPARSE_COST * int(lengths @ lengths), len(A.values)
        self._product_work = _SPARSE_COST * n_entries / _MULADDS_PER_WORK
        self._square_work = self._product_work + self.work / _MULADDS_PER_WORK

    def of_variables(self, chosen: Indices) -> "Design":
        """Return the rows for other variables of the same dual."""
        return Design(self.team, self.features, self.dual, chosen)

    def _n_pieces(self, work: float) -> int:
        """An even number, so that two threads finish together, or else 1."""
        most = min(int(work / _WORK_PER_PIECE), _MOST_PIECES, self.n_rows // self.width)
        return max(1, most - most % 2)

    def times(self, z: Floats) -> Floats:
        """Return A z."""
        out, work = workspace.empty((padded(self.n_rows, float),)), self._product_work
        products.multiply(self.team, self.A, z, out, self._n_pieces(work), work)
        return out[: self.n_rows]

    def transposed_times(self, x: Floats) -> Floats:
        """Return A^T x."""
        sums = np.zeros((self._n_pieces(self._product_work), self.width))
        products.multiply_transposed(self.team, self.A, x, sums, self._product_work)
        return sums[0] if len(sums) == 1 else sums.sum(axis=0)

    def weighted_square(self, weights: Floats) -> Floats:
        """Return A^T diag(weights) A. Only its lower triangle is sure to be filled."""
        side, padded_weights = self.width + SQUARE_MARGIN, np.zeros(padded(self.n_rows, float))
        padded_weights[: self.n_rows] = weights
        squares = workspace.full((self._n_pieces(self._square_work), side**2), 0)
        products.square(self.team, self.A, padded_weights, squares, self._square_work)
        return squares.reshape(-1, side, side)[:, : self.width, : self.width].sum(axis=0)
