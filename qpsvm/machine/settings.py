"""The two process-wide settings: how many threads, and how much working memory."""

import os
from dataclasses import dataclass
from numbers import Integral
from typing import Self

from qpsvm.base.errors import InputError
from qpsvm.machine.resources import cpu_count, total_memory

_DEFAULT_MEMORY_MB = 1024  # It holds the kernel matrix of 11,000 rows.
_DEFAULT_MEMORY_SHARE = 1 / 8  # of a small machine, since a solve may hold three such arrays


@dataclass(frozen=True)
class Settings:
    """The settings. In a `with` statement, they are put back in force when the block ends.

    Attributes
    ----------
    threads : int
        How many threads run qpsvm's own loops.
    memory_mb : int
        The most that one block, cache or factor of the kernel matrix may take.
    """

    threads: int
    memory_mb: int

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if not isinstance(value, Integral) or value < 1:
                raise InputError(f"{name} must be a whole number of 1 or more, not {value!r}.")

    @property
    def memory_bytes(self) -> int:
        return int(self.memory_mb) << 20

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        configure(**vars(self))


_current: Settings | None = None


def _from_environment(*names: str) -> int | None:
    values = (os.environ.get(name, "") for name in names)
    return next((int(value) for value in values if value.isdecimal() and int(value)), None)


def settings() -> Settings:
    """Return the settings in force.

    Returns
    -------
    Settings
        It has the attributes `threads` and `memory_mb`.

    Examples
    --------
    >>> import qpsvm
    >>> qpsvm.settings().threads >= 1
    True
    """
    global _current
    if _current is None:
        affordable_mb = int(_DEFAULT_MEMORY_SHARE * total_memory()) >> 20
        _current = Settings(
            # joblib and Dask tell their workers how many cores are theirs by OMP_NUM_THREADS.
            threads=_from_environment("QPSVM_THREADS", "OMP_NUM_THREADS") or cpu_count(),
            memory_mb=_from_environment("QPSVM_MEMORY_MB")
            or min(_DEFAULT_MEMORY_MB, affordable_mb),
        )
    return _current


def configure(*, threads: int | None = None, memory_mb: int | None = None) -> Settings:
    """Change the settings for the whole process, for good or for the length of a `with` block.

    Parameters
    ----------
    threads : int, optional
        How many threads run qpsvm's own loops.
    memory_mb : int, optional
        The most that one block, cache or factor of the kernel matrix may take.

    Returns
    -------
    Settings
        Those that held before.

    Examples
    --------
    >>> import qpsvm
    >>> with qpsvm.configure(threads=1):
    ...     qpsvm.settings().threads
    1
    """
    global _current
    before = settings()
    _current = Settings(
        threads=before.threads if threads is None else threads,
        memory_mb=before.memory_mb if memory_mb is None else memory_mb,
    )
    return before
