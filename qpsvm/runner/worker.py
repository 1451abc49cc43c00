"""One worker process: kept warm between solves, watched during them, and killed at a limit."""

import math
import signal
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait
from contextlib import suppress
from dataclasses import replace
from typing import Any

import psutil
import scipy.sparse as sp

from qpsvm.certificate.status import Status
from qpsvm.comparison.entry import MEMORY_LIMIT
from qpsvm.machine.resources import available_memory
from qpsvm.qp.problem import QP
from qpsvm.runner import measure
from qpsvm.runner.digest import digest
from qpsvm.runner.process import Child
from qpsvm.runner.task import MB, Outcome, Task
from qpsvm.runner.warm_up import kind_of, warm_up_for

MEMORY_SHARE = 0.8  # of the available memory, if the experiment sets no limit
_LOADING_SECONDS = 900.0  # for imports and compilation
_POLL_SECONDS = 0.01
_PAUSE_SECONDS = 1.0  # A poll that takes this long means that the processes were suspended.
_MOST_RETRIES = 3  # after such pauses
_POLLS_PER_CENSUS = 25  # Listing child processes is slow.
_KILL_SIGNALS = 1, 9, 15  # hang-up, kill and terminate
_MOST_RETAINED = 2048 * MB  # A process that has grown by more is replaced.


def _patience(time_limit: float) -> float:
    """When to kill. A solver that stops by itself needs a little longer, to be verified."""
    return 1.25 * time_limit + 1


class _Lost(Exception):
    """The process died, or must be killed."""

    def __init__(self, status: str, reason: str, **measured: Any) -> None:
        self.outcome = Outcome(status, reason, **measured)


class Worker:
    """One thread at a time may call `run`. Any thread may call `close`."""

    def __init__(self) -> None:
        self._child: Child | None = None
        self._lock = threading.Lock()
        self._closed = self._was_paused = False
        self._warm: set[str] = set()  # the kinds of task that this process has solved
        self._hopeless: set[str] = set()  # the solvers that did not survive their warm-up
        self._imports: dict[str, str] = {}  # as of the last solve that returned
        self._least_resident = math.inf

    def run(self, task: Task, slots: int, retries: int = _MOST_RETRIES) -> Outcome:
        """Solve under the task's limits, as one of `slots` solves that share this machine.

        Whatever the backend does, this returns. A solve during which the whole machine stood
        still is done again, since its time says nothing about the backend.
        """
        solver, kind = digest(task.backend, task.options), kind_of(task)
        if kind not in self._warm and solver not in self._hopeless:
            self._solve(warm_up_for(task), slots)
            if self._child:
                self._warm.add(kind)
            else:  # It hangs or crashes on anything: pay for that once.
                self._hopeless.add(solver)
        self._was_paused = False
        outcome = self._solve(task, slots)
        if self._was_paused and retries:
            return self.run(task, slots, retries - 1)
        # Without a warm-up, nothing says what a killed solver had imported.
        imports_known = bool(outcome.imports) or solver not in self._hopeless
        return replace(outcome, imports=self._imports, reusable=outcome.reusable and imports_known)

    def close(self) -> None:
        self._closed = True
        self._discard()

    def _solve(self, task: Task, slots: int) -> Outcome:
        limit = task.memory_limit or MEMORY_SHARE * available_memory() / MB / slots
        try:
            resident = self._stage(task)
            if isinstance(resident, Outcome):
                return resident
            seconds = _patience(task.time_limit)
            outcome, sampled = self._call(measure.solve, seconds, seconds, resident, limit)
        except _Lost as lost:
            self._discard()
            return _within_limits(lost.outcome, task, limit)
        self._imports = outcome.imports or self._imports
        self._least_resident = min(self._least_resident, resident)
        if resident > self._least_resident + _MOST_RETAINED:
            self._discard()
        peak_mb = max(outcome.peak_mb or 0, sampled, _least_mb(task))
        return _within_limits(replace(outcome, peak_mb=peak_mb), task, limit)

    def _stage(self, task: Task) -> int | Outcome:
        if self._child:
            with suppress(_Lost):  # A process that died while idle is not this task's fault.
                return self._call(measure.stage, task, _LOADING_SECONDS)[0]
            self._discard()
        with self._lock:
            if not self._closed:
                self._child = Child()
        return self._call(measure.stage, task, _LOADING_SECONDS)[0]

    def _call(
        self,
        function: Callable[[Any], Any],
        argument: Any,
        seconds: float,
        resident: int = 0,
        most_mb: float = math.inf,
    ) -> tuple[Any, float]:
        """Return the function's result, and the most MB seen above `resident` bytes."""
        child = self._child
        if child is None:
            raise _Lost(Status.FAILED, "The run was stopped.", reusable=False)
        began, peak_mb, polls, family = time.monotonic(), 0.0, 0, [child.process]
        future = child.call(function, argument)
        while not self._ends_within_a_poll(future) and child.process.poll() is None:
            polls += 1
            with suppress(psutil.Error):
                if polls % _POLLS_PER_CENSUS == 0:
                    family[1:] = child.process.children(recursive=True)
                used = sum(member.memory_info().rss for member in family)
                peak_mb = max(peak_mb, (used - resident) / MB)
            elapsed = time.monotonic() - began
            if peak_mb > most_mb:
                raise _Lost(MEMORY_LIMIT, "", seconds=elapsed, peak_mb=peak_mb)
            if elapsed > seconds:
                reason = f"It had not returned after {elapsed:.3g} s, and was killed."
                raise _Lost(Status.TIME_LIMIT, reason, seconds=elapsed, peak_mb=peak_mb)
        error = future.exception() if future.done() else EOFError()
        if error is None:
            return future.result(), peak_mb
        raise _loss_from(error, child, seconds=time.monotonic() - began, peak_mb=peak_mb)

    def _ends_within_a_poll(self, future: Future[Any]) -> bool:
        began = time.monotonic()
        done = wait([future], _POLL_SECONDS).done
        if time.monotonic() - began > _PAUSE_SECONDS:
            self._was_paused = True
        return bool(done)

    def _discard(self) -> None:
        with self._lock:
            child, self._child = self._child, None
        self._warm.clear()
        self._least_resident = math.inf
        if child:
            child.kill()


def _least_mb(task: Task) -> float:
    """The system counts whole pages, and late; the problem's own numbers are there for certain."""
    if isinstance(task.problem, QP):
        return 8 * task.problem.n_entries / MB
    X = task.problem.X
    return (X.data if sp.issparse(X) else X).nbytes / MB


def _within_limits(outcome: Outcome, task: Task, mb: float) -> Outcome:
    """A solve that passed a limit has that status, even if it ended before it could be killed."""
    if (outcome.peak_mb or 0) > mb:
        reason = f"It needed more than the memory limit of {mb:,.0f} MB."
        measured: dict[str, Any] = {"seconds": outcome.seconds, "peak_mb": outcome.peak_mb}
        return Outcome(MEMORY_LIMIT, reason, reusable=bool(task.memory_limit), **measured)
    taken = outcome.seconds or 0
    if outcome.completed and outcome.has_point and taken > task.time_limit:
        reason = f"It took {taken:.3g} s, and the time limit is {task.time_limit:g} s."
        return replace(outcome, status=Status.TIME_LIMIT, reason=reason)
    return outcome


def _loss_from(error: BaseException, child: Child, **measured: Any) -> _Lost:
    if isinstance(error, MemoryError):
        return _Lost(MEMORY_LIMIT, "The system refused it more memory.", reusable=False)
    if not isinstance(error, EOFError):
        return _Lost(Status.FAILED, f"It raised {error}.", reusable=False, **measured)
    with suppress(psutil.TimeoutExpired):  # Its pipe closes a moment before it ends.
        child.process.wait(timeout=5)
    code = int(child.process.returncode or 0)
    if code >= 0:
        return _Lost(Status.FAILED, f"Its process ended with exit status {code}.", **measured)
    reason = f"Its process died of signal {-code} ({signal.strsignal(-code)})."
    return _Lost(Status.FAILED, reason, reusable=-code not in _KILL_SIGNALS, **measured)
