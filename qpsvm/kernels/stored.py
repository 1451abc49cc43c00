"""Products and blocks from lines of K that are in memory: a precomputed kernel, or the cache.

K[i, j] is `lines[slots[i], columns[j]]`.
"""

from typing import NamedTuple

import numpy as np

from qpsvm.machine.jit import compiled_with
from qpsvm.machine.signatures import (
    NO_LONGS,
    NO_MATRIX,
    DoubleMatrix,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Longs,
    LongsOut,
    RealMatrixOut,
    record,
)
from qpsvm.machine.simd import element
from qpsvm.machine.team import NO_PIECE, Team, claim

READ_WORK = 0.25  # of one entry, which mostly comes from the last cache level or from memory
_PIECE_ROWS = 1024  # Long runs let the CPU prefetch, and their sums still fit its first cache.
_WIDEST_RUN = 6  # times the rows wanted. Up to here, reading a whole run beats picking from it.
_PIECE_LINES = 16


@record
class Stored(NamedTuple):
    """Lines of K in memory. There is room for all or for none, and a cache fills as it is used."""

    lines: DoubleMatrix
    writable: DoubleMatrixOut  # the same memory, unless it is the user's precomputed kernel
    slots: LongsOut  # each row's line, or -1
    owners: LongsOut  # each line's row
    n_filled: LongsOut  # one number: the lines that are filled
    order: Longs  # the row that each column stands for
    columns: Longs  # each row's column
    serves_single: bool  # Reading is quicker even than evaluating in float32.


NOTHING_STORED = Stored(
    NO_MATRIX, NO_MATRIX, NO_LONGS, NO_LONGS, np.zeros(1, np.int64), NO_LONGS, NO_LONGS, False
)


@compiled_with(allocating=True, internal=True, reordering=True)
def multiply_stored(
    team: Team,
    stored: Stored,
    rows: Longs,
    sources: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
) -> None:
    """A task that adds K[rows, sources] @ coefficients to `sums`.

    It is quickest where the columns of these rows lie close together.
    """
    n_pieces, last = (len(rows) + _PIECE_ROWS - 1) // _PIECE_ROWS, len(sources) - 1
    lines, slots, most = stored.lines, stored.slots, min(len(rows), _PIECE_ROWS)
    scratch, columns = np.empty(_WIDEST_RUN * most), np.empty(most, np.int64)
    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        top, end = len(rows) * piece // n_pieces, len(rows) * (piece + 1) // n_pieces
        wanted, out = columns[: end - top], sums[top:end]
        low, high = len(stored.columns), 0
        for i in range(len(wanted)):
            wanted[i] = column = element(stored.columns, element(rows, top + i))
            low, high = min(low, column), max(high, column)
        whole = high - low < _WIDEST_RUN * len(wanted)
        run = scratch[: high - low + 1 if whole else len(wanted)]
        for i in range(len(run)):
            run[i] = 0
        for j in range(0, len(sources), 4):  # Four lines at a time keep the memory busy.
            a, b = lines[slots[sources[j]], low:], lines[slots[sources[min(j + 1, last)]], low:]
            c = lines[slots[sources[min(j + 2, last)]], low:]
            d = lines[slots[sources[min(j + 3, last)]], low:]
            of_a, of_b = coefficients[j], coefficients[j + 1] if j + 1 <= last else 0.0
            of_c = coefficients[j + 2] if j + 2 <= last else 0.0
            of_d = coefficients[j + 3] if j + 3 <= last else 0.0
            if whole:
                for i in range(len(run)):
                    run[i] += of_a * a[i] + of_b * b[i] + of_c * c[i] + of_d * d[i]
            else:
                for i in range(len(run)):
                    k = np.uint64(wanted[i] - low)
                    run[i] += of_a * a[k] + of_b * b[k] + of_c * c[k] + of_d * d[k]
        for i in range(len(wanted)):
            out[i] += element(run, wanted[i] - low if whole else i)
        piece = claim(team, n_pieces, piece)


@compiled_with(allocating=True, internal=True)
def copy_stored(
    team: Team, stored: Stored, rows: Longs, sources: Longs, block: RealMatrixOut
) -> None:
    """A task that writes K[sources, rows] into the block, and zeros into its padding."""
    n_pieces = (len(sources) + _PIECE_LINES - 1) // _PIECE_LINES
    columns = np.empty(len(rows), np.int64)
    for i in range(len(rows)):
        columns[i] = element(stored.columns, rows[i])
    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        first = piece * _PIECE_LINES
        for j in range(first, min(first + _PIECE_LINES, len(sources))):
            line, out = stored.lines[stored.slots[sources[j]]], block[j]
            for i in range(len(rows)):
                out[i] = element(line, columns[i])
            padding = out[len(rows) :]
            for i in range(len(padding)):
                padding[i] = 0
        piece = claim(team, n_pieces, piece)
