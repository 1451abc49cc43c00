"""The one loop that evaluates a kernel: K(rows, sources), a panel of rows at a time.

The panel stays in cache while the sources stream past. K is then summed with the sources'
coefficients, or stored. Where the first rows are the sources themselves, K is symmetric, and each
entry is computed once and used twice. Every sum is made in one fixed order, so the result does
not depend on the number of threads.
"""

from typing import Any, NamedTuple

import numpy as np

from qpsvm.kernels.tiles import (
    Formula,
    Rows,
    apply_kernel,
    dense_tile,
    pack_dense,
    pack_sparse,
    prefetch_rectangle,
    release_slots,
    sparse_tile,
    store_transposed,
)
from qpsvm.machine.intrinsics import task
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import (
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Longs,
    RealMatrixOut,
    record,
)
from qpsvm.machine.simd import (
    aligned_start,
    lanes,
    store,
    total,
    wide_lanes,
    wide_load,
    wide_splat,
)
from qpsvm.machine.team import NO_PIECE, Team, check_in, claim, n_threads, run_on_team

_TILE_SOURCES = 48  # A multiple of six and of sixteen, whose tile fits the first-level cache.
_WORK_PER_TASK = 200_000_000  # Ctrl-C is heard between tasks.
_LEAST_TASK_PANELS = 8  # so that a task can still be shared
_MOST_PIECES = 16  # for each thread, or in all where each piece needs its own copy of the sums


@record
class Sweep(NamedTuple):
    """K between some rows of `targets` and some rows of `sources`, and what to do with it."""

    targets: Rows
    rows: Longs
    sources: Rows
    source_rows: Longs
    n_symmetric: int  # So many of the first `rows` are also the first `source_rows`.
    storing: bool
    block: RealMatrixOut  # If `storing`, block[j, i] becomes K(source j, row i).
    coefficients: Doubles  # Otherwise, K @ coefficients is added to `sums`.
    sums: DoublesOut


@subroutine
def _fill_tile(
    tile: Any, panel: Any, slots: Any, formula: Any, sources: Any, passing: Any, n_rows: int
) -> None:
    if formula.sparse:
        sparse_tile(tile, panel, slots, sources, formula.n_leading, passing)
        return
    for lane in range(0, wide_lanes(panel), lanes(panel)):
        # A strip that holds no row is zero, and its first feature is enough.
        used = formula.n_features if lane < n_rows else 1
        strip = panel[lane * formula.n_features :]
        dense_tile(tile[lane:], strip, sources.values, used, passing, formula.by_distance)


@compiled_with(allocating=True, internal=True)
def _sweep_panels(
    team: Team, formula: Formula, job: Sweep, start: int, stop: int, mirror_sums: DoubleMatrixOut
) -> None:
    """Do the panels from row `start` to row `stop`, in one piece for each line of `mirror_sums`.

    What a symmetric entry adds to the sum of its source goes to the piece's own line.
    """
    targets, width = job.targets, wide_lanes(job.block)
    n_symmetric, n_pieces = job.n_symmetric - job.n_symmetric % width, len(mirror_sums)
    n_panels = (stop - start + width - 1) // width
    panel_lines = min(formula.n_features, width * targets.longest) + 1
    scratch = np.empty(width * (4 + _TILE_SOURCES + panel_lines), targets.values.dtype)
    slots = np.empty(formula.n_features if formula.sparse else 0, np.int32)
    for k in range(len(slots)):
        slots[k] = 0
    lane_offsets = scratch[aligned_start(scratch) :]
    lane_coefficients, lane_sums = lane_offsets[width:], lane_offsets[2 * width :]
    tile = lane_offsets[3 * width :]
    panel = tile[_TILE_SOURCES * width :]

    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        for panel_number in range(n_panels * piece // n_pieces, n_panels * (piece + 1) // n_pieces):
            top = start + panel_number * width
            held, symmetric = job.rows[top : top + width], top < n_symmetric
            if formula.sparse:
                pack_sparse(panel, slots, targets.values, targets.columns, targets.starts, held)
            else:
                pack_dense(panel, targets.values, formula.n_features, held)
            for lane in range(width):
                lane_offsets[lane] = targets.offsets[held[lane]] if lane < len(held) else 0
                if symmetric and not job.storing:
                    lane_coefficients[lane] = job.coefficients[top + lane]

            store(lane_sums, 0, wide_splat(tile, 0))
            first = 0
            while first < len(job.source_rows):
                # A symmetric panel stops at the diagonal; later panels mirror the rest to it.
                end = top + width if symmetric and first < n_symmetric else len(job.source_rows)
                passing = job.source_rows[first : min(first + _TILE_SOURCES, end)]
                n_mirrored = min(len(passing), top - first) if symmetric else 0
                if job.storing:
                    prefetch_rectangle(job.block, first, top, len(passing), width)
                    prefetch_rectangle(job.block, top, first, width, n_mirrored)
                _fill_tile(tile, panel, slots, formula, job.sources, passing, len(held))
                offsets, coefficients = job.sources.offsets, job.coefficients[first:]
                apply_kernel(tile, formula, lane_offsets, offsets, passing, coefficients, lane_sums)
                if job.storing:
                    for j in range(len(passing)):
                        at = (first + j) * job.block.shape[1] + top
                        store(job.block, at, wide_load(tile, j * width))
                    store_transposed(job.block, top, first, tile, n_mirrored)
                else:
                    for j in range(n_mirrored):
                        terms = wide_load(tile, j * width) * wide_load(lane_coefficients, 0)
                        mirror_sums[piece, first + j] += total(terms)
                first += len(passing)
                if symmetric and first == top + width:
                    first = n_symmetric

            if not job.storing:
                for lane in range(len(held)):
                    job.sums[top + lane] += lane_sums[lane]
            if formula.sparse:
                release_slots(slots, targets.columns, targets.starts, held)
        piece = claim(team, n_pieces, piece)


@compiled_with(allocating=True)
def sweep(team: Team, formula: Formula, job: Sweep) -> float:
    """Carry out the job, and return the work that it took."""
    width = wide_lanes(job.block)
    entry_work = formula.entry_work * job.block.itemsize / 8
    panel_work = width * max(1, len(job.source_rows)) * entry_work
    rows_per_task = width * max(_LEAST_TASK_PANELS, int(_WORK_PER_TASK / panel_work))
    for start in range(0, len(job.rows), rows_per_task):
        stop = min(start + rows_per_task, len(job.rows))
        n_panels = (stop - start + width - 1) // width
        n_mirrored = 0 if job.storing or start >= job.n_symmetric else min(stop, job.n_symmetric)
        n_pieces = min(n_panels, _MOST_PIECES * (1 if n_mirrored else n_threads(team)))
        mirror_sums = np.empty((n_pieces, n_mirrored))
        for piece in range(n_pieces):
            for j in range(n_mirrored):
                mirror_sums[piece, j] = 0
        work = n_panels * panel_work
        run_on_team(team, task(_sweep_panels, (team, formula, job, start, stop, mirror_sums)), work)
        for piece in range(n_pieces):
            for j in range(n_mirrored):
                job.sums[j] += mirror_sums[piece, j]
        check_in(team, work)
    return entry_work * (len(job.rows) * len(job.source_rows) - job.n_symmetric**2 / 2)
