"""Solve one block: by pair steps while they are the cheaper way, and then by Newton steps.

Work is counted, not timed, so that every run makes the same choices. Its unit is about 0.1 ns.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qpsvm.backends.smo.pairs import take_steps
from qpsvm.dual.active_set import MOST_FREE, solve_subproblem
from qpsvm.dual.subproblem import Subproblem

_WORK_PER_BURST = 1_000_000_000  # the deadline and Ctrl-C are heard between bursts
_STEPS_PER_ROW = 100  # a block that needs more is too ill-conditioned for pair steps
_TRIALS_PER_NEWTON = 8
_CACHE_BYTES = 16 << 20


class Effort(NamedTuple):
    steps: int
    work: float
    reached: bool  # by pair steps alone


def solve_block(
    block: Subproblem, target: float, most_steps: float, stop: Callable[[], bool], precise: bool
) -> Effort:
    """If `precise`, pair steps end where Newton steps would be cheaper. Those need a float64 K."""
    size = len(block.t)
    step_work = 500 + size * block.K.itemsize // (2 if block.K.nbytes < _CACHE_BYTES else 1)
    allowed, steps = min(most_steps, _STEPS_PER_ROW * size + 1000), 0
    while steps < allowed and not stop():
        burst = _WORK_PER_BURST // step_work
        if precise:
            n_free, before = np.count_nonzero(block.free), block.violation
            newton_steps = (2_000_000 + n_free**2 * (50 + n_free / 30)) / step_work
            burst = min(burst, max(int(newton_steps / _TRIALS_PER_NEWTON), 2 * size * (not n_free)))
        burst = int(max(1, min(burst, allowed - steps)))
        taken = take_steps(block, target, burst, steps)
        steps += taken
        if taken < burst:
            return Effort(steps, steps * step_work, True)
        if precise and 0 < n_free <= MOST_FREE:
            after = max(block.violation, target)
            rate = math.log(max(before, after) / after) / taken
            if rate * newton_steps < math.log(after / target):
                break
    work = steps * step_work
    if block.K.dtype == np.float64 and steps < most_steps and not stop():
        work += solve_subproblem(block, target, stop)
    return Effort(steps, work, False)
