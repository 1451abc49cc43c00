"""The inner level of SMO: steps on two variables at a time, within one block of K.

Variable i has the largest gradient g that can rise. Variable j, among those of its group that can
fall, gains most: (g_i - g_j)^2 / (K_ii + K_jj - 2 K_ij). This is the rule of Fan, Chen and Lin,
"Working set selection using second order information for training SVM" (JMLR, 2005). Two groups
take turns.

`lines` are N_LINES scratch arrays in K's precision, each as long as a padded row of K. One holds
the change of the gradient since the call began, so that float32 rounds only that change.
"""

from typing import Any

from qpsvm.dual.subproblem import Subproblem
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import RealMatrix, RealMatrixOut
from qpsvm.machine.simd import (
    lanes,
    largest,
    load,
    maximum,
    muladd,
    rough_inverse_root,
    splat,
    store,
    tag_of,
    tagged,
)

_BARRED = -1e30  # It stands where a variable cannot move, which spares the loops a branch.
_LEAST_CURVATURE = 1e-20  # of K's largest entry; it keeps the step between two zero rows finite
# For each group, _RISING has the gradient at the start of the call for the variables that can rise,
# and _FALLING has its negative for those that can fall.
_CHANGE, _HALF_DIAGONAL, _RISING, _FALLING, N_LINES = 0, 1, 2, 4, 6


@subroutine
def _padded_size(K: Any) -> int:
    return len(K) + -len(K) % lanes(K)


@compiled_with(internal=True)
def prepare_lines(K: RealMatrix, block: Subproblem, lines: RealMatrixOut) -> float:
    """Make the lines ready for a new block, and return the least curvature that steps assume."""
    largest_entry = 0.0
    for k in range(len(K)):
        lines[_HALF_DIAGONAL, k], largest_entry = K[k, k] / 2, max(largest_entry, block.sizes[k])
    for k in range(len(K), _padded_size(K)):
        lines[_HALF_DIAGONAL, k] = 1
        for place in range(_RISING, N_LINES):
            lines[place, k] = _BARRED
    return _LEAST_CURVATURE * (largest_entry if largest_entry else 1.0)


@subroutine
def _mark_directions(lines: Any, block: Any, k: int, group: int, per_unit: float) -> None:
    gradient, inside = block.gradient[k] * per_unit, block.group[k] == group
    lines[_RISING + group, k] = gradient if inside & (block.step[k] < block.high[k]) else _BARRED
    lines[_FALLING + group, k] = -gradient if inside & (block.step[k] > block.low[k]) else _BARRED


@compiled_with(internal=True)
def take_steps(
    K: RealMatrix,
    block: Subproblem,
    lines: RealMatrixOut,
    least_curvature: float,
    unit: float,
    target: float,
    most_steps: int,
) -> tuple[int, bool]:
    """Step until the KKT violation is at most `target`. Return the steps, and whether it is.

    The lines hold gradients divided by `unit`, which should be about the present violation.
    """
    size, line, step, per_unit = len(K), K.shape[1], block.step, 1 / unit
    change, half_diagonal = lines[_CHANGE], lines[_HALF_DIAGONAL]
    for k in range(0, _padded_size(K), lanes(K)):
        store(change, k, splat(K, 0))
    for group in range(block.n_groups):
        for k in range(size):
            _mark_directions(lines, block, k, group, per_unit)
    rounding = 2.0**-23 if K.itemsize == 4 else 2.0**-52

    i = j = taken = group = groups_done = 0
    length = level = other_level = 0.0
    while groups_done < block.n_groups:
        # Apply the last step to the gradient, and choose i. A tag overwrites a value's last
        # digits with its index, so the last largest gradient is subtracted to keep values small.
        rising, falling = lines[_RISING + group], lines[_FALLING + group]
        best = splat(K, _BARRED)
        for k in range(0, _padded_size(K), lanes(K)):
            now = muladd(load(K, j * line + k) - load(K, i * line + k), length, load(change, k))
            store(change, k, now)
            best = maximum(best, tagged(load(rising, k) - level + now, k))
        if taken == most_steps:
            break
        i, length = min(tag_of(largest(best)), size - 1), 0.0

        # Choose j. A rough root of the gain ranks well enough, and needs no division.
        top, own = rising[i] + change[i], half_diagonal[i]
        floor = max(rounding * abs(own), least_curvature)
        best = widest = splat(K, 0)
        for k in range(0, _padded_size(K), lanes(K)):
            ahead = maximum(load(falling, k) - load(change, k) + top, 0)
            curvature = maximum(load(half_diagonal, k) + own - load(K, i * line + k), floor)
            widest = maximum(widest, ahead)
            best = maximum(best, tagged(ahead * rough_inverse_root(curvature), k))
        j = min(tag_of(largest(best)), size - 1)

        # Take the step.
        slope = falling[j] - change[j] + top
        if largest(widest) * unit > target and slope > 0:
            pair_curvature = 2 * max(float(own) + half_diagonal[j] - K[i, j], floor)
            slack_i, slack_j = block.high[i] - step[i], step[j] - block.low[j]
            length = min(unit * slope / pair_curvature, slack_i, slack_j)
            step[i] = block.high[i] if length == slack_i else step[i] + length
            step[j] = block.low[j] if length == slack_j else step[j] - length
            _mark_directions(lines, block, i, group, per_unit)
            _mark_directions(lines, block, j, group, per_unit)
            length, level, taken, groups_done = length * per_unit, top, taken + 1, 0
        else:
            groups_done += 1
        if block.n_groups == 2:
            group, level, other_level = 1 - group, other_level, level

    for k in range(size):
        block.gradient[k] += change[k] * unit
    return taken, groups_done == block.n_groups


@compiled_with(internal=True)
def nearest_free(K: RealMatrix, lines: RealMatrixOut, i: int, group: int) -> int:
    """Return the free variable nearest to i, or -1. From now on, i does not count as free.

    The lines must be as pair steps have left them.
    """
    rising, falling = lines[_RISING + group], lines[_FALLING + group]
    half_diagonal, best = lines[_HALF_DIAGONAL], splat(K, _BARRED)
    rising[i] = _BARRED
    for k in range(0, _padded_size(K), lanes(K)):
        nearness = load(K, i * K.shape[1] + k) - load(half_diagonal, k) - half_diagonal[i]
        best = maximum(best, tagged(nearness + (load(rising, k) + load(falling, k)), k))
    return tag_of(largest(best)) if largest(best) > _BARRED / 2 else -1
