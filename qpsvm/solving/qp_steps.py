"""The pipeline's steps for a general QP. The backend always sees the QP as it was stated."""

from typing import Any

import numpy as np

from qpsvm.backends import Answer, Request
from qpsvm.backends.qp_rays import find_ray
from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_vector
from qpsvm.certificate.status import Status
from qpsvm.qp.certificate import QPCertificate
from qpsvm.qp.point import Point
from qpsvm.qp.polishing import polished_qp
from qpsvm.qp.problem import QP
from qpsvm.qp.verification import certify_qp, certify_ray
from qpsvm.solving.steps import NEAR


class QPSteps:
    """See `Steps`. If `verifies_itself`, the backend is our `auto`, whose certificate is kept."""

    def __init__(self, qp: QP, verifies_itself: bool) -> None:
        self.given, self.verifies_itself = qp, verifies_itself

    def start(self, start: Any) -> Floats:
        return as_vector(start, "start", self.given.n_variables, "variables")

    def screen(self, request: Request) -> bool | None:
        return None

    def checked(self, answer: Answer) -> Answer:
        if self.verifies_itself and answer.certificate:
            return answer
        qp = self.given
        if answer.x is None and not (answer.claims or answer.stopped):
            raise InputError("an answer to a QP needs x, as in qpsvm.Answer(x=x)")
        x = np.zeros(qp.n_variables) if answer.x is None else answer.x
        return answer.but(
            x=as_vector(x, "x", qp.n_variables, "variables"),
            y=_multipliers(answer.y, "y", qp.n_equalities, "rows of A"),
            z=_multipliers(answer.z, "z", qp.n_inequalities, "rows of G"),
            z_box=_multipliers(answer.z_box, "z_box", qp.n_variables, "variables"),
            certificate=None,
        )

    def empty_answer(self) -> Answer:
        qp = self.given
        x, y, z = map(np.zeros, (qp.n_variables, qp.n_equalities, qp.n_inequalities))
        return Answer(x=x, y=y, z=z, z_box=x)

    def certify(self, answer: Answer, tol: float) -> Any:
        if answer.certificate:
            if answer.certificate.tol == tol:
                return answer.certificate
            own: Any = answer.certificate
            if own.ray:
                return certify_ray(self.given, own.ray, tol)
            return certify_qp(self.given, own.point, tol)
        if answer.stopped is Status.FAILED:  # No multipliers are sought for what is no answer.
            answer = self.empty_answer()
        assert answer.x is not None
        return certify_qp(self.given, Point(answer.x, answer.y, answer.z, answer.z_box), tol)

    def polish(self, answer: Answer, certificate: QPCertificate, request: Request) -> QPCertificate:
        if answer.certificate or not certificate.excess * certificate.tol <= NEAR:
            return certificate
        return polished_qp(self.given, certificate, request.expired)

    def disprove(
        self, answer: Answer, certificate: QPCertificate, request: Request
    ) -> QPCertificate | None:
        # The search solves linear programmes, so it is spared an answer that is merely inexact.
        is_far = not certificate.excess * certificate.tol <= NEAR
        was_limited = answer.stopped in (Status.TIME_LIMIT, Status.ITERATION_LIMIT)
        if answer.certificate or not (answer.claims or (is_far and not was_limited)):
            return None
        ray = find_ray(self.given, Request(request.tol, deadline=request.deadline), answer)
        return None if ray is None else certify_ray(self.given, ray, certificate.tol)

    def proved_status(self, certificate: QPCertificate) -> Status | None:
        return certificate.ray.status if certificate.ray else None

    def advice(self, certificate: QPCertificate, request: Request) -> str:
        return ""


def _multipliers(values: Any, name: str, length: int, per: str) -> Floats | None:
    """Solvers give an empty array for the multipliers that they do not have."""
    if values is None or (length and not np.size(values)):
        return None
    return as_vector(values, name, length, per)
