"""The two process-wide settings: how many threads, and how much working memory."""

import os
from dataclasses import dataclass
from numbers import Integral

from qpsvm.base.errors import InputError


@dataclass(frozen=True)
class Settings:
    """`threads` run our own loops; `memory_mb` bounds each block of K that they hold."""

    threads: int
    memory_mb: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"{name} must be a whole number of 1 or more, not {value!r}.")

    @property
    def memory_bytes(self) -> int:
        return self.memory_mb << 20


def _from_environment(names: list[str], default: int) -> int:
    values = (os.environ.get(name, "") for name in names)
    return next((int(value) for value in values if value.isdecimal() and int(value)), default)


_cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
_current = Settings(
    # joblib and Dask tell their workers how many cores are theirs through OMP_NUM_THREADS.
    threads=_from_environment(["QPSVM_THREADS", "OMP_NUM_THREADS"], _cores),
    memory_mb=_from_environment(["QPSVM_MEMORY_MB"], 256),
)


def settings() -> Settings:
    """Return the settings in force."""
    return _current


def configure(*, threads: int | None = None, memory_mb: int | None = None) -> Settings:
    """Change the settings that are given, and return those that held before."""
    global _current
    before = _current
    _current = Settings(
        threads=before.threads if threads is None else threads,
        memory_mb=before.memory_mb if memory_mb is None else memory_mb,
    )
    return before
