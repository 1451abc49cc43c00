"""The dual restricted to a working set, whose block of K is in memory."""

import math
from typing import Any, NamedTuple

from qpsvm.machine.jit import compiled, compiled_with, subroutine
from qpsvm.machine.settings import settings
from qpsvm.machine.signatures import Doubles, DoublesOut, Longs, record

BARRIER = 1e300  # It is added to a gradient that cannot move, which spares a loop its branches.


@record
class Subproblem(NamedTuple):
    """Maximise gradient.step - step.K step / 2, with low <= step <= high and each group's sum 0.

    The step is kept apart from beta, so that a small one loses no digits. A solver updates `step`,
    and keeps `gradient` the gradient there. K has lines that are padded to whole vectors.
    """

    gradient: DoublesOut
    low: Doubles
    high: Doubles
    step: DoublesOut
    group: Longs
    sizes: Doubles  # the size of the entries in each line of K; for a true kernel, its diagonal
    n_groups: int


def block_capacity(itemsize: int = 8) -> int:
    """The most variables whose block of K fits the memory budget."""
    return math.isqrt(settings().memory_bytes // itemsize)


@compiled_with(internal=True)
def extremes(block: Subproblem, group: int) -> tuple[float, float]:
    """Return the group's largest gradient that can rise, and its least that can fall."""
    top, bottom = -BARRIER, BARRIER
    for i in range(len(block.step)):
        outside = block.group[i] != group
        top = max(top, block.gradient[i] - BARRIER * (outside | (block.step[i] >= block.high[i])))
        bottom = min(
            bottom, block.gradient[i] + BARRIER * (outside | (block.step[i] <= block.low[i]))
        )
    return top, bottom


@subroutine
def kkt_violation(block: Any) -> float:
    """At the optimum, no gradient that can rise exceeds one of its group that can fall."""
    violation = 0.0
    for group in range(block.n_groups):
        top, bottom = extremes(block, group)
        violation = max(violation, top - bottom)
    return violation


@subroutine
def level_between(top: float, bottom: float) -> float:
    """The middle of a group's extremes, or the only one if its variables can all move one way."""
    if top < -BARRIER / 2:
        return bottom if bottom < BARRIER / 2 else 0.0
    return (top + bottom) / 2 if bottom < BARRIER / 2 else top


@subroutine
def is_free(block: Any, i: int) -> bool:
    return (block.low[i] < block.step[i]) & (block.step[i] < block.high[i])


@compiled_with(internal=True)
def count_free(block: Subproblem) -> int:
    count = 0
    for i in range(len(block.step)):
        count += is_free(block, i)
    return count


@subroutine
def moved(beta: float, step: float, low: float, high: float) -> float:
    """Return beta + step, exactly on the bound if the step has reached it."""
    if step >= high - beta:
        return high
    if step <= low - beta:
        return low
    return min(max(beta + step, low), high)


@compiled
def move(beta: DoublesOut, step: Doubles, low: Doubles, high: Doubles) -> None:
    for i in range(len(beta)):
        beta[i] = moved(beta[i], step[i], low[i], high[i])
