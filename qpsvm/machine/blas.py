"""Hold BLAS to one thread while our loops run. Its threads spin, and would take our cores."""

import os
import threading
from functools import cache
from typing import Any, Self

import scipy.linalg  # noqa: F401  (loads SciPy's BLAS, so that `_libraries` finds it)
from threadpoolctl import ThreadpoolController


@cache
def _libraries() -> list[Any]:
    return ThreadpoolController().select(user_api="blas").lib_controllers


def _set_threads(library: Any, count: int) -> None:
    # From threadpoolctl 3.8 on, the first thread to call `set_num_threads` owns OpenBLAS, and the
    # calls of all others are ignored. We must neither become that owner nor be ignored.
    getattr(library, "_real_set_num_threads", library.set_num_threads)(count)


class _SerialBlas:
    """Counts its users, so that overlapping solves restore the caller's setting exactly once."""

    def __init__(self) -> None:
        self.lock = threading.Lock()
        self.users = 0
        self.before: list[tuple[Any, int]] = []

    def __call__(self) -> Self:
        return self

    def __enter__(self) -> None:
        with self.lock:
            if not self.users:
                counts = ((library, library.get_num_threads()) for library in _libraries())
                self.before = [(library, count) for library, count in counts if count != 1]
                for library, _ in self.before:
                    _set_threads(library, 1)
            self.users += 1

    def __exit__(self, *_: object) -> None:
        with self.lock:
            self.users = max(0, self.users - 1)
            if not self.users:
                self._restore()

    def _restore(self) -> None:
        while self.before:
            _set_threads(*self.before.pop())

    def forget_users(self) -> None:
        """A forked child has none of the threads that were solving."""
        self.lock, self.users = threading.Lock(), 0
        self._restore()


serial_blas = _SerialBlas()
if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=serial_blas.forget_users)
