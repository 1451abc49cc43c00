"""The few calls to the verifier that a comparison needs, alike for SVMs and QPs."""

import math
from typing import Any, TypeAlias

import numpy as np

from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.qp_rays import find_ray
from qpsvm.base.inputs import as_vector
from qpsvm.certificate.status import Status
from qpsvm.qp.certificate import QPCertificate
from qpsvm.qp.point import Point
from qpsvm.qp.polishing import polished_qp
from qpsvm.qp.problem import QP
from qpsvm.qp.verification import certify_qp, verify_qp
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.problem import SVMProblem
from qpsvm.svm.verification import certify, polished, verify
from qpsvm.svm.witness import verify_witness

AnyProblem: TypeAlias = SVMProblem | QP
AnyCertificate: TypeAlias = SVMCertificate | QPCertificate


def check(problem: AnyProblem, answer: Answer, tol: float) -> AnyCertificate:
    """Verify an answer that came from a solve of this problem. No time is spent on hints."""
    if isinstance(problem, QP):
        assert answer.x is not None
        return certify_qp(problem, Point(answer.x, answer.y, answer.z, answer.z_box), tol)
    alpha = as_vector(answer.alpha, "alpha", problem.n_rows)
    return certify(problem, alpha, answer.b, answer.w, tol, centred=False)


def check_foreign(problem: AnyProblem, answer: Answer, tol: float) -> AnyCertificate:
    """Verify an answer that may have any shapes and types."""
    if isinstance(problem, QP):
        return verify_qp(problem, answer.x, answer.y, answer.z, answer.z_box, tol)
    return verify(problem, answer.alpha, answer.b, answer.w, tol)


def refutation(problem: AnyProblem, answer: Answer, status: str) -> Status | None:
    """Check the proof that comes with this status. Return what it proves, if anything."""
    if isinstance(problem, QP):
        ray = find_ray(problem, Request(), answer.but(claims=Status(status)))
        return ray.status if ray else None
    if problem.hard_margin and verify_witness(problem, answer.alpha).ok:
        return Status.INFEASIBLE
    return None


def after_polishing(problem: AnyProblem, certificate: Any) -> AnyCertificate:
    if isinstance(problem, QP):
        return polished_qp(problem, certificate)
    return polished(problem, certificate, lambda: False)


def largest_error(certificate: AnyCertificate) -> float:
    """The gap, or what the gap is blind to if that is larger, such as an infeasible alpha."""
    residuals = {name: condition.residual for name, condition in certificate.conditions.items()}
    if isinstance(certificate, SVMCertificate):
        for name in "stationarity", "w error":  # These are on the scale of the gap's square root.
            residuals.pop(name, None)
    return float(np.nan_to_num(np.max(list(residuals.values())), nan=math.inf, posinf=math.inf))


def by_quality(certificate: AnyCertificate) -> tuple[bool, float]:
    """A key that sorts answers from the best to the worst."""
    return not certificate.ok, largest_error(certificate)
