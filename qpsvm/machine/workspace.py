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
from collections.abc import Iterable
from contextlib import suppress
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

CACHE_LINE_BYTES = 64
_HUGE_PAGE = 2 << 20
_LEAST_POOLED = 128 << 10  # bytes; the C library reuses smaller arrays by itself
_MOST_KEPT = 128 << 20  # bytes of the pool that may stay resident between solves
_MOST_KEPT_OF_ONE = 112 << 20  # It leaves room for the other arrays of a solve.
_LEAST_MEASURED = 8 << 20  # A smaller array is taken to have been touched all over.
_MOST_BUFFERS = 64  # more than one solve uses at a time
_LINUX = sys.platform == "linux"
_LIBC: Any = ctypes.CDLL(None) if _LINUX else None

# A deque's appends and pops are atomic, so threads and finalisers need no lock.
_idle: deque["_Buffer"] = deque(maxlen=_MOST_BUFFERS)


def empty(shape: tuple[int, ...], dtype: Any = np.float64, aligned: bool = False) -> NDArray[Any]:
    """Return an array whose pages cost nothing until they are touched.

    A large one starts on a cache line, and a small one only if `aligned` asks for it.
    """
    size = int(math.prod(shape)) * np.dtype(dtype).itemsize
    if size >= _LEAST_POOLED:
        capacity = _capacity_for(size)
        # The latest is the likeliest to be in the processor's cache.
        fitting = (buffer for buffer in reversed(_idle.copy()) if buffer.capacity == capacity)
        return _array_in(_take(fitting) or _Buffer.of(capacity), shape, dtype)
    if not aligned:
        return np.empty(shape, dtype)
    room = np.empty(size + CACHE_LINE_BYTES, np.uint8)
    return np.ndarray(shape, dtype, room, -_address(room.data) % CACHE_LINE_BYTES)


def scratch(shape: tuple[int, ...]) -> NDArray[np.float64]:
    """Return an aligned array like `empty`'s, for work that no result keeps.

    It may hold a buffer far larger than itself, so that solves of all sizes share the same pages.
    """
    size = 8 * math.prod(shape)
    if size < _HUGE_PAGE:
        return empty(shape, aligned=True)
    capacity = max(size, _MOST_KEPT)
    fitting = (buffer for buffer in _idle.copy() if buffer.capacity >= capacity)
    best_first = sorted(fitting, key=lambda buffer: -buffer.resident)
    return _array_in(_take(best_first) or _Buffer.of(capacity), shape, np.float64)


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


def _capacity_for(size: int) -> int:
    """Round up to a power of two, so that arrays of about the same size share their buffers."""
    return max(size, min(1 << (size - 1).bit_length(), _MOST_KEPT))


def _take(candidates: Iterable["_Buffer"]) -> "_Buffer | None":
    for buffer in candidates:
        with suppress(ValueError):  # Another thread has taken it.
            _idle.remove(buffer)
            return buffer
    return None


def _array_in(buffer: "_Buffer", shape: tuple[int, ...], dtype: Any) -> NDArray[Any]:
    # All views of `whole` refer to it, so it lives until the last of them is gone.
    whole = np.frombuffer(buffer, dtype, math.prod(shape), buffer.start)
    weakref.finalize(whole, _give_back, buffer, whole.nbytes).atexit = False
    return whole.reshape(shape)


def _give_back(buffer: "_Buffer", size: int) -> None:
    buffer.note_use(size)
    _idle.append(buffer)
    with suppress(IndexError):  # Another thread has emptied the pool.
        while (excess := sum(kept.resident for kept in _idle.copy()) - _MOST_KEPT) > 0:
            oldest = _idle.popleft()
            if _LINUX and oldest.resident > excess + _HUGE_PAGE:
                oldest.keep_only(oldest.resident - excess)
                _idle.appendleft(oldest)


def _address(memory: Any) -> int:
    return ctypes.addressof(ctypes.c_char.from_buffer(memory))


class _Buffer(mmap.mmap):
    """Memory for one array at a time, which begins at byte `start`."""

    start: int
    capacity: int  # bytes from `start` on
    resident = 0  # bytes from `start` on. No page beyond them takes any memory.

    @classmethod
    def of(cls, capacity: int) -> Self:
        boundary = _HUGE_PAGE if capacity >= _HUGE_PAGE else mmap.PAGESIZE
        try:  # The memory is private, so a fork has its own.
            buffer = cls(-1, capacity + boundary, access=mmap.ACCESS_COPY)
        except OSError as error:
            message = f"Cannot reserve {capacity / 1e6:,.0f} MB of working memory."
            raise MemoryError(message) from error
        with suppress(AttributeError, OSError):  # Only some Linux kernels have huge pages.
            buffer.madvise(mmap.MADV_HUGEPAGE)
        buffer.start, buffer.capacity = -_address(buffer) % boundary, capacity
        return buffer

    def note_use(self, size: int) -> None:
        """A solver reserves room for the worst case and touches little, so only that is counted."""
        if size <= self.resident:
            return
        if _LINUX and size > _LEAST_MEASURED:
            if size > _MOST_KEPT_OF_ONE:
                size = _MOST_KEPT_OF_ONE
                self.keep_only(size)
            is_resident = bytearray(b"\1") * -(-size // mmap.PAGESIZE)
            arguments = _address(self) + self.start, size, _address(is_resident)
            _LIBC.mincore(*map(ctypes.c_void_p, arguments))
            size = (is_resident.rfind(1) + 1) * mmap.PAGESIZE
        self.resident = size + (-size % _HUGE_PAGE if self.capacity >= _HUGE_PAGE else 0)

    def keep_only(self, size: int) -> None:
        """Give the system all the pages after the first `size` bytes."""
        self.resident = size - size % _HUGE_PAGE
        self.madvise(mmap.MADV_DONTNEED, self.start + self.resident)
