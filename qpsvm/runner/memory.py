"""A process's own peak memory. Where the system keeps none, the supervisor's samples serve."""

import ctypes
import gc
import re
import sys
from contextlib import suppress
from pathlib import Path

import psutil


def settle() -> int:
    """Give back what earlier solves freed, forget their peak, and return the resident bytes."""
    gc.collect()
    if sys.platform == "linux":
        with suppress(AttributeError):  # Only glibc has it.
            ctypes.CDLL(None).malloc_trim(0)
    _reset_peak()
    return psutil.Process().memory_info().rss


def peak() -> int:
    """The most resident bytes since `settle`, or failing that the present number."""
    with suppress(OSError):
        found = re.search(r"VmHWM:\s*(\d+) kB", Path("/proc/self/status").read_text())
        if found and _reset_peak():
            return int(found[1]) << 10
    return psutil.Process().memory_info().rss


def _reset_peak() -> bool:
    try:
        Path("/proc/self/clear_refs").write_text("5")
    except OSError:
        return False
    return True
