"""SMO's tuning constants.

All of them are guesses about speed: the verifier judges every answer, so a bad value can cost
time or the status `optimal`, but cannot give a false one. Violations are in units of the scale of
the gradient, which is the margin for a classifier. Work is in about nanoseconds.
"""

from typing import NamedTuple

from qpsvm.machine.signatures import record


@record
class SmoSettings(NamedTuple):
    # The two stages.
    most_single_stage: int = 300  # variables. Up to here one float64 block beats two stages.
    coarse_violation: float = 3e-3  # By then few variables still change their bounds.
    fine_violation: float = 3e-5  # Many near variables go on to here, so that one round ends them.
    most_widening: float = 1.35  # times the near variables, to spare filling their block again
    most_single_rounding: float = 0.3  # violation. With more rounding, float32 is given up, and
    most_rough_violation: float = 0.1  # with more than this, the first stage ends in float64.
    most_rounding: float = 0.1  # of the targets. With more, the problem is beyond float64.
    least_near: int = 32  # variables in the second stage, so that both sides of a level are there
    error_margin: float = 4.0  # The error of far gradients is taken as this times the near ones'.
    late_reach: float = 2.0  # times a late violation: far variables this near join with it
    gap_share: float = 2.0  # A violation of e adds about e / 8 of the free bounds to the gap.
    stand_back_share: float = 0.7  # of the allowed gap that standing back from the margin may use
    least_stand_back_gain: float = 10.0  # in the violation, since it leaves a gap near tol
    extra_bounds: float = 4.0  # So many variables on a bound are taken to violate as well.
    most_final_violation: float = 100.0  # times tol. It keeps each single row near its margin.

    # Shrinking.
    near_distance: float = 3.0  # times the target violation. A nearer variable is never shrunk.
    far_distance: float = 0.5  # times the violation. Only a further variable is shrunk.
    least_shrunk: int = 200  # variables, and
    least_shrunk_share: float = 0.25  # of the active ones; fewer do not pay for a copy of beta

    # The working set: the free variables and some violators.
    least_new: int = 150  # violators, plus
    new_share: float = 1 / 9  # of the active variables, up to
    most_new: int = 800  # whose float32 block still fits the caches
    whole_set_slack: float = 1.25  # times the wanted size, plus
    whole_set_extra: int = 100  # variables: an active set this small is taken whole
    most_free_share: float = 0.9  # of the working set. More free variables must compete for it.
    growing_share: float = 0.9  # of the violators. If so many became free, the next block doubles.
    least_free_for_partial: int = 1500  # variables. A smaller block is quick to fill again.
    least_cached_work: float = 3.0  # of an entry. From here on, lines of K are worth keeping.
    # All of K is cached if the first block has this share of the rows, or this share of it moves.
    least_caching_share: float = 0.6

    # How far one block is solved, as a share of the violation before it.
    least_reduction: float = 0.05
    most_reduction: float = 0.25
    reduction_per_left_out: float = 1 / 15_000  # The more are left out, the more they will undo.
    block_target: float = 0.9  # of the target, so that rounding does not force another round

    # In the second stage, steps on a large block wait for memory, so they too are taken in float32,
    # and the gradient is computed again in float64 if their rounding matters.
    least_mixed: int = 500  # variables
    mixed_reduction: float = 3e-5  # of the violation. Float32 can take a round so far, and it must
    least_mixed_progress: float = 0.1  # take it at least so far, or the rest is done in float64.
    mixed_ridge: float = 1e-6  # of the diagonal. It keeps a rounded K convex between equal rows.
    step_rounding: float = 3e-6  # of the violation: what many steps add to the gradient's error
    mixed_target: float = 0.5  # of the target. It leaves a quarter on each side for an error of
    most_unchecked_error: float = 0.25  # this share of the final violation.

    # Conjugate gradients.
    least_conjugate: int = 2000  # variables. Pair steps on a smaller block find it in the cache.
    least_conjugate_share: float = 0.5  # of them must be free, and the violation must have to fall
    least_conjugate_fall: float = 10.0  # by this factor, to pay for the preconditioner
    credited_falls: float = 1.0  # tenfold falls: their head start on the usual rate of pair steps
    clipped_share: float = 0.3  # of what will be clipped. A smaller residual ends a run.
    mending_passes: float = 0.05  # pair steps per variable after a run
    conjugate_entry_work: float = 0.02  # of a step, per entry, or twice that beyond the cache, plus
    conjugate_line_work: float = 20.0  # for each line
    preconditioner_line_work: float = 400.0

    # Pair steps.
    least_burst: int = 100  # steps between two extrapolations, which cost about 40 steps each, plus
    burst_share: float = 0.2  # of the free variables, or
    plain_passes: float = 0.7  # of all variables before the first
    most_passes: int = 100  # steps per variable. A block that needs more goes to Newton's method.
    pair_passes_per_fall: float = 1.0  # the usual steps per variable, for a tenfold fall
    step_work: float = 50.0  # of one step, plus
    step_byte_work: float = 0.05  # for each byte in a line of the block, or twice that
    cache_bytes: int = 16 << 20  # if the block is larger than the last cache
    newton_work: float = 5000.0  # of Newton's method, plus
    newton_square_work: float = 5.0  # times the square of the free variables, plus a factorisation
    least_newton_fall: float = 1e4  # of the violation. From here it may be chosen without a trial.
    trials_per_newton: float = 8.0  # Pair steps show their rate within this fraction of that work.

    # The watch on progress.
    least_gain: float = 0.01  # of the objective. That, or half the violation, counts as progress.
    patience_rounds: int = 8  # without progress, which must also have doubled the work so far
    most_slow_growth: float = 8.0  # of the work, without progress even in thorough rounds
    most_fruitless_rounds: int = 5  # without any gain that float64 can see

    # Warm starts along C.
    most_bound_growth: float = 12.0  # After a larger factor, the last answer is no better than 0.
    most_bounded_per_free: float = 1.0  # With fewer on their bounds, the margin is nearly hard.
    most_kept_error: float = 3e-4  # violation. A gradient with more error is computed again.


SETTINGS = SmoSettings()
