"""What a solve returns, and what its callback receives."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from numpy.typing import NDArray

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import NoModelError
from qpsvm.base.text import html_block
from qpsvm.certificate.status import Status
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.witness import Witness


@dataclass(frozen=True)
class Timings:
    """Seconds spent on each step. Compilation and imports are in none of them."""

    build: float = 0.0
    solve: float = 0.0
    polish: float = 0.0
    verify: float = 0.0

    @property
    def total(self) -> float:
        return self.build + self.solve + self.polish + self.verify


@dataclass(frozen=True, eq=False, repr=False)
class Solution:
    """An answer and its certificate, in the caller's rows and units.

    If the status is `infeasible`, alpha holds the witness's weights.
    """

    problem: Problem
    certificate: SVMCertificate
    status: Status
    backend: str
    method: str = ""  # what the backend chose to run
    solver_status: str = ""  # the solver's own word
    claims_success: bool = False  # what that word means
    message: str = ""  # why the status is not optimal, and what to do next
    iterations: int | None = None
    timings: Timings = Timings()
    options: Mapping[str, Any] = field(default_factory=dict)
    before_polish: "Solution | None" = None

    @property
    def unpolished(self) -> "Solution":
        """The backend's own answer."""
        return self.before_polish or self

    @property
    def alpha(self) -> Floats:
        return self.certificate.alpha

    @property
    def w(self) -> Floats | None:
        return self.certificate.w

    @property
    def b(self) -> float:
        return self.certificate.b

    @property
    def witness(self) -> Witness | None:
        return self.certificate.witness

    @property
    def has_answer(self) -> bool:
        return self.status not in (Status.INFEASIBLE, Status.FAILED)

    @property
    def objective(self) -> float:
        """The primal value: infinite if infeasible, NaN if failed."""
        if self.has_answer:
            return self.certificate.primal
        return math.inf if self.status is Status.INFEASIBLE else math.nan

    @property
    def gap(self) -> float:
        return self.certificate.gap if self.has_answer else math.nan

    @cached_property
    def rule(self) -> DecisionRule:
        if not self.has_answer:
            raise NoModelError(f"The status is {self.status}, so there is no model. {self.message}")
        return DecisionRule.of(self.problem, self.certificate)

    def decision_function(self, X: Any) -> Floats:
        return self.rule.decision_function(X)

    def predict(self, X: Any) -> NDArray[Any]:
        return self.rule.predict(X)

    def __repr__(self) -> str:
        return (
            f"Solution({self.status}, objective={self.objective:.12g}, gap={self.gap:.1e}, "
            f"backend={self.backend!r})"
        )

    def __str__(self) -> str:
        by = f"{self.backend} ({self.method})" if self.method else self.backend
        head = f"{self.problem}\n{self.status} by {by} in {self.timings.total:.3g} s"
        report = str(self.certificate) if self.has_answer else ""
        return "\n".join(filter(None, [head, self.message, report]))

    def _repr_html_(self) -> str:
        return html_block(str(self))


@dataclass(frozen=True, eq=False)
class Progress:
    """The state of a running solve. The bounds are verified when first read, which costs a pass."""

    iteration: int
    seconds: float  # since the solve began, less the time spent in callbacks
    _certify: Callable[[], SVMCertificate] = field(repr=False)

    @cached_property
    def certificate(self) -> SVMCertificate:
        return self._certify()

    @property
    def lower(self) -> float:
        """The optimum is at least this."""
        return self.certificate.dual

    @property
    def upper(self) -> float:
        """The optimum is at most this."""
        return self.certificate.primal

    @property
    def gap(self) -> float:
        return self.certificate.gap
