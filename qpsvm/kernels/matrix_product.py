"""The product of K with many vectors at once, where each evaluated entry serves them all."""

from typing import Annotated

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.operator import Operator, fill_block
from qpsvm.kernels.points import sparse_about
from qpsvm.kernels.tiles import Rows, sparse_tile
from qpsvm.machine import workspace
from qpsvm.machine.intrinsics import as_matrix
from qpsvm.machine.jit import compiled
from qpsvm.machine.signatures import DOUBLE, NO_DOUBLES, DoubleMatrixOut, DoublesOut, Ints, Longs
from qpsvm.machine.team import Team, new_team
from qpsvm.machine.threads import map_shared
from qpsvm.machine.vector import padded

_STRIP_ROWS, _STRIP_SOURCES = 160, 1200  # a block that stays in cache until it is multiplied
_FULLEST_SPARSE = 0.35  # of the coefficients. A dense product is about three times as quick.
_WIDTH = padded(1, float)


def times_matrix(gram: Gram, rows: Indices, coefficients: Floats) -> Floats:
    """Return coefficients @ K[:, rows]. `coefficients` has a column for each row of the Gram."""
    uses = np.count_nonzero(coefficients, axis=0)
    sources, values = uses.nonzero()[0], workspace.full((len(coefficients), len(rows)), 0)
    if uses.sum() < _FULLEST_SPARSE * len(coefficients) * len(sources):
        _add_sparse(gram, rows, sources, coefficients, values)
    else:
        _add_dense(gram, rows, sources, coefficients.take(sources, axis=1), values)
    return values


def _add_dense(
    gram: Gram, rows: Indices, sources: Indices, coefficients: Floats, values: Floats
) -> None:
    def add_strip(top: int) -> None:
        strip = slice(top, top + _STRIP_ROWS)
        for left in range(0, len(sources), _STRIP_SOURCES):
            part = slice(left, left + _STRIP_SOURCES)
            block = gram.block(sources[part], rows[strip])
            values[:, strip] += coefficients[:, part] @ block[:, : len(rows[strip])]

    map_shared(add_strip, range(0, len(rows), _STRIP_ROWS))


def _add_sparse(
    gram: Gram, rows: Indices, sources: Indices, coefficients: Floats, values: Floats
) -> None:
    points = sparse_about(coefficients, np.zeros(coefficients.shape[1]))
    vectors, lines = Rows(*points.arrays, NO_DOUBLES, 0), np.arange(len(values))
    slots = np.zeros(coefficients.shape[1], np.int32)
    slots[sources] = _WIDTH * np.arange(len(sources))

    def add_strip(top: int) -> None:
        memory = workspace.empty(((len(sources) + len(lines)) * _WIDTH,), aligned=True)
        strip = rows[top : top + _STRIP_ROWS]
        with new_team() as team:
            _multiply_panels(
                team, gram.operator, strip, sources, slots, vectors, lines, memory, values, top
            )

    map_shared(add_strip, range(0, len(rows), _STRIP_ROWS))


@compiled
def _multiply_panels(
    team: Team,
    K: Operator,
    rows: Longs,
    sources: Longs,
    slots: Ints,
    vectors: Annotated[Rows, DOUBLE],
    lines: Longs,
    memory: DoublesOut,
    values: DoubleMatrixOut,
    left: int,
) -> None:
    """Treat K[sources, a vector's worth of rows] as a panel, and the vectors as sparse sources."""
    panel, tile = as_matrix(memory, len(sources), _WIDTH), memory[len(sources) * _WIDTH :]
    for top in range(0, len(rows), _WIDTH):
        held = rows[top : top + _WIDTH]
        fill_block(team, K.formula, K.double, K.stored, sources, held, 0, panel)
        sparse_tile(tile, memory, slots, vectors, 0, lines)
        for line in lines:
            for lane in range(len(held)):
                values[line, left + top + lane] = tile[line * _WIDTH + lane]
