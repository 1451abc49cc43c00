"""`auto` for a QP: choose a library by the structure, verify, and turn to another if that fails."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from qpsvm.backends.libraries.adapter import Library
from qpsvm.backends.libraries.clarabel import Clarabel
from qpsvm.backends.libraries.daqp import Daqp
from qpsvm.backends.libraries.highs import Highs
from qpsvm.backends.libraries.piqp import Piqp
from qpsvm.backends.protocol import Answer, Request
from qpsvm.backends.qp_rays import find_ray
from qpsvm.certificate.status import Status
from qpsvm.qp.certificate import QPCertificate
from qpsvm.qp.point import Point
from qpsvm.qp.polishing import polished_qp
from qpsvm.qp.problem import QP
from qpsvm.qp.scaling import Rescaled
from qpsvm.qp.structure import Factorisation, best_factorisation, stored_as
from qpsvm.qp.verification import certify_qp, certify_ray

_PIQP, _CLARABEL, _HIGHS, _DAQP = Piqp(), Clarabel(), Highs(), Daqp()

# An answer whose residuals are above this is not polished, and suggests that there is no optimum.
_FAR = 1e-3
_LARGEST_FOR_DAQP = 1000  # variables; its time grows with their third power or more


class Trial(NamedTuple):
    """One run of a library, on the QP as it is or in better units."""

    library: Library
    options: dict[str, Any]
    sparse: bool
    rescaled: bool = False
    has_optimum: bool = False

    @property
    def name(self) -> str:
        return f"{self.library.name}, rescaled" if self.rescaled else self.library.name


def solve_qp(qp: QP, request: Request) -> Answer:
    """Return the first answer that verifies, or else the best one, with its certificate."""
    request.options_over()  # It refuses any option, since none would suit every library.
    best: tuple[Answer, QPCertificate] | None = None
    sought_ray = False
    for trial in _trials(qp, request):
        answer = _run(trial, qp, request)
        certificate = certify_qp(
            qp, Point(answer.x, answer.y, answer.z, answer.z_box).with_zeros(qp), request.tol
        )
        is_far = not certificate.excess * request.tol <= _FAR
        if not certificate.ok and not is_far:
            certificate = polished_qp(qp, certificate, request.expired)
            if certificate.ok:
                answer = answer.but(method=f"{answer.method}, polished")
        if not certificate.ok and (answer.claims or is_far) and not sought_ray:
            sought_ray = True
            if ray := find_ray(qp, request, answer):
                proof = certify_ray(qp, ray, request.tol)
                return _with(answer, proof).but(claims=ray.status)
        if best is None or certificate.excess < best[1].excess:
            best = answer, certificate
        if request.callback:
            request.callback(_with(*best))
        if certificate.ok:
            break
        if request.expired():
            return _with(*best).but(stopped=Status.TIME_LIMIT)
    assert best is not None
    return _with(*best)


def _trials(qp: QP, request: Request) -> Iterator[Trial]:
    """Yield the runs to try, the quickest first. Each later one differs where the others fail."""
    factorisation = best_factorisation(qp)
    sparse = factorisation is not Factorisation.DENSE
    tol = request.tol
    piqp = _PIQP.tolerances(tol / 10) | {"eps_rel": tol / 100}
    clarabel = _CLARABEL.tolerances(tol / 100)
    if factorisation is Factorisation.SUPERNODAL:
        yield Trial(_CLARABEL, clarabel, sparse)
        yield Trial(_CLARABEL, {}, sparse, rescaled=True, has_optimum=True)
    yield Trial(_PIQP, piqp, sparse)
    careful = _PIQP.tolerances(tol / 1000) | {"iterative_refinement_always_enabled": True}
    yield Trial(_PIQP, careful, sparse, rescaled=True)
    if qp.is_lp:
        yield Trial(_HIGHS, {}, True)
    yield Trial(_CLARABEL, {}, True, has_optimum=True)
    yield Trial(_CLARABEL, {}, True, rescaled=True, has_optimum=True)
    yield Trial(_PIQP, careful, True)
    if qp.is_lp:
        yield Trial(_HIGHS, {}, True, rescaled=True)
    elif qp.n_variables <= _LARGEST_FOR_DAQP:
        yield Trial(_DAQP, {}, False, rescaled=True)


def _run(trial: Trial, qp: QP, request: Request) -> Answer:
    scaled = Rescaled(qp) if trial.rescaled else None
    given = stored_as(scaled.qp if scaled else qp, trial.sparse)
    inner = Request(
        request.tol, deadline=request.deadline, options=trial.options, has_optimum=trial.has_optimum
    )
    answer = trial.library.solve(given, inner)
    point = Point(answer.x, answer.y, answer.z, answer.z_box).with_zeros(qp)
    if scaled:
        point = scaled.restored(point)
    point = point._replace(x=np.clip(point.x, qp.lb, qp.ub))
    return answer.but(method=trial.name, **point._asdict())


def _with(answer: Answer, certificate: QPCertificate) -> Answer:
    """The answer of `auto` claims what its certificate shows, whatever the library said."""
    return answer.but(
        certificate=certificate,
        claims_success=certificate.ok,
        claims=None,
        stopped=None,
        **certificate.point._asdict(),
    )
