"""This machine's workers. Local threads and Dask's threads call the same functions."""

import importlib
import threading
from dataclasses import replace
from typing import Any

from qpsvm.backends.registry import get_backend
from qpsvm.machine.jit import finish_compiling
from qpsvm.machine.settings import settings
from qpsvm.runner import environment
from qpsvm.runner.task import Outcome, Task
from qpsvm.runner.worker import Worker


class Host:
    """The worker processes of one run."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._idle: dict[str, list[Worker]] = {}
        self._all: list[Worker] = []
        self._closed = False

    def run(self, task: Task, slots: int) -> Outcome:
        """Solve the task as one of `slots` solves that share this machine."""
        where, group = describe(task.backend, task.kind, task.threads, slots), _group_of(task)
        with self._lock:
            idle = self._idle.setdefault(group, [])
            if not idle:
                idle.append(Worker())
                self._all.append(idle[0])
            worker = idle.pop()
            if self._closed:
                worker.close()
        try:
            outcome = worker.run(replace(task, threads=where["threads"]), slots)
        finally:
            idle.append(worker)
        return replace(outcome, environment=where)

    def close(self) -> None:
        """End every worker process, busy or not."""
        environment.forget()
        with self._lock:
            self._closed = True
            for worker in self._all:
                worker.close()


def describe(backend: str, kind: str, threads: int | None, slots: int) -> dict[str, Any]:
    """Unless `threads` says otherwise, the solves that run side by side share the cores."""
    for module in get_backend(backend, kind).capabilities.imports:
        if module.startswith("qpsvm."):
            importlib.import_module(module)
    finish_compiling()  # here and once, and not in every worker
    return environment.describe(backend, kind, threads or max(1, settings().threads // slots))


def _group_of(task: Task) -> str:
    """A user's solver has processes of its own, so that an edit to it outdates only its solves."""
    module = type(get_backend(task.backend, task.kind)).__module__
    return "" if module.startswith("qpsvm.") else module
