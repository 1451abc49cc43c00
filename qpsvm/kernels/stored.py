"""Products and blocks from lines of K that are in memory: a precomputed kernel, or the cache.

`lines[slots[row]]` is the line of K that belongs to a row.
"""

import numpy as np

from qpsvm.machine.jit import compiled_with
from qpsvm.machine.signatures import DoubleMatrix, Doubles, DoublesOut, Longs, RealMatrixOut
from qpsvm.machine.simd import element
from qpsvm.machine.team import NO_PIECE, Team, claim

READ_WORK = 0.25  # of one entry, which mostly comes from the last cache level or from memory
_PIECE_ROWS = 1024  # Long runs let the CPU prefetch, and their sums still fit its first cache.
_WIDEST_RUN = 6  # times the rows wanted. Up to here, reading a whole run beats picking from it.
_PIECE_LINES = 16


@compiled_with(allocating=True, internal=True, reordering=True)
def multiply_stored(
    team: Team,
    lines: DoubleMatrix,
    slots: Longs,
    rows: Longs,
    sources: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
) -> None:
    """A task that adds K[rows, sources] @ coefficients to `sums`. Rising rows are quickest."""
    n_pieces, last = (len(rows) + _PIECE_ROWS - 1) // _PIECE_ROWS, len(sources) - 1
    scratch = np.empty(_WIDEST_RUN * min(len(rows), _PIECE_ROWS))
    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        top, end = len(rows) * piece // n_pieces, len(rows) * (piece + 1) // n_pieces
        wanted, out = rows[top:end], sums[top:end]
        low = high = wanted[0]
        for row in wanted:
            low, high = min(low, row), max(high, row)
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


@compiled_with(internal=True)
def copy_stored(
    team: Team, lines: DoubleMatrix, slots: Longs, rows: Longs, sources: Longs, block: RealMatrixOut
) -> None:
    """A task that writes K[sources, rows] into the block, and zeros into its padding."""
    n_pieces = (len(sources) + _PIECE_LINES - 1) // _PIECE_LINES
    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        first = piece * _PIECE_LINES
        for j in range(first, min(first + _PIECE_LINES, len(sources))):
            line, out = lines[slots[sources[j]]], block[j]
            for i in range(len(rows)):
                out[i] = element(line, rows[i])
            padding = out[len(rows) :]
            for i in range(len(padding)):
                padding[i] = 0
        piece = claim(team, n_pieces, piece)
