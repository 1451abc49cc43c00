"""The one loop that evaluates a kernel: K(rows, sources), a tile at a time.

One vector's worth of rows is transposed into a panel, which stays in cache while the sources
stream past. A tile of inner products is turned into kernel values and then either summed with
the sources' coefficients or stored. Each row's sum is made by one thread in one order, so the
result does not depend on the number of threads.

Dense data is a flat C-ordered array with no `starts`; sparse data is CSR.
"""

from typing import Any

import numpy as np

from qpsvm.arrays import Floats
from qpsvm.machine.jit import (
    DoubleMatrix,
    Doubles,
    DoublesOut,
    Ints,
    IntsOut,
    Longs,
    LongsOut,
    RealMatrixOut,
    Reals,
    RealsOut,
    compiled,
    subroutine,
)
from qpsvm.machine.simd import (
    aligned_start,
    claim,
    element,
    exp2,
    lanes,
    load,
    muladd,
    splat,
    store,
)

POWER, GAUSSIAN_EXPANDED, GAUSSIAN_DIRECT = range(3)
TILE_SOURCES = 48
SLAB_FEATURES = 512  # so much of a panel stays in the second-level cache
LOG2_E = 1.4426950408889634


@subroutine
def _pack_dense(panel: Any, values: Any, n_features: int, rows: Any) -> None:
    width = lanes(panel)
    for first in range(0, n_features, 64):
        for lane in range(len(rows)):
            start = rows[lane] * n_features
            for k in range(first, min(first + 64, n_features)):
                panel[k * width + lane] = element(values, start + k)


@subroutine
def pack_sparse(panel: Any, slots: Any, values: Any, columns: Any, starts: Any, rows: Any) -> None:
    """Give a line of the panel to each column that these rows use. Line 0 stays zero."""
    width, used = lanes(panel), 0
    store(panel, 0, splat(panel, 0))
    for lane in range(len(rows)):
        for entry in range(starts[rows[lane]], starts[rows[lane] + 1]):
            column = element(columns, entry)
            if slots[column] == 0:
                used += width
                slots[column] = used
                store(panel, used, splat(panel, 0))
            panel[slots[column] + lane] = element(values, entry)


@subroutine
def release_slots(slots: Any, columns: Any, starts: Any, rows: Any) -> None:
    for row in rows:
        for entry in range(starts[row], starts[row + 1]):
            slots[element(columns, entry)] = 0


@subroutine
def _dense_tile(
    tile: Any, panel: Any, values: Any, n_features: int, sources: Any, direct: bool
) -> None:
    """Inner products, or squared distances if `direct`, of the panel with six sources at once."""
    width, last = lanes(panel), len(sources) - 1
    for first in range(0, n_features, SLAB_FEATURES):
        stop = min(first + SLAB_FEATURES, n_features)
        for j in range(0, len(sources), 6):
            at0 = element(sources, j) * n_features
            at1 = element(sources, min(j + 1, last)) * n_features
            at2 = element(sources, min(j + 2, last)) * n_features
            at3 = element(sources, min(j + 3, last)) * n_features
            at4 = element(sources, min(j + 4, last)) * n_features
            at5 = element(sources, min(j + 5, last)) * n_features
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = splat(panel, 0)
            if first:
                sum0, sum1 = load(tile, j * width), load(tile, (j + 1) * width)
                sum2, sum3 = load(tile, (j + 2) * width), load(tile, (j + 3) * width)
                sum4, sum5 = load(tile, (j + 4) * width), load(tile, (j + 5) * width)
            if direct:
                for k in range(first, stop):
                    x = load(panel, k * width)
                    step = x - element(values, at0 + k)
                    sum0 = muladd(step, step, sum0)
                    step = x - element(values, at1 + k)
                    sum1 = muladd(step, step, sum1)
                    step = x - element(values, at2 + k)
                    sum2 = muladd(step, step, sum2)
                    step = x - element(values, at3 + k)
                    sum3 = muladd(step, step, sum3)
                    step = x - element(values, at4 + k)
                    sum4 = muladd(step, step, sum4)
                    step = x - element(values, at5 + k)
                    sum5 = muladd(step, step, sum5)
            else:
                for k in range(first, stop):
                    x = load(panel, k * width)
                    sum0 = muladd(x, element(values, at0 + k), sum0)
                    sum1 = muladd(x, element(values, at1 + k), sum1)
                    sum2 = muladd(x, element(values, at2 + k), sum2)
                    sum3 = muladd(x, element(values, at3 + k), sum3)
                    sum4 = muladd(x, element(values, at4 + k), sum4)
                    sum5 = muladd(x, element(values, at5 + k), sum5)
            store(tile, j * width, sum0)
            store(tile, (j + 1) * width, sum1)
            store(tile, (j + 2) * width, sum2)
            store(tile, (j + 3) * width, sum3)
            store(tile, (j + 4) * width, sum4)
            store(tile, (j + 5) * width, sum5)


@subroutine
def _sparse_tile(
    tile: Any, panel: Any, slots: Any, values: Any, columns: Any, starts: Any, sources: Any
) -> None:
    for j in range(len(sources)):
        source, product = element(sources, j), splat(panel, 0)
        for entry in range(element(starts, source), element(starts, source + 1)):
            x = load(panel, element(slots, element(columns, entry)))
            product = muladd(x, element(values, entry), product)
        store(tile, j * lanes(panel), product)


@compiled
def sweep(
    form: int,
    gamma: float,
    coef0: float,
    degree: int,
    n_features: int,
    row_values: Reals,
    row_columns: Ints,
    row_starts: Longs,
    row_squares: Doubles,
    rows: Longs,
    values: Reals,
    columns: Ints,
    starts: Longs,
    squares: Doubles,
    sources: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
    block: RealMatrixOut,
    next_panel: LongsOut,
    workspace: RealsOut,
    slots: IntsOut,
) -> None:
    """Add K(rows, sources) @ coefficients to `sums` or, with no `sums`, fill `block` with K.T."""
    width, sparse = lanes(values), len(starts) > 0
    spare = workspace[aligned_start(workspace) :]
    tile, panel = spare[width:], spare[(TILE_SOURCES + 1) * width :]
    rate = -gamma * LOG2_E
    while True:
        top = claim(next_panel) * width
        if top >= len(rows):
            return
        held = rows[top : top + width]
        if sparse:
            pack_sparse(panel, slots, row_values, row_columns, row_starts, held)
        else:
            _pack_dense(panel, row_values, n_features, held)
        for lane in range(len(held)):
            spare[lane] = rate * row_squares[held[lane]]
        row_exponent, result = load(spare, 0), splat(values, 0)
        for first in range(0, len(sources), TILE_SOURCES):
            passing = sources[first : first + TILE_SOURCES]
            if sparse:
                _sparse_tile(tile, panel, slots, values, columns, starts, passing)
            else:
                _dense_tile(tile, panel, values, n_features, passing, form == GAUSSIAN_DIRECT)
            partial = splat(values, 0)
            for j in range(len(passing)):
                value = load(tile, j * width)
                if form == POWER:
                    value = base = muladd(value, gamma, coef0)
                    for _ in range(degree - 1):
                        value = value * base
                else:
                    if form == GAUSSIAN_DIRECT:
                        value = value * rate
                    else:
                        both = row_exponent + rate * element(squares, element(passing, j))
                        value = muladd(value, -2 * rate, both)
                    value = exp2(value)
                if len(sums):
                    partial = muladd(value, element(coefficients, first + j), partial)
                else:
                    store(block, (first + j) * block.shape[1] + top, value)
            result = result + partial
        if len(sums):
            store(spare, 0, result)
            for lane in range(len(held)):
                sums[top + lane] += spare[lane]
        if sparse:
            release_slots(slots, row_columns, row_starts, held)


@compiled
def gather(
    K: DoubleMatrix,
    rows: Longs,
    sources: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
    block: RealMatrixOut,
) -> None:
    """What `sweep` does, for a symmetric K that is already in memory."""
    for j in range(len(sources)):
        start = sources[j] * K.shape[1]
        if len(sums):
            for i in range(len(rows)):
                sums[i] += coefficients[j] * element(K, start + rows[i])
        else:
            for i in range(block.shape[1]):
                block[j, i] = element(K, start + rows[i]) if i < len(rows) else 0


def aligned_empty(count: int, dtype: Any) -> Floats:
    """An array that starts on a cache line, so that no vector load straddles two."""
    room = np.empty(count + 16, dtype)
    start = -room.ctypes.data % 64 // room.itemsize
    return room[start : start + count]
