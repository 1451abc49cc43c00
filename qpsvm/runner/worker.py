"""One worker process: kept warm between solves, watched during them, and killed at a limit."""

import math
import multiprocessing
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, wait
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np
import psutil
import scipy.sparse as sp
from pebble import ProcessExpired, ProcessPool

from qpsvm.certificate.status import Status
from qpsvm.runner import measure
from qpsvm.runner.digest import digest
from qpsvm.runner.task import MB, MEMORY_LIMIT, Outcome, Task

_WARM_UP_SECONDS = 12.0  # or the time limit, if that is longer
_WARM_UP_MB = 1024  # on top of the memory limit, for a solver that compiles on its first call
_LOADING_SECONDS = 900.0  # for imports and compilation
_POLL_SECONDS = 0.01
_POLLS_PER_CENSUS = 25  # Listing child processes is slow.
_KILL_SIGNALS = 1, 9, 15  # hang-up, kill and terminate
_MOST_RETAINED = 2048 * MB  # A process that has grown by more is replaced.


def _patience(time_limit: float) -> float:
    """When to kill. A solver that stops by itself needs a little longer, to be verified."""
    return 1.25 * time_limit + 1


def rehearsal(task: Task) -> Task:
    """The same kind of solve on a few separable rows."""
    y = np.tile([-1, 1], 6)
    X = np.random.default_rng(0).random((len(y), 3)) + y[:, None]
    return replace(
        task,
        X=sp.csr_array(X) if sp.issparse(task.X) else X,
        y=y,
        C=task.C if math.isinf(task.C) else 1.0,
        kernel=type(task.kernel)(),
        time_limit=max(task.time_limit, _WARM_UP_SECONDS),
        memory_limit=task.memory_limit and task.memory_limit + _WARM_UP_MB,
        trace=False,
    )


class _Lost(Exception):
    """The process died, or must."""

    def __init__(self, status: str, reason: str, **measured: Any) -> None:
        self.outcome = Outcome(status, reason, **measured)


class Worker:
    """`slots` workers share this machine's memory. One thread at a time may call `run`."""

    def __init__(self, slots: int) -> None:
        self._slots = slots
        self._pool: ProcessPool | None = None
        self._process: psutil.Process | None = None
        self._lock = threading.Lock()  # `close` may come from another thread
        self._closed = False
        self._rehearsed: set[str] = set()
        self._unrehearsable: set[str] = set()
        self._least_resident = math.inf

    def run(self, task: Task) -> Outcome:
        """Solve under the task's limits. Whatever the backend does, this returns."""
        small = rehearsal(task)
        solver = digest(task.backend, task.options)
        kind = digest(solver, small.kernel.name, small.C, small.X)
        if kind not in self._rehearsed and solver not in self._unrehearsable:
            self._solve(small)
            if self._pool:
                self._rehearsed.add(kind)
            else:  # It hangs or crashes on anything: pay for that once.
                self._unrehearsable.add(solver)
        return self._solve(task)

    def close(self) -> None:
        self._closed = True
        self._discard()

    def _solve(self, task: Task) -> Outcome:
        limit = task.memory_limit or 0.8 * psutil.virtual_memory().available / MB / self._slots
        try:
            resident = self._stage(task)
            if isinstance(resident, Outcome):
                return resident
            seconds = _patience(task.time_limit)
            outcome, sampled = self._call(measure.solve, [seconds], seconds, resident, limit)
        except _Lost as lost:
            self._discard()
            return _within_limits(lost.outcome, task, limit)
        self._least_resident = min(self._least_resident, resident)
        if resident > self._least_resident + _MOST_RETAINED:
            self._discard()
        # The system counts whole pages, and late; the problem's copy of X is there for certain.
        least = (task.X.data if sp.issparse(task.X) else task.X).nbytes / MB
        outcome = replace(outcome, peak_mb=max(outcome.peak_mb or 0, sampled, least))
        return _within_limits(outcome, task, limit)

    def _stage(self, task: Task) -> int | Outcome:
        if self._pool:
            with suppress(_Lost):  # A process that died while idle is not this task's fault.
                return self._call(measure.stage, [task], _LOADING_SECONDS)[0]
            self._discard()
        with self._lock:
            if self._closed:
                raise _Lost(Status.FAILED, "The run was stopped.")
            # A Dask worker is a daemon, which may not have children lest they outlive it.
            # Ours ends with its parent.
            multiprocessing.current_process().daemon = False
            self._pool = ProcessPool(1, context=multiprocessing.get_context("spawn"))
        try:
            self._process = psutil.Process(self._call(measure.start, [], _LOADING_SECONDS)[0])
        except _Lost as lost:  # No backend has run, so this is no row.
            raise OSError(f"A worker process did not start. {lost.outcome.reason}") from None
        return self._call(measure.stage, [task], _LOADING_SECONDS)[0]

    def _call(
        self,
        function: Callable[..., Any],
        arguments: list[Any],
        seconds: float,
        resident: int = 0,
        most_mb: float = math.inf,
    ) -> tuple[Any, float]:
        """Return the function's result, and the most MB seen above `resident` bytes."""
        began, peak_mb, polls = time.monotonic(), 0.0, 0
        family = [self._process] if self._process else []
        try:
            with self._lock:
                if not self._pool:
                    raise _Lost(Status.FAILED, "The run was stopped.")
                future = self._pool.schedule(function, arguments)
            while not wait([future], _POLL_SECONDS).done:
                polls += 1
                # The pool reaps its process, but reports nothing if the exit status is 0.
                if family and not family[0].is_running() and not wait([future], 0.5).done:
                    raise _Lost(Status.FAILED, "Its process ended without an answer.")
                with suppress(psutil.Error):
                    if family and polls % _POLLS_PER_CENSUS == 0:
                        family[1:] = family[0].children(recursive=True)
                    used = sum(member.memory_info().rss for member in family)
                    peak_mb = max(peak_mb, (used - resident) / MB)
                elapsed = time.monotonic() - began
                if peak_mb > most_mb:
                    raise _Lost(MEMORY_LIMIT, "", seconds=elapsed, peak_mb=peak_mb)
                if elapsed > seconds or self._closed:
                    reason = f"It had not returned after {elapsed:.3g} s, and was killed."
                    raise _Lost(Status.TIME_LIMIT, reason, seconds=elapsed, peak_mb=peak_mb)
            error = future.exception()
        except (BrokenExecutor, RuntimeError) as broken:
            error = broken
        if error is None:
            return future.result(), peak_mb
        if isinstance(error, MemoryError):
            raise _Lost(MEMORY_LIMIT, "The system refused it more memory.", reusable=False)
        measured = {"seconds": time.monotonic() - began, "peak_mb": peak_mb}
        from_outside = isinstance(error, ProcessExpired) and abs(error.exitcode) in _KILL_SIGNALS
        raise _Lost(Status.FAILED, _cause(error), reusable=not from_outside, **measured)

    def _discard(self) -> None:
        with self._lock:
            pool, process, self._pool, self._process = self._pool, self._process, None, None
        self._rehearsed.clear()
        self._least_resident = math.inf
        if pool:
            pool.stop()
            if process:
                measure.kill_tree(process)
            # A process that is killed in mid-message leaves the pool waiting for the rest.
            cleaner = threading.Thread(target=pool.join, daemon=True)
            cleaner.start()
            cleaner.join(5)


def _within_limits(outcome: Outcome, task: Task, mb: float) -> Outcome:
    """A solve that passed a limit has that status, even if it ended before it could be killed."""
    if (outcome.peak_mb or 0) > mb:
        reason = f"It needed more than the memory limit of {mb:,.0f} MB."
        measured: dict[str, Any] = {"seconds": outcome.seconds, "peak_mb": outcome.peak_mb}
        return Outcome(MEMORY_LIMIT, reason, reusable=bool(task.memory_limit), **measured)
    taken = outcome.phases.get("build", 0) + outcome.phases.get("solve", 0)
    if outcome.completed and taken > task.time_limit:
        reason = f"It took {taken:.3g} s, and the time limit is {task.time_limit:g} s."
        return replace(outcome, status=Status.TIME_LIMIT, reason=reason)
    return outcome


def _cause(error: BaseException) -> str:
    if not isinstance(error, ProcessExpired):
        return f"It raised {error!r}."
    if error.exitcode < 0:
        return (
            f"Its process died of signal {-error.exitcode} ({signal.strsignal(-error.exitcode)})."
        )
    return f"Its process ended with exit status {error.exitcode}."
