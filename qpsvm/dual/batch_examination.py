"""Examine many answers in compiled code, in float64. `examination` serves those that need more."""

from typing import NamedTuple

from qpsvm.base.arrays import EPS
from qpsvm.dual.feasibility import repair
from qpsvm.dual.levels import group_interval
from qpsvm.dual.problem import DualBatch, compiled_dual_at
from qpsvm.dual.residuals import N_LINES, Products, holds, kernel_squares, measure, w_is_proved
from qpsvm.kernels.operator import Operator, ProductScratch, multiply_own
from qpsvm.machine.intrinsics import as_matrix
from qpsvm.machine.jit import compiled, subroutine
from qpsvm.machine.signatures import DoubleMatrixOut, Doubles, DoublesOut, Longs, record
from qpsvm.machine.team import Team

_holds, _w_is_proved = subroutine(holds), subroutine(w_is_proved)
SCRATCH_LINES = N_LINES + 5


@record
class Verdicts(NamedTuple):
    """One line, or one value, for each dual."""

    figures: DoubleMatrixOut
    levels: DoubleMatrixOut
    conclusive: DoublesOut  # 1 if the answer is proved optimal, and otherwise 0


@compiled
def compute_scores(
    team: Team,
    K: Operator,
    first_copy: Longs,
    batch: DualBatch,
    chosen: Longs,
    beta: Doubles,
    scores: DoublesOut,
    scratch: ProductScratch,
) -> None:
    """Write K beta for the variables of the chosen duals."""
    for k in chosen:
        first, end = batch.starts[k], batch.starts[k + 1]
        multiply_own(
            team, K, first_copy, batch.rows[first:end], beta[first:end], scores[first:end], scratch
        )


@compiled
def examine_duals(
    batch: DualBatch,
    chosen: Longs,
    all_beta: Doubles,
    all_scores: Doubles,
    lengths: Doubles,
    rounding_scale: Doubles,
    tol: float,
    scratch: DoublesOut,
    verdicts: Verdicts,
) -> None:
    """Write the verdicts on the chosen duals. `lengths` and `rounding_scale` are the Gram's.

    `scratch` has SCRATCH_LINES values per variable, and begins with the last dual's `by_variable`.
    """
    for k in chosen:
        dual, first, end = compiled_dual_at(batch, k), batch.starts[k], batch.starts[k + 1]
        beta, scores, lines = (
            all_beta[first:end],
            all_scores[first:end],
            as_matrix(scratch, SCRATCH_LINES, end - first),
        )
        feasible, own_lengths, rounding = lines[N_LINES], lines[N_LINES + 1], lines[N_LINES + 2]
        size = 0.0
        for i in range(len(beta)):
            own_lengths[i] = lengths[dual.rows[i]]
            size += abs(beta[i]) * own_lengths[i]
        for i in range(len(beta)):
            rounding[i] = EPS * (size * rounding_scale[dual.rows[i]] + abs(dual.target[i]))
        repair(dual, beta, feasible)
        w_square, cross, repair_square = kernel_squares(beta, feasible, scores, own_lengths)
        levels = verdicts.levels[k]
        for group in range(len(levels)):
            low, high = group_interval(dual, scores, group, lines[N_LINES + 3 :])
            levels[group] = (low + high) / 2
        products = Products(
            scores,
            scores[:0],
            rounding,
            own_lengths,
            w_square,
            w_square + cross + repair_square,
            0.0,
            0.0,
        )
        figures = measure(dual, beta, feasible, products, levels, tol, lines[:N_LINES])
        for place in range(len(figures)):
            verdicts.figures[k, place] = figures[place]
        verdicts.conclusive[k] = (
            _holds(figures, tol) and _w_is_proved(figures, tol) and figures.doubt <= tol
        )
