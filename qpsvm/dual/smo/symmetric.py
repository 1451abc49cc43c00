"""The product of a float32 block of K with a vector. It reads only the lower half of the block."""

import math

import numpy as np

from qpsvm.machine.intrinsics import task
from qpsvm.machine.jit import compiled_with
from qpsvm.machine.signatures import Doubles, DoublesOut, SingleMatrix, SingleMatrixOut, Singles
from qpsvm.machine.simd import lanes, load, muladd, splat, store, total
from qpsvm.machine.team import NO_PIECE, Team, claim, run_on_team

_N_PIECES = 8  # Each has its own sums, so the result does not depend on the number of threads.


@compiled_with(internal=True)
def _multiply_strips(team: Team, K: SingleMatrix, x: Singles, sums: SingleMatrixOut) -> None:
    """Each entry left of the diagonal serves its row and its column. Four lines go together."""
    width, line, last = lanes(x), K.shape[1], len(K) - 1
    n_strips = (len(K) + width - 1) // width
    piece = claim(team, len(sums), NO_PIECE)
    while piece != NO_PIECE:
        out = sums[piece]
        for k in range(0, line, width):
            store(out, k, splat(x, 0))
        # Later lines are longer, so the roots give each piece an equal share.
        first = int(n_strips * math.sqrt(piece / len(sums)))
        end = int(n_strips * math.sqrt((piece + 1) / len(sums)))
        for top in range(first * width, end * width, width):
            for i in range(top, min(top + width, len(K)), 4):
                at0, at1 = i * line, min(i + 1, last) * line
                at2, at3 = min(i + 2, last) * line, min(i + 3, last) * line
                x0, x1, x2, x3 = x[i], x[i + 1], x[i + 2], x[i + 3]
                sum0 = sum1 = sum2 = sum3 = splat(x, 0)
                for k in range(0, top + width, width):
                    part, mirrored = load(x, k), load(out, k)
                    entries = load(K, at0 + k)
                    sum0, mirrored = muladd(entries, part, sum0), muladd(entries, x0, mirrored)
                    entries = load(K, at1 + k)
                    sum1, mirrored = muladd(entries, part, sum1), muladd(entries, x1, mirrored)
                    entries = load(K, at2 + k)
                    sum2, mirrored = muladd(entries, part, sum2), muladd(entries, x2, mirrored)
                    entries = load(K, at3 + k)
                    sum3, mirrored = muladd(entries, part, sum3), muladd(entries, x3, mirrored)
                    if k < top:  # The square on the diagonal is read whole.
                        store(out, k, mirrored)
                out[i] += total(sum0)
                out[i + 1] += total(sum1)
                out[i + 2] += total(sum2)
                out[i + 3] += total(sum3)
        piece = claim(team, len(sums), piece)


@compiled_with(allocating=True, internal=True, reordering=True)
def multiply_symmetric(
    team: Team, K: SingleMatrix, x: Doubles, out: DoublesOut, work: float
) -> None:
    """Write K @ x, to the precision of float32. `work` is what one thread would need."""
    lines, unit = np.empty((1 + _N_PIECES, K.shape[1]), np.float32), 0.0
    for value in x:
        unit += abs(value)
    unit = unit / len(x) if unit else 1.0
    for i in range(K.shape[1]):
        lines[0, i] = x[i] / unit if i < len(x) else 0
    run_on_team(team, task(_multiply_strips, (team, K, lines[0], lines[1:])), work)
    for i in range(len(x)):
        out[i] = 0
    for piece in range(1, len(lines)):
        for i in range(len(x)):
            out[i] += unit * lines[piece, i]
