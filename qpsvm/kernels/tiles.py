"""The innermost loops of a kernel's evaluation.

A panel holds one wide vector's worth of rows, transposed, so that each lane is one row. A tile is
the panel against a few dozen sources, one wide vector for each. With p a tile of inner products,
or of squared distances,

    u = scale p + offset[row] + offset[source],    K = 2^u, u^degree or tanh(u).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qpsvm.machine.exponential import exp2
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import Doubles, Ints, Longs, RealMatrixOut, Reals, RealsOut, record
from qpsvm.machine.simd import (
    element,
    lanes,
    load,
    maximum,
    muladd,
    prefetch,
    put,
    splat,
    square_side,
    store,
    wide_lanes,
    wide_load,
    wide_splat,
)
from qpsvm.machine.transpose import copy_transposed
from qpsvm.machine.workspace import CACHE_LINE_BYTES

EXPONENTIAL, POWER, TANH = range(3)
_SLAB_FEATURES = 256  # So much of a narrow strip stays near the first-level cache.
_CONSECUTIVE = np.arange(16)
_TWO_OVER_LN2 = 2 / math.log(2)


@record
class Formula(NamedTuple):
    """How K follows from two rows."""

    function: int  # EXPONENTIAL, POWER or TANH
    degree: int
    scale: float
    by_distance: bool  # p is a squared distance, not an inner product
    sparse: bool
    n_leading: int  # So many entries begin every sparse row, and count by their squared distance.
    n_features: int
    entry_work: float  # of one float64 entry; a float32 entry takes half


@record
class Rows(NamedTuple):
    """Rows in one precision. Dense rows are a flat C-ordered array, and sparse rows are CSR."""

    values: Reals
    columns: Ints
    starts: Longs
    offsets: Reals
    longest: int  # the most values that one row stores


@compiled_with(internal=True)
def pack_dense(panel: RealsOut, values: Reals, n_features: int, rows: Longs) -> None:
    """Lay the rows out as narrow strips, one after another. Lanes without a row are zero."""
    width, side = lanes(panel), square_side(panel)
    if len(rows) < wide_lanes(panel):
        for k in range(n_features):
            store(panel, k * wide_lanes(panel), wide_splat(panel, 0))
    for first in range(0, len(rows), side):
        place = first // width * width * n_features + first % width
        group = rows[first : first + side]
        in_squares = n_features - n_features % side if len(group) == side else 0
        for k in range(0, in_squares, side):
            copy_transposed(panel, place + k * width, width, values, k, n_features, group)
        for lane in range(len(group)):
            for k in range(in_squares, n_features):
                put(panel, place + k * width + lane, element(values, group[lane] * n_features + k))


@compiled_with(internal=True)
def store_transposed(block: RealMatrixOut, top: int, left: int, tile: Reals, count: int) -> None:
    """Write the tile's first vectors as columns of the block. `count` must be whole squares."""
    side, width, line = square_side(block), wide_lanes(block), block.shape[1]
    for j in range(0, count, side):
        for i in range(0, width, side):
            at = (top + i) * line + left + j
            copy_transposed(block, at, line, tile, j * width + i, width, _CONSECUTIVE)


@compiled_with(internal=True)
def prefetch_rectangle(block: RealMatrixOut, top: int, left: int, height: int, width: int) -> None:
    """Stores that miss the cache wait for each other, whereas these fetches overlap."""
    for i in range(top, top + height):
        for j in range(left, left + width, CACHE_LINE_BYTES // block.itemsize):
            prefetch(block, i * block.shape[1] + j)


@subroutine
def pack_sparse(panel: Any, slots: Any, values: Any, columns: Any, starts: Any, rows: Any) -> int:
    """Give a line of the panel to each column that these rows use, and return the count of lines.

    `slots` holds where each column's line begins. Unused columns share line 0, which stays zero.
    """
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
    return used // wide_lanes(panel) + 1


@subroutine
def release_slots(slots: Any, columns: Any, starts: Any, rows: Any) -> None:
    for row in rows:
        for entry in range(starts[row], starts[row + 1]):
            slots[element(columns, entry)] = 0


@compiled_with(internal=True)
def dense_tile(
    tile: RealsOut, panel: Reals, values: Reals, n_features: int, sources: Longs, by_distance: bool
) -> None:
    """One narrow strip against six sources at once, written out so the sums stay in registers."""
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
            if by_distance:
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
            store(tile, j * line, sum0)
            store(tile, (j + 1) * line, sum1)
            store(tile, (j + 2) * line, sum2)
            store(tile, (j + 3) * line, sum3)
            store(tile, (j + 4) * line, sum4)
            store(tile, (j + 5) * line, sum5)


@compiled_with(internal=True)
def sparse_tile(
    tile: RealsOut, panel: Reals, slots: Ints, X: Rows, n_leading: int, sources: Longs
) -> None:
    """In a Gaussian's exponent, -(x - z)^2 / 2 takes the place of x z for the leading entries."""
    values, columns, starts = X.values, X.columns, X.starts
    for j in range(len(sources)):
        source, product = element(sources, j), wide_splat(panel, 0)
        first = element(starts, source)
        for entry in range(first, first + n_leading):
            step = wide_load(panel, element(slots, element(columns, entry))) - element(
                values, entry
            )
            product = muladd(step * -0.5, step, product)
        # Two sums take turns, since one alone would wait for its own last multiply-add.
        other, end = wide_splat(panel, 0), element(starts, source + 1)
        entry = first + n_leading
        while entry + 1 < end:
            x = wide_load(panel, element(slots, element(columns, entry)))
            product = muladd(x, element(values, entry), product)
            x = wide_load(panel, element(slots, element(columns, entry + 1)))
            other = muladd(x, element(values, entry + 1), other)
            entry += 2
        if entry < end:
            x = wide_load(panel, element(slots, element(columns, entry)))
            product = muladd(x, element(values, entry), product)
        store(tile, j * wide_lanes(panel), product + other)


@compiled_with(internal=True)
def apply_kernel(
    tile: RealsOut,
    formula: Formula,
    lane_offsets: Reals,
    offsets: Reals,
    sources: Longs,
    coefficients: Doubles,
    lane_sums: RealsOut,
) -> None:
    """Turn a tile of inner products or squared distances into K.

    If there are coefficients, one for each source, K @ coefficients is added to `lane_sums`.
    """
    own, sums = wide_load(lane_offsets, 0), wide_splat(tile, 0)
    # The exponential has a loop to itself, so that its constants stay in registers.
    if formula.function == EXPONENTIAL:
        for j in range(len(sources)):
            u = _argument(tile, j, formula.scale, own + element(offsets, element(sources, j)))
            sums = _store_and_add(tile, j, exp2(u), coefficients, sums)
    else:
        for j in range(len(sources)):
            u = _argument(tile, j, formula.scale, own + element(offsets, element(sources, j)))
            value = u
            if formula.function == POWER:
                for _ in range(formula.degree - 1):
                    value = value * u
            else:  # tanh(u) = (e^2u - 1) / (e^2u + 1), which is 1 to the last digit beyond u = 20.
                growth = exp2((0 - maximum(0 - u, -20)) * _TWO_OVER_LN2)
                value = (growth - 1) / (growth + 1)
            sums = _store_and_add(tile, j, value, coefficients, sums)
    store(lane_sums, 0, wide_load(lane_sums, 0) + sums)


@subroutine
def _argument(tile: Any, j: int, scale: float, offsets: Any) -> Any:
    return muladd(wide_load(tile, j * wide_lanes(tile)), scale, offsets)


@subroutine
def _store_and_add(tile: Any, j: int, value: Any, coefficients: Any, sums: Any) -> Any:
    store(tile, j * wide_lanes(tile), value)
    return muladd(value, element(coefficients, j), sums) if len(coefficients) else sums
