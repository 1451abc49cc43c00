"""The machine and the software that a solve ran on. A stored solve serves only the same again."""

import importlib.util
import os
import platform
import re
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path
from typing import Any

from llvmlite.binding import get_host_cpu_name

from qpsvm.backends.registry import ENTRY_POINT_GROUP, get_backend
from qpsvm.runner.digest import digest

_PACKAGES = (
    *("qpsvm", "numpy", "scipy", "numba", "cvxpy", "clarabel", "osqp", "scs", "highspy"),
    *("cvxopt", "scikit-learn", "scikit-learn-intelex"),
)


@cache
def describe(backend: str, threads: int) -> dict[str, Any]:
    """`code` covers source files, which change without a new version while they are worked on."""
    packages = [
        *_PACKAGES,
        *(m.partition(".")[0] for m in get_backend(backend).capabilities.imports),
    ]
    sources = [_own_code()]
    for plugin in metadata.entry_points(group=ENTRY_POINT_GROUP, name=backend):
        if plugin.dist:
            needs = [re.split(r"[^\w.-]", need)[0] for need in plugin.dist.requires or ()]
            packages += [plugin.dist.name, *needs]
        sources.append(_code_of(plugin.module.partition(".")[0]))
    return {
        "cpu": _cpu(),
        "cores": os.cpu_count(),
        "threads": threads,
        "system": f"{platform.system()} {platform.machine()}",
        "versions": {"python": platform.python_version()}
        | {name: version for name in packages if (version := _version(name))},
        "code": digest(sources),
    }


def forget() -> None:
    """Look afresh next time: a Dask worker outlives installs and edits."""
    for function in describe, _version, _own_code:
        function.cache_clear()


@cache
def _version(package: str) -> str | None:
    with suppress(metadata.PackageNotFoundError):
        return metadata.version(package)
    return None


@cache
def _own_code() -> str:
    return _code_of("qpsvm")


def _code_of(package: str) -> str:
    spec = importlib.util.find_spec(package)
    if spec is None:
        return ""
    folders = spec.submodule_search_locations or ()
    files = sorted(file for folder in folders for file in Path(folder).rglob("*.py"))
    return digest(*map(Path.read_bytes, filter(Path.is_file, files or [Path(spec.origin or "")])))


def _cpu() -> str:
    model = platform.processor()
    with suppress(OSError):
        if found := re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text()):
            model = found[1]
    return f"{model} ({get_host_cpu_name()})".strip()
