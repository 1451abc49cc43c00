"""The inner products or squared distances of all pairs of rows, kept for several kernels.

For wide rows they are nearly all the work of K, and they do not depend on gamma, coef0 or the
degree. So a search computes them once, and only applies each kernel's function to them.
"""

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.kernels.kinds import RBF, Kernel, parameters_of
from qpsvm.kernels.operator import Operator, fill_block
from qpsvm.kernels.stored import NOTHING_STORED
from qpsvm.kernels.tiles import POWER, Formula, apply_kernel
from qpsvm.machine import workspace
from qpsvm.machine.intrinsics import task
from qpsvm.machine.jit import compiled, compiled_with
from qpsvm.machine.signatures import DoubleMatrix, DoubleMatrixOut, Doubles
from qpsvm.machine.simd import muladd, store, wide_lanes, wide_load
from qpsvm.machine.team import NO_PIECE, Team, claim, run_on_team

ENTRY_WORK = 1.0  # of reading an entry of the table and applying the function
# The rows were laid out to keep enough digits at the first gamma. A larger one loses more of them.
_MOST_GAMMA_GROWTH = 2.0
_PIECE_LINES = 16


class ProductTable:
    """A table that is filled at its first use, and then serves about `n_kernels` kernels."""

    def __init__(self, first_kernel: Kernel, n_kernels: int) -> None:
        self.first_kernel, self.n_kernels = first_kernel, n_kernels
        self.order: Indices | None = None  # the row that each line, and each column, stands for
        self._products: Floats | None = None

    def serves(self, kernel: Kernel) -> bool:
        if type(kernel) is not type(self.first_kernel):
            return False
        growth = parameters_of(kernel)[0] / parameters_of(self.first_kernel)[0]
        return growth <= _MOST_GAMMA_GROWTH or not isinstance(kernel, RBF)

    def store_all_lines(self, team: Team, K: Operator) -> None:
        """Fill K's empty cache. Once the table has an order, the cache must have the same."""
        stored, order = K.stored, K.stored.order
        if self._products is None:
            products = workspace.scratch(stored.lines.shape)
            identity = K.formula._replace(function=POWER, degree=1, scale=1.0)
            rows = K.double._replace(offsets=np.zeros(len(order)))
            fill_block(team, identity, rows, NOTHING_STORED, order, order, len(order), products)
            self._products, self.order = products, order
        offsets = np.zeros(stored.lines.shape[1])
        offsets[: len(order)] = K.double.offsets[order]
        function = K.formula._replace(scale=1.0)
        _apply(team, function, K.formula.scale, offsets, self._products, stored.writable)
        stored.slots[:], stored.owners[:], stored.n_filled[0] = stored.columns, order, len(order)


@compiled_with(allocating=True, internal=True)
def _apply_to_lines(
    team: Team,
    function: Formula,
    scale: float,
    offsets: Doubles,
    products: DoubleMatrix,
    lines: DoubleMatrixOut,
) -> None:
    """A task that writes function(scale * products[j, k] + offsets[j] + offsets[k]) to `lines`.

    The argument is formed here, so `apply_kernel` gets each line as a tile with offsets of 0.
    """
    width, n_pieces = wide_lanes(lines), (len(lines) + _PIECE_LINES - 1) // _PIECE_LINES
    zeros, sums = np.empty(width), np.empty(width)
    sources = np.empty(len(offsets) // width, np.int64)
    for k in range(width):
        zeros[k] = sums[k] = 0
    for k in range(len(sources)):
        sources[k] = 0
    piece = claim(team, n_pieces, NO_PIECE)
    while piece != NO_PIECE:
        for j in range(piece * _PIECE_LINES, min((piece + 1) * _PIECE_LINES, len(lines))):
            given, line = products[j], lines[j]
            for k in range(0, len(offsets), width):
                both_offsets = wide_load(offsets, k) + offsets[j]
                store(line, k, muladd(wide_load(given, k), scale, both_offsets))
            apply_kernel(line, function, zeros, zeros, sources, zeros[:0], sums)
        piece = claim(team, n_pieces, piece)


@compiled
def _apply(
    team: Team,
    function: Formula,
    scale: float,
    offsets: Doubles,
    products: DoubleMatrix,
    lines: DoubleMatrixOut,
) -> None:
    arguments = team, function, scale, offsets, products, lines
    run_on_team(team, task(_apply_to_lines, arguments), ENTRY_WORK * lines.size)
