"""Presolve: drop the variables that have no room, and merge those that are interchangeable."""

from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.dual.problem import KernelDual, Variables
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled, subroutine
from qpsvm.machine.signatures import Doubles, DoublesOut, Longs, LongsOut

ABSENT = -1


@compiled
def merge(
    dual: Variables,
    first_copy: Longs,
    table: LongsOut,
    place: LongsOut,
    leaders: LongsOut,
    across_signs: bool,
) -> int:
    """Write each variable's `place` among the merged ones, and their `leaders`; return their count.

    Variables are interchangeable if their rows are equal and so are their signs, targets and
    groups. With `across_signs` the signs may differ, as they do in a regression with epsilon = 0.
    `table` has two entries for each row of the Gram, and is all ABSENT before and after.
    """
    count = 0
    for i in range(len(dual.rows)):
        place[i] = ABSENT
        if dual.bounds[i] > 0:
            key = 2 * first_copy[dual.rows[i]] + (dual.sign[i] > 0)
            if across_signs and _is_like_entry(dual, i, table[key ^ 1], leaders):
                key ^= 1
            elif not _is_like_entry(dual, i, table[key], leaders):
                table[key], leaders[count] = count, i
                count += 1
            place[i] = table[key]
    for i in leaders[:count]:
        table[2 * first_copy[dual.rows[i]] + (dual.sign[i] > 0)] = ABSENT
    return count


@subroutine
def _is_like_entry(dual: Any, i: int, entry: int, leaders: Any) -> bool:
    if entry == ABSENT:
        return False
    j = leaders[entry]
    return dual.target[i] == dual.target[j] and dual.group[i] == dual.group[j]


@compiled
def add_up(place: Longs, values: Doubles, sums: DoublesOut) -> None:
    """Write the sum of the values of each merged variable."""
    for k in range(len(sums)):
        sums[k] = 0
    for i in range(len(place)):
        if place[i] != ABSENT:
            sums[place[i]] += values[i]


@compiled
def share_out(
    bounds: Doubles, place: Longs, merged_beta: Doubles, merged_bounds: DoublesOut, beta: DoublesOut
) -> None:
    """Give each variable its part of a merged beta, in proportion to its bound.

    Infinite bounds share equally. `merged_bounds` is overwritten then.
    """
    unbounded = merged_bounds[0] == np.inf
    if unbounded:
        for i in range(len(place)):
            beta[i] = 1
        add_up(place, beta, merged_bounds)
    for i in range(len(place)):
        k, own = place[i], 1.0 if unbounded else bounds[i]
        if k == ABSENT:
            beta[i] = 0
        else:
            beta[i] = (
                merged_beta[k]
                if own == merged_bounds[k]
                else merged_beta[k] / merged_bounds[k] * own
            )


class Presolved:
    """A dual after presolve, for the solvers that are written in Python, and the way back."""

    def __init__(self, dual: KernelDual, merging: bool = True) -> None:
        self.original = given = dual.variables
        self.place, leaders = workspace.empty((2, len(given.rows)), np.int64)
        table = workspace.full((2 * len(dual.gram.all_rows),), ABSENT, np.int64)
        first_copy = dual.gram.first_copy if merging else dual.gram.all_rows
        self.leaders = kept = leaders[: merge(given, first_copy, table, self.place, leaders, False)]
        self.variables = given
        if len(kept) < len(given.rows):
            self.variables = given.restricted(kept)._replace(bounds=self.summed(given.bounds))

    def summed(self, values: Floats) -> Floats:
        sums = np.empty(len(self.leaders))
        add_up(self.place, values, sums)
        return sums

    def shared_out(self, merged_beta: Floats) -> Floats:
        beta = workspace.empty(self.place.shape)
        share_out(self.original.bounds, self.place, merged_beta, self.variables.bounds.copy(), beta)
        return beta
