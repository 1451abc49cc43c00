"""One look over the active rows: how far from optimal they are, and which to work on next."""

from typing import NamedTuple

import numpy as np

from qpsvm.arrays import Floats, Indices
from qpsvm.machine.jit import Doubles, DoublesOut, Longs, compiled


class Survey(NamedTuple):
    top: float  # the largest t that can rise
    bottom: float  # the least t that can fall
    n_free: int
    free_width: float  # the sum of the free rows' bounds
    spread: float  # of the decision values
    size: float  # the root of the sum of |beta phi|^2, which sets the rounding error

    @property
    def violation(self) -> float:
        return self.top - self.bottom

    @property
    def level(self) -> float:
        """The estimate of b."""
        return (self.top + self.bottom) / 2


@compiled
def look_over(
    rows: Longs, t: Doubles, beta: Doubles, low: Doubles, high: Doubles, diagonal: Doubles
) -> tuple[float, float, int, float, float, float]:
    """Return the fields of a `Survey`."""
    top = most = -np.inf
    bottom = least = np.inf
    n_free, free_width, square = 0, 0.0, 0.0
    for i in rows:
        rises, falls = beta[i] < high[i], beta[i] > low[i]
        top = max(top, t[i] if rises else -np.inf)
        bottom = min(bottom, t[i] if falls else np.inf)
        n_free += rises & falls
        free_width += high[i] - low[i] if rises & falls else 0.0
        value = (1.0 if high[i] > 0 else -1.0) - t[i]
        most, least = max(most, value), min(least, value)
        square += beta[i] ** 2 * diagonal[i]
    return top, bottom, n_free, free_width, most - least, np.sqrt(square)


@compiled
def _measure(
    rows: Longs,
    t: Doubles,
    beta: Doubles,
    low: Doubles,
    high: Doubles,
    level: float,
    out: DoublesOut,
) -> None:
    for k in range(len(rows)):
        i = rows[k]
        lead = t[i] - level
        out[k] = min(-lead if beta[i] < high[i] else np.inf, lead if beta[i] > low[i] else np.inf)


def clearances(
    rows: Indices, t: Floats, beta: Floats, low: Floats, high: Floats, level: float
) -> Floats:
    """How far each t is from the level, on the side where it belongs. Violators are negative."""
    out = np.empty(len(rows))
    _measure(rows, t, beta, low, high, level, out)
    return out


def least(values: Floats, count: int) -> Indices:
    """The places of the `count` least values."""
    return np.argpartition(values, count)[:count] if count < len(values) else np.arange(len(values))
