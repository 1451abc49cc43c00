"""Extrapolation between bursts of pair steps.

On an ill-conditioned block, pair steps zigzag along a valley, and each burst moves much as the one
before it did. So after each burst the objective is maximised over the span of the last few moves,
as in Anderson acceleration. That needs no product with K, because K times a move is the
change of the gradient during it.

A variable on its bound cannot take part. It hands its share of every move to the nearest free
variable, which keeps the group's sum and changes K times the move but little.
"""

from typing import Any, NamedTuple

import numpy as np

from qpsvm.dual.smo.pairs import nearest_free
from qpsvm.dual.subproblem import Subproblem, is_free
from qpsvm.dual.triangular import dot, subtract
from qpsvm.machine.intrinsics import as_matrix
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import DoubleMatrixOut, DoublesOut, RealMatrix, RealMatrixOut

N_MOVES = 3  # More save few steps.
N_LINES = 2 * (N_MOVES + 1) + 1
_DIRECTION = N_MOVES  # the line that holds the best combination of the moves
# A move is left out if less than this share of its curvature is new. Combining nearly parallel
# moves would magnify their rounding.
_LEAST_NEW_CURVATURE = 1e-4
# The work, in pair steps, of setting up, of one transfer and of one line search.
_START_COST, _TRANSFER_COST, _SEARCH_COST = 25, 3, 6


class History(NamedTuple):
    """The last moves, in turn, and then the direction. Each line has a value for each variable."""

    moves: DoubleMatrixOut
    products: DoubleMatrixOut  # K times each
    stopped: DoublesOut  # not 0 for a variable that is on a bound, but in some move


@subroutine
def empty_history(memory: Any, size: int) -> History:
    for k in range(N_LINES * size):
        memory[k] = 0
    lines = as_matrix(memory, N_LINES, size)
    return History(lines[: N_MOVES + 1], lines[N_MOVES + 1 : -1], lines[-1])


@compiled_with(internal=True)
def begin_move(block: Subproblem, history: History, slot: int) -> None:
    """Note where a burst begins. Its move will replace the one in this slot."""
    move, product = history.moves[slot], history.products[slot]
    for k in range(len(move)):
        move[k], product[k] = block.step[k], block.gradient[k]


@compiled_with(internal=True)
def extrapolate(
    K: RealMatrix, block: Subproblem, lines: RealMatrixOut, history: History, slot: int
) -> int:
    """Complete the latest move, and go on in the best direction. Return the work, in pair steps."""
    cost = _START_COST
    _end_move(block, history, slot)
    for i in range(len(K)):
        if history.stopped[i]:
            cost += _TRANSFER_COST
            if not _transfer(K, block, lines, history, i):
                return cost
    _combine_moves(block, history, slot)
    while True:  # Each turn leaves one more variable on a bound, where it stays.
        blocker = _walk(block, history, slot)
        cost += _SEARCH_COST + _TRANSFER_COST
        if blocker < 0 or not _transfer(K, block, lines, history, blocker):
            return cost


@compiled_with(internal=True)
def _end_move(block: Subproblem, history: History, slot: int) -> None:
    move, product = history.moves[slot], history.products[slot]
    for k in range(len(move)):
        move[k], product[k] = block.step[k] - move[k], product[k] - block.gradient[k]
    for k in range(len(move)):
        size = 0.0
        for other in range(N_MOVES):
            size += abs(history.moves[other, k])
        history.stopped[k] = 0.0 if is_free(block, k) else size


@compiled_with(internal=True)
def _transfer(
    K: RealMatrix, block: Subproblem, lines: RealMatrixOut, history: History, i: int
) -> bool:
    """Hand variable i's shares to the nearest free variable. Return False if there is none."""
    neighbour = nearest_free(K, lines, i, block.group[i])
    # Entries of K beyond 1e40 can outweigh the mask of that search, so its answer is checked.
    if neighbour < 0 or not is_free(block, neighbour) or block.group[neighbour] != block.group[i]:
        return False
    own_line, neighbour_line = K[i], K[neighbour]
    for slot in range(len(history.moves)):
        share, product = history.moves[slot, i], history.products[slot]
        if share:
            history.moves[slot, neighbour] += share
            history.moves[slot, i] = 0
            for k in range(len(product)):
                product[k] += share * (neighbour_line[k] - own_line[k])
    return True


@compiled_with(internal=True, allocating=True, reordering=True)
def _combine_moves(block: Subproblem, history: History, latest: int) -> None:
    """Set the direction to the combination of the moves that gains most."""
    # Gaussian elimination, the latest move first. The last column holds the slopes.
    A = np.empty((N_MOVES, N_MOVES + 1))
    for a in range(N_MOVES):
        move = history.moves[(latest - a) % N_MOVES]
        A[a, N_MOVES] = dot(move, block.gradient)
        for b in range(a, N_MOVES):
            A[a, b] = dot(move, history.products[(latest - b) % N_MOVES])
        least = _LEAST_NEW_CURVATURE * abs(A[a, a])
        for earlier in range(a):
            for b in range(a, N_MOVES + 1):
                A[a, b] -= A[earlier, a] * A[earlier, b] / A[earlier, earlier]
        if not A[a, a] > least:  # An infinite pivot gives this move the weight 0.
            A[a, a] = np.inf

    direction, product = history.moves[_DIRECTION], history.products[_DIRECTION]
    for k in range(len(direction)):
        direction[k] = product[k] = 0
    for a in range(N_MOVES - 1, -1, -1):
        weight = A[a, N_MOVES] / A[a, a]
        for earlier in range(a):
            A[earlier, N_MOVES] -= weight * A[earlier, a]
        subtract(direction, -weight, history.moves[(latest - a) % N_MOVES])
        subtract(product, -weight, history.products[(latest - a) % N_MOVES])

    # Each group's sum is 0 but for rounding, which must not be extrapolated in its turn.
    for group in range(block.n_groups):
        excess = size = 0.0
        for k in range(len(direction)):
            part = direction[k] * (block.group[k] == group)
            excess, size = excess + part, size + abs(part)
        for k in range(len(direction) if excess else 0):
            direction[k] -= excess / size * abs(direction[k]) * (block.group[k] == group)


@compiled_with(internal=True)
def _walk(block: Subproblem, history: History, latest: int) -> int:
    """Go to the best point in the direction, or to the first bound. Return its variable, or -1."""
    direction, product = history.moves[_DIRECTION], history.products[_DIRECTION]
    slope, curvature = dot(direction, block.gradient), dot(direction, product)
    if not (slope > 0 and 0 < slope / curvature < np.inf):
        return -1
    length, blocker = slope / curvature, -1
    for k in range(len(direction)):
        slack = max(
            0.0, block.high[k] - block.step[k] if direction[k] > 0 else block.step[k] - block.low[k]
        )
        if length * abs(direction[k]) > slack:
            length, blocker = slack / abs(direction[k]), k
    subtract(block.step, -length, direction)
    subtract(block.gradient, length, product)
    subtract(history.moves[latest], -length, direction)
    subtract(history.products[latest], -length, product)
    if blocker >= 0:
        block.step[blocker] = block.high[blocker] if direction[blocker] > 0 else block.low[blocker]
    return blocker
