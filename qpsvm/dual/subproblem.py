"""The dual restricted to a few rows, whose block of K is in memory.

With beta = y alpha, the dual's gradient is t = y - K beta: the b that would put each row on its
margin. beta is optimal when no row that can rise has a larger t than a row that can fall.
"""

import math
from dataclasses import dataclass

import numpy as np

from qpsvm.base.arrays import Floats, Mask
from qpsvm.machine.jit import Doubles, DoublesOut, compiled, subroutine
from qpsvm.machine.settings import settings

BARRIER = 1e300  # added to t where a row cannot move, which spares a loop its branches


def signed_box(y: Floats, bounds: Floats) -> tuple[Floats, Floats]:
    """Return the least and the greatest beta of each row."""
    signed = y * bounds
    return np.minimum(signed, 0), np.maximum(signed, 0)


def block_capacity(itemsize: int) -> int:
    """The most rows whose block of K fits the memory budget."""
    return math.isqrt(settings().memory_bytes // itemsize)


@compiled
def extremes(t: Doubles, beta: Doubles, low: Doubles, high: Doubles) -> tuple[float, float]:
    """Return the largest t that can rise and the least that can fall."""
    top, bottom = -BARRIER, BARRIER
    for i in range(len(t)):
        top = max(top, t[i] - BARRIER * (beta[i] >= high[i]))
        bottom = min(bottom, t[i] + BARRIER * (beta[i] <= low[i]))
    return top, bottom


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


@dataclass(eq=False)
class Subproblem:
    """Maximise t.step - step.K step / 2, with low <= step <= high and sum(step) = 0.

    The step is kept apart from beta, so that a small one loses no digits. Solvers update `step`
    and keep `t` the gradient there.
    """

    K: Floats  # lines padded to whole vectors
    t: Floats
    low: Floats
    high: Floats
    step: Floats

    @property
    def violation(self) -> float:
        top, bottom = extremes(self.t, self.step, self.low, self.high)
        return top - bottom

    @property
    def free(self) -> Mask:
        return (self.low < self.step) & (self.step < self.high)
