"""The repair of any beta to a feasible one, and which variables are meant to be on a bound."""

from typing import Any

import numpy as np

from qpsvm.base.arrays import EPS, Floats, Mask
from qpsvm.dual.problem import Variables
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled, subroutine
from qpsvm.machine.signatures import Doubles, DoublesOut

_MOVE_FREE, _LOWER_CAUSES, _RAISE_OTHERS = range(3)  # the ways to remove a group's excess


@subroutine
def group_excess(dual: Any, beta: Any, group: int) -> tuple[float, float]:
    """Return by how much a group's sum exceeds its total, summed exactly, and its sum of |beta|."""
    excess, lost, size = -dual.totals[group], 0.0, 0.0
    for i in range(len(beta)):
        term = beta[i] if dual.group[i] == group else 0.0
        after = excess + term
        taken = after - excess
        lost += (excess - (after - taken)) + (term - taken)
        excess, size = after, size + abs(term)
    return excess + lost, size


@compiled
def repair(dual: Variables, beta: Doubles, out: DoublesOut) -> None:
    """Write a nearby beta that is inside the box, and whose groups have their totals."""
    for i in range(len(beta)):
        out[i] = dual.sign[i] * min(max(dual.sign[i] * beta[i], 0.0), dual.bounds[i])
    for group in range(len(dual.totals)):
        # The free variables take up a small excess, so that those on a bound stay there. A large
        # one shrinks the variables that cause it, and what is left raises the others.
        for way in _MOVE_FREE, _LOWER_CAUSES, _RAISE_OTHERS:
            excess, size = group_excess(dual, out, group)
            if abs(excess) <= EPS * size:
                break
            room = 0.0
            for i in range(len(beta)):
                room += _room(dual, out, i, group, excess, way)
            if room > (2 * abs(excess) if way == _MOVE_FREE else 0):
                share = min(1.0, abs(excess) / room) * np.sign(excess)
                for i in range(len(beta)):
                    moved = out[i] - share * _room(dual, out, i, group, excess, way)
                    out[i] = dual.sign[i] * min(dual.sign[i] * moved, dual.bounds[i])


@subroutine
def _room(dual: Any, beta: Any, i: int, group: int, excess: float, way: int) -> float:
    if dual.group[i] != group:
        return 0.0
    size, adds_to_excess = abs(beta[i]), dual.sign[i] * excess > 0
    if way == _MOVE_FREE:
        return min(size, dual.bounds[i] - size)
    if way == _LOWER_CAUSES:
        return size if adds_to_excess else 0.0
    return 0.0 if adds_to_excess else min(dual.bounds[i] - size, abs(excess))


def feasible_beta(dual: Variables, beta: Floats) -> Floats:
    out = workspace.empty(beta.shape)
    repair(dual, beta, out)
    return out


def alpha_scale(alpha: Floats, bounds: Floats) -> Floats:
    """The size against which each alpha counts as small or large."""
    return np.minimum(bounds, abs(alpha).max())


@compiled
def snap(alpha: Doubles, bounds: Doubles, leads: Doubles, unit: float, out: DoublesOut) -> int:
    """Put each alpha that is meant to be 0, or at its bound, there. Return how many have moved.

    `leads` say how far each row is beyond its margin, and `unit` is their natural size. An
    interior-point answer has no exact zeros, and no fixed threshold finds them. Of a multiplier
    and its lead, the smaller is the one that is going to zero. `out` may be `alpha`.
    """
    largest, n_moved = 0.0, 0
    for value in alpha:
        largest = max(largest, abs(value))
    for i in range(len(alpha)):
        value, room = alpha[i], bounds[i] - alpha[i]
        surplus = leads[i] * min(bounds[i], largest) * (1 / unit)
        at_zero = (value <= 0) | ((value < surplus) & (value < room))
        at_bound = (room <= 0) | ((room < -surplus) & (room < value))
        out[i] = 0.0 if at_zero else bounds[i] if at_bound else value
        n_moved += out[i] != value
    return n_moved


def on_bounds(alpha: Floats, bounds: Floats, leads: Floats) -> tuple[Mask, Mask]:
    """Return which alpha `snap` puts at 0, and which at their bound. Leads are in their unit."""
    snapped = np.empty(len(alpha))
    snap(alpha, np.ascontiguousarray(bounds), leads, 1.0, snapped)
    return snapped == 0, (snapped == bounds) & (snapped != 0)
