"""Find backends by name: the built-in ones, those of other packages, and those in a user's file."""

import hashlib
import importlib
import sys
from collections.abc import Iterator
from functools import cache, lru_cache
from importlib.metadata import EntryPoints, entry_points
from pathlib import Path
from types import ModuleType
from typing import Any

from qpsvm.backends.protocol import (
    ALL_KINDS,
    QP_KIND,
    SVM_KINDS,
    Answer,
    Backend,
    Capabilities,
    Request,
)
from qpsvm.base.errors import InputError

ENTRY_POINT_GROUP = "qpsvm.backends"

# These names are ours alone, and are found without a search of the installed packages.
_OWN = "auto", "smo", "ipm"
# Each of these modules lists its backends in BACKENDS.
_MODULES = *_OWN, "textbook", "peers", "forms", "hinge"


class AutoForQP:
    """`auto` for a QP. The pipeline keeps its certificate, and that of no other backend."""

    name = "auto"
    capabilities = Capabilities(
        "a library chosen by the QP's structure; turns to another if the answer does not verify",
        kinds=(QP_KIND,),
        imports=("qpsvm.backends.auto_qp", "piqp"),
    )

    def solve(self, problem: Any, request: Request) -> Answer:
        from qpsvm.backends.auto_qp import solve_qp

        return solve_qp(problem, request)


@cache
def _built_in(module: str) -> dict[str, Backend]:
    backends = importlib.import_module(f"{__package__}.{module}").BACKENDS
    return {backend.name: backend for backend in backends}


@cache
def _discovered() -> dict[str, Backend]:
    from qpsvm.backends.forms import further_backends

    return {backend.name: backend for backend in further_backends()}


def _tables() -> Iterator[dict[str, Backend]]:
    """Yield the built-in backends by name. The last table imports every installed solver."""
    yield from map(_built_in, _MODULES)
    yield _discovered()


@lru_cache(maxsize=1)
def _plug_ins(search_path: tuple[str, ...]) -> EntryPoints:
    """The search takes milliseconds, so it is repeated only when `sys.path` has changed."""
    return entry_points(group=ENTRY_POINT_GROUP)


def backend_names(kind: str | None = None) -> list[str]:
    """Return the names of the built-in and the plugged-in backends.

    Parameters
    ----------
    kind : str, optional
        Keep only those that take this kind of problem, such as "qp" or "nu-svr".

    Examples
    --------
    >>> "piqp" in backend_names("qp")
    True
    """
    built_in = [name for table in _tables() for name in table]
    names = list(dict.fromkeys([*built_in, *sorted(_plug_ins(tuple(sys.path)).names)]))
    if kind is None:
        return names
    if kind not in ALL_KINDS:
        raise InputError(f"`kind` must be one of {', '.join(ALL_KINDS)}, not {kind!r}.")
    return [name for name in names if _takes(name, kind)]


def _takes(name: str, kind: str) -> bool:
    try:
        return kind in get_backend(name, QP_KIND if kind == QP_KIND else None).capabilities.kinds
    except InputError:  # A broken plug-in must not hide the other backends.
        return False


def get_backend(backend: str | Backend, kind: str | None = None) -> Backend:
    """Return the backend of this name, or check that the object is one.

    Parameters
    ----------
    backend : str or Backend
        A name, a backend or its class, or "file.py:Name" for one that a file defines.
    kind : str, optional
        The kind of problem that it is for. `auto` for a QP shares nothing with `auto` for an SVM,
        and a library that is named without a form solves an SVM's dual.
    """
    if not isinstance(backend, str):
        return _checked(backend)
    if backend == "auto" and kind == QP_KIND:
        return AutoForQP()
    if backend in _OWN:
        return _built_in(backend)[backend]
    file, _, attribute = backend.rpartition(":")
    if file.endswith(".py"):
        return _from_file(Path(file), attribute)
    # A plug-in comes first, so that a new built-in backend never takes its name away.
    for entry in _plug_ins(tuple(sys.path)).select(name=backend):
        try:
            plug_in = entry.load()
        except Exception as error:
            raise InputError(f"The plug-in {entry.value} does not load: {error!r}") from error
        return _checked(plug_in)
    for table in _tables():
        if kind in SVM_KINDS and f"{backend}-dual" in table:
            return table[f"{backend}-dual"]
        if backend in table:
            return table[backend]
    if backend.endswith(".py"):
        raise InputError(f"Name the backend that the file defines, as in '{backend}:MySolver'.")
    raise InputError(f"Unknown backend {backend!r}. Choose from: {', '.join(backend_names(kind))}.")


def _from_file(file: Path, attribute: str) -> Backend:
    try:
        source = file.read_bytes()
    except OSError as error:
        raise InputError(f"The backend's file {file} cannot be read: {error.strerror}.") from None
    module = _run_file(file.resolve(), source)
    if not hasattr(module, attribute):
        defined = [name for name, value in vars(module).items() if hasattr(value, "capabilities")]
        raise InputError(
            f"{file} defines no {attribute!r}. Its backends are: {', '.join(defined) or 'none'}."
        )
    return _checked(getattr(module, attribute))


@cache
def _run_file(file: Path, source: bytes) -> ModuleType:
    """Run a user's file as a module. It runs again only after an edit."""
    # The name is unique, so that a file called osqp.py does not replace the library.
    module = ModuleType(f"{file.stem}_{hashlib.sha256(bytes(file)).hexdigest()[:8]}")
    module.__file__ = str(file)
    sys.modules[module.__name__] = module
    if str(file.parent) not in sys.path:  # The file may import its neighbours.
        sys.path.append(str(file.parent))
    try:
        exec(compile(source, file, "exec"), vars(module))
    except Exception as error:
        raise InputError(f"The backend's file {file} does not load: {error!r}") from error
    return module


def _checked(candidate: Any) -> Backend:
    try:
        backend = candidate() if isinstance(candidate, type) else candidate
    except Exception as error:
        raise InputError(f"The backend {candidate.__name__}() cannot be made: {error!r}") from error
    has_members = isinstance(getattr(backend, "name", None), str) and hasattr(backend, "solve")
    if not has_members or not isinstance(getattr(backend, "capabilities", None), Capabilities):
        raise InputError(
            f"{candidate!r} is not a backend: it needs a name, capabilities = "
            "qpsvm.Capabilities(...), and a method solve(problem, request)."
        )
    return backend
