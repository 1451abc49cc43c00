"""`verify`: the certificate, recomputed from the data and never from a solver's state.

With margins m = y (w.phi + b), slacks xi = max(0, 1 - m) and v = sum alpha y phi,

    P - D = |w - v|^2/2 + sum alpha (m - 1 + xi) + sum (C - alpha) xi - b (y.alpha),

so a gap can be traced to a KKT condition and to rows.
"""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance, as_vector
from qpsvm.certificate import Condition
from qpsvm.dual.feasibility import EPS, best_intercepts, feasible_alpha
from qpsvm.kernels.extended import extended_dot, extended_product
from qpsvm.machine.threads import serial_blas
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem, check_is_problem
from qpsvm.svm.hints import find_slips
from qpsvm.svm.witness import verify_witness

MOST_ALLOWANCE = 1e-6


def verify(
    problem: Problem, alpha: Any, b: float | None = None, w: Any = None, tol: float = 1e-8
) -> SVMCertificate:
    """Check any answer against the KKT conditions and the duality gap.

    Without `w` it is built from alpha, and without `b` the middle of the best interval is taken.
    """
    check_is_problem(problem, " For a fitted SVC, call qpsvm.verify_svc(svc, X, y).")
    alpha = as_vector(alpha, "alpha", problem.n_rows)
    if w is not None:
        if not problem.linear:
            raise InputError("Only the linear kernel has a w to check. Leave w out.")
        w = as_vector(np.ravel(w), "w", problem.n_features, "features")
    if b is not None:
        b = float(as_vector(np.ravel(b), "b", 1, "intercept")[0])
    with serial_blas():
        check = partial(certify, w=w, tol=as_tolerance(tol), centred=False)
        certificate = check(problem, alpha, b)
        if certificate.ok:
            return certificate
        if problem.hard_margin and (witness := verify_witness(problem, alpha)).ok:
            return replace(certificate, witness=witness)
        return replace(certificate, hints=find_slips(problem, certificate, check, b))


@dataclass(frozen=True)
class _Products:
    """Everything that needs the data."""

    scores: Floats  # w.phi(x), about the problem's origin
    rounding: Floats  # how far rounding can move each score
    w: Floats | None
    w_square: float
    feasible_square: float  # |v|^2 for the repaired alpha
    mismatch: float = 0.0  # |w - v|
    v_rounding: float = 0.0
    low: Floats | None = None  # in extended precision, what rounding the scores lost

    @property
    def extended(self) -> bool:
        return self.low is not None

    def leads(self, y: Floats, b: float) -> Floats:
        """Return m - 1. At a huge C, a shortfall below the last digit of m still counts."""
        values = self.scores + b
        if self.low is None:
            return y * values - 1
        taken = values - self.scores
        return (y * values - 1) + y * ((self.scores - (values - taken)) + (b - taken) + self.low)


def certify(
    problem: Problem,
    alpha: Floats,
    b: float | None,
    w: Floats | None,
    tol: float,
    centred: bool = True,
    scores: Floats | None = None,
) -> SVMCertificate:
    """`verify` for checked arrays. If `centred`, b is the intercept about the problem's origin.

    `scores`, if given, must be what `kernel_scores` made of this very alpha.
    """
    feasible = feasible_alpha(alpha, problem.y, problem.bounds)
    with np.errstate(all="ignore"):  # A wild answer overflows, and then fails its checks.
        for extended in False, True:
            if problem.linear:
                products = _linear_products(problem, alpha, feasible, w, extended)
            else:
                products = _kernel_products(problem, alpha, feasible, scores, extended)
            intercepts = _intercepts(problem, products, b, centred, rebuilt_w=w is None)
            certificate, doubt = _judge(problem, alpha, feasible, products, intercepts, tol)
            if doubt <= tol or certificate.gap > tol + MOST_ALLOWANCE + 100 * doubt:
                break
    return certificate


def kernel_scores(problem: Problem, alphas: list[Floats]) -> Floats:
    """Return K @ (y alpha) for each alpha, from one float64 pass over K."""
    with serial_blas(), np.errstate(all="ignore"):
        return problem.gram.products(problem.y * np.array(alphas))


def _linear_products(
    problem: Problem, alpha: Floats, feasible: Floats, w: Floats | None, extended: bool
) -> _Products:
    gram = problem.gram

    def combine(multipliers: Floats) -> Floats:
        signed = problem.y * multipliers
        return extended_dot(gram.X.T, signed)[0] if extended else gram.combine(signed)

    v = combine(alpha)
    feasible_v = v if np.array_equal(alpha, feasible) else combine(feasible)
    w = v if w is None else w
    if extended:
        scores, low, sizes = extended_dot(gram.X, w)
    else:
        scores, low, sizes = gram.X @ w, None, gram.lengths * math.sqrt(w @ w)
    mismatch, v_rounding = math.sqrt((w - v) @ (w - v)), 4 * EPS * float(abs(alpha) @ gram.lengths)
    squares = float(w @ w), float(feasible_v @ feasible_v)
    return _Products(scores, EPS * sizes, w, *squares, mismatch, v_rounding, low)


def _kernel_products(
    problem: Problem, alpha: Floats, feasible: Floats, scores: Floats | None, extended: bool
) -> _Products:
    gram, signed = problem.gram, problem.y * alpha
    if extended:
        scores, low, sizes = extended_product(gram, signed, gram.all_rows)
        rounding = EPS * sizes
    else:
        scores = gram.product(signed) if scores is None else scores
        low, rounding = None, gram.rounding(signed)
    w_square, repair = max(0.0, float(signed @ scores)), problem.y * (feasible - alpha)
    repair_square = (abs(repair) @ gram.lengths) ** 2  # an upper bound, and mostly negligible
    if repair_square > 1e-14 * feasible.sum():
        rows = np.flatnonzero(repair)
        moved = (
            extended_product(gram, repair, rows)[0]
            if extended
            else gram.times(rows, rows, repair[rows])
        )
        repair_square = repair[rows] @ moved
    feasible_square = max(0.0, float(w_square + 2 * repair @ scores + repair_square))
    return _Products(scores, rounding, None, w_square, feasible_square, low=low)


def _intercepts(
    problem: Problem, products: _Products, b: float | None, centred: bool, rebuilt_w: bool
) -> tuple[float, float]:
    """Return b about zero and about the origin.

    Far from zero, float64 cannot hold b to the last digit that matters. A given b therefore
    stands for the best of the real numbers within its own rounding.
    """
    origin, w = problem.gram.origin, products.w
    shift = 0.0 if w is None else float(origin @ w)
    if b is None:
        centred_b = sum(best_intercepts(products.scores, problem.y, problem.bounds)) / 2
        return centred_b - shift, centred_b
    if centred or w is None or not origin.any():
        return b - shift * centred, b
    blur = 2 * EPS * float(abs(origin) @ abs(w))
    if rebuilt_w:
        blur = min(blur + math.sqrt(origin @ origin) * products.v_rounding, 100 * blur)
    low, high = best_intercepts(products.scores, problem.y, problem.bounds)
    best = min(max(b + shift, low), high)
    return b, min(max(best, b + shift - blur), b + shift + blur)


def _judge(
    problem: Problem,
    alpha: Floats,
    feasible: Floats,
    products: _Products,
    intercepts: tuple[float, float],
    tol: float,
) -> tuple[SVMCertificate, float]:
    """Return the certificate, and how far rounding could have moved its gap."""
    y, bounds, (b, centred_b) = problem.y, problem.bounds, intercepts
    leads = products.leads(y, centred_b)
    margins, surplus, slacks = leads + 1, np.maximum(leads, 0), np.maximum(-leads, 0)
    noise = products.rounding + EPS * abs(centred_b)
    if problem.hard_margin:
        primal, dual = _hard_bracket(problem, feasible, products)
        scale = max(products.w_square / 2, math.ulp(0))
        slack_terms = np.where(bounds > 0, slacks, 0)
        slack_formula, slack_residual = "m >= 1", slack_terms.max()
        margin_terms = abs(alpha) * (surplus + slacks)
        slack_doubt = noise[(margins <= 1 + noise) & (bounds > 0)].max(initial=0)
    else:
        scale = primal = products.w_square / 2 + float(bounds @ slacks)
        dual = float(feasible.sum()) - products.feasible_square / 2
        room = abs(bounds - alpha)
        slack_terms, margin_terms = room * slacks, abs(alpha) * surplus
        slack_formula, slack_residual = "(C - alpha) xi = 0", slack_terms.sum() / scale
        slack_doubt = room @ (noise * (margins <= 1 + noise)) / scale
    # Rounding a row deep inside the margin moves P and D alike: it earns no allowance.
    weighted_noise = feasible * noise / scale
    floor = slack_doubt + weighted_noise @ (margins >= 1 - noise)
    floor += np.square(products.v_rounding / 4) / scale
    allowance = min(float(floor), MOST_ALLOWANCE) if products.extended and floor > tol else 0.0
    limit = tol + allowance

    gap = (primal - dual) / primal if 0 < primal < math.inf else math.inf
    size = max(float(abs(alpha).max()), math.ulp(0))
    outside = np.maximum(np.maximum(-alpha, alpha - bounds), 0)
    w_norm = math.sqrt(products.w_square)
    unexplained = max(0.0, products.mismatch - products.v_rounding)
    conditions = [
        Condition("box", "0 <= alpha <= C", float(outside.max() / size), tol, outside),
        Condition(
            "balance", "y.alpha = 0", float(abs(y @ alpha) / max(abs(alpha).sum(), size)), tol
        ),
        Condition(
            "stationarity",
            "w = sum alpha y x",
            float(np.divide(unexplained, w_norm)) if unexplained else 0.0,
            math.sqrt(tol),
        ),
        Condition(
            "margin slackness",
            "alpha (m - 1 + xi) = 0",
            float(margin_terms.sum() / scale),
            limit,
            margin_terms,
        ),
        Condition(
            "primal feasibility" if problem.hard_margin else "bound slackness",
            slack_formula,
            float(slack_residual),
            limit,
            slack_terms,
        ),
        Condition("gap", "P = D", abs(gap), limit),
    ]
    certificate = SVMCertificate(
        primal=primal,
        dual=dual,
        gap=math.inf if math.isnan(gap) else abs(gap),
        tol=tol,
        allowance=allowance,
        extended_precision=products.extended,
        conditions={condition.name: condition for condition in conditions},
        alpha=alpha,
        w=products.w,
        b=b,
        centred_b=centred_b,
        w_norm=w_norm,
        margins=margins,
        y=y,
        bounds=bounds,
    )
    return certificate, float(max(floor, weighted_noise.sum()))


def _hard_bracket(problem: Problem, feasible: Floats, products: _Products) -> tuple[float, float]:
    """The best bounds that any multiple of w, and of alpha, gives. They ignore b and scale."""
    used, scores = problem.bounds > 0, products.scores
    half_width = (scores[used & (problem.y > 0)].min() - scores[used & (problem.y < 0)].max()) / 2
    primal = products.w_square / (2 * half_width**2) if half_width > 0 else math.inf
    total = feasible.sum()
    return float(primal), float(total * (total / (2 * products.feasible_square))) if total else 0.0
