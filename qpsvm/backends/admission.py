"""Whether a backend can take a problem at all, decided before anything is built."""

import importlib
import sys
from importlib.util import find_spec

from qpsvm.backends.protocol import Backend, Capabilities
from qpsvm.base.errors import how_to_install
from qpsvm.svm.classification import Problem

_ALWAYS_FITS = 256 << 20


def missing_package(capabilities: Capabilities) -> str | None:
    """Return what must be installed first, and how, if anything must."""
    for package in (module.partition(".")[0] for module in capabilities.imports):
        if not sys.modules.get(package) and not find_spec(package):
            extra = capabilities.extra
            return f"it needs {package}" + (f". {how_to_install(extra)}" if extra else " installed")
    return None


def refusal(problem: Problem, backend: Backend) -> str | None:
    """Return why the backend cannot take the problem on this machine, if it cannot."""
    capabilities = backend.capabilities
    if reason := capabilities.unsupported(problem) or missing_package(capabilities):
        return reason
    needed = capabilities.memory(problem) if capabilities.memory else 0
    if needed > _ALWAYS_FITS:
        import psutil

        available = psutil.virtual_memory().available
        if needed > available:
            return (
                f"its dense matrices need about {needed / 1e9:,.1f} GB of memory, and "
                f"{available / 1e9:,.1f} GB is available. Use the backend auto or smo instead"
            )
    return None


def load_solver(backend: Backend) -> None:
    """Import and compile what the backend needs, so that no clock counts it."""
    for module in backend.capabilities.imports:
        importlib.import_module(module)
