"""The matrix A = sign (phi, indicator of the group), which turns z = (w, levels) into leads."""

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.dual.ipm import products
from qpsvm.dual.ipm.products import ROWS_PER_VECTOR, DesignMatrix
from qpsvm.dual.problem import Variables
from qpsvm.kernels.points import Points
from qpsvm.machine import workspace
from qpsvm.machine.intrinsics import task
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
from qpsvm.machine.simd import element, lanes, load, put, square_side, store
from qpsvm.machine.team import NO_PIECE, Team, claim, run_on_team
from qpsvm.machine.transpose import copy_transposed
from qpsvm.machine.vector import padded

_MULADDS_PER_WORK = 25  # dense multiply-adds of A^T D A in a nanosecond
_SPARSE_COST = 10  # dense multiply-adds that take as long as a sparse one
_READING_COST = 10  # dense multiply-adds that take as long as reading an entry of A
_WORK_PER_PIECE = 10_000  # Less would not pay for handing it over.
_MOST_PIECES = 8  # Each needs a square of its own.
_STRIP = 4 * ROWS_PER_VECTOR  # rows that are transposed at a time


@compiled_with(allocating=True, internal=True)
def _transpose_strips(
    team: Team, features: Doubles, dual: Variables, chosen: Longs, columns: DoubleMatrixOut
) -> None:
    width, length, side = len(columns) - len(dual.totals), columns.shape[1], square_side(columns)
    in_squares, n_strips = width - width % side, (length + _STRIP - 1) // _STRIP
    rows, signs = np.empty(_STRIP, np.int64), np.empty(_STRIP)
    strip = claim(team, n_strips, NO_PIECE)
    while strip != NO_PIECE:
        top = strip * _STRIP
        count = min(_STRIP, length - top)
        for i in range(count):  # The padding repeats the last row, with a sign of 0.
            variable = chosen[min(top + i, len(chosen) - 1)]
            rows[i], signs[i] = dual.rows[variable], dual.sign[variable] * (top + i < len(chosen))
            for group in range(len(dual.totals)):
                columns[width + group, top + i] = signs[i] * (dual.group[variable] == group)
        for k in range(0, in_squares, side):
            for i in range(0, count, side):
                copy_transposed(columns, k * length + top + i, length, features, k, width, rows[i:])
        for k in range(in_squares, width):
            for i in range(count):
                put(columns, k * length + top + i, element(features, rows[i] * width + k))
        for k in range(width):
            for i in range(0, count, lanes(columns)):
                at = k * length + top + i
                store(columns, at, load(columns, at) * load(signs, i))
        strip = claim(team, n_strips, strip)


@compiled
def _transpose_signed(
    team: Team, features: Doubles, dual: Variables, chosen: Longs, columns: DoubleMatrixOut
) -> None:
    work = columns.size  # An entry takes about a nanosecond.
    run_on_team(team, task(_transpose_strips, (team, features, dual, chosen, columns)), work)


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


def _dense_columns(team: Team, features: Points, dual: Variables, chosen: Indices) -> Floats:
    # An odd number of vectors keeps the columns from crowding into few sets of the cache.
    shape = features.n_features + len(dual.totals), padded(len(chosen), float) | ROWS_PER_VECTOR
    columns = workspace.empty(shape, aligned=True)
    _transpose_signed(team, features.values, dual, chosen, columns)
    return columns


def _sparse_rows(
    features: Points, dual: Variables, chosen: Indices
) -> tuple[Floats, Indices, Indices]:
    """SciPy would take four passes to pick the rows, add the indicators and apply the signs."""
    rows = dual.rows[chosen]
    starts = np.append(0, (features.starts[rows + 1] - features.starts[rows] + 1).cumsum())
    values, columns = workspace.empty((starts[-1],)), workspace.empty((starts[-1],), np.int32)
    _copy_signed(*features.arrays, dual, chosen, features.n_features, values, columns)
    return values, columns, starts


class Design:
    """The rows of A for the chosen variables. `work` counts the multiply-adds of its square."""

    def __init__(self, team: Team, features: Points, dual: Variables, chosen: Indices) -> None:
        self.team, self.features, self.dual = team, features, dual
        self.n_rows, self.width = len(chosen), features.n_features + len(dual.totals)
        if features.sparse:
            dense_columns: Floats = NO_MATRIX
            values, columns, starts = _sparse_rows(features, dual, chosen)
            lengths = starts[1:] - starts[:-1]
            self.work, n_entries = _SPARSE_COST * int(lengths @ lengths), len(values)
        else:
            dense_columns = _dense_columns(team, features, dual, chosen)
            values, columns, starts = NO_DOUBLES, NO_INTS, NO_LONGS
            self.work, n_entries = self.n_rows * self.width**2 // 2, self.n_rows * self.width
        product_work = _READING_COST * n_entries / _MULADDS_PER_WORK
        square_work = product_work + self.work / _MULADDS_PER_WORK
        self.A = DesignMatrix(
            self.n_rows,
            self.width,
            features.sparse,
            dense_columns,
            values,
            columns,
            starts,
            self._n_pieces(product_work),
            product_work,
            self._n_pieces(square_work),
            square_work,
        )

    def of_variables(self, chosen: Indices) -> "Design":
        """Return the rows for other variables of the same dual."""
        return Design(self.team, self.features, self.dual, chosen)

    def _n_pieces(self, work: float) -> int:
        """An even number, so that two threads finish together, or else 1."""
        most = min(int(work / _WORK_PER_PIECE), _MOST_PIECES, self.n_rows // self.width)
        return max(1, most - most % 2)

    def times(self, z: Floats, out: Floats | None = None) -> Floats:
        """Return A z, in `out` if that is given. `out` must be padded to whole vectors."""
        out = workspace.empty((padded(self.n_rows, float),)) if out is None else out
        products.multiply(self.team, self.A, z, out)
        return out[: self.n_rows]

    def transposed_times(self, x: Floats) -> Floats:
        """Return A^T x."""
        out = np.empty(self.width)
        products.multiply_transposed(self.team, self.A, x, out)
        return out
