"""What a backend says about its run, and the status that its answer earns."""

from typing import Any

from qpsvm.backends import Answer, Request
from qpsvm.certificate.status import Status
from qpsvm.solving.steps import Steps

_WHY_NOT_OPTIMAL = {
    Status.TIME_LIMIT: "The time limit was reached. Allow more time, or go on from this answer "
    "with `start`.",
    Status.ITERATION_LIMIT: "The solver reached its iteration limit.",
    Status.INACCURATE: "The solver stopped short of the optimum.",
}


def with_plain_fields(answer: Answer) -> Answer:
    """Return the answer with its account of the run in the documented types."""
    stopped, claims = answer.stopped, answer.claims
    if stopped not in (None, Status.TIME_LIMIT, Status.ITERATION_LIMIT, Status.FAILED):
        raise ValueError(f"stopped is time_limit, iteration_limit or failed, not {stopped!r}")
    if claims not in (None, Status.INFEASIBLE, Status.UNBOUNDED):
        raise ValueError(f"claims is infeasible or unbounded, not {claims!r}")
    build_seconds = float(answer.build_seconds or 0)
    return answer.but(
        solver_status=str(answer.solver_status),
        claims_success=bool(answer.claims_success) and not (stopped or claims),
        stopped=stopped and Status(stopped),
        claims=claims and Status(claims),
        iterations=None if answer.iterations is None else int(answer.iterations),
        method=str(answer.method),
        build_seconds=build_seconds if build_seconds > 0 else 0.0,
        options=dict(answer.options or {}),
    )


def status_of(
    answer: Answer, certificate: Any, steps: Steps, request: Request
) -> tuple[Status, str]:
    """Return the status that the certificate earns, and the reason if it is not optimal."""
    if proved := steps.proved_status(certificate):
        return proved, str(certificate)
    if answer.claims:
        return Status.FAILED, (
            f"The solver says that the problem is {answer.claims} ({answer.solver_status}), "
            "but no proof of that holds. Try another backend."
        )
    if answer.stopped is Status.FAILED:
        return Status.FAILED, f"The solver reported: {answer.solver_status}"
    if certificate.ok:
        return Status.OPTIMAL, steps.advice(certificate, request)
    status = answer.stopped or Status.INACCURATE
    failed = ", ".join(condition.name for condition in certificate.failures)
    message = f"{_WHY_NOT_OPTIMAL[status]} The gap is {certificate.gap:.1e}; failed: {failed}."
    if status is Status.INACCURATE:
        message = f"{message} {steps.advice(certificate, request)}".strip()
    return status, message
