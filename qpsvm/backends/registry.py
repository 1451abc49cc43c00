"""Find backends by name.

`family` or `family-form` is listed in `BACKENDS` of the module `qpsvm.backends.family`, so adding
a module here adds its backends. Other packages use the entry-point group `qpsvm.backends`.
"""

import importlib
import pkgutil
from functools import cache
from importlib.metadata import entry_points
from pathlib import Path
from typing import Any

from qpsvm.backends.protocol import Backend, Capabilities
from qpsvm.base.errors import InputError

ENTRY_POINT_GROUP = "qpsvm.backends"


@cache
def _families() -> list[str]:
    return [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent)])]


@cache
def _built_in(family: str) -> dict[str, Backend]:
    module = importlib.import_module(f"{__package__}.{family}")
    return {backend.name: backend for backend in getattr(module, "BACKENDS", ())}


def backend_names() -> list[str]:
    """The names of all built-in and plugged-in backends."""
    built_in = [name for family in _families() for name in _built_in(family)]
    return list(dict.fromkeys([*built_in, *sorted(entry_points(group=ENTRY_POINT_GROUP).names)]))


def get_backend(backend: str | Backend) -> Backend:
    """Return the backend of this name, or check that the object is one."""
    if not isinstance(backend, str):
        return _checked(backend)
    family = backend.partition("-")[0]
    if family in _families() and backend in _built_in(family):
        return _built_in(family)[backend]
    for entry in entry_points(group=ENTRY_POINT_GROUP, name=backend):
        try:
            plugin = entry.load()
        except Exception as error:
            raise InputError(f"The plug-in {entry.value} does not load: {error!r}") from error
        return _checked(plugin)
    raise InputError(f"Unknown backend {backend!r}. Choose from: {', '.join(backend_names())}.")


def _checked(candidate: Any) -> Backend:
    backend = candidate() if isinstance(candidate, type) else candidate
    has_members = hasattr(backend, "name") and hasattr(backend, "solve")
    if not has_members or not isinstance(getattr(backend, "capabilities", None), Capabilities):
        raise InputError(
            f"{candidate!r} is not a backend: it needs a name, capabilities = "
            "qpsvm.Capabilities(...), and a method solve(problem, request)."
        )
    return backend
