"""What is sent to a worker, and what comes back."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from qpsvm.backends.protocol import Answer
from qpsvm.base.arrays import Floats, Matrix
from qpsvm.comparison.checking import AnyProblem
from qpsvm.comparison.entry import NO_OPTIMUM, SKIPPED, UNFINISHED
from qpsvm.data.building import build_problem
from qpsvm.data.settings import Settings
from qpsvm.qp.problem import QP

MB = 1 << 20


@dataclass(frozen=True, eq=False)
class SVMInput:
    """What an SVM problem is built from. A built one holds caches, which should not travel."""

    X: Matrix
    y: NDArray[Any] | None
    sample_weight: Floats | None
    settings: Settings


def build(given: QP | SVMInput) -> AnyProblem:
    if isinstance(given, QP):
        return given
    return build_problem(given.X, given.y, given.settings, given.sample_weight)


@dataclass(frozen=True, eq=False)
class Task:
    """One solve. It carries its data, so a worker needs no shared folder."""

    problem: QP | SVMInput
    backend: str
    options: dict[str, Any]
    aim: float | None  # the accuracy that the backend is asked for; None: tol
    tol: float
    presolve: bool
    polish: bool
    time_limit: float
    memory_limit: float | None  # MB
    threads: int | None
    skip_impractical: bool
    trace: bool = False  # record the gap against time

    @property
    def kind(self) -> str:
        return QP.kind if isinstance(self.problem, QP) else self.problem.settings["type"]


@dataclass(frozen=True, eq=False)
class Outcome:
    """How one solve ended. Where the status is infeasible or unbounded, `own` is the proof."""

    status: str
    reason: str = ""
    reusable: bool = True  # not if the machine's state may have caused it
    refused_options: bool = False  # the backend raised InputError
    ran: bool = True  # not if it was skipped, or would never have returned
    solver_status: str = ""
    claim: str = ""  # the status that the solver itself asserted, if any
    at_iteration_limit: bool = False  # the solver said so, even if its answer verifies
    method: str = ""
    iterations: int | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those in effect
    seconds: float | None = None  # without the verifier's pass
    phases: dict[str, float] = field(default_factory=dict)  # build, solve, polish and verify
    peak_mb: float | None = None
    own: Answer | None = None
    polished: Answer | None = None  # None if polishing was off, or changed nothing
    trace: list[tuple[float, float]] = field(default_factory=list)  # seconds and gap
    environment: dict[str, Any] = field(default_factory=dict)
    imports: dict[str, str] = field(default_factory=dict)  # a signature of each imported file

    @property
    def completed(self) -> bool:
        """It came to its own end, so repeating it would say something about its time."""
        return self.status != SKIPPED and self.status not in UNFINISHED

    @property
    def has_point(self) -> bool:
        """`own` is a try at the optimum, and not a proof that none exists."""
        return self.own is not None and self.status not in NO_OPTIMUM
