"""SMO's state, and the memory that holds it."""

from typing import Annotated, Any, NamedTuple

import numba
import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.dual.active_set import NewtonScratch, newton_scratch
from qpsvm.dual.presolve import ABSENT
from qpsvm.dual.smo import extrapolation, pairs
from qpsvm.dual.smo.settings import SmoSettings
from qpsvm.dual.subproblem import block_capacity
from qpsvm.kernels.gram import Gram
from qpsvm.machine import workspace
from qpsvm.machine.jit import subroutine
from qpsvm.machine.signatures import (
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    LongMatrixOut,
    Longs,
    LongsOut,
    SinglesOut,
    record,
)
from qpsvm.machine.simd import TAG_LIMIT
from qpsvm.machine.vector import WIDE_BYTES

MOST_SHRINKINGS = 12  # Each removes a quarter or more, and mostly far more.
N_BINS = 64  # of distances, when the working set is chosen
_MOST_BLOCK = TAG_LIMIT - 64  # variables that pair steps can tell apart, after padding

_PROGRESS = np.dtype(
    [
        ("size", np.int64),  # variables after presolve
        ("single", np.bool_),  # whether blocks and products are in float32
        ("mixed", np.bool_),  # whether large blocks are in float32, though products are not
        ("conjugate", np.bool_),  # Conjugate gradients have not yet lost to pair steps.
        ("block_size", np.int64),  # of the block that is in memory
        ("block_is_single", np.bool_),
        ("keep_gradient", np.bool_),  # The next dual wants the gradient of every variable.
        ("gradient_is_kept", np.bool_),  # It is good enough, everywhere, to warm-start from.
        ("steps", np.int64),
        ("block_work", np.float64),
        ("kernel_work", np.float64),
        ("objective", np.float64),
        ("target_scale", np.float64),  # the mean size of the targets
        ("scale", np.float64),  # of the gradient, which is the unit of violations
        ("gap_scale", np.float64),  # what the gap will be compared with
        ("final_violation", np.float64),  # at which the gap is within tol
        ("plain_violation", np.float64),  # the same, without standing back
        ("stand_back", np.float64),  # see `targets.plan_final_stage`
        ("largest_bound", np.float64),
        ("rounding_scale", np.float64),  # the mean of the Gram's, over the variables
        ("square_size", np.float64),  # the sum of |beta phi|^2, which sets the gradient's rounding
        ("n_shrinkings", np.int64),
        # The choice of a working set's size.
        ("free_if_growing", np.float64),  # variables, if nearly all the last violators became free
        ("full_gain_rate", np.float64),  # per unit of work, in the last round of each kind
        ("partial_gain_rate", np.float64),
        # The watch on progress.
        ("best_violation", np.float64),
        ("best_objective", np.float64),
        ("fruitless_rounds", np.int64),
        ("marked_violation", np.float64),
        ("marked_objective", np.float64),
        ("marked_work", np.float64),
        ("unmarked_rounds", np.int64),
        ("thorough", np.bool_),  # Progress was slow, so every block is solved to the end.
    ],
    align=True,
)
Progress = Annotated[Floats, numba.from_dtype(_PROGRESS), 1, False]  # one record, in an array


@record
class Goal(NamedTuple):
    tol: float  # the relative gap
    most_violation: float  # in the units of the targets
    most_steps: int
    most_work: float
    most_block_work: float  # beyond the work on K
    stops_without_tube: bool = True  # whether a nu-SVR may end after the first stage as NO_TUBE


@record
class State(NamedTuple):
    """The memory of one thread, for duals up to some size, and what SMO knows of the Gram."""

    doubles: DoubleMatrixOut
    longs: LongMatrixOut
    block: DoublesOut
    single_block: SinglesOut  # the same memory
    block_lines: DoublesOut  # for pair steps
    single_block_lines: SinglesOut  # the same memory
    history: DoublesOut  # for extrapolation
    capacity: int  # the most variables in a float64 block
    single_capacity: int
    newton: NewtonScratch
    table: LongsOut  # for presolve
    progress: Progress
    first_copy: Longs
    diagonal: Doubles
    rounding_scale: Doubles
    fits_single: bool
    settings: SmoSettings


class Point(NamedTuple):
    """The dual after presolve, and the current point. Each array has a value for each variable."""

    rows: LongsOut
    group: LongsOut
    target: DoublesOut
    low: DoublesOut
    high: DoublesOut
    diagonal: DoublesOut
    beta: DoublesOut
    gradient: DoublesOut  # out of date for the variables that are shrunk
    levels: DoublesOut  # one for each group: the middle of its worst pair's gradients


class Lists(NamedTuple):
    """Lists of variables, and temporary values. Each is long enough for every variable."""

    place: LongsOut  # where presolve has put each original variable
    stage: LongsOut  # the variables that the present stage works on
    order: LongsOut  # the active variables, and then the shrunk ones, the latest first
    working: LongsOut
    others: LongsOut
    active_counts: LongsOut  # before each shrinking
    distance: DoublesOut  # of each active variable, from one round's survey to its working set
    change: DoublesOut  # of each moved variable, until the gradient is updated
    # The arguments of one product with K. They hold nothing between products, so the working
    # set's choice and its block borrow them, under names of their own.
    rows: LongsOut
    sources: LongsOut
    coefficients: DoublesOut
    sums: DoublesOut


# The lines of `State.doubles` that follow those of `Point` and `Lists`. The last is `read_beta`'s.
BLOCK_LINES, MIXED_LINES = 11, 16  # the first of five, and of two
ROUGH_BETA, ROUGH_GRADIENT, ROUGH_DISTANCE, SNAPSHOTS = 18, 19, 20, 21
BLOCK_VARIABLES = 10  # the line of `State.longs` that lists those of the block in memory


@subroutine
def point_in(state: Any, n_groups: int) -> Point:
    size, longs, doubles = state.progress[0].size, state.longs, state.doubles
    return Point(
        longs[0, :size], longs[1, :size], doubles[0, :size], doubles[1, :size], doubles[2, :size],
        doubles[3, :size], doubles[4, :size], doubles[5, :size], doubles[6, :n_groups],
    )  # fmt: skip


@subroutine
def lists_in(state: Any) -> Lists:
    longs, doubles = state.longs, state.doubles
    return Lists(
        longs[2], longs[3], longs[4], longs[5], longs[6], longs[7], doubles[7], doubles[8],
        longs[8], longs[9], doubles[9], doubles[10],
    )  # fmt: skip


def line_length(size: int, itemsize: int) -> int:
    """Return the entries in a line of a block: whole vectors, but no multiple of four vectors.

    Lines of such a length would crowd into few sets of the processor's cache.
    """
    n_vectors = (size * itemsize - 1) // WIDE_BYTES + 1
    if n_vectors > 4 and n_vectors % 4 == 0:
        n_vectors += 1
    return n_vectors * WIDE_BYTES // itemsize


def new_state(gram: Gram, most_variables: int, settings: SmoSettings, single: bool) -> State:
    """Reserve the memory. Only the pages that a solve touches are ever really taken."""
    length = max(most_variables + 1, 4 * N_BINS + 1) | 8  # Not a power of two, for the caches.
    capacity, single_capacity = (
        min(most_variables, _MOST_BLOCK, block_capacity(size)) for size in (8, 4)
    )
    line, single_line = line_length(capacity, 8), line_length(single_capacity, 4)
    block = workspace.scratch((max(capacity * line, single_capacity * single_line // 2),))
    lines = workspace.empty((pairs.N_LINES * max(line, single_line),), aligned=True)
    return State(
        workspace.empty((SNAPSHOTS + MOST_SHRINKINGS + 1, length)),
        workspace.empty((BLOCK_VARIABLES + 1, length), np.int64),
        block,
        block.view(np.float32),
        lines,
        lines.view(np.float32),
        workspace.empty((extrapolation.N_LINES * single_capacity,)),
        capacity,
        single_capacity,
        newton_scratch(capacity),
        workspace.full((2 * len(gram.all_rows),), ABSENT, np.int64),
        np.zeros(1, _PROGRESS),
        gram.first_copy,
        gram.diagonal,
        gram.rounding_scale,
        single and gram.fits_single,
        settings,
    )
