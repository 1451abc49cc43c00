"""What the adapters share: options, the clock, and the meaning of a solver's status."""

import math
import signal
import time
from abc import ABC, abstractmethod
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from enum import Enum
from functools import cache
from typing import Any

import numpy as np
from threadpoolctl import ThreadpoolController

from qpsvm.backends.ladder import Rung
from qpsvm.backends.options import Values, in_effect
from qpsvm.backends.protocol import QP_KIND, Answer, Capabilities, Request
from qpsvm.certificate.status import Status
from qpsvm.formulations import Size
from qpsvm.machine.resources import cpu_count
from qpsvm.machine.settings import settings
from qpsvm.qp.problem import QP

# Several solvers read a time limit of 0 as no limit.
_SHORTEST_LIMIT_SECONDS = 1e-6
NEVER_MET = 1e-30  # This tolerance turns a test of infeasibility off.


class Ending(Enum):
    """What a solver's own status means."""

    SOLVED = "it claims an optimum"
    INFEASIBLE = "it claims that no point is feasible"
    UNBOUNDED = "it claims that the objective has no lower bound"
    STALLED = "it gave up, but has a point"
    TIME_LIMIT = "it ran out of time"
    ITERATION_LIMIT = "it ran out of iterations"
    INTERRUPTED = "it caught Ctrl-C"
    FAILED = "it has no point"


_CLAIMS = {Ending.INFEASIBLE: Status.INFEASIBLE, Ending.UNBOUNDED: Status.UNBOUNDED}
_STOPS = {
    Ending.TIME_LIMIT: Status.TIME_LIMIT,
    Ending.ITERATION_LIMIT: Status.ITERATION_LIMIT,
    Ending.INTERRUPTED: Status.FAILED,
    Ending.FAILED: Status.FAILED,
}


def answer_of(ending: Ending, word: str, iterations: int | None = None, **point: Any) -> Answer:
    """Return the answer of a solver that ended so. `point` has x, y, z and z_box."""
    if ending is Ending.INTERRUPTED:
        # OSQP and SCS take the signal for themselves, so it is handed on to Python.
        signal.raise_signal(signal.SIGINT)
    return Answer(
        solver_status=word,
        claims_success=ending is Ending.SOLVED,
        stopped=_STOPS.get(ending),
        claims=_CLAIMS.get(ending),
        iterations=iterations,
        **point,
    )


def public_attributes(holder: Any) -> dict[str, Any]:
    """Return the fields of a library's settings object."""
    fields = {name: getattr(holder, name) for name in dir(holder) if not name.startswith("_")}
    return {name: value for name, value in fields.items() if not callable(value)}


@cache
def _thread_pools(library: str) -> ThreadpoolController:
    """One for each library, since a controller sees only what was loaded before it was made."""
    return ThreadpoolController()


class Library(ABC):
    """A QP solver from another package, as a backend for QPs.

    A subclass names the solver's settings, converts a QP in `build`, and calls the solver in `run`.
    """

    name: str
    description: str
    imports: tuple[str, ...]
    # Above these sizes a solve takes minutes: a QP's variables, and an SVM's rows in each form.
    practical_variables: float = math.inf
    practical_primal_rows: float
    practical_dual_rows: float
    # A sparse solver holds the matrices, their KKT system and its factor, each with indices.
    bytes_per_entry = 100
    stoppable = True
    warm_start = False
    time_limit_option = ""
    threads_option = ""
    has_own_blas = False  # Its threads can be limited only through threadpoolctl.
    # Its tolerances are set to this share of `tol`, since they do not bound the duality gap.
    tolerance_share = 1e-3
    # The rungs of its ladder have tolerances of ten to the minus each of these.
    ladder_digits: tuple[int, ...] = (1, 3, 5, 7, 9, 11, 13)

    def __init__(self) -> None:
        self.capabilities = Capabilities(
            self.description,
            kinds=(QP_KIND,),
            practical_rows=self.practical_variables,
            memory=lambda qp: self.memory(
                Size(qp.n_variables, qp.n_equalities + qp.n_inequalities, qp.n_entries)
            ),
            stoppable=self.stoppable,
            warm_start=self.warm_start,
            imports=self.imports,
            ladder=self.ladder(),
        )

    def ladder(self) -> tuple[Rung, ...]:
        accuracies = (float(f"1e-{digits}") for digits in self.ladder_digits)
        return tuple(Rung(options=self.tolerances(accuracy)) for accuracy in accuracies)

    def memory(self, size: Size) -> float:
        """Return roughly how many bytes the solver needs."""
        return self.bytes_per_entry * size.entries

    @abstractmethod
    def known_options(self) -> Mapping[str, Values]:
        """Return the solver's options, and what each takes."""

    @abstractmethod
    def tolerances(self, accuracy: float) -> dict[str, Any]:
        """Return the solver's own tolerances, set to this accuracy."""

    def tuned(self, request: Request) -> dict[str, Any]:
        """Return our settings, which aim at a gap of `request.tol`."""
        return self.tolerances(self.tolerance_share * request.tol)

    def options(self, request: Request) -> dict[str, Any]:
        """Return the native options in effect, but for the limits on time and threads."""
        known = self.known_options() if request.options else {}
        return in_effect(self.name, request.options, self.tuned(request), known)

    def limits(self, request: Request) -> dict[str, Any]:
        """Return the options that bind the solver to the deadline and to the thread count."""
        limits: dict[str, Any] = {}
        if self.time_limit_option and request.deadline < math.inf:
            limits[self.time_limit_option] = max(request.seconds_left, _SHORTEST_LIMIT_SECONDS)
        if self.threads_option:
            limits[self.threads_option] = settings().threads
        return limits

    @abstractmethod
    def build(self, qp: QP, options: dict[str, Any]) -> Any:
        """Return the QP in the solver's own format. Its time counts as building, not solving."""

    @abstractmethod
    def run(self, qp: QP, built: Any, options: dict[str, Any], request: Request) -> Answer:
        """Set the solver up, run it, and return its last point in the signs of `QP`."""

    def solve(self, qp: QP, request: Request) -> Answer:
        began = time.perf_counter()
        options = self.options(request)
        built = self.build(qp, options)
        build_seconds = time.perf_counter() - began
        if self.stoppable and request.expired():
            answer = answer_of(Ending.TIME_LIMIT, "not started", 0)
        else:
            with self._limited_blas():
                answer = self.run(qp, built, self.limits(request) | options, request)
        # A solver that is stopped early may have no point yet. Zero then stands for it.
        x = np.zeros(qp.n_variables) if answer.x is None else answer.x
        return answer.but(x=x, build_seconds=build_seconds, options=options)

    def _limited_blas(self) -> AbstractContextManager[Any]:
        if self.has_own_blas and settings().threads < cpu_count():
            return _thread_pools(self.name).limit(limits=settings().threads)
        return nullcontext()
