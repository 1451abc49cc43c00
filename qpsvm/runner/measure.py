"""What runs inside a worker process: `stage` a task off the clock, then `solve` it on the clock."""

import faulthandler
import gc
import json
import math
import multiprocessing
import os
import threading
import warnings
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cache

import psutil
from threadpoolctl import threadpool_limits

from qpsvm.backends.admission import load_solver, refusal
from qpsvm.backends.protocol import Backend
from qpsvm.backends.registry import get_backend
from qpsvm.base.errors import InputError
from qpsvm.certificate.status import Status
from qpsvm.comparison import skip_reason
from qpsvm.comparison.entry import SKIPPED
from qpsvm.machine.settings import configure
from qpsvm.runner import memory
from qpsvm.runner.task import MB, MEMORY_LIMIT, Outcome, Point, Task
from qpsvm.solving.pipeline import attempt
from qpsvm.solving.solution import Progress, Solution
from qpsvm.svm.classification import Problem

_TRACE_SPACING = 1.15  # Each point of a trace costs a pass of the verifier.
_staged: list[tuple[Task, Backend, Problem, int]] = []


def start() -> int:
    """Ready a new process, and return its id."""
    os.dup2(2, 1)  # A talkative solver must not spoil the command's own output.
    warnings.simplefilter("ignore")  # What a solver warns of shows in its row.
    threading.Thread(target=_end_with_parent, daemon=True).start()
    return os.getpid()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        kill_tree(psutil.Process())


def kill_tree(process: psutil.Process) -> None:
    with suppress(psutil.Error):
        for member in *process.children(recursive=True), process:
            with suppress(psutil.Error):
                member.kill()


@cache
def _load(name: str, threads: int | None) -> Backend:
    backend = get_backend(name)
    with suppress(ImportError):  # `refusal` words this.
        load_solver(backend)
    configure(threads=threads)
    threadpool_limits(threads)
    gc.freeze()  # or each collection would walk all the imported modules
    return backend


def stage(task: Task) -> int | Outcome:
    """Return the resident bytes from which the solve's memory counts, or why it is skipped."""
    backend = _load(task.backend, task.threads)
    resident = memory.settle()
    problem = Problem(task.X, task.y, task.C, task.kernel)
    if reason := (skip_reason if task.skip_impractical else refusal)(problem, backend):
        return Outcome(SKIPPED, reason, reusable=False)
    _staged[:] = [(task, backend, problem, resident)]
    return resident


def solve(patience: float) -> Outcome:
    """Solve the staged task. The supervisor kills this process after `patience` seconds."""
    task, backend, problem, resident = _staged.pop()
    trace: list[tuple[float, float]] = []

    def record(progress: Progress) -> None:
        if not trace or progress.seconds > _TRACE_SPACING * trace[-1][0]:
            trace.append((progress.seconds, progress.gap))

    if patience < 1e6:
        # If the supervisor is dead and a solver holds the GIL, only this can end the process.
        faulthandler.dump_traceback_later(patience + 10, exit=True)
    try:
        solution = attempt(
            problem,
            backend,
            tol=task.tol,
            time_limit=None if math.isinf(task.time_limit) else task.time_limit,
            polish=task.polish,
            callback=record if task.trace else None,
            options=task.options,
        )
    except InputError as error:
        return Outcome(Status.FAILED, str(error), refused_options=True)
    finally:
        faulthandler.cancel_dump_traceback_later()
    if trace and solution.has_answer:
        trace.append((solution.timings.build + solution.timings.solve, solution.unpolished.gap))
    return replace(_outcome(solution), trace=trace, peak_mb=(memory.peak() - resident) / MB)


def _outcome(solution: Solution) -> Outcome:
    starved = not solution.has_answer and "MemoryError" in str(solution.solver_status)
    return Outcome(
        status=MEMORY_LIMIT if starved else solution.status,
        reason=solution.message,
        solver_status=str(solution.solver_status),
        claims_success=bool(solution.claims_success),
        method=solution.method,
        iterations=None if solution.iterations is None else int(solution.iterations),
        options=json.loads(json.dumps(dict(solution.options), default=str, skipkeys=True)),
        seconds=solution.timings.total,
        phases=asdict(solution.timings),
        own=_point(solution.unpolished),
        polished=_point(solution) if solution.before_polish else None,
    )


def _point(solution: Solution) -> Point | None:
    if solution.has_answer:
        return Point(solution.status, solution.alpha, float(solution.b), solution.w)
    return Point(solution.status, solution.alpha) if solution.witness else None
