"""The dual restricted to a few rows, whose block of K is in memory.

With beta = y alpha, the dual's gradient is t = y - K beta: the b that would put each row on its
margin. beta is optimal when no row that can rise has a larger t than a row that can fall.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from qpsvm.arrays import Floats, Mask
from qpsvm.machine.jit import Doubles, compiled
from qpsvm.machine.settings import settings
from qpsvm.problem import Problem


def signed_box(problem: Problem) -> tuple[Floats, Floats]:
    """Return the least and the greatest beta of each row."""
    signed = problem.y * problem.bounds
    return np.minimum(signed, 0), np.maximum(signed, 0)


def block_capacity(itemsize: int) -> int:
    """The most rows whose block of K fits the memory budget."""
    return math.isqrt(settings().memory_bytes // itemsize)


@compiled
def extremes(t: Doubles, beta: Doubles, low: Doubles, high: Doubles) -> tuple[float, float]:
    """Return the largest t that can rise and the least that can fall."""
    top, bottom = -np.inf, np.inf
    for i in range(len(t)):
        top = max(top, t[i] if beta[i] < high[i] else -np.inf)
        bottom = min(bottom, t[i] if beta[i] > low[i] else np.inf)
    return top, bottom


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

    @classmethod
    def about(cls, K: Floats, t: Floats, beta: Floats, low: Floats, high: Floats) -> Self:
        return cls(K, t, low - beta, high - beta, np.zeros(len(t)))

    @property
    def violation(self) -> float:
        top, bottom = extremes(self.t, self.step, self.low, self.high)
        return top - bottom

    @property
    def free(self) -> Mask:
        return (self.low < self.step) & (self.step < self.high)

    def moved(self, beta: Floats, low: Floats, high: Floats) -> Floats:
        """Return beta + step, exactly on each bound that the step has reached."""
        inside = np.minimum(np.maximum(beta + self.step, low), high)
        inside = np.where((self.step >= self.high) & (self.step > 0), high, inside)
        return np.where((self.step <= self.low) & (self.step < 0), low, inside)
