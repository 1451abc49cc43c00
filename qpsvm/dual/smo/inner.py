"""The iterative methods on one block of K. Each goes on only while it is the cheapest one."""

import math
from typing import Any

import numpy as np

from qpsvm.dual.active_set import SETTINGS as NEWTON
from qpsvm.dual.smo import pairs
from qpsvm.dual.smo.conjugate import is_behind, run_conjugate_gradients
from qpsvm.dual.smo.extrapolation import N_MOVES, begin_move, empty_history, extrapolate
from qpsvm.dual.smo.settings import SmoSettings
from qpsvm.dual.subproblem import Subproblem, count_free, kkt_violation
from qpsvm.machine.intrinsics import as_matrix
from qpsvm.machine.jit import compiled_with, subroutine
from qpsvm.machine.signatures import DoublesOut, RealMatrix, RealsOut, SingleMatrix, SinglesOut
from qpsvm.machine.team import CHECK_INTERVAL, Team, check_in


@subroutine
def _pair_step_work(K: Any, settings: Any) -> float:
    slowdown = 1 if K.size * K.itemsize < settings.cache_bytes else 2
    return settings.step_work + slowdown * settings.step_byte_work * len(K) * K.itemsize


@subroutine
def _newton_work(n_free: int, settings: Any) -> float:
    per_square = settings.newton_square_work + NEWTON.factor_work * n_free
    return (
        settings.newton_work + n_free**2 * per_square if 0 < n_free <= NEWTON.most_free else np.inf
    )


@subroutine
def _is_for_newton(block: Any, settings: Any, fall: float, step_work: float) -> bool:
    """Whether the violation must fall so far that, at their usual rate, pair steps would lose."""
    if not fall > settings.least_newton_fall:
        return False
    n_free = count_free(block)
    usual_steps = settings.pair_passes_per_fall * n_free * math.log10(fall)
    return _newton_work(n_free, settings) < usual_steps * step_work


@subroutine
def _work_of_trial(newton_work: float, pass_work: float, settings: Any) -> float:
    return newton_work / settings.trials_per_newton if newton_work < np.inf else pass_work


@subroutine
def _work_still_needed(trial_work: float, before: float, violation: float, target: float) -> float:
    """Extend the rate of the last trial to the target. Without any fall, that is infinite."""
    return trial_work * math.log(violation / target) / math.log(max(before, violation) / violation)


@compiled_with(internal=True)
def solve_by_pair_steps(
    team: Team,
    K: RealMatrix,
    block: Subproblem,
    memory: RealsOut,
    history_memory: DoublesOut,
    settings: SmoSettings,
    target: float,
    most_steps: int,
    may_yield: bool,
) -> tuple[int, float, bool]:
    """Take pair steps. Return their number, their work, and whether they reached the target.

    If `may_yield`, they end once their rate of convergence shows Newton's method to be cheaper.
    """
    size, violation = len(K), kkt_violation(block)
    if not violation > target:
        return 0, 0.0, True
    lines, step_work = as_matrix(memory, pairs.N_LINES, K.shape[1]), _pair_step_work(K, settings)
    if may_yield and _is_for_newton(block, settings, violation / target, step_work):
        return 0, 0.0, False
    floor = pairs.prepare_lines(K, block, lines)
    allowed = min(most_steps, settings.most_passes * (size + 10))

    # Plain steps solve an easy block, and in a hard one they find most of the free variables.
    burst = int(
        min(settings.least_burst + settings.plain_passes * size, CHECK_INTERVAL / step_work)
    )
    steps, solved = pairs.take_steps(K, block, lines, floor, violation, target, min(burst, allowed))
    work = burst_work = steps * step_work
    if solved:
        return steps, work, True

    # Then bursts of steps take turns with extrapolation. Several bursts make a trial.
    history, slot, trial_start = empty_history(history_memory, size), 0, 0.0
    while not solved and steps < allowed and not check_in(team, burst_work):
        n_free, trial_work = count_free(block), work - trial_start
        newton_work = _newton_work(n_free, settings) if may_yield else np.inf
        if trial_work > _work_of_trial(newton_work, size * step_work, settings):
            before, violation, trial_start = violation, kkt_violation(block), work
            if not violation > target:
                return steps, work, True
            if newton_work < _work_still_needed(trial_work, before, violation, target):
                break

        burst = min(allowed - steps, int(settings.least_burst + settings.burst_share * n_free))
        begin_move(block, history, slot)
        taken, solved = pairs.take_steps(K, block, lines, floor, violation, target, burst)
        cost = 0 if solved else extrapolate(K, block, lines, history, slot)
        burst_work = (taken + cost) * step_work
        steps, work, slot = steps + taken, work + burst_work, (slot + 1) % N_MOVES
    return steps, work, solved


@compiled_with(internal=True)
def approach_by_conjugate_gradients(
    team: Team,
    K: SingleMatrix,
    block: Subproblem,
    memory: SinglesOut,
    settings: SmoSettings,
    target: float,
) -> tuple[int, float, bool]:
    """Run conjugate gradients while they suit the block, and beat the usual rate of pair steps.

    Return the steps, the work, and False if they have lost to that rate.
    """
    size, step_work = len(K), _pair_step_work(K, settings)
    lines = as_matrix(memory, pairs.N_LINES, K.shape[1])
    work_per_fall = settings.pair_passes_per_fall * size * step_work
    violation = first_violation = kkt_violation(block)
    steps, work = 0, 0.0
    while (
        violation > settings.least_conjugate_fall * target
        and count_free(block) > settings.least_conjugate_share * size
        and not check_in(team, 0)
    ):
        if is_behind(work, first_violation / violation, work_per_fall, settings):
            return steps, work, False
        n_conjugate, run_work = run_conjugate_gradients(
            team, K, block, settings, target, work_per_fall
        )
        # A few pair steps mend the violations around the variables that the run has clipped.
        floor, burst = pairs.prepare_lines(K, block, lines), int(settings.mending_passes * size)
        n_pairs, _ = pairs.take_steps(K, block, lines, floor, violation, target, burst)
        steps, work = steps + n_conjugate + n_pairs, work + run_work + n_pairs * step_work
        violation = kkt_violation(block)
    return steps, work, True
