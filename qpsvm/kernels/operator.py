"""K as an operator for compiled code: products with it, and blocks of it.

Each operation takes the cheapest route: through w for the linear kernel, from stored lines where
that is quicker, and otherwise by evaluating the kernel. Each returns the work that it took.
"""

from typing import Annotated, NamedTuple

import numpy as np

from qpsvm.kernels.stored import READ_WORK, Stored, copy_stored, multiply_stored
from qpsvm.kernels.sweep import Sweep, sweep
from qpsvm.kernels.tiles import Formula, Rows
from qpsvm.machine import workspace
from qpsvm.machine.intrinsics import as_matrix, task
from qpsvm.machine.jit import compiled, compiled_with
from qpsvm.machine.signatures import (
    DOUBLE,
    SINGLE,
    Doubles,
    DoublesOut,
    Longs,
    LongsOut,
    RealMatrixOut,
    SinglesOut,
    record,
)
from qpsvm.machine.simd import element
from qpsvm.machine.team import Team, run_on_team

_VALUE_WORK = 0.3  # of reading one value of X in a product with the linear kernel


@record
class Operator(NamedTuple):
    formula: Formula
    linear: bool
    double: Annotated[Rows, DOUBLE]
    single: Annotated[Rows, SINGLE]  # empty, unless a solver has asked for it
    no_singles: SinglesOut  # an empty array, which gives a product its precision
    stored: Stored


@compiled
def store_lines(team: Team, K: Operator, rows: Longs) -> float:
    """Compute the lines of these rows that are not yet stored. All at once cost half as much."""
    stored = K.stored
    first = last = stored.n_filled[0]
    if first == len(stored.lines):
        return 0.0
    for row in rows:
        if stored.slots[row] < 0:
            stored.slots[row], stored.owners[last] = last, row
            last += 1
    new, n_symmetric = stored.owners[first:last], 0
    while n_symmetric < len(new) and new[n_symmetric] == stored.order[n_symmetric]:
        n_symmetric += 1
    nothing, lines = stored.writable[0, :0], stored.writable[first:last]
    job = Sweep(K.double, stored.order, K.double, new, n_symmetric, True, lines, nothing, nothing)
    stored.n_filled[0] = last
    return sweep(team, K.formula, job) if len(new) else 0.0


@compiled_with(allocating=True, internal=True, reordering=True)
def _multiply_linear(
    formula: Formula,
    X: Annotated[Rows, DOUBLE],
    rows: Longs,
    sources: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
) -> float:
    w = np.empty(formula.n_features)
    for k in range(len(w)):
        w[k] = 0
    total = offset = 0.0
    for j in range(len(sources)):
        row, coefficient = sources[j], coefficients[j]
        total, offset = total + coefficient, offset + coefficient * X.offsets[row]
        if formula.sparse:
            for entry in range(X.starts[row], X.starts[row + 1]):
                w[np.uint32(element(X.columns, entry))] += coefficient * element(X.values, entry)
        else:
            for k in range(len(w)):
                w[k] += coefficient * element(X.values, row * len(w) + k)
    for i in range(len(rows)):
        row, product = rows[i], 0.0
        if formula.sparse:
            for entry in range(X.starts[row], X.starts[row + 1]):
                product += element(w, element(X.columns, entry)) * element(X.values, entry)
        else:
            for k in range(len(w)):
                product += w[k] * element(X.values, row * len(w) + k)
        sums[i] = product + offset + total * X.offsets[row]
    return _VALUE_WORK * (len(rows) + len(sources)) * len(X.values) / len(X.offsets)


@compiled
def multiply(
    team: Team,
    K: Operator,
    rows: Longs,
    sources: Longs,
    coefficients: Doubles,
    sums: DoublesOut,
    n_symmetric: int,
    single: bool,
) -> float:
    """Write K[rows, sources] @ coefficients to `sums`.

    The first `n_symmetric` rows must be the first sources. `single` allows float32.
    """
    for i in range(len(rows)):
        sums[i] = 0
    if not len(rows) or not len(sources):
        return 0.0
    if K.linear:
        return _multiply_linear(K.formula, K.double, rows, sources, coefficients, sums)
    stored = K.stored
    if len(stored.lines):
        filling, is_precomputed = store_lines(team, K, sources), len(stored.writable) == 0
        n_entries = len(rows) * len(sources) - n_symmetric**2 / 2
        evaluating = n_entries * K.formula.entry_work / (2 if single else 1)
        most_work = np.inf if is_precomputed else evaluating
        reading = multiply_stored(team, stored, rows, sources, coefficients, sums, most_work)
        if reading:
            return filling + reading
    if single:
        no_block = as_matrix(K.no_singles, 0, 0)
        rough = Sweep(
            K.single, rows, K.single, sources, n_symmetric, False, no_block, coefficients, sums
        )
        return sweep(team, K.formula, rough)
    job = Sweep(
        K.double,
        rows,
        K.double,
        sources,
        n_symmetric,
        False,
        stored.writable[:0],
        coefficients,
        sums,
    )
    return sweep(team, K.formula, job)


@record
class ProductScratch(NamedTuple):
    place: LongsOut  # of each row of the Gram among the distinct ones; all -1 between calls
    distinct: LongsOut
    coefficients: DoublesOut
    sums: DoublesOut


def product_scratch(n_gram_rows: int, n_rows: int) -> ProductScratch:
    place = workspace.full((n_gram_rows,), -1, np.int64)
    return ProductScratch(
        place, workspace.empty((n_rows,), np.int64), *workspace.empty((2, n_rows))
    )


@compiled
def multiply_own(
    team: Team,
    K: Operator,
    first_copy: Longs,
    rows: Longs,
    coefficients: Doubles,
    out: DoublesOut,
    scratch: ProductScratch,
) -> None:
    """Write K[rows, rows] @ coefficients in float64. Equal rows are evaluated once."""
    place, distinct, count = scratch.place, scratch.distinct, 0
    for i in range(len(rows)):  # The sources come first, so that symmetry can be used.
        if coefficients[i]:
            row = first_copy[rows[i]]
            if place[row] < 0:
                place[row], distinct[count], scratch.coefficients[count] = count, row, 0
                count += 1
            scratch.coefficients[place[row]] += coefficients[i]
    n_sources = count
    for i in range(len(rows)):
        row = first_copy[rows[i]]
        if place[row] < 0:
            place[row], distinct[count] = count, row
            count += 1
    if len(K.stored.lines):  # Stored lines are read quickest in the rows' own order.
        multiply(team, K, rows, distinct[:n_sources], scratch.coefficients, out, 0, False)
    else:
        multiply(
            team,
            K,
            distinct[:count],
            distinct[:n_sources],
            scratch.coefficients,
            scratch.sums,
            n_sources,
            False,
        )
        for i in range(len(rows)):
            out[i] = scratch.sums[place[first_copy[rows[i]]]]
    for row in distinct[:count]:
        place[row] = -1


@compiled
def fill_block(
    team: Team,
    formula: Formula,
    X: Rows,
    stored: Stored,
    sources: Longs,
    rows: Longs,
    n_symmetric: int,
    block: RealMatrixOut,
) -> float:
    """Write K[sources, rows] into a block whose lines are padded to whole vectors."""
    reading = len(stored.lines) > 0 and (stored.serves_single or block.itemsize == 8)
    for j in range(len(sources) if reading else 0):
        reading &= stored.slots[sources[j]] >= 0
    if reading:
        work = 2 * READ_WORK * len(rows) * len(sources)  # It writes too.
        run_on_team(team, task(copy_stored, (team, stored, rows, sources, block)), work)
        return work
    nothing = as_matrix(stored.writable, 1, 0)[0]
    return sweep(
        team, formula, Sweep(X, rows, X, sources, n_symmetric, True, block, nothing, nothing)
    )
