"""The best level of a group, given w. With one group, that is the best b."""

from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.dual.problem import Variables
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled, subroutine
from qpsvm.machine.signatures import DoubleMatrixOut, Doubles, DoublesOut

_TIE = 1e-13  # Sums of bounds that are this near, relatively, are equal but for rounding.


@compiled
def best_interval(kinks: DoublesOut, weights: DoublesOut, total: float) -> tuple[float, float]:
    """Return the interval of the L that minimise total L + sum of max(0, weight (kink - L)).

    That is a weighted quantile of the kinks, found by quickselect, which overwrites both arrays.
    With infinite weights it holds the L that make every term 0. If there is none, it shrinks to
    the L that comes nearest.
    """
    if abs(weights[0]) == np.inf:
        low, high = -np.inf, np.inf
        for i in range(len(kinks)):
            low = max(low, kinks[i] if weights[i] > 0 else -np.inf)
            high = min(high, kinks[i] if weights[i] < 0 else np.inf)
        return (low, high) if low <= high else ((low + high) / 2, (low + high) / 2)

    # The slope at L is rising - falling. Kinks that are ruled out have been added to these.
    rising_below, falling_above = max(total, 0.0), max(-total, 0.0)
    count, low, high, pivot = len(kinks), np.nan, np.nan, 0.0
    while count:
        pivot = kinks[(count * 40503) >> 16]  # The golden section suits sorted data too.
        rising, falling, falling_at = rising_below, falling_above, 0.0
        for i in range(count):
            rising += max(-weights[i], 0.0) * (kinks[i] <= pivot)
            falling += max(weights[i], 0.0) * (kinks[i] > pivot)
            falling_at += max(weights[i], 0.0) * (kinks[i] == pivot)
        tie = _TIE * (rising + falling)
        if rising - falling >= -tie:
            is_flat = rising - falling <= tie
            low, high = pivot, _next_kink(kinks[:count], pivot, low) if is_flat else pivot
            falling_above, side = falling + falling_at, -1.0
        else:
            rising_below, side = rising, 1.0
        kept = 0
        for i in range(count):
            kinks[kept], weights[kept] = kinks[i], weights[i]
            kept += side * (kinks[i] - pivot) > 0
        count = kept
    return (pivot, pivot) if np.isnan(low) else (low, high)


@subroutine
def _next_kink(kinks: Any, pivot: float, beyond: float) -> float:
    """The least kink above the pivot. `beyond` is the least of those ruled out, or NaN."""
    found = np.inf if np.isnan(beyond) else beyond
    for kink in kinks:
        found = min(found, kink if kink > pivot else np.inf)
    return pivot if found == np.inf else found


@compiled
def group_interval(
    dual: Variables, scores: Doubles, group: int, scratch: DoubleMatrixOut
) -> tuple[float, float]:
    """Return the interval of the best levels of one group. `scratch` has two lines."""
    kinks, weights, count = scratch[0], scratch[1], 0
    for i in range(len(scores)):
        kinks[count], weights[count] = dual.target[i] - scores[i], dual.sign[i] * dual.bounds[i]
        count += (dual.group[i] == group) & (dual.bounds[i] > 0)
    return best_interval(kinks[:count], weights[:count], dual.totals[group])


def level_intervals(dual: Variables, scores: Floats) -> Floats:
    """Return the low and the high end of each group's best levels, one line for each group."""
    scratch = workspace.empty((2, len(scores)))
    return np.array([group_interval(dual, scores, g, scratch) for g in range(len(dual.totals))])


def best_levels(dual: Variables, scores: Floats, b_range: tuple[float, float] | None) -> Floats:
    """Return the best levels whose mean, which is b, lies in this range if one is given."""
    if b_range and b_range[0] == b_range[1] and len(dual.totals) == 1:
        return np.array(b_range[:1])
    intervals = level_intervals(dual, scores)
    levels = (intervals[:, 0] + intervals[:, 1]) / 2
    if b_range is None:
        return levels
    b = min(max(levels.mean(), b_range[0]), b_range[1])
    if len(levels) == 1:
        return np.array([b])
    # The levels are b + h and b - h. Mirroring the second group makes h one level of them all.
    used = dual.bounds > 0
    mirror = 1.0 - 2 * dual.group[used]
    kinks, weights = (
        mirror * (dual.target - scores - b)[used],
        mirror * (dual.sign * dual.bounds)[used],
    )
    half_distance = sum(best_interval(kinks, weights, dual.totals[0] - dual.totals[1])) / 2
    return np.array([b + half_distance, b - half_distance])
