"""Examine an answer: its products are recomputed from the data, never taken from a solver."""

import math
from dataclasses import dataclass

import numpy as np

from qpsvm.base.arrays import EPS, Floats
from qpsvm.dual.feasibility import feasible_beta
from qpsvm.dual.levels import best_levels
from qpsvm.dual.problem import KernelDual
from qpsvm.dual.residuals import (
    LEADS,
    MOST_ALLOWANCE,
    N_LINES,
    V_ROUNDINGS,
    Figures,
    Products,
    holds,
    kernel_squares,
    measure,
    w_is_proved,
)
from qpsvm.kernels.extended import extended_dot
from qpsvm.machine import workspace
from qpsvm.machine.signatures import NO_DOUBLES

_NEGLIGIBLE_REPAIR = 1e-14  # of |w|^2. Up to here, an upper bound on the repair's square will do.
_HOPELESS = 100  # times the doubt. A gap that is further off fails in any precision.


@dataclass(frozen=True, eq=False)
class Findings:
    """What the verifier found out about one answer to a dual."""

    beta: Floats
    w: Floats | None  # for the linear kernel
    levels: Floats
    scores: Floats  # w.phi(x) of each variable's row
    by_variable: Floats  # the lines that `residuals` names
    figures: Figures
    tol: float
    extended: bool  # whether it took extended precision
    measured_w_error: float | None = None  # set where w had to be compared with a better answer

    @property
    def leads(self) -> Floats:
        return self.by_variable[LEADS]

    @property
    def holds(self) -> bool:
        return holds(self.figures, self.tol)

    @property
    def conclusive(self) -> bool:
        """The conditions hold, and bound the error of w too."""
        return self.holds and w_is_proved(self.figures, self.tol)


def examine(
    dual: KernelDual,
    beta: Floats,
    w: Floats | None,
    b_range: tuple[float, float] | None,
    tol: float,
) -> Findings:
    """Examine in float64 and, if rounding leaves the verdict in doubt, in extended precision.

    Without `w` it is built from beta. b is the best in `b_range`, if that is given.
    """
    variables, feasible = dual.variables, feasible_beta(dual.variables, beta)
    by_variable = workspace.empty((N_LINES, len(beta)))
    with np.errstate(all="ignore"):  # A wild answer overflows, and then fails its conditions.
        for extended in False, True:
            if dual.gram.linear:
                products, used_w = _linear_products(dual, beta, feasible, w, extended)
            else:
                products, used_w = _kernel_products(dual, beta, feasible, extended), None
            levels = best_levels(variables, products.scores, b_range)
            figures = measure(variables, beta, feasible, products, levels, tol, by_variable)
            if (
                figures.doubt <= tol
                or figures.gap > tol + MOST_ALLOWANCE + _HOPELESS * figures.doubt
            ):
                break
    return Findings(beta, used_w, levels, products.scores, by_variable, figures, tol, extended)


def _linear_products(
    dual: KernelDual, beta: Floats, feasible: Floats, w: Floats | None, extended: bool
) -> tuple[Products, Floats]:
    gram = dual.gram

    def combine(multipliers: Floats) -> Floats:
        coefficients = dual.coefficients(multipliers)
        return extended_dot(gram.X.T, coefficients).high if extended else gram.combine(coefficients)

    v = combine(beta)
    feasible_v = v if np.array_equal(beta, feasible) else combine(feasible)
    w, lengths = v if w is None else w, dual.by_variable(gram.lengths)
    if extended:
        scores, low, sizes = (dual.by_variable(line) for line in extended_dot(gram.X, w))
    else:
        scores, low, sizes = dual.by_variable(gram.X @ w), NO_DOUBLES, lengths * math.sqrt(w @ w)
    mismatch = 0.0 if w is v else math.sqrt((w - v) @ (w - v))
    # A dual with a constant has had an offset taken out of w, and w was rounded with it in.
    offset = math.sqrt(2 * abs(dual.variables.constant))
    v_rounding = V_ROUNDINGS * EPS * (float(abs(beta) @ lengths) + offset)
    rounding = EPS * (sizes + offset * lengths if offset else sizes)
    squares = float(w @ w), float(feasible_v @ feasible_v)
    return Products(scores, low, rounding, lengths, *squares, mismatch, v_rounding), w


def _kernel_products(dual: KernelDual, beta: Floats, feasible: Floats, extended: bool) -> Products:
    gram, coefficients = dual.gram, dual.coefficients(beta)
    if extended:
        scores, low, sizes = (
            dual.by_variable(line) for line in gram.extended_product(coefficients, gram.all_rows)
        )
        rounding = EPS * sizes
    else:
        scores = gram.own_product(dual.rows, beta)
        low, rounding = NO_DOUBLES, dual.by_variable(gram.rounding(coefficients))
    lengths = dual.by_variable(gram.lengths)
    w_square, cross, repair_square = kernel_squares(beta, feasible, scores, lengths)
    if repair_square > _NEGLIGIBLE_REPAIR * abs(w_square):
        change = dual.coefficients(feasible - beta)
        moved = np.flatnonzero(change)
        if extended:
            repair_square = float(change[moved] @ gram.extended_product(change, moved).high)
        else:
            repair_square = float(
                change[moved] @ gram.times(moved, moved, change[moved], len(moved))
            )
    feasible_square = float(w_square + cross + repair_square)
    return Products(scores, low, rounding, lengths, w_square, feasible_square, 0.0, 0.0)
