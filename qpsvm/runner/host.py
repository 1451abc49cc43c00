"""This machine's workers. Local threads and Dask's threads call the same three functions."""

import importlib
from dataclasses import replace
from queue import Empty, SimpleQueue
from typing import Any

from qpsvm.backends.registry import get_backend
from qpsvm.machine.settings import settings
from qpsvm.runner import environment
from qpsvm.runner.task import Outcome, Task
from qpsvm.runner.worker import Worker

_idle: SimpleQueue[Worker] = SimpleQueue()
_busy: set[Worker] = set()


def describe(backend: str, threads: int | None, slots: int) -> dict[str, Any]:
    """Unless `threads` says otherwise, the solves that run side by side share the cores."""
    for module in get_backend(backend).capabilities.imports:
        if module.startswith("qpsvm."):
            importlib.import_module(module)  # Compile here once, and not in every worker.
    return environment.describe(backend, threads or max(1, settings().threads // slots))


def run(task: Task, slots: int) -> Outcome:
    where = describe(task.backend, task.threads, slots)
    try:
        worker = _idle.get_nowait()
    except Empty:
        worker = Worker(slots)
    _busy.add(worker)
    try:
        return replace(worker.run(replace(task, threads=where["threads"])), environment=where)
    finally:
        _busy.discard(worker)
        _idle.put(worker)


def release(busy_too: bool = False) -> None:
    """End the worker processes. On a shared cluster, a busy one may be serving someone else."""
    environment.forget()
    for worker in list(_busy) if busy_too else ():
        worker.close()
    while True:
        try:
            _idle.get_nowait().close()
        except Empty:
            return
