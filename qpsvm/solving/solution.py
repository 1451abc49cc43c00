"""What a solve returns, and what its callback receives."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from qpsvm.backends.protocol import QP_KIND
from qpsvm.base.arrays import Floats
from qpsvm.base.errors import NoModelError
from qpsvm.base.lazy import cached_property
from qpsvm.base.text import html_block
from qpsvm.certificate.status import Status
from qpsvm.svm.decision import DecisionRule
from qpsvm.svm.witness import Witness

_NO_OPTIMUM = Status.INFEASIBLE, Status.UNBOUNDED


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

    Attributes
    ----------
    problem : an SVM problem or a QP
    certificate : Certificate
    status : Status
        What the verifier found, whatever the solver says.
    message : str
        Why the status is not optimal, and what to do next.
    alpha, w, b
        An SVM's answer. If no hard margin exists, alpha holds the witness's weights.
    x, y, z, z_box
        A QP's answer, with Px + q + A'y + G'z + z_box = 0.
    backend, method : str
        The backend's name, and what it chose to run.
    solver_status : str
        The solver's own word for how it ended.
    claim : Status or None
        What that word asserts: `optimal`, `infeasible`, `unbounded`, or nothing.
    iterations : int or None
    options : mapping
        The native options that were in effect.
    timings : Timings
    ran : bool
        False if the backend was not run, since no hard margin exists.
    error : str
        The name of the exception that the backend raised, if it raised one.

    Examples
    --------
    >>> import qpsvm
    >>> solution = qpsvm.solve(qpsvm.Problem([[0.0], [2.0]], ["no", "yes"]))
    >>> print(solution.predict([[3.0]]), round(solution.objective, 6))
    ['yes'] 0.5
    """

    problem: Any
    certificate: Any
    status: Status
    backend: str
    method: str = ""
    solver_status: str = ""
    claim: Status | None = None
    message: str = ""
    iterations: int | None = None
    timings: Timings = Timings()
    options: Mapping[str, Any] = field(default_factory=dict)
    before_polish: "Solution | None" = None
    ran: bool = True
    error: str = ""

    @property
    def unpolished(self) -> "Solution":
        """The backend's own answer."""
        return self.before_polish or self

    @property
    def claims_success(self) -> bool:
        """Whether the solver says that it found the optimum."""
        return self.claim is Status.OPTIMAL

    @property
    def solved(self) -> bool:
        """Whether the backend's own answer verifies, or it rightly said that there is none."""
        if self.status in _NO_OPTIMUM:
            return self.claim is self.status
        return self.unpolished.status is Status.OPTIMAL

    @property
    def has_answer(self) -> bool:
        return self.status not in (*_NO_OPTIMUM, Status.FAILED)

    @property
    def objective(self) -> float:
        """The primal value: infinite if infeasible or unbounded, and NaN if failed."""
        if self.status is Status.FAILED:
            return math.nan
        return math.inf if self.witness else self.certificate.primal

    @property
    def gap(self) -> float:
        return self.certificate.gap if self.has_answer else math.nan

    def _of_svm(self, name: str) -> Any:
        if self.problem.kind == QP_KIND:
            raise AttributeError(f"The solution of a QP has x, y, z and z_box, but no {name}.")
        return self.certificate

    def _of_qp(self, name: str) -> Any:
        if self.problem.kind != QP_KIND:
            raise AttributeError(f"The solution of an SVM has alpha, w and b, but no {name}.")
        return self.certificate

    @property
    def alpha(self) -> Floats:
        return self._of_svm("alpha").alpha

    @property
    def w(self) -> Floats | None:
        return self._of_svm("w").w

    @property
    def b(self) -> float:
        return self._of_svm("b").b

    @property
    def x(self) -> Floats:
        return self._of_qp("x").x

    @property
    def y(self) -> Floats:
        return self._of_qp("y").y

    @property
    def z(self) -> Floats:
        return self._of_qp("z").z

    @property
    def z_box(self) -> Floats:
        return self._of_qp("z_box").z_box

    @property
    def witness(self) -> Witness | None:
        """The proof that an SVM has no hard margin, if that is so."""
        return None if self.problem.kind == QP_KIND else self.certificate.witness

    @cached_property
    def rule(self) -> DecisionRule:
        if self.problem.kind == QP_KIND:
            raise NoModelError("The solution of a QP is no model. Its answer is `x`.")
        if not self.has_answer:
            raise NoModelError(f"The status is {self.status}, so there is no model. {self.message}")
        return DecisionRule.of(self.problem, self.certificate)

    def decision_function(self, X: Any) -> Floats:
        """Return f(x) for each row of X. For a precomputed kernel, X is K(new, training rows)."""
        return self.rule.decision_function(X)

    def predict(self, X: Any) -> NDArray[Any]:
        """Return a label, a value, or +1 and -1 for inliers and outliers, for each row of X."""
        return self.rule.predict(X)

    def __repr__(self) -> str:
        return (
            f"Solution({self.status}, objective={self.objective:.12g}, gap={self.gap:.1e}, "
            f"backend={self.backend!r})"
        )

    def __str__(self) -> str:
        by = f"{self.backend} ({self.method})" if self.method else self.backend
        lines = [str(self.problem), f"{self.status} by {by} in {self.timings.total:.3g} s"]
        if own := self.before_polish:
            lines.append(
                f"{self.backend} itself reached a gap of {own.gap:.1e} ({own.status}); "
                f"polishing took it to {self.gap:.1e}."
            )
        if self.message:
            lines.append(self.message)
        if self.has_answer:
            lines.append(str(self.certificate))
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return html_block(str(self))


@dataclass(frozen=True, eq=False)
class Progress:
    """The state of a running solve. The bounds are verified when first read, which costs a pass.

    Attributes
    ----------
    iteration : int
    seconds : float
        Since the solve began, less the time spent in callbacks.
    lower, upper, gap : float
        The dual value, the primal value and their relative distance. An SVM's optimum lies
        between the two.
    """

    iteration: int
    seconds: float
    _certify: Callable[[], Any] = field(repr=False)

    @cached_property
    def certificate(self) -> Any:
        return self._certify()

    @property
    def lower(self) -> float:
        return self.certificate.dual

    @property
    def upper(self) -> float:
        return self.certificate.primal

    @property
    def gap(self) -> float:
        return self.certificate.gap
