"""The one loop that evaluates a kernel: K(rows, sources), a tile at a time.

One wide vector's worth of rows is transposed into a panel, which stays in cache while the sources
stream past. With p a tile of inner products (or of squared distances),

    u = scale p + offset[row] + offset[source],    K = u^degree, or 2^u for a degree of 0.

K is then summed with the sources' coefficients, or stored. Where the first rows are the sources
themselves, each entry is computed once and used twice. Every sum is made in one fixed order, so
the result does not depend on the number of threads.

Dense data is a flat C-ordered array with no `starts`; sparse data is CSR.
"""

from typing import Any

import numpy as np

from qpsvm.machine.exponential import exp2
from qpsvm.machine.jit import (
    DoubleMatrixOut,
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
from qpsvm.machine.shorts import pair_muladd, pair_sums
from qpsvm.machine.simd import (
    aligned_start,
    claim,
    element,
    lanes,
    load,
    muladd,
    put,
    splat,
    square_side,
    store,
    total,
    wide_lanes,
    wide_load,
    wide_splat,
)
from qpsvm.machine.transpose import copy_transposed

PRODUCTS, DISTANCES, PAIRED_PRODUCTS = range(3)  # In the last, each value is two 16-bit features.
TILE_SOURCES = 48
SPARE_LINES = TILE_SOURCES + 4  # the wide vectors of workspace that are needed beside the panel
_SLAB_FEATURES = 256  # so much of a narrow strip stays near the first-level cache
_CONSECUTIVE = np.arange(16)


@subroutine
def _pack_dense(panel: Any, values: Any, n_features: int, rows: Any) -> None:
    """Lay the rows out as narrow strips, one after another."""
    width, side = lanes(panel), square_side(panel)
    for k in range(n_features if len(rows) < wide_lanes(panel) else 0):
        store(panel, k * wide_lanes(panel), wide_splat(panel, 0))
    for first in range(0, len(rows), side):
        place, group = (
            first // width * width * n_features + first % width,
            rows[first : first + side],
        )
        in_squares = (n_features - n_features % side) * (len(group) == side)
        for k in range(0, in_squares, side):
            copy_transposed(panel, place + k * width, width, values, k, n_features, group)
        for lane in range(len(group)):
            for k in range(in_squares, n_features):
                put(panel, place + k * width + lane, element(values, group[lane] * n_features + k))


@subroutine
def copy_mirrored(
    block: Any, top: int, left: int, source: Any, stride: int, n_lines: int, length: int
) -> None:
    """Write the source's lines as columns of the block. Both sizes must be whole squares."""
    side, line = square_side(block), block.shape[1]
    for j in range(0, n_lines, side):
        for i in range(0, length, side):
            at = (top + i) * line + left + j
            copy_transposed(block, at, line, source, j * stride + i, stride, _CONSECUTIVE)


@subroutine
def pack_sparse(panel: Any, slots: Any, values: Any, columns: Any, starts: Any, rows: Any) -> None:
    """Give a line of the panel to each column that these rows use. Line 0 stays zero."""
    used = 0
    store(panel, 0, wide_splat(panel, 0))
    for lane in range(len(rows)):
        for entry in range(starts[rows[lane]], starts[rows[lane] + 1]):
            column = element(columns, entry)
            if element(slots, column) == 0:
                used += wide_lanes(panel)
                put(slots, column, used)
                store(panel, used, wide_splat(panel, 0))
            put(panel, element(slots, column) + lane, element(values, entry))


@subroutine
def release_slots(slots: Any, columns: Any, starts: Any, rows: Any) -> None:
    for row in rows:
        for entry in range(starts[row], starts[row + 1]):
            slots[element(columns, entry)] = 0


@subroutine
def _dense_tile(
    tile: Any, panel: Any, values: Any, n_features: int, sources: Any, form: int
) -> None:
    """One narrow strip against six sources at once."""
    width, line, last = lanes(panel), wide_lanes(panel), len(sources) - 1
    for first in range(0, n_features, _SLAB_FEATURES):
        stop = min(first + _SLAB_FEATURES, n_features)
        for j in range(0, len(sources), 6):
            at0 = element(sources, j) * n_features
            at1 = element(sources, min(j + 1, last)) * n_features
            at2 = element(sources, min(j + 2, last)) * n_features
            at3 = element(sources, min(j + 3, last)) * n_features
            at4 = element(sources, min(j + 4, last)) * n_features
            at5 = element(sources, min(j + 5, last)) * n_features
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = splat(panel, 0)
            if first:
                sum0, sum1 = load(tile, j * line), load(tile, (j + 1) * line)
                sum2, sum3 = load(tile, (j + 2) * line), load(tile, (j + 3) * line)
                sum4, sum5 = load(tile, (j + 4) * line), load(tile, (j + 5) * line)
            if form == DISTANCES:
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
            elif form == PAIRED_PRODUCTS:
                for k in range(first, stop):
                    x = load(panel, k * width)
                    sum0 = pair_muladd(x, element(values, at0 + k), sum0)
                    sum1 = pair_muladd(x, element(values, at1 + k), sum1)
                    sum2 = pair_muladd(x, element(values, at2 + k), sum2)
                    sum3 = pair_muladd(x, element(values, at3 + k), sum3)
                    sum4 = pair_muladd(x, element(values, at4 + k), sum4)
                    sum5 = pair_muladd(x, element(values, at5 + k), sum5)
            else:
                for k in range(first, stop):
                    x = load(panel, k * width)
                    sum0 = muladd(x, element(values, at0 + k), sum0)
                    sum1 = muladd(x, element(values, at1 + k), sum1)
                    sum2 = muladd(x, element(values, at2 + k), sum2)
                    sum3 = muladd(x, element(values, at3 + k), sum3)
                    sum4 = muladd(x, element(values, at4 + k), sum4)
                    sum5 = muladd(x, element(values, at5 + k), sum5)
            store(tile, j * line, sum0)
            store(tile, (j + 1) * line, sum1)
            store(tile, (j + 2) * line, sum2)
            store(tile, (j + 3) * line, sum3)
            store(tile, (j + 4) * line, sum4)
            store(tile, (j + 5) * line, sum5)
    for j in range(len(sources) * (form == PAIRED_PRODUCTS)):
        store(tile, j * line, pair_sums(load(tile, j * line)))


@subroutine
def _sparse_tile(
    tile: Any, panel: Any, slots: Any, values: Any, columns: Any, starts: Any, sources: Any
) -> None:
    for j in range(len(sources)):
        source, product = element(sources, j), wide_splat(panel, 0)
        for entry in range(element(starts, source), element(starts, source + 1)):
            x = wide_load(panel, element(slots, element(columns, entry)))
            product = muladd(x, element(values, entry), product)
        store(tile, j * wide_lanes(panel), product)


@subroutine
def _apply_kernel(
    tile: Any, scale: float, degree: int, row_offsets: Any, offsets: Any, sources: Any
) -> None:
    width = wide_lanes(tile)
    for j in range(len(sources)):
        both = wide_load(row_offsets, 0) + element(offsets, element(sources, j))
        value = base = muladd(wide_load(tile, j * width), scale, both)
        if degree == 0:
            store(tile, j * width, exp2(value))
            continue
        for _ in range(degree - 1):
            value = value * base
        store(tile, j * width, value)


@compiled
def sweep(
    scale: float,
    degree: int,
    form: int,
    n_features: int,
    row_values: Reals,
    row_columns: Ints,
    row_starts: Longs,
    row_offsets: Reals,
    rows: Longs,
    values: Reals,
    columns: Ints,
    starts: Longs,
    offsets: Reals,
    sources: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
    block: RealMatrixOut,
    mirrored: int,
    mirror_sums: DoubleMatrixOut,
    tops: Longs,
    next_group: LongsOut,
    workspace: RealsOut,
    slots: IntsOut,
) -> None:
    """Add K(rows, sources) @ coefficients to `sums` or, with no `sums`, fill `block` with K.T.

    Only the panels that begin at `tops` are done, in as many groups as `mirror_sums` has lines.
    The first `mirrored` rows are the first sources; their mirror images' sums go to those lines.
    """
    width, sparse = wide_lanes(values), len(starts) > 0
    lane_offsets = workspace[aligned_start(workspace) :]
    lane_sums, tile = lane_offsets[width:], lane_offsets[2 * width :]
    panel, group, turn = tile[TILE_SOURCES * width :], 0, len(tops)
    while True:
        turn += len(mirror_sums)
        if turn >= len(tops):
            turn = group = claim(next_group)
            if group >= min(len(mirror_sums), len(tops)):
                return
        top = tops[turn]
        held, in_mirror = rows[top : top + width], top < mirrored
        if sparse:
            pack_sparse(panel, slots, row_values, row_columns, row_starts, held)
        else:
            _pack_dense(panel, row_values, n_features, held)
        for lane in range(width):
            lane_offsets[lane] = row_offsets[held[lane]] if lane < len(held) else 0
            lane_sums[lane] = coefficients[top + lane] if in_mirror and len(sums) else 0
        result, first = wide_splat(values, 0), 0
        while first < len(sources):
            stop = min(
                first + TILE_SOURCES,
                top + width if in_mirror and first < mirrored else len(sources),
            )
            passing, n_mirrored = sources[first:stop], (min(stop, top) - first) * in_mirror
            if sparse:
                _sparse_tile(tile, panel, slots, values, columns, starts, passing)
            for lane in range(0, width * (not sparse), lanes(values)):
                # A strip that holds no row is zero, and its first feature is enough.
                used = n_features if lane < len(held) else 1
                _dense_tile(tile[lane:], panel[lane * n_features :], values, used, passing, form)
            _apply_kernel(tile, scale, degree, lane_offsets, offsets, passing)
            if len(sums):
                partial = wide_splat(values, 0)
                for j in range(len(passing)):
                    partial = muladd(
                        wide_load(tile, j * width), element(coefficients, first + j), partial
                    )
                result = result + partial
                for j in range(n_mirrored):
                    mirror_sums[group, first + j] += total(
                        wide_load(tile, j * width) * wide_load(lane_sums, 0)
                    )
            else:
                for j in range(len(passing)):
                    store(block, (first + j) * block.shape[1] + top, wide_load(tile, j * width))
                copy_mirrored(block, top, first, tile, width, n_mirrored, width)
            first = mirrored if in_mirror and stop == top + width else stop
        store(lane_sums, 0, result)
        for lane in range(len(held) if len(sums) else 0):
            sums[top + lane] += lane_sums[lane]
        if sparse:
            release_slots(slots, row_columns, row_starts, held)
