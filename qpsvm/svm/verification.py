"""`verify` for an SVM: the dual's verifier, with the answer in the model's own terms."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from qpsvm.base.arrays import EPS, Floats
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance, as_vector
from qpsvm.certificate import Certificate
from qpsvm.dual.examination import Findings
from qpsvm.dual.polish import GAP_ROUNDING, polish
from qpsvm.dual.problem import KernelDual
from qpsvm.dual.residuals import V_ROUNDINGS
from qpsvm.dual.verifier import is_optimal, verify_dual, with_w_error
from qpsvm.kernels.gram import Gram
from qpsvm.machine.threads import serial_blas
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.hints import find_slips
from qpsvm.svm.problem import SVMProblem, check_is_problem
from qpsvm.svm.reading import read_findings
from qpsvm.svm.recovery import beta_from_w
from qpsvm.svm.witness import verify_witness

_B_ROUNDINGS = 2  # of its terms, by which a b about zero can differ from the true one
_MOST_B_WIDENING = 100  # times that, where the rounding of a rebuilt w adds to it


def verify(
    problem: SVMProblem, alpha: Any, b: float | None = None, w: Any = None, tol: float = 1e-8
) -> SVMCertificate:
    """Check a user's answer. See `qpsvm.verify`."""
    check_is_problem(problem)
    if alpha is None and (w is None or not problem.linear):
        raise InputError("An answer needs `alpha`. For the linear kernel, `w` alone will do.")
    if w is not None:
        if not problem.linear:
            raise InputError("Only the linear kernel has a w to check. Leave w out.")
        w = as_vector(w, "w", problem.n_features, "features", flatten=True)
    if b is not None:
        b = float(as_vector(b, "b", 1, "intercept", flatten=True)[0])
    with serial_blas(), np.errstate(all="ignore"):
        if alpha_is_ours := alpha is None:
            alpha = _alpha_from_w(problem, w)
        alpha = as_vector(alpha, "alpha", problem.n_rows)
        check = partial(certify, w=w, tol=as_tolerance(tol), centred=False)
        certificate = check(problem, alpha, b)
        if certificate.ok:
            return certificate
        if problem.hard_margin and (witness := verify_witness(problem, alpha)).ok:
            return replace(certificate, witness=witness)
        hints = find_slips(problem, certificate, check, b, alpha_is_ours)
        return replace(certificate, hints=hints)


def _alpha_from_w(problem: SVMProblem, w: Floats) -> Floats:
    dual = problem.dual
    w_offset = problem.w_offset(problem.gram, dual.totals)
    dual_w = w if w_offset is None else w - w_offset
    return problem.alpha_of(beta_from_w(dual.variables, problem.gram.X[dual.rows], dual_w))


def certify(
    problem: SVMProblem,
    alpha: Floats,
    b: float | None,
    w: Floats | None,
    tol: float,
    centred: bool = True,
    gram: Gram | None = None,
) -> SVMCertificate:
    """`verify` for checked arrays. If `centred`, b is the intercept about the problem's origin.

    `gram` may be a copy of the problem's that has cached some lines of K.
    """
    problem.check_unchanged()
    dual = problem.dual
    if gram is not None and gram.X is problem.gram.X and gram.kernel is problem.kernel:
        dual = KernelDual(gram, dual.variables)
    b_range = None if b is None else _level_range(problem, alpha, b, w, centred)
    w_offset = problem.w_offset(problem.gram, dual.totals)
    dual_w = w if w is None or w_offset is None else w - w_offset
    findings = None
    if (beta := problem.beta_without_tube(alpha)) is not None:
        without_tube = KernelDual(dual.gram, dual.variables.as_one_group())
        findings = verify_dual(without_tube, beta, dual_w, b_range, tol)
    if findings is None or not is_optimal(findings):
        findings = verify_dual(dual, problem.beta_of(alpha), dual_w, b_range, tol)
    certificate = _read(problem, findings)
    return certificate if b is None or centred else replace(certificate, b=b)


def polished(
    problem: SVMProblem, given: SVMCertificate, stop: Callable[[], bool]
) -> SVMCertificate:
    """Return the certificate of a better answer with exact zeros, or else `given`."""
    dual = _dual_of(problem, given.findings)
    better = polish(dual, given.findings, stop)
    if better is given.findings:
        return given
    certificate = _read(problem, with_w_error(dual, better, better))
    if dual is not problem.dual and problem.beta_without_tube(certificate.alpha) is None:
        return given  # That dual does not limit the sum of |alpha|, which has grown.
    return certificate if certificate.ok or not given.ok else given


def no_worse(new: Certificate, old: Certificate) -> bool:
    if new.ok != old.ok:
        return new.ok
    return new.gap <= old.gap + GAP_ROUNDING and new.primal < math.inf


def _dual_of(problem: SVMProblem, findings: Findings) -> KernelDual:
    """The dual on which these findings were made."""
    dual = problem.dual
    if len(findings.levels) == len(dual.totals):
        return dual
    return KernelDual(dual.gram, dual.variables.as_one_group())


def _read(problem: SVMProblem, findings: Findings) -> SVMCertificate:
    gram, variables = problem.gram, _dual_of(problem, findings).variables
    offset = problem.target_offset(problem.y)
    w_offset = problem.w_offset(gram, variables.totals)
    return read_findings(
        problem.terms, variables, findings, problem.y, offset, w_offset, gram.origin, gram.convexity
    )


def _level_range(
    problem: SVMProblem, alpha: Floats, b: float, w: Floats | None, centred: bool
) -> tuple[float, float]:
    """Return the range of the dual's mean level that a given b stands for.

    Far from zero, float64 cannot hold b to the last digit that matters. So b stands for the best
    of the real numbers within its own rounding.
    """
    gram, offset = problem.gram, problem.target_offset(problem.y)
    level, rounding = b - offset, _B_ROUNDINGS * EPS * abs(offset)
    if problem.linear and not centred and gram.origin.any():
        is_rebuilt, coefficients = w is None, problem.coefficients(alpha)
        if w is None:
            w_offset = problem.w_offset(gram, problem.dual.totals)
            w = gram.combine(coefficients) + (0 if w_offset is None else w_offset)
        level += float(gram.origin @ w)
        rounding += _B_ROUNDINGS * EPS * float(abs(gram.origin) @ abs(w))
        if is_rebuilt:
            w_rounding = V_ROUNDINGS * EPS * float(abs(coefficients) @ gram.lengths)
            rounding = min(
                rounding + math.hypot(*gram.origin) * w_rounding, _MOST_B_WIDENING * rounding
            )
    return level - rounding, level + rounding
