"""Passes over the active variables: the KKT violation, and the choice of a working set.

A variable's distance is how far its gradient is from its level, on the side where it belongs. It
is negative for a violator, and never positive for a free variable.
"""

from typing import Any, NamedTuple

import numpy as np

from qpsvm.dual.smo.state import N_BINS, Lists, Point
from qpsvm.dual.subproblem import BARRIER, level_between
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import DoublesOut, Longs

_NONE_YET = 0.75 * BARRIER  # It loses to any gradient that can move, and beats any that cannot.
_BINNED_RANGE = 1.5  # times the violation: the distances that the bins tell apart


class Survey(NamedTuple):
    violation: float  # the largest gradient that can rise, less the least that can fall
    top: int  # those two variables, in the group with the larger violation
    bottom: int
    n_free: int


@compiled_with(internal=True)
def survey(point: Point, active: Longs) -> Survey:
    """Measure the KKT violation, and set the levels."""
    violation, worst_top, worst_bottom, n_free = -np.inf, 0, 0, 0
    for group in range(len(point.levels)):
        top, bottom, top_at, bottom_at = -_NONE_YET, _NONE_YET, 0, 0
        for variable in active:
            i = np.uint64(variable)
            inside = point.group[i] == group
            rises, falls = (
                inside & (point.beta[i] < point.high[i]),
                inside & (point.beta[i] > point.low[i]),
            )
            if point.gradient[i] - BARRIER * (not rises) > top:
                top, top_at = point.gradient[i], variable
            if point.gradient[i] + BARRIER * (not falls) < bottom:
                bottom, bottom_at = point.gradient[i], variable
            n_free += rises & falls
        point.levels[group] = level_between(top, bottom)
        if top - bottom > violation:
            violation, worst_top, worst_bottom = top - bottom, top_at, bottom_at
    return Survey(violation, worst_top, worst_bottom, n_free)


@compiled_with(internal=True)
def measure_distances(point: Point, variables: Longs, far: float, distance: DoublesOut) -> int:
    """Write the distance of each of these variables, and return how many are beyond `far`."""
    n_far = 0
    for k in range(len(variables)):
        i = np.uint64(variables[k])
        above = point.gradient[i] - point.levels[np.uint64(point.group[i])]
        if_rising = -above + BARRIER * (point.beta[i] >= point.high[i])
        distance[k] = min(if_rising, above + BARRIER * (point.beta[i] <= point.low[i]))
        n_far += distance[k] > far
    return n_far


@subroutine
def _bin_of(point: Any, variable: int, position: float, keep_free: bool) -> int:
    """Bin 0 must be taken. The others go by position, and within that by group and direction."""
    i = np.uint64(variable)
    rises, falls = point.beta[i] < point.high[i], point.beta[i] > point.low[i]
    rising = rises & ((not falls) | (point.gradient[i] > point.levels[np.uint64(point.group[i])]))
    place = int(min(N_BINS - 1.0, max(0.0, position)))
    return (1 + 4 * place + 2 * point.group[i] + rising) * (not (keep_free & rises & falls))


@compiled_with(internal=True)
def select_working_set(
    point: Point,
    lists: Lists,
    active: Longs,
    found: Survey,
    size: int,
    keep_free: bool,
) -> int:
    """Split the active variables into about `size` working ones and the others; return the count.

    The working set has the worst pair, the free variables if `keep_free`, and equally many
    variables for each group and direction, the nearest to violating first. Violators are sampled
    evenly: the worst ones are often neighbours, and moving a few would satisfy the whole block.
    Where the free variables must compete for a place, the worst violators come first.
    """
    bins, n_bins = lists.rows, 1 + 4 * N_BINS
    share, owed = lists.sums[:n_bins], lists.coefficients[:n_bins]
    for k in range(n_bins):
        share[k] = owed[k] = 0
    start = 0.0 if keep_free else -found.violation / 2
    per_distance = N_BINS / (_BINNED_RANGE * found.violation)
    for k in range(len(active)):
        bins[k] = _bin_of(
            point, active[k], (lists.distance[k] - start) * per_distance + 1, keep_free
        )
        share[np.uint64(bins[k])] += 1

    # Each side fills its quota from its first bins. A count becomes the share that is taken.
    n_sides = 2 * len(point.levels)
    quota = (size - 2 - (found.n_free if keep_free else 0)) // n_sides
    share[0] = 1
    for side in range(n_sides):
        left = float(quota)
        for k in range(1 + side, n_bins, 4):
            taken = min(left, share[k])
            left, share[k] = left - taken, taken / max(share[k], 1)

    count = 0
    for k in range(len(active)):
        at, variable = np.uint64(bins[k]), active[k]
        due = owed[at] + share[at]
        owed[at] = due - (due >= 1)
        lists.working[np.uint64(count)] = lists.others[np.uint64(k - count)] = variable
        count += (due >= 1) | (variable == found.top) | (variable == found.bottom)
    return count
