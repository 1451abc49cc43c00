"""Working arrays. Their first touch faults page by page, which can be a quarter of a solve."""

from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats

_CACHE_LINE, _HUGE_PAGE = 64, 2 << 20

# glibc returns freed arrays to the system until it has once seen a larger one freed (see
# M_MMAP_THRESHOLD in mallopt(3)). This one, never touched, is near the largest that it heeds.
np.empty(31 << 20, np.uint8)


def aligned_empty(count: int, dtype: Any) -> Floats:
    """An array that starts on a cache line or, if it is large, on a huge page."""
    size = count * np.dtype(dtype).itemsize
    boundary = _HUGE_PAGE if size > _HUGE_PAGE else _CACHE_LINE
    room = np.empty(size + boundary, np.uint8)
    start = -room.ctypes.data % boundary
    return room[start : start + size].view(dtype)
