"""What is sent to a worker, and what comes back."""

from dataclasses import dataclass, field
from typing import Any

from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.certificate.status import Status
from qpsvm.comparison.entry import SKIPPED
from qpsvm.kernels import Kernel

MEMORY_LIMIT = "memory_limit"
VERIFIED = (Status.OPTIMAL, Status.INFEASIBLE)
MB = 1 << 20


@dataclass(frozen=True, eq=False)
class Task:
    """One solve. It carries its data, so a worker needs no shared folder."""

    X: Matrix
    y: NDArray[Any]
    C: float
    kernel: Kernel
    backend: str
    options: dict[str, Any]
    polish: bool
    tol: float
    time_limit: float
    memory_limit: float | None  # MB
    threads: int | None
    skip_impractical: bool
    trace: bool = False  # record the gap against time


@dataclass(frozen=True, eq=False)
class Point:
    """An answer, with the verifier's word for it. If that is `infeasible`, alpha is the witness."""

    status: str
    alpha: Floats
    b: float | None = None
    w: Floats | None = None


@dataclass(frozen=True, eq=False)
class Outcome:
    status: str
    reason: str = ""
    reusable: bool = True  # not if the machine's state caused it, which may pass
    refused_options: bool = False  # the backend raised InputError
    solver_status: str = ""
    claims_success: bool = False
    method: str = ""
    iterations: int | None = None
    options: dict[str, Any] = field(default_factory=dict)  # those in effect
    seconds: float | None = None
    phases: dict[str, float] = field(default_factory=dict)  # build, solve, polish and verify
    peak_mb: float | None = None
    own: Point | None = None
    polished: Point | None = None  # None if polishing changed nothing
    trace: list[tuple[float, float]] = field(default_factory=list)  # seconds and gap
    environment: dict[str, Any] = field(default_factory=dict)

    @property
    def completed(self) -> bool:
        """It came to its own end, so repeating it would say something about its time."""
        return self.status not in (SKIPPED, MEMORY_LIMIT, Status.TIME_LIMIT, Status.FAILED)
