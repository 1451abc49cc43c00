"""Products and blocks from lines of K that are in memory: a precomputed kernel, or the cache.

K[i, j] is `lines[slots[i], columns[j]]`.
"""

from typing import Any, NamedTuple

import numpy as np

from qpsvm.machine.intrinsics import task
from qpsvm.machine.jit import compiled_with, subroutine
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
from qpsvm.machine.simd import aligned_start, element, line_load, muladd, prefetch, put, store
from qpsvm.machine.team import NO_PIECE, Team, check_in, claim, run_on_team
from qpsvm.machine.vector import REGISTER_BYTES

READ_WORK = 0.25  # of one entry, which mostly comes from the last cache level or from memory
# An entry of so much work is evaluated as quickly as a solver picks it out of stored lines. Narrow
# vectors slow the evaluation, but not the memory.
BREAK_EVEN_WORK = READ_WORK * REGISTER_BYTES / 16
_CHUNK_WORK = 2 * BREAK_EVEN_WORK  # On the same scale, a whole chunk costs two picked entries.
_CHUNK_BITS = 3
CHUNK = 1 << _CHUNK_BITS  # columns, which fill one line of the processor's cache
_PIECE_CHUNKS = 128  # Long runs let the CPU prefetch, and their sums still fit its first cache.
_UNUSED = -1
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
    serves_single: bool  # Copying a block is quicker even than evaluating it in float32.


NOTHING_STORED = Stored(
    NO_MATRIX, NO_MATRIX, NO_LONGS, NO_LONGS, np.zeros(1, np.int64), NO_LONGS, NO_LONGS, False
)


@compiled_with(internal=True)
def _multiply_chunks(
    team: Team, stored: Stored, starts: Longs, sources: Longs, weights: Doubles, sums: DoublesOut
) -> None:
    """A task that sums the sources' lines, in the chunks that begin at these columns."""
    n_pieces, last = (len(starts) + _PIECE_CHUNKS - 1) // _PIECE_CHUNKS, len(sources) - 1
    lines, length = stored.lines, stored.lines.shape[1]
    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        first, end = len(starts) * piece // n_pieces, len(starts) * (piece + 1) // n_pieces
        for k in range(first * CHUNK, end * CHUNK):
            put(sums, k, 0)
        for j in range(0, len(sources), 4):  # Four lines at a time keep the memory busy.
            a = length * stored.slots[sources[j]]
            b = length * stored.slots[sources[min(j + 1, last)]]
            c = length * stored.slots[sources[min(j + 2, last)]]
            d = length * stored.slots[sources[min(j + 3, last)]]
            of_a, of_b = weights[j], weights[j + 1] if j + 1 <= last else 0.0
            of_c = weights[j + 2] if j + 2 <= last else 0.0
            of_d = weights[j + 3] if j + 3 <= last else 0.0
            for k in range(first, end):
                column = element(starts, k)
                terms = muladd(line_load(lines, a + column), of_a, line_load(sums, k * CHUNK))
                terms = muladd(line_load(lines, b + column), of_b, terms)
                terms = muladd(line_load(lines, c + column), of_c, terms)
                store(sums, k * CHUNK, muladd(line_load(lines, d + column), of_d, terms))
        piece = claim(team, n_pieces, piece)


@subroutine
def _list_chunks(stored: Any, rows: Any, starts: Any, shifts: Any) -> int:
    """List the first column of each chunk that holds one of these rows, and return their count.

    With those chunks laid end to end, a column moves by the entry of `shifts` for its chunk.
    """
    for chunk in range(len(shifts)):
        shifts[chunk] = _UNUSED
    for row in rows:
        put(shifts, element(stored.columns, row) >> _CHUNK_BITS, 0)
    n_used = 0
    for chunk in range(len(shifts)):
        if shifts[chunk] != _UNUSED:
            # The last chunk of a precomputed kernel's line must not reach beyond it.
            starts[n_used] = min(chunk * CHUNK, stored.lines.shape[1] - CHUNK)
            shifts[chunk], n_used = n_used * CHUNK - starts[n_used], n_used + 1
    return n_used


@compiled_with(allocating=True, internal=True)
def multiply_stored(
    team: Team,
    stored: Stored,
    rows: Longs,
    sources: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
    most_work: float,
) -> float:
    """Write K[rows, sources] @ coefficients to `sums`, and return the work.

    Memory is read in chunks, so it is quickest where the columns of these rows lie close together.
    If reading would take more than `most_work`, nothing is done, and the result is 0.
    """
    n_chunks = (len(stored.columns) + CHUNK - 1) // CHUNK
    starts, shifts = np.empty(n_chunks, np.int64), np.empty(n_chunks, np.int64)
    n_used = _list_chunks(stored, rows, starts, shifts)
    if _CHUNK_WORK * n_used * len(sources) > most_work:
        return 0.0

    memory, work = np.empty((n_used + 1) * CHUNK), READ_WORK * len(rows) * len(sources)
    by_chunk = memory[aligned_start(memory) :]
    arguments = team, stored, starts[:n_used], sources, coefficients, by_chunk
    run_on_team(team, task(_multiply_chunks, arguments), work)
    for i in range(len(rows)):
        column = element(stored.columns, rows[i])
        sums[i] = element(by_chunk, column + element(shifts, column >> _CHUNK_BITS))
    check_in(team, work)
    return work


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
            # The processor cannot foresee scattered reads, so a later line is fetched meanwhile.
            coming = stored.lines[stored.slots[sources[min(j + 2, len(sources) - 1)]]]
            for i in range(0, len(rows) - 3, 4):
                prefetch(coming, element(columns, i))
                put(out, i, element(line, element(columns, i)))
                put(out, i + 1, element(line, element(columns, i + 1)))
                put(out, i + 2, element(line, element(columns, i + 2)))
                put(out, i + 3, element(line, element(columns, i + 3)))
            for i in range(len(rows) - len(rows) % 4, len(rows)):
                out[i] = element(line, columns[i])
            padding = out[len(rows) :]
            for i in range(len(padding)):
                padding[i] = 0
        piece = claim(team, n_pieces, piece)
