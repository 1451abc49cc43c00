"""The three products with the interior-point method's matrix A, on all threads.

Each splits the rows into pieces. Where the pieces add to the same sums, each has its own copy of
them, so the result does not depend on the number of threads.
"""

from typing import Any, NamedTuple

import numpy as np

from qpsvm.dual.triangular import dot, subtract
from qpsvm.machine.intrinsics import as_matrix, task
from qpsvm.machine.jit import compiled, compiled_with, subroutine
from qpsvm.machine.signatures import (
    DoubleMatrix,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Ints,
    Longs,
    record,
)
from qpsvm.machine.simd import aligned_start, element, lanes, load, muladd, splat, store, total
from qpsvm.machine.team import NO_PIECE, Team, claim, run_on_team
from qpsvm.machine.vector import WIDE_BYTES
from qpsvm.machine.workspace import CACHE_LINE_BYTES

ROWS_PER_VECTOR = WIDE_BYTES // 8
SQUARE_MARGIN = 2  # rows and columns, which take the sums that reach past the last column
_CHUNK_ROWS = 384  # Three columns of so many rows stay in the first-level cache, and
_CHUNK_COLUMNS = 120  # so many columns in the second.


@record
class DesignMatrix(NamedTuple):
    """A dense A is held by columns, padded with zeros to whole vectors. A sparse one is CSR."""

    n_rows: int
    width: int
    sparse: bool
    dense_columns: DoubleMatrix
    values: Doubles
    columns: Ints
    starts: Longs
    product_pieces: int
    product_work: float
    square_pieces: int
    square_work: float


@subroutine
def _rows_of_piece(n_rows: int, piece: int, n_pieces: int) -> tuple[int, int]:
    size = ROWS_PER_VECTOR * (1 + (n_rows - 1) // (n_pieces * ROWS_PER_VECTOR))
    return min(n_rows, piece * size), min(n_rows, (piece + 1) * size)


@subroutine
def _clear(values: Any) -> None:
    for k in range(len(values)):
        values[k] = 0


@subroutine
def _add_to_first_line(lines: Any) -> None:
    for number in range(1, len(lines)):
        subtract(lines[0], -1.0, lines[number])


@compiled_with(internal=True, reordering=True)
def _multiply(team: Team, A: DesignMatrix, z: Doubles, out: DoublesOut) -> None:
    n_pieces, length = A.product_pieces, A.dense_columns.shape[1]
    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        first, end = _rows_of_piece(A.n_rows, piece, n_pieces)
        if A.sparse:
            for row in range(first, end):
                product = 0.0
                for entry in range(A.starts[row], A.starts[row + 1]):
                    product += element(A.values, entry) * element(z, element(A.columns, entry))
                out[row] = product
        else:
            for top in range(first, end, _CHUNK_ROWS):
                for k in range(A.width):
                    for row in range(top, min(top + _CHUNK_ROWS, end), lanes(z)):
                        so_far = load(out, row) if k else splat(z, 0)
                        entries = load(A.dense_columns, k * length + row)
                        store(out, row, muladd(entries, z[k], so_far))
        piece = claim(team, n_pieces, piece)


@compiled_with(internal=True, reordering=True)
def _multiply_transposed(team: Team, A: DesignMatrix, x: Doubles, sums: DoubleMatrixOut) -> None:
    piece = claim(team, len(sums), NO_PIECE)
    while piece != NO_PIECE:
        (first, end), out = _rows_of_piece(A.n_rows, piece, len(sums)), sums[piece]
        if A.sparse:
            _clear(out)
            for row in range(first, end):
                factor = x[row]
                for entry in range(A.starts[row], A.starts[row + 1]):
                    out[np.uint32(element(A.columns, entry))] += factor * element(A.values, entry)
        else:
            for k in range(A.width):
                out[k] = dot(A.dense_columns[k, first:end], x[first:end])
        piece = claim(team, len(sums), piece)


@compiled_with(internal=True)
def _add_sparse_square(
    A: DesignMatrix, weights: Doubles, first: int, end: int, out: DoubleMatrixOut
) -> None:
    for row in range(first, end):
        for p in range(A.starts[row], A.starts[row + 1]):
            line, scale = out[element(A.columns, p)], weights[row] * element(A.values, p)
            for q in range(A.starts[row], p + 1):
                line[np.uint32(element(A.columns, q))] += scale * element(A.values, q)


@compiled_with(internal=True, allocating=True)
def _add_dense_square(
    A: DesignMatrix, weights: Doubles, first: int, end: int, out: DoubleMatrixOut
) -> None:
    """Three weighted columns meet two plain ones at once, so that the sums stay in registers."""
    columns, length, last = A.dense_columns, A.dense_columns.shape[1], A.width - 1
    memory = np.empty(3 * _CHUNK_ROWS + CACHE_LINE_BYTES // 8)
    weighted = memory[aligned_start(memory) :]
    for top in range(first, end, _CHUNK_ROWS):
        count = min(_CHUNK_ROWS, end - top)
        for left in range(0, A.width, _CHUNK_COLUMNS):
            for i in range(left, A.width, 3):
                for line in range(3):
                    at = min(i + line, last) * length + top
                    for k in range(0, count, lanes(out)):
                        terms = load(columns, at + k) * load(weights, top + k)
                        store(weighted, line * _CHUNK_ROWS + k, terms)
                for j in range(left, min(left + _CHUNK_COLUMNS, i + 3, A.width), 2):
                    at0, at1 = j * length + top, min(j + 1, last) * length + top
                    sum00 = sum01 = sum10 = sum11 = sum20 = sum21 = splat(out, 0)
                    for k in range(0, count, lanes(out)):
                        x, y = load(columns, at0 + k), load(columns, at1 + k)
                        terms = load(weighted, k)
                        sum00, sum01 = muladd(terms, x, sum00), muladd(terms, y, sum01)
                        terms = load(weighted, _CHUNK_ROWS + k)
                        sum10, sum11 = muladd(terms, x, sum10), muladd(terms, y, sum11)
                        terms = load(weighted, 2 * _CHUNK_ROWS + k)
                        sum20, sum21 = muladd(terms, x, sum20), muladd(terms, y, sum21)
                    out[i, j] += total(sum00)
                    out[i, j + 1] += total(sum01)
                    out[i + 1, j] += total(sum10)
                    out[i + 1, j + 1] += total(sum11)
                    out[i + 2, j] += total(sum20)
                    out[i + 2, j + 1] += total(sum21)


@compiled_with(internal=True)
def _square(team: Team, A: DesignMatrix, weights: Doubles, squares: DoubleMatrixOut) -> None:
    piece = claim(team, len(squares), NO_PIECE)
    while piece != NO_PIECE:
        first, end = _rows_of_piece(A.n_rows, piece, len(squares))
        _clear(squares[piece])
        out = as_matrix(squares[piece], A.width + SQUARE_MARGIN, A.width + SQUARE_MARGIN)
        if A.sparse:
            _add_sparse_square(A, weights, first, end, out)
        else:
            _add_dense_square(A, weights, first, end, out)
        piece = claim(team, len(squares), piece)


@compiled
def multiply(team: Team, A: DesignMatrix, z: Doubles, out: DoublesOut) -> None:
    """Write A z. `out` must be padded to whole vectors."""
    run_on_team(team, task(_multiply, (team, A, z, out)), A.product_work)


@compiled_with(allocating=True)
def multiply_transposed(team: Team, A: DesignMatrix, x: Doubles, out: DoublesOut) -> None:
    """Write A^T x."""
    sums = np.empty((A.product_pieces, A.width))
    run_on_team(team, task(_multiply_transposed, (team, A, x, sums)), A.product_work)
    _add_to_first_line(sums)
    for k in range(A.width):
        out[k] = sums[0, k]


@compiled
def weighted_square(
    team: Team, A: DesignMatrix, weights: Doubles, scratch: DoublesOut, squares: DoubleMatrixOut
) -> None:
    """Write the lower triangle of A^T diag(weights) A to the first line of `squares`.

    Each piece needs a line, which is a flat matrix with SQUARE_MARGIN spare rows and columns.
    `scratch` must be as long as the weights, padded to whole vectors.
    """
    for i in range(A.n_rows):
        scratch[i] = weights[i]
    _clear(scratch[A.n_rows : A.n_rows + ROWS_PER_VECTOR])
    used = squares[: A.square_pieces]
    run_on_team(team, task(_square, (team, A, scratch, used)), A.square_work)
    _add_to_first_line(used)
