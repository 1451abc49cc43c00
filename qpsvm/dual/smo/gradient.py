"""Keeping the gradient up to date, and shrinking, which lets part of it fall behind for a while."""

import numpy as np

from qpsvm.dual.smo.state import SNAPSHOTS, Lists, Point
from qpsvm.kernels.operator import Operator, multiply
from qpsvm.machine.jit import compiled_with
from qpsvm.machine.signatures import DoubleMatrixOut, Doubles, Longs
from qpsvm.machine.team import Team


@compiled_with(internal=True)
def subtract_product(
    team: Team,
    K: Operator,
    point: Point,
    lists: Lists,
    variables: Longs,
    moved: Longs,
    change: Doubles,
    single: bool,
) -> float:
    """Update the gradient of `variables` for a change[k] of each moved[k]. Return the work.

    Neighbours with the same row, as in regression, share one evaluation of the kernel.
    """
    n_sources = 0
    for k in range(len(moved)):
        if change[k]:
            row = point.rows[moved[k]]
            if n_sources and lists.sources[n_sources - 1] == row:
                lists.coefficients[n_sources - 1] += change[k]
                n_sources -= lists.coefficients[n_sources - 1] == 0
            else:
                lists.sources[n_sources], lists.coefficients[n_sources] = row, change[k]
                n_sources += 1
    if not n_sources:
        return 0.0
    n_rows, last = 0, -1
    for variable in variables:
        lists.rows[np.uint64(n_rows)] = row = point.rows[np.uint64(variable)]
        n_rows, last = n_rows + (row != last), row
    rows, sources = lists.rows[:n_rows], lists.sources[:n_sources]
    n_symmetric = 0
    while n_symmetric < min(n_rows, n_sources) and rows[n_symmetric] == sources[n_symmetric]:
        n_symmetric += 1
    work = multiply(team, K, rows, sources, lists.coefficients, lists.sums, n_symmetric, single)
    n_rows, last = 0, -1
    for variable in variables:
        row = point.rows[np.uint64(variable)]
        n_rows, last = n_rows + (row != last), row
        point.gradient[np.uint64(variable)] -= lists.sums[np.uint64(n_rows - 1)]
    return work


@compiled_with(internal=True)
def compute_gradient(
    team: Team, K: Operator, point: Point, lists: Lists, variables: Longs, single: bool
) -> float:
    """Compute the gradient of these rising variables afresh. Return the work.

    Those that are not 0 come first among the rows and the sources, where K is then symmetric.
    """
    ordered, sources = lists.order[: len(variables)], lists.others
    n_shared = 0
    for i in variables:
        point.gradient[i] = point.target[i]
        n_shared += point.beta[i] != 0
    place, shared, zero, other = 0, 0, n_shared, n_shared
    for i in range(len(point.beta)):
        is_wanted = place < len(variables) and variables[place] == i
        place += is_wanted
        if is_wanted and point.beta[i]:
            ordered[shared] = sources[shared] = i
            shared += 1
        elif is_wanted:
            ordered[zero], zero = i, zero + 1
        elif point.beta[i]:
            sources[other], other = i, other + 1
    for k in range(other):
        lists.change[k] = point.beta[sources[k]]
    return subtract_product(team, K, point, lists, ordered, sources[:other], lists.change, single)


@compiled_with(internal=True)
def shrink(
    point: Point, lists: Lists, doubles: DoubleMatrixOut, n_earlier: int, n_active: int, far: float
) -> int:
    """Set aside the active variables that are beyond `far`, and return how many stay.

    A snapshot of beta records the point at which their gradient was last right.
    """
    snapshot, n_staying = doubles[SNAPSHOTS + n_earlier], 0
    for k in range(n_active):
        i, distance = lists.order[k], lists.distance[k]
        snapshot[np.uint64(i)] = point.beta[np.uint64(i)]
        lists.order[np.uint64(n_staying)] = lists.others[np.uint64(k - n_staying)] = i
        lists.distance[np.uint64(n_staying)] = distance
        n_staying += distance <= far
    for k in range(n_active - n_staying):
        lists.order[n_staying + k] = lists.others[k]
    lists.active_counts[n_earlier], lists.active_counts[n_earlier + 1] = n_active, n_staying
    return n_staying


@compiled_with(internal=True)
def reconstruct_gradient(
    team: Team,
    K: Operator,
    point: Point,
    lists: Lists,
    doubles: DoubleMatrixOut,
    n_shrinkings: int,
    single: bool,
) -> float:
    """Bring every shrunk variable's gradient up to date. Return the work."""
    work = 0.0
    for shrinking in range(n_shrinkings):
        before, after = lists.active_counts[shrinking], lists.active_counts[shrinking + 1]
        shrunk, stayed = lists.order[after:before], lists.order[:after]
        for k in range(after):
            lists.change[k] = point.beta[stayed[k]] - doubles[SNAPSHOTS + shrinking, stayed[k]]
        work += subtract_product(team, K, point, lists, shrunk, stayed, lists.change, single)
    return work
