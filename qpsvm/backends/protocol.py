"""What a backend is given, and what it returns. It never judges or polishes its own answer."""

from __future__ import annotations

import math
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Protocol, runtime_checkable

from qpsvm.backends.options import POSITIVE, check_options
from qpsvm.base.arrays import Floats
from qpsvm.certificate.status import Status

if TYPE_CHECKING:
    from qpsvm.svm.classification import Problem


@dataclass(frozen=True)
class Capabilities:
    """What a backend supports, and what it costs."""

    description: str = ""
    kernels: tuple[str, ...] = ("linear", "poly", "rbf", "precomputed")
    hard_margin: bool = True
    practical_rows: float = math.inf  # above this, `compare` skips the backend
    memory: Callable[[Problem], float] | None = None  # bytes of the dense matrices it would build
    stoppable: bool = False  # it watches the deadline
    warm_start: bool = False  # it uses the start
    needs_separable: bool = False  # on a hard margin that does not exist it would not return
    merge_duplicates: bool = False  # it wants equal rows merged into one
    imports: tuple[str, ...] = ()  # heavy modules, which are loaded before the clock starts
    extra: str = ""  # the extra that installs them, if they are optional

    def unsupported(self, problem: Problem) -> str | None:
        """Return why the backend cannot take this problem at any size, if it cannot."""
        if problem.kernel.name not in self.kernels:
            return f"it does not support the {problem.kernel.name} kernel"
        if problem.hard_margin and not self.hard_margin:
            return "it does not support a hard margin"
        return None


@dataclass(frozen=True, eq=False)
class Answer:
    """A backend's own alpha, b and w, for the problem that it was given."""

    alpha: Floats
    b: float | None = None  # None: the verifier takes the best b for w
    w: Floats | None = None  # for the linear kernel only; None: built from alpha
    solver_status: str = ""  # the solver's own word
    claims_success: bool = True
    stopped: Status | None = None  # TIME_LIMIT, ITERATION_LIMIT or FAILED, if so
    iterations: int | None = None
    method: str = ""  # for a backend that has several
    build_seconds: float = 0.0  # the part of the time spent building the QP
    options: Mapping[str, Any] = field(default_factory=dict)  # the native options in effect
    # Another try, from the given alpha, for when this answer does not verify.
    retry: Callable[[Floats], Answer | None] | None = None
    # A quicker `solve` for the same problem at a somewhat larger C. It is called at most once.
    resume: Callable[[Problem, Request], Answer] | None = None


@dataclass(frozen=True, eq=False)
class Request:
    tol: float = 1e-8  # the relative gap to aim for
    start: Floats | None = None  # a feasible alpha
    deadline: float = math.inf  # on the clock of time.monotonic
    callback: Callable[[Answer], None] | None = None  # takes the answer so far
    options: Mapping[str, Any] = field(default_factory=dict)  # native, over the backend's own

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def options_over(self, **defaults: float) -> dict[str, Any]:
        """Return the defaults, replaced by the options given, which must be positive numbers."""
        check_options("this backend", self.options, dict.fromkeys(defaults, POSITIVE))
        return defaults | dict(self.options)

    def expired(self) -> bool:
        return self.seconds_left <= 0


@runtime_checkable
class Backend(Protocol):
    """Any object with these members. Every row of the problem it gets has a positive bound.

    `InputError` from `solve` reaches the caller; any other exception becomes the status `failed`.
    """

    @property
    def name(self) -> str: ...

    @property
    def capabilities(self) -> Capabilities: ...

    def solve(self, problem: Problem, request: Request) -> Answer: ...
