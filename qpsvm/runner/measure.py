"""What runs inside a worker process: `stage` a task off the clock, then `solve` it on the clock."""

import faulthandler
import gc
import json
import math
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache

from threadpoolctl import threadpool_limits

from qpsvm.backends.admission import load_solver, refusal
from qpsvm.backends.protocol import Answer, Backend, Request
from qpsvm.backends.registry import AutoForQP, get_backend
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.comparison import Entry, skip_reason
from qpsvm.comparison.checking import AnyProblem
from qpsvm.comparison.entry import MEMORY_LIMIT, SKIPPED
from qpsvm.comparison.results import own_seconds
from qpsvm.machine.settings import configure
from qpsvm.runner import memory
from qpsvm.runner.imports import imported_files
from qpsvm.runner.task import MB, Outcome, Task, build
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Progress, Solution

_TRACE_SPACING = 1.15  # Each point of a trace costs a pass of the verifier.
_GRACE_SECONDS = 10  # for the supervisor to kill this process, before it ends by itself
_LONGEST_TIMER = 1e6  # seconds; faulthandler refuses an infinite wait
_staged: list[tuple[Task, AnyProblem, int]] = []


class _Watched:
    """The backend, noting whether it stops at its iteration limit.

    A solution that verifies does not tell, but its answer may fail at a tighter tolerance.
    """

    def __init__(self, backend: Backend) -> None:
        self.backend, self.name, self.capabilities = backend, backend.name, backend.capabilities
        self.at_iteration_limit = False

    def solve(self, problem: AnyProblem, request: Request) -> Answer:
        answer = self.backend.solve(problem, request)
        if isinstance(answer, Answer) and not answer.retry:  # A retry may replace this answer.
            self.at_iteration_limit = str(answer.stopped) == Status.ITERATION_LIMIT
        return answer


@cache
def _load(name: str, kind: str, threads: int | None) -> Backend:
    backend = get_backend(name, kind)
    with suppress(ImportError):  # `refusal` words this.
        load_solver(backend)
    configure(threads=threads)
    threadpool_limits(threads)
    gc.freeze()  # or each collection would walk all the imported modules
    return backend


def stage(task: Task) -> int | Outcome:
    """Return the resident bytes from which the solve's memory counts, or why it is skipped."""
    backend = _load(task.backend, task.kind, task.threads)
    resident = memory.settle()
    problem = build(task.problem)
    why_not = skip_reason if task.skip_impractical else refusal
    if reason := why_not(problem, backend):
        return Outcome(SKIPPED, reason, reusable=False, ran=False)
    _staged[:] = [(task, problem, resident)]
    return resident


def solve(patience: float) -> Outcome:
    """Solve the staged task. The supervisor kills this process after `patience` seconds."""
    task, problem, resident = _staged.pop()
    trace: list[tuple[float, float]] = []

    def record(progress: Progress) -> None:
        if not trace or progress.seconds > _TRACE_SPACING * trace[-1][0]:
            trace.append((progress.seconds, progress.gap))

    if patience < _LONGEST_TIMER:
        # If the supervisor is dead and a solver holds the GIL, only this can end the process.
        faulthandler.dump_traceback_later(patience + _GRACE_SECONDS, exit=True)
    try:
        watched = _Watched(backend := get_backend(task.backend, task.kind))
        solution = attempt(
            problem,
            # The pipeline knows this one by its type, so it cannot be wrapped.
            backend if isinstance(backend, AutoForQP) else watched,
            tol=task.tol,
            aim=task.aim,
            time_limit=None if math.isinf(task.time_limit) else task.time_limit,
            presolve=task.presolve,
            polish=task.polish,
            callback=record if task.trace else None,
            options=task.options,
        )
    except InputError as error:
        return Outcome(Status.FAILED, str(error), reusable=False, refused_options=True)
    finally:
        faulthandler.cancel_dump_traceback_later()
    peak_mb = (memory.peak() - resident) / MB
    if trace and solution.has_answer:
        trace.append((solution.timings.build + solution.timings.solve, solution.unpolished.gap))
    outcome = replace(_outcome(solution), at_iteration_limit=watched.at_iteration_limit)
    return replace(outcome, trace=trace, peak_mb=peak_mb, imports=imported_files())


def _outcome(solution: Solution) -> Outcome:
    entry = Entry.of(solution)
    return Outcome(
        status=MEMORY_LIMIT if solution.error == "MemoryError" else str(solution.status),
        reason=solution.message,
        # An exception may come from a module that failed to import, and so has no signature.
        reusable=not solution.error,
        ran=solution.ran,
        solver_status=str(solution.solver_status),
        claim=entry.claim,
        method=solution.method,
        iterations=None if solution.iterations is None else int(solution.iterations),
        options=json.loads(json.dumps(dict(solution.options), default=str, skipkeys=True)),
        seconds=own_seconds(solution),
        phases=asdict(solution.timings),
        own=entry.answer,
        polished=entry.polished,
    )
