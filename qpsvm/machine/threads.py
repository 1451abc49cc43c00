"""Threads for functions that release the GIL.

Numba's own parallel layers either break after `fork` or abort when two threads call them, and
they spin badly when another process shares the cores. A plain pool has none of these faults.
"""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import cache
from typing import Any, TypeVar

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that `_blas_libraries` finds it)
from threadpoolctl import ThreadpoolController

from qpsvm.machine.settings import settings

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool(process: int, helpers: int) -> ThreadPoolExecutor:
    """Keyed by process, because a forked child inherits a pool but not its threads."""
    return ThreadPoolExecutor(helpers, thread_name_prefix="qpsvm")


_sharing = threading.local()


def _alone(work: Callable[[], object]) -> None:
    _sharing.busy = True
    try:
        work()
    finally:
        _sharing.busy = False


def share(work: Callable[[], object], most_threads: int) -> None:
    """Run `work` here and on idle helpers. Each call must claim pieces until none is left.

    Work that is itself a piece of shared work stays on its thread, since the others are busy.
    """
    threads = settings().threads
    helpers = min(threads, most_threads) - 1
    if helpers < 1 or getattr(_sharing, "busy", False):
        work()
        return
    pool = _pool(os.getpid(), threads - 1)
    # The context carries NumPy's error state.
    futures = [pool.submit(copy_context().run, _alone, work) for _ in range(helpers)]
    _alone(work)
    for future in futures:
        if not future.cancel():
            future.result()


def map_shared(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `function` of each item, in order, computed on all threads."""
    results: dict[int, Result] = {}
    unclaimed = iter(range(len(items)))

    def work() -> None:
        try:
            for index in unclaimed:
                results[index] = function(items[index])
        finally:
            deque(unclaimed, maxlen=0)  # After an error or Ctrl-C, no thread starts another item.

    share(work, len(items))
    return [results[index] for index in range(len(items))]


@cache
def _blas_libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


class _SerialBlas:
    """Counts its users, so that overlapping solves restore the caller's setting exactly once."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.before: list[tuple[Any, int]] = []

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self.lock:
            if not self.users:
                self.before = [(blas, blas.get_num_threads()) for blas in _blas_libraries()]
                for blas, _ in self.before:
                    blas.set_num_threads(1)
            self.users += 1
        try:
            yield
        finally:
            with self.lock:
                self.users -= 1
                if not self.users:
                    for blas, threads in self.before:
                        blas.set_num_threads(threads)

    def renew_lock(self) -> None:
        self.lock = threading.Lock()


# BLAS threads spin after each call and would take the cores from ours.
serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.renew_lock)
