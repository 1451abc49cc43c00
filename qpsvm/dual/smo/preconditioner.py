"""A sparse approximation G^T G of the inverse of a block of K, from each row's nearest neighbours.

Line i of G takes from variable i what its nearest earlier variables predict of it, and scales the
rest to unit length. This is known as a factorised sparse approximate inverse, or as the Vecchia
approximation. It removes the small eigenvalues that nearby rows cause.
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qpsvm.machine.intrinsics import task
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import (
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    LongMatrixOut,
    SingleMatrix,
    Singles,
)
from qpsvm.machine.simd import (
    element,
    largest,
    maximum,
    put,
    store,
    tag_of,
    tagged,
    wide_lanes,
    wide_load,
    wide_splat,
)
from qpsvm.machine.team import NO_PIECE, Team, claim, run_on_team

N_TERMS = 8  # in a line of G. More neighbours save few steps, and their cost grows with the cube.
_RIDGE = 1e-3  # of the diagonal. Rows that are still nearer would mostly meet their bounds.
_BARRED = -1e30  # It is added to the nearness of a variable that cannot be a neighbour.
_PIECE_LINES = 64
_MOST_LANES = 64
# Zeros and then _BARRED. A load at the right offset masks the columns from the diagonal on.
_MASK = np.repeat(np.array([0, _BARRED], np.float32), _MOST_LANES)


class Preconditioner(NamedTuple):
    """G, with N_TERMS entries in each line. The line of a variable that is held still is 0."""

    columns: LongMatrixOut
    weights: DoubleMatrixOut


@subroutine
def _find_neighbours(K: Any, offsets: Any, i: int, best: Any, columns: Any) -> int:
    """List about the nearest variables before i, and then i. Return the length of the list.

    Each lane of a vector keeps its own nearest, and the nearest lanes are chosen.
    """
    width, nearest = wide_lanes(K), wide_splat(K, _BARRED)
    for k in range(0, i, width):
        barred = wide_load(_MASK, max(0, _MOST_LANES - (i - k)))
        nearness = wide_load(K, i * K.shape[1] + k) + offsets[i] + wide_load(offsets, k)
        nearest = maximum(nearest, tagged(nearness + barred, k))
    store(best, 0, nearest)
    count = 0
    while count < N_TERMS - 1:
        winner = largest(wide_load(best, 0))
        if not winner > _BARRED / 2:
            break
        columns[count] = tag_of(winner)
        best[columns[count] % width], count = _BARRED, count + 1
    columns[count] = i
    return count + 1


@subroutine
def _solve_for_weights(K: Any, columns: Any, count: int, A: Any, weights: Any) -> None:
    """With L L^T the block of these columns, the weights are the last line of L's inverse."""
    for a in range(count):
        for b in range(a + 1):
            A[a, b] = K[columns[a], columns[b]]
    for a in range(count):
        ridge = _RIDGE * abs(A[a, a])
        for b in range(a + 1):
            rest = A[a, b]
            for c in range(b):
                rest -= A[a, c] * A[b, c]
            if b < a:
                A[a, b] = rest * A[b, b]
            else:  # The diagonal holds its own inverse.
                A[a, a] = 1 / math.sqrt(max(rest, 0.0) + ridge) if ridge else 0.0
    for a in range(count - 1, -1, -1):
        rest = 1.0 if a == count - 1 else 0.0
        for b in range(a + 1, count):
            rest -= A[b, a] * weights[b]
        weights[a] = rest * A[a, a]


@compiled_with(allocating=True, internal=True)
def _build_lines(team: Team, K: SingleMatrix, offsets: Singles, G: Preconditioner) -> None:
    best, A = np.empty(_MOST_LANES, np.float32), np.empty((N_TERMS, N_TERMS))
    n_pieces = (len(K) + _PIECE_LINES - 1) // _PIECE_LINES
    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        first = piece * _PIECE_LINES
        for i in range(first, min(first + _PIECE_LINES, len(K))):
            for term in range(N_TERMS):
                G.columns[i, term], G.weights[i, term] = i, 0
            if offsets[i] > _BARRED / 2:
                count = _find_neighbours(K, offsets, i, best, G.columns[i])
                _solve_for_weights(K, G.columns[i], count, A, G.weights[i])
        piece = claim(team, n_pieces, piece)


@compiled_with(allocating=True, internal=True)
def build_preconditioner(
    team: Team, K: SingleMatrix, moving: Doubles, G: Preconditioner, work: float
) -> None:
    """Write G for the variables that are `moving`. `work` is what one thread would need."""
    # With these, K[i, j] + offsets[i] + offsets[j] is minus half the squared distance.
    offsets = np.empty(K.shape[1], np.float32)
    for i in range(len(offsets)):
        offsets[i] = -K[i, i] / 2 if i < len(K) and moving[i] else _BARRED
    run_on_team(team, task(_build_lines, (team, K, offsets, G)), work)


@compiled_with(internal=True)
def precondition(G: Preconditioner, residual: Doubles, out: DoublesOut) -> None:
    """Write G^T G residual."""
    for i in range(len(out)):
        out[i] = 0
    for first in range(0, N_TERMS * len(out), N_TERMS):
        value = 0.0
        for k in range(first, first + N_TERMS):
            value += element(G.weights, k) * element(residual, element(G.columns, k))
        for k in range(first, first + N_TERMS):
            column = element(G.columns, k)
            put(out, column, element(out, column) + value * element(G.weights, k))
