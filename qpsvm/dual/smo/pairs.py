"""The inner level of SMO: steps on two variables at a time, within one block of K.

Variable i has the largest gradient g that can rise. Variable j, among those of its group that can
fall, gains most: (g_i - g_j)^2 / (K_ii + K_jj - 2 K_ij). This is the rule of Fan, Chen and Lin,
"Working set selection using second order information for training SVM" (JMLR, 2005). Two groups
take turns.
"""

from typing import Any

from qpsvm.dual.smo.settings import SmoSettings
from qpsvm.dual.subproblem import Subproblem
from qpsvm.machine.jit import compiled, subroutine
from qpsvm.machine.signatures import RealMatrix, RealMatrixOut
from qpsvm.machine.simd import lanes, largest, load, maximum, muladd, splat, store, tag_of, tagged

_BARRED = -1e30  # It is added where a variable cannot move, which spares the loops a branch.
_LEAST_CURVATURE = 1e-20  # of K's largest entry; it keeps the step between two zero rows finite
_GRADIENT, _HALF_DIAGONAL, _RISING, _FALLING = 0, 1, 2, 4  # The last two have a line per group.


@subroutine
def _mark_directions(lines: Any, block: Any, k: int) -> None:
    group = block.group[k]
    lines[_RISING + group, k] = 0 if block.step[k] < block.high[k] else _BARRED
    lines[_FALLING + group, k] = 0 if block.step[k] > block.low[k] else _BARRED


@compiled
def take_pair_steps(
    K: RealMatrix,
    block: Subproblem,
    lines: RealMatrixOut,
    settings: SmoSettings,
    unit: float,
    target: float,
    steps_per_fall: int,
    most_steps: int,
) -> int:
    """Step until the KKT violation is at most `target`, and return the number of steps.

    `lines` has six lines as long as those of K. In them the gradient is held in K's precision,
    divided by `unit`, which should be about the present violation. `steps_per_fall` is how many
    steps a tenfold fall of the violation has taken so far.
    """
    size, line, step = len(block.step), K.shape[1], block.step
    g, half_diagonal = lines[_GRADIENT], lines[_HALF_DIAGONAL]
    largest_entry = 0.0
    for k in range(line):
        g[k], half_diagonal[k] = 0, 1
        for place in range(_RISING, len(lines)):
            lines[place, k] = _BARRED
    for k in range(size):
        g[k], half_diagonal[k] = block.gradient[k] / unit, K[k, k] / 2
        largest_entry = max(largest_entry, block.sizes[k])
        _mark_directions(lines, block, k)
    rounding = 2.0**-23 if K.itemsize == 4 else 2.0**-52
    least_curvature = _LEAST_CURVATURE * (largest_entry if largest_entry else 1.0)

    i = j = taken = group = groups_done = 0
    length = level = other_level = 0.0
    marked_violation, marked_step, last_fall = 1.0, 0, steps_per_fall
    while True:
        # Apply the last step to the gradient, and choose i. A tag overwrites a value's last
        # digits with its index, so values are measured from the level, where they are small.
        rising, falling = lines[_RISING + group], lines[_FALLING + group]
        best = splat(g, _BARRED)
        for k in range(0, line, lanes(g)):
            now = muladd(load(K, j * line + k) - load(K, i * line + k), length, load(g, k))
            store(g, k, now)
            best = maximum(best, tagged(now - level + load(rising, k), k))
        if taken == most_steps:
            break
        i, length = min(tag_of(largest(best)), size - 1), 0.0

        # Choose j.
        top, own = g[i], half_diagonal[i]
        floor = max(rounding * abs(own), least_curvature)
        best = widest = splat(g, 0)
        for k in range(0, line, lanes(g)):
            ahead = maximum(top - load(g, k) + load(falling, k), 0)
            curvature = maximum(load(half_diagonal, k) + own - load(K, i * line + k), floor)
            widest = maximum(widest, ahead)
            best = maximum(best, tagged(ahead * ahead / curvature, k))
        j = min(tag_of(largest(best)), size - 1)

        # Take the step. The slower the violation falls, the more it is over-relaxed.
        violation = largest(widest)
        if violation * unit > target and not (rising[i] or falling[j]) and g[j] < top:
            if violation < marked_violation / 10:
                marked_violation, last_fall, marked_step = violation, taken - marked_step, taken
            slowness = (max(last_fall, taken - marked_step) - settings.plain_steps) / size
            slowness = max(0.0, slowness - settings.plain_passes)
            overshoot = (
                settings.most_overshoot * slowness / (slowness + settings.half_overshoot_passes)
            )
            pair_curvature = 2 * max(float(own) + half_diagonal[j] - K[i, j], floor)
            room_i, room_j = block.high[i] - step[i], step[j] - block.low[j]
            length = min((1 + overshoot) * unit * (top - g[j]) / pair_curvature, room_i, room_j)
            step[i] = block.high[i] if length == room_i else step[i] + length
            step[j] = block.low[j] if length == room_j else step[j] - length
            _mark_directions(lines, block, i)
            _mark_directions(lines, block, j)
            length, level, taken, groups_done = length / unit, top, taken + 1, 0
        else:
            groups_done += 1
            if groups_done == block.n_groups:
                break
        if block.n_groups == 2:
            group, level, other_level = 1 - group, other_level, level

    for k in range(size):
        block.gradient[k] = g[k] * unit
    return taken
