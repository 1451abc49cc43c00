"""The machine and the software that a solve ran on. A stored solve serves only the same again."""

import os
import platform
import re
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_name

from qpsvm.backends.registry import ENTRY_POINT_GROUP, get_backend
from qpsvm.machine.resources import cpu_count
from qpsvm.runner.digest import digest

_ALWAYS_LISTED = "qpsvm", "numpy", "scipy", "numba"


@cache
def describe(backend: str, kind: str, threads: int) -> dict[str, Any]:
    """`installation` tells apart the places that code is loaded from, without naming them."""
    packages = [*_ALWAYS_LISTED]
    for module in get_backend(backend, kind).capabilities.imports:
        top_level = module.partition(".")[0]
        packages += [top_level] if _version(top_level) else _distributions().get(top_level, [])
    places = [sys.prefix, __file__, os.environ.get("PYTHONPATH"), backend]
    for plugin in metadata.entry_points(group=ENTRY_POINT_GROUP, name=backend):
        places.append(plugin.value)
        if plugin.dist:
            packages.append(plugin.dist.name)
    return {
        "cpu": _cpu(),
        "cores": cpu_count(),
        "threads": threads,
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version()}
        | {name: version for name in packages if (version := _version(name))},
        "installation": digest(places),
    }


def forget() -> None:
    """Look afresh next time: a Dask worker or a notebook outlives installs."""
    for function in describe, _version, _distributions:
        function.cache_clear()


_distributions = cache(metadata.packages_distributions)


@cache
def _version(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


def _cpu() -> str:
    model = platform.processor()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            model = found[1]
    return f"{model} ({get_host_cpu_name()})".strip()
