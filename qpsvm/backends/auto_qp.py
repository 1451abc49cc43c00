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
from qpsvm.backends.qp_rays import find_ray, own_conflict
from qpsvm.certificate.status import Status
from qpsvm.machine.threads import serial_blas
from qpsvm.qp.certificate import QPCertificate
from qpsvm.qp.point import FullPoint, Point
from qpsvm.qp.polishing import polished_qp
from qpsvm.qp.presolve import RowsAsBounds, WithoutFarLimits, has_far_limits
from qpsvm.qp.problem import QP
from qpsvm.qp.scaling import Rescaled
from qpsvm.qp.structure import Structure, stored_as, structure_of
from qpsvm.qp.verification import certify_qp, certify_ray

_PIQP, _CLARABEL, _HIGHS, _DAQP = Piqp(), Clarabel(), Highs(), Daqp()

# An answer whose residuals are above this is not worth a polish.
_FAR = 1e-3
# After this many failures a ray is sought even though each answer looked near.
_FAILURES_BEFORE_RAY = 3
_MULTIPLIER_TOL = 1e-9  # It leaves the default tolerance of `verify` to the user's x.
_PIQP_ITERATIONS = 250  # its own default
_SMALL_G = 5000  # entries; below this, turning rows into bounds costs more than it saves
_LARGEST_FOR_DAQP = 1000  # variables; its time grows with their third power or more
# Refining each step takes a third of Clarabel's time. With little regularisation it is not needed,
# and the polish supplies the last digits.
_QUICK_SUPERNODAL = {
    "direct_solve_method": "faer",
    "iterative_refinement_enable": False,
    "static_regularization_constant": 1e-12,
}


class Trial(NamedTuple):
    """One run of a library, on the QP as it is or after a change."""

    library: Library
    options: dict[str, Any]
    sparse: bool = True
    change: type[Rescaled | RowsAsBounds | WithoutFarLimits] | None = None
    has_optimum: bool = False


class Judged(NamedTuple):
    """A library's answer, and the certificate of its point."""

    answer: Answer
    certificate: QPCertificate

    @property
    def is_near(self) -> bool:
        return self.certificate.excess * self.certificate.tol <= _FAR

    def reported(self, claims: Status | None = None) -> Answer:
        """Return the answer of `auto`, which claims success only if the certificate holds."""
        return self.answer.but(
            certificate=self.certificate,
            claims_success=self.certificate.ok,
            claims=claims,
            stopped=None,
            **self.certificate.point._asdict(),
        )


def solve_qp(qp: QP, request: Request) -> Answer:
    """Return the first answer that verifies, or a ray, or else the best answer of all trials."""
    request.options_over()  # It refuses any option, since none would suit every library.
    failures: list[Judged] = []
    sought_ray = False
    for trial in _trials(qp, request):
        judged = _verified(*_run(trial, qp, request), qp, request)
        if judged.certificate.ok:
            return judged.reported()
        failures.append(judged)

        # Before more is spent, rule out that there is no optimum to find.
        is_suspect = judged.answer.claims or not judged.is_near
        with serial_blas():
            if not sought_ray and (is_suspect or len(failures) == _FAILURES_BEFORE_RAY):
                sought_ray = True
                ray = find_ray(qp, request, judged.answer)
            else:
                ray = own_conflict(qp, judged.answer)
        if ray:
            return Judged(judged.answer, certify_ray(qp, ray, request.tol)).reported(ray.status)

        best = min(failures, key=lambda failure: failure.certificate.excess)
        if request.callback:
            request.callback(best.reported())
        if request.expired():
            return best.reported().but(stopped=Status.TIME_LIMIT)

    # If no answer came near, a library's unproved word that there is no optimum says the most.
    claimed = [failure for failure in failures if failure.answer.claims]
    if claimed and not best.is_near:
        return claimed[0].reported(claimed[0].answer.claims)
    return best.reported()


def optimal_point(qp: QP) -> Point:
    """Return the best point that `auto` finds, for a verifier that needs its multipliers."""
    answer = solve_qp(qp, Request(_MULTIPLIER_TOL))
    return Point(answer.x, answer.y, answer.z, answer.z_box)


def _trials(qp: QP, request: Request) -> Iterator[Trial]:
    """Yield the runs to try, the quickest first. Each later one fails in other ways."""
    structure, tol = structure_of(qp), request.tol
    if structure.supernodal:
        yield Trial(_CLARABEL, _CLARABEL.tolerances(tol) | _QUICK_SUPERNODAL)
        yield Trial(_CLARABEL, _CLARABEL.tolerances(tol / 100), change=Rescaled)
    # Our tests are relative to each row and to the objective, however small those are.
    usual = _PIQP.tolerances(tol / 10) | {"eps_rel": tol / 100, "eps_duality_gap_abs": tol / 1000}
    careful = _PIQP.tolerances(tol / 1000) | {"iterative_refinement_always_enabled": True}
    has_large_G = not structure.sparse and qp.n_inequalities * qp.n_variables > _SMALL_G
    change = RowsAsBounds if has_large_G else None
    yield Trial(_PIQP, usual | _iterations_left(structure, request), structure.sparse, change)
    if has_far_limits(qp):
        options = usual | _iterations_left(structure, request)
        yield Trial(_PIQP, options, structure.sparse, WithoutFarLimits)
    yield Trial(
        _PIQP, careful | _iterations_left(structure, request), structure.sparse, change=Rescaled
    )
    yield Trial(_CLARABEL, {}, has_optimum=True)
    if qp.is_lp:
        yield Trial(_HIGHS, {})
    yield Trial(_CLARABEL, {}, change=Rescaled, has_optimum=True)
    yield Trial(_PIQP, careful | _iterations_left(structure, request))
    if qp.is_lp:
        yield Trial(_HIGHS, {}, change=Rescaled)
    elif qp.n_variables <= _LARGEST_FOR_DAQP:
        yield Trial(_DAQP, {}, sparse=False, change=Rescaled)


def _iterations_left(structure: Structure, request: Request) -> dict[str, int]:
    """PIQP has no time limit, so it gets as many iterations as seem to fit."""
    if request.seconds_left >= _PIQP_ITERATIONS * structure.step_seconds:
        return {}
    return {"max_iter": 1 + int(max(request.seconds_left, 0) / max(structure.step_seconds, 1e-6))}


def _run(trial: Trial, qp: QP, request: Request) -> tuple[Answer, FullPoint]:
    given = stored_as(qp, trial.sparse)
    change = trial.change(given) if trial.change else None
    if change:
        given = change.qp
    own_request = Request(
        request.tol, deadline=request.deadline, options=trial.options, has_optimum=trial.has_optimum
    )
    try:
        answer = trial.library.solve(given, own_request)
    except Exception as error:  # One library's failure must not cost the others' answers.
        answer = Answer(solver_status=f"{type(error).__name__}: {error}")
    point = Point(answer.x, answer.y, answer.z, answer.z_box).with_zeros(given)
    if change:
        point = change.restored(point)
    method = f"{trial.library.name}, rescaled" if trial.change is Rescaled else trial.library.name
    answer = answer.but(method=method, **point._asdict())
    if trial.change is WithoutFarLimits:  # That a relaxation is unbounded says nothing of the QP.
        answer = answer.but(claims=None)
    return answer, point._replace(x=np.clip(point.x, qp.lb, qp.ub))


def _verified(answer: Answer, point: FullPoint, qp: QP, request: Request) -> Judged:
    """Verify a library's point, and polish it if it is near but fails."""
    with serial_blas():
        own = Judged(answer, certify_qp(qp, point, request.tol))
        if own.certificate.ok or not own.is_near:
            return own
        polished = polished_qp(qp, own.certificate, request.expired)
    if polished is own.certificate:
        return own
    return Judged(answer.but(method=f"{answer.method}, polished"), polished)
