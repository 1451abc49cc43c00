"""The verdict on an answer to the dual."""

import math
from dataclasses import replace

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.dual.examination import Findings, examine
from qpsvm.dual.polish import polish
from qpsvm.dual.problem import KernelDual
from qpsvm.dual.residuals import W_ERROR_PER_ROOT_TOL, w_is_proved

_ZERO_W = 1e-7  # of its natural size. A shorter optimal w is zero, and has no relative error.


def verify_dual(
    dual: KernelDual,
    beta: Floats,
    w: Floats | None,
    b_range: tuple[float, float] | None,
    tol: float,
) -> Findings:
    """`examine` an answer, and settle the error of w where its gap does not.

    A small gap bounds the error of w only where |w|^2/2 is a fair part of the objective. Elsewhere
    the answer is polished until its w is proved, and the given w is measured against that one.
    """
    findings = examine(dual, beta, w, b_range, tol)
    if not findings.holds or findings.conclusive:
        return findings
    with np.errstate(all="ignore"):
        return with_w_error(dual, findings, polish(dual, findings, stop=bool))


def with_w_error(dual: KernelDual, findings: Findings, reference: Findings) -> Findings:
    """Bound the error of w by its distance from a reference, plus the reference's own bound."""
    if findings.conclusive or not findings.holds:
        return findings
    size, natural = reference.figures.w_norm, _natural_w_norm(dual, reference.beta)
    uncertainty = reference.figures.w_error * size if size else 0.0
    if size <= _ZERO_W * natural:
        size = natural
    error = np.divide(_w_distance(dual, findings, reference) + uncertainty, size)
    return replace(findings, measured_w_error=min(float(error), findings.figures.w_error))


def is_optimal(findings: Findings) -> bool:
    error, limit = findings.measured_w_error, w_error_limit(findings.tol)
    proved = w_is_proved(findings.figures, findings.tol) if error is None else error <= limit
    return findings.holds and proved


def w_error_limit(tol: float) -> float:
    return W_ERROR_PER_ROOT_TOL * math.sqrt(tol)


def _natural_w_norm(dual: KernelDual, beta: Floats) -> float:
    """|w| if its terms did not cancel, or the |w| that moves a row by its target, if less."""
    lengths, used = dual.gram.lengths[dual.rows], dual.bounds > 0
    largest = np.maximum(abs(beta) @ lengths, dual.bounds.max() * lengths[used].mean())
    return float(np.fmin(largest, abs(dual.target[used]).mean() / lengths[used].mean()))


def _w_distance(dual: KernelDual, first: Findings, second: Findings) -> float:
    if first.w is not None and second.w is not None:
        return float(np.linalg.norm(first.w - second.w))
    change = dual.coefficients(first.beta - second.beta)
    rows = np.flatnonzero(change)
    if first.extended or second.extended:
        return float(np.sqrt(abs(change[rows] @ dual.gram.extended_product(change, rows).high)))
    return float(np.sqrt(abs(change[rows] @ dual.gram.times(rows, rows, change[rows], len(rows)))))
