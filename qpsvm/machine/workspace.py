"""Large working arrays, in memory that qpsvm owns and reuses.

The first touch of fresh memory faults page by page, which can take a quarter of a solve. So an
array's memory returns to a small pool when the last view of it is gone.
"""

import ctypes
import math
import mmap
import sys
import weakref
from collections import deque
from contextlib import suppress
from typing import Any

import numpy as np
from numpy.typing import NDArray

CACHE_LINE_BYTES = 64
_HUGE_PAGE = 2 << 20
_LEAST_POOLED = 128 << 10  # bytes; the C library reuses smaller arrays by itself
_MOST_KEPT = 128 << 20  # bytes of the pool that may stay resident between solves
_MOST_KEPT_OF_ONE = 96 << 20  # It leaves room for the other arrays of a solve.
_LEAST_MEASURED = 8 << 20  # A smaller buffer is taken to be resident whole.
_MOST_WASTE = 1.5  # A buffer is lent for an array of at least its size over this.
_MOST_BUFFERS = 64  # more than one solve uses at a time
_LINUX = sys.platform == "linux"
_LIBC: Any = ctypes.CDLL(None) if _LINUX else None

# A deque's appends and pops are atomic, so threads and finalisers need no lock.
_idle: deque["_Buffer"] = deque(maxlen=_MOST_BUFFERS)


def empty(shape: tuple[int, ...], dtype: Any = np.float64, aligned: bool = False) -> NDArray[Any]:
    """Return an array whose pages cost nothing until they are touched.

    A large one starts on a cache line, and a small one only if `aligned` asks for it.
    """
    size = math.prod(shape) * np.dtype(dtype).itemsize
    if size >= _LEAST_POOLED:
        boundary = _HUGE_PAGE if size >= 2 * _HUGE_PAGE else CACHE_LINE_BYTES
        buffer = _borrow(size + 2 * boundary)
        room = np.frombuffer(buffer, np.uint8)
        weakref.finalize(room, _give_back, buffer).atexit = False
    elif aligned:
        room, boundary = np.empty(size + CACHE_LINE_BYTES, np.uint8), CACHE_LINE_BYTES
    else:
        return np.empty(shape, dtype)
    return np.ndarray(shape, dtype, room, -_address(room.data) % boundary)


def copy(array: NDArray[Any], dtype: Any = np.float64) -> NDArray[Any]:
    return full(array.shape, array, dtype)


def full(shape: tuple[int, ...], value: Any, dtype: Any = np.float64) -> NDArray[Any]:
    array = empty(shape, dtype)
    array[...] = value
    return array


def release_memory() -> None:
    """Return to the system the working memory that qpsvm keeps for the next solve.

    It is 128 MB at most, and mostly a small part of that. Calling this is always safe, and
    makes the next solve a little slower.

    Examples
    --------
    >>> import qpsvm
    >>> qpsvm.release_memory()
    """
    _idle.clear()


def _borrow(size: int) -> "_Buffer":
    for buffer in reversed(_idle.copy()):  # The latest is the likeliest to be in the cache.
        if size <= len(buffer) <= _MOST_WASTE * size:
            with suppress(ValueError):  # Another thread has taken it.
                _idle.remove(buffer)
                return buffer
    try:
        buffer = _Buffer(-1, size, access=mmap.ACCESS_COPY)  # private, so a fork has its own
    except OSError as error:
        raise MemoryError(f"Cannot reserve {size / 1e6:,.0f} MB of working memory.") from error
    with suppress(AttributeError, OSError):  # Only some Linux kernels have huge pages.
        buffer.madvise(mmap.MADV_HUGEPAGE)
    return buffer


def _give_back(buffer: "_Buffer") -> None:
    buffer.trim()
    _idle.append(buffer)
    with suppress(IndexError):  # Another thread has emptied the pool.
        while sum(kept.resident for kept in _idle.copy()) > _MOST_KEPT:
            _idle.popleft()


def _address(memory: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class _Buffer(mmap.mmap):
    resident = 0  # bytes, at most

    def trim(self) -> None:
        """A solver reserves room for the worst case and touches little, so only that is counted."""
        self.resident = len(self)
        if _LINUX and len(self) > _LEAST_MEASURED:
            if len(self) > _MOST_KEPT_OF_ONE:
                self.madvise(mmap.MADV_DONTNEED, _MOST_KEPT_OF_ONE)
            size = min(len(self), _MOST_KEPT_OF_ONE)
            is_resident = bytearray(b"\1") * -(-size // mmap.PAGESIZE)
            _LIBC.mincore(*map(ctypes.c_void_p, (_address(self), size, _address(is_resident))))
            self.resident = is_resident.count(1) * mmap.PAGESIZE
