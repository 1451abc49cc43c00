"""What one backend brings to a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from qpsvm.backends.protocol import Answer
from qpsvm.base.errors import InputError
from qpsvm.certificate import Certificate
from qpsvm.certificate.status import Status
from qpsvm.solving.solution import Solution

# Two ends of a run that a solve in this process cannot have.
SKIPPED, MEMORY_LIMIT = "skipped", "memory_limit"
UNFINISHED = Status.FAILED, Status.TIME_LIMIT, MEMORY_LIMIT
NO_OPTIMUM = Status.INFEASIBLE, Status.UNBOUNDED
LIMITS: dict[str, str] = {
    Status.ITERATION_LIMIT: "iteration limit",
    Status.TIME_LIMIT: "time limit",
}
VECTORS = "alpha", "w", "x", "y", "z", "z_box"


@dataclass(frozen=True, eq=False)
class Entry:
    """A backend's own answer, or the reason why it has none.

    Parameters
    ----------
    status : str
        A `Status`, "skipped" or "memory_limit".
    answer : Answer, optional
        If the status is infeasible or unbounded, it holds the witness or the ray.
    reason : str
        Why there is no answer.
    claim : str
        The status that the solver itself asserted, if any.
    polished : Answer, optional
        It is never compared. It only serves to prove that the agreed answer is the optimum.
    tol : float, optional
        The tolerance that this answer is held to, if it is not that of the comparison.

    Examples
    --------
    >>> entry = Entry("skipped", reason="it has no licence")
    """

    status: str
    answer: Answer | None = None
    reason: str = ""
    claim: str = ""
    polished: Answer | None = None
    tol: float | None = None

    @classmethod
    def of(cls, given: Any) -> "Entry":
        """Take a `Solution`, or any object or mapping with alpha, b and w, or with x, y and z."""
        if isinstance(given, Entry):
            return given
        if isinstance(given, Solution):
            return cls._of_solution(given)
        if isinstance(given, Mapping):
            given = SimpleNamespace(**given)
        if not hasattr(given, "alpha") and not hasattr(given, "x"):
            raise InputError(
                f"A {type(given).__name__} without alpha or x is not an answer. Pass a Solution, "
                "or a dict with alpha and optionally b and w, or for a QP with x and optionally "
                "y, z and z_box."
            )
        status = str(getattr(given, "status", Status.OPTIMAL))
        claim = status if status in (Status.OPTIMAL, *NO_OPTIMUM) else ""
        return cls(status, answer_in(given), claim=claim)

    @classmethod
    def _of_solution(cls, solution: Solution) -> "Entry":
        claim, own = str(solution.claim or ""), solution.unpolished
        if solution.status is Status.FAILED:
            return cls(solution.status, reason=solution.message, claim=claim)
        if solution.status in NO_OPTIMUM:
            return cls(solution.status, _proof_in(solution.certificate), claim=claim)
        polished = None if own is solution else answer_in(solution.certificate)
        return cls(solution.status, answer_in(own.certificate), claim=claim, polished=polished)

    @property
    def finished(self) -> bool:
        """It has an answer, and neither failed nor ran out of time."""
        return self.answer is not None and self.status not in UNFINISHED


def answer_in(holder: Any) -> Answer:
    """Copy the answer out of a certificate, or anything else that uses the same names."""
    is_qp = getattr(holder, "x", None) is not None
    names = ("x", "y", "z", "z_box") if is_qp else ("alpha", "b", "w")
    values: dict[str, Any] = {name: getattr(holder, name, None) for name in names}
    return Answer(**values)


def _proof_in(certificate: Certificate) -> Answer:
    ray = getattr(certificate, "ray", None)
    if ray and ray.status is Status.UNBOUNDED:
        return Answer(x=ray.direction)
    return answer_in(certificate)
