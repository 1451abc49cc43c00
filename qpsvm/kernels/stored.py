"""What `tiles.sweep` does, for lines of a symmetric K that are already in memory."""

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.kernels.tiles import copy_mirrored
from qpsvm.machine.jit import Doubles, DoublesOut, Longs, RealMatrix, RealMatrixOut, compiled
from qpsvm.machine.simd import element, square_side
from qpsvm.machine.threads import map_shared

_ENTRIES_PER_PART = 1 << 19
_MOST_PARTS = 8


@compiled
def _gather(
    K: RealMatrix,
    rows: Longs,
    lines: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
    block: RealMatrixOut,
) -> None:
    for j in range(len(lines)):
        line = K[lines[j]]
        if len(block):
            for i in range(block.shape[1]):
                block[j, i] = element(line, rows[i]) if i < len(rows) else 0
        elif len(sums) == len(line):
            for i in range(len(line)):
                sums[i] += coefficients[j] * line[i]
        else:
            for i in range(len(rows)):
                sums[i] += coefficients[j] * element(line, rows[i])


@compiled
def mirror(K: RealMatrixOut, n_first: int) -> None:
    """Complete the first lines, beyond their own square, from the lines after them."""
    size, line = K.shape
    n_lines, length = size - n_first, n_first - n_first % square_side(K)
    n_lines -= n_lines % square_side(K)
    copy_mirrored(K, 0, n_first, K[n_first:], line, n_lines, length)
    for i in range(n_first if n_first < size else 0):
        for j in range(n_first + n_lines * (i < length), line):
            K[i, j] = K[j, i] if j < size else 0


def gather(
    K: Floats, rows: Indices, lines: Indices, coefficients: Floats, sums: Floats, block: Floats
) -> None:
    """Add coefficients @ K[lines, rows] to `sums` or, with no `sums`, copy it to `block`."""
    # Reading whole lines is quicker than picking from them, unless few entries are wanted.
    whole = len(sums) > K.shape[1] / 5
    length = K.shape[1] if whole else len(sums)
    parts = min(_MOST_PARTS, 1 + len(lines) * max(length, len(rows)) // _ENTRIES_PER_PART)

    def gather_part(k: int) -> Floats:
        part, out = slice(len(lines) * k // parts, len(lines) * (k + 1) // parts), np.zeros(length)
        _gather(K, rows, lines[part], coefficients[part], out, block[part])
        return out[rows] if whole else out

    sums += sum(map_shared(gather_part, range(parts)))
