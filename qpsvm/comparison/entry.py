"""What one backend brings to a comparison."""

from collections.abc import Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Any

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.solving.solution import Solution

SKIPPED = "skipped"


@dataclass(frozen=True, eq=False)
class Entry:
    """A backend's own alpha, b and w, or the reason why it has none.

    `status` is a `Status`, `skipped` or `memory_limit`. With `infeasible`, alpha is the witness.
    `polished` is never compared: it only serves to prove that the agreed answer is the optimum.
    """

    status: str
    alpha: Floats | None = None
    b: float | None = None
    w: Floats | None = None
    reason: str = ""
    polished: "Entry | None" = None

    @classmethod
    def of(cls, answer: Any) -> "Entry":
        """Take a `Solution`, or any object or mapping with alpha and optionally b and w."""
        if isinstance(answer, Entry):
            return answer
        if isinstance(answer, Solution):
            if answer.status is Status.FAILED:
                return cls(answer.status, reason=answer.message)
            if answer.status is Status.INFEASIBLE:
                return cls(answer.status, answer.alpha)
            own = answer.unpolished
            polished = cls(answer.status, answer.alpha, answer.b, answer.w)
            return cls(
                answer.status, own.alpha, own.b, own.w, "", None if own is answer else polished
            )
        if isinstance(answer, Mapping):
            answer = SimpleNamespace(**answer)
        answer = getattr(answer, "unpolished", answer)
        if not hasattr(answer, "alpha"):
            raise InputError(
                f"A {type(answer).__name__} without alpha is not an answer. Pass a Solution, or "
                "a dict with alpha and optionally b and w."
            )
        b, w = getattr(answer, "b", None), getattr(answer, "w", None)
        return cls(getattr(answer, "status", Status.OPTIMAL), answer.alpha, b, w)

    @property
    def finished(self) -> bool:
        """It has an answer, and neither failed nor ran out of time."""
        return self.alpha is not None and self.status not in (Status.FAILED, Status.TIME_LIMIT)
