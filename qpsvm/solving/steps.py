"""The steps of the pipeline that depend on the kind of problem."""

from typing import Any, Protocol

from qpsvm.backends import Answer, Request
from qpsvm.base.arrays import Floats
from qpsvm.certificate.status import Status

# An answer is near the optimum, and may be polished, if no relative residual is above this.
# Solvers at their default tolerances come this near; one that did little or nothing does not.
NEAR = 1e-2


class Steps(Protocol):
    """`SVMSteps` or `QPSteps`. Certificates are always those of the problem as it was stated."""

    @property
    def given(self) -> Any:
        """The problem that the backend sees."""

    def start(self, start: Any) -> Floats:
        """Check the caller's start, and return it in the backend's terms."""

    def screen(self, request: Request) -> bool | None:
        """Before the backend runs: whether an optimum exists, or None if that is not known.

        After False, the backend is not run.
        """

    def checked(self, answer: Answer) -> Answer:
        """Return a copy with finite arrays of the right shapes, or raise InputError."""

    def empty_answer(self) -> Answer:
        """Return the zeros that stand for an answer when there is none."""

    def certify(self, answer: Answer, tol: float) -> Any:
        """Return the certificate of a checked answer."""

    def polish(self, answer: Answer, certificate: Any, request: Request) -> Any:
        """Return a better certificate if the answer is near the optimum, or else the same one."""

    def disprove(self, answer: Answer, certificate: Any, request: Request) -> Any:
        """After an answer has failed: the certificate that no optimum exists, or None."""

    def proved_status(self, certificate: Any) -> Status | None:
        """`INFEASIBLE` or `UNBOUNDED`, if the certificate proves that."""

    def advice(self, certificate: Any, request: Request) -> str:
        """What to change in a problem whose answer is inaccurate, or optimal but useless."""
