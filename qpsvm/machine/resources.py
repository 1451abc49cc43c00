"""The cores and the memory that this process may use, within a container's limits too."""

from functools import cache
from pathlib import Path

CGROUP_ROOT = Path("/sys/fs/cgroup")
# The files of the limit and of the statistics, and the statistic that counts memory which cannot
# be reclaimed, in versions 2 and 1 of Linux's control groups.
_CGROUP_FILES = (
    ("memory.max", "memory.stat", "anon"),
    ("memory/memory.limit_in_bytes", "memory/memory.stat", "total_rss"),
)


@cache
def cpu_count() -> int:
    """Return the number of cores, as far as the affinity and the CPU quota allow."""
    import joblib

    return int(joblib.cpu_count())


def total_memory() -> int:
    """Return the bytes that the machine has, or the container's limit if that is less."""
    import psutil

    return min([psutil.virtual_memory().total, *(limit for limit, _ in _container_memory())])


def available_memory() -> int:
    """Return the bytes that can still be taken without swapping or being killed."""
    import psutil

    left = (max(0, limit - used) for limit, used in _container_memory())
    return min([psutil.virtual_memory().available, *left])


def _container_memory() -> list[tuple[int, int]]:
    """Return the limit and the use of each control group that limits this process."""
    found = []
    for limit_file, statistics_file, in_use in _CGROUP_FILES:
        try:
            limit = int((CGROUP_ROOT / limit_file).read_text())
            words = (CGROUP_ROOT / statistics_file).read_text().split()
            found.append((limit, int(words[words.index(in_use) + 1])))
        except (OSError, ValueError):  # There is no such group, or its limit is the word "max".
            continue
    return found
