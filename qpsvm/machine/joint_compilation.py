"""Compile on two cores. Numba compiles on one thread, so the second is another process.

Processes share the work through the code cache. Each locks the function that it compiles, and the
others meanwhile take functions that do not call that one. The helper only saves time: whatever it
does not deliver, the caller compiles itself.
"""

import os
import subprocess
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any

from qpsvm.machine.settings import settings

_LEAST_FOR_HELPER = 10  # functions. Fewer are compiled by the time that a helper has started.
_LONGEST_WAIT = 20.0  # seconds for one function. A process that takes longer may be suspended.
_HELPER_PROGRAM = """
import importlib, sys
from qpsvm.machine.jit import finish_compiling
for module in sys.argv[1:]:
    importlib.import_module(module)
finish_compiling()
"""


def compile_jointly(callees: Mapping[Any, set[Any]]) -> None:
    """Load these `Compiled` functions, each given with those that it calls."""
    pending = _longest_chains_first(callees)
    with ExitStack() as stack:
        if len(pending) >= _LEAST_FOR_HELPER and settings().threads > 1 and _runs_plain_python():
            with suppress(OSError):
                stack.enter_context(_helper({function.__module__ for function in pending}))
        while pending:
            ready = [function for function in pending if callees[function].isdisjoint(pending)]
            done = next((function for function in ready if _load_if_unlocked(function, 0)), None)
            if done is None:  # Other processes have them all, or the folder takes no locks.
                done = ready[0]
                if not _load_if_unlocked(done, _LONGEST_WAIT):
                    done.load_all()
            pending.remove(done)


def _longest_chains_first(callees: Mapping[Any, set[Any]]) -> list[Any]:
    """A chain of calls must be compiled in turn, so the other functions are kept to fill in."""

    @cache
    def levels_above(function: Any) -> int:
        callers = (caller for caller in callees if function in callees[caller])
        return max((1 + levels_above(caller) for caller in callers), default=0)

    return sorted(callees, key=levels_above, reverse=True)


def _load_if_unlocked(function: Any, patience: float) -> bool:
    from filelock import FileLock

    lock = FileLock(function.cache.lock_path, timeout=patience)
    try:
        lock.acquire()
    except (OSError, NotImplementedError):  # A timeout is an OSError too.
        return False
    try:
        function.load_all()
    finally:
        lock.release()
    return True


def _runs_plain_python() -> bool:
    """In a frozen or embedding program, `sys.executable` would start that program again."""
    name = Path(sys.executable or "").name
    return name.lower().startswith("python") and not getattr(sys, "frozen", False)


@contextmanager
def _helper(modules: Iterable[str]) -> Iterator[None]:
    # It finds the same packages as this process, and with one thread it starts no helper itself.
    environment = {"PYTHONPATH": os.pathsep.join(map(str, sys.path)), "QPSVM_THREADS": "1"}
    with subprocess.Popen(
        [sys.executable, "-P", "-c", _HELPER_PROGRAM, *sorted(modules)],
        env=os.environ | environment,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as process:
        try:
            yield
        finally:
            process.kill()  # Files reach the cache whole or not at all.
