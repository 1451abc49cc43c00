"""Threads for functions that release the GIL.

Numba's own parallel layers either break after `fork` or abort when two threads call them, and
they spin badly when another process shares the cores. A plain pool has none of these faults.
"""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextvars import ContextVar, copy_context
from functools import cache
from typing import TypeVar

from qpsvm.machine.blas import serial_blas
from qpsvm.machine.settings import settings

__all__ = ["free_threads", "map_shared", "pool", "raise_if_cancelled", "serial_blas", "share"]

Item = TypeVar("Item")
Result = TypeVar("Result")

# Within shared work: the errors that its threads have raised so far.
_errors: ContextVar[list[BaseException] | None] = ContextVar("errors", default=None)


@cache
def _pool(process: int, helpers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(helpers, thread_name_prefix="qpsvm")


def pool() -> ThreadPoolExecutor:
    """The helper threads. A forked child gets new ones, since it inherits only the pool."""
    return _pool(os.getpid(), max(1, settings().threads - 1))


def free_threads() -> int:
    """How many threads the caller may use. Within shared work the others are already busy."""
    return int(settings().threads) if _errors.get() is None else 1


def raise_if_cancelled() -> None:
    """End this thread's part of shared work if another thread has failed or heard Ctrl-C."""
    if _errors.get():
        raise CancelledError


def share(work: Callable[[], object], most_threads: int) -> None:
    """Run `work` here and on idle helpers. Each call must claim pieces until none is left."""
    n_helpers = min(free_threads(), most_threads) - 1
    if n_helpers < 1:
        work()
        return
    errors: list[BaseException] = []

    def take_part() -> None:
        _errors.set(errors)
        try:
            work()
        except BaseException as error:
            errors.append(error)

    try:
        # The context carries NumPy's error state too.
        futures = [pool().submit(copy_context().run, take_part) for _ in range(n_helpers)]
        copy_context().run(take_part)
        for future in futures:
            if not future.cancel():
                future.result()
    except BaseException as error:  # Ctrl-C, while this thread was waiting for the helpers.
        errors.append(error)
    if errors:
        raise errors[0]


def map_shared(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result]:
    """Return `function` of each item, in order, computed on all threads."""
    if len(items) == 1:
        return [function(items[0])]
    results: dict[int, Result] = {}
    unclaimed = iter(range(len(items)))

    def work() -> None:
        for index in unclaimed:
            raise_if_cancelled()
            results[index] = function(items[index])

    share(work, len(items))
    return [results[index] for index in range(len(items))]
