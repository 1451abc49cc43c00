"""The inner level of SMO: steps on two rows at a time, within one block of K.

Row i has the largest t that can rise. Row j, among those that can fall, gains most:
(t_i - t_j)^2 / (K_ii + K_jj - 2 K_ij). This is the rule of Fan, Chen and Lin, "Working set
selection using second order information for training SVM" (JMLR, 2005).
The longer a block takes, the worse its conditioning, and the more each step is over-relaxed.
"""

import numpy as np

from qpsvm.dual.subproblem import Subproblem
from qpsvm.machine.jit import Doubles, DoublesOut, RealMatrix, RealMatrixOut, compiled
from qpsvm.machine.simd import lanes, largest, load, maximum, muladd, splat, store, tag_of, tagged
from qpsvm.machine.workspace import aligned_empty

_BARRED = -1e30  # added to t where a row cannot move that way, which spares the loops a branch


@compiled
def _take_steps(
    K: RealMatrix,
    gradient: DoublesOut,
    low: Doubles,
    high: Doubles,
    step: DoublesOut,
    scratch: RealMatrixOut,
    flat: float,
    steps_before: int,
    target: float,
    most_steps: int,
) -> int:
    t, rising, falling, half_diagonal = scratch[0], scratch[1], scratch[2], scratch[3]
    size, line = len(step), K.shape[1]
    for k in range(line):
        t[k] = gradient[k] if k < size else 0
        rising[k] = 0 if k < size and step[k] < high[k] else _BARRED
        falling[k] = 0 if k < size and step[k] > low[k] else _BARRED
        half_diagonal[k] = K[k, k] / 2 if k < size else 1
    i = j = taken = 0
    length = level = 0.0
    while True:
        # A tag takes a value's last digits, so values are measured from the last pair's level.
        best = splat(t, _BARRED)
        for k in range(0, line, lanes(t)):
            now = muladd(load(K, j * line + k) - load(K, i * line + k), length, load(t, k))
            store(t, k, now)
            best = maximum(best, tagged(now - level + load(rising, k), k))
        i = tag_of(largest(best))
        if taken == most_steps or i >= size or rising[i]:
            break
        best = widest = splat(t, 0)
        top, own = t[i], half_diagonal[i]
        for k in range(0, line, lanes(t)):
            lead = maximum(top - load(t, k) + load(falling, k), 0)
            curvature = maximum(load(half_diagonal, k) + own - load(K, i * line + k), flat * own)
            widest = maximum(widest, lead)
            best = maximum(best, tagged(lead * lead / maximum(curvature, 1e-20), k))
        j = tag_of(largest(best))
        if not largest(widest) > target or j >= size or falling[j] or t[j] >= top:
            break
        curvature_ij = max(float(own) + half_diagonal[j] - K[i, j], flat * own, 1e-20)
        room_i, room_j = high[i] - step[i], step[j] - low[j]
        passes = max(0, steps_before + taken - 100) / size
        overshoot = 1 + 0.6 * passes / (passes + 2)
        length = min(overshoot * (top - t[j]) / (2 * curvature_ij), room_i, room_j)
        step[i] = high[i] if length == room_i else step[i] + length
        step[j] = low[j] if length == room_j else step[j] - length
        for k in i, j:
            rising[k] = 0 if step[k] < high[k] else _BARRED
            falling[k] = 0 if step[k] > low[k] else _BARRED
        level, taken = top, taken + 1
    for k in range(size):
        gradient[k] = t[k]
    return taken


def take_steps(problem: Subproblem, target: float, most_steps: int, steps_before: int) -> int:
    """Step until the violation is at most `target`, and return the number of steps."""
    K = problem.K
    scratch = aligned_empty(4 * K.shape[1], K.dtype).reshape(4, -1)
    flat = float(np.finfo(K.dtype).eps)
    return _take_steps(
        K,
        problem.t,
        problem.low,
        problem.high,
        problem.step,
        scratch,
        flat,
        steps_before,
        target,
        most_steps,
    )
