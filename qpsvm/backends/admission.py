"""Whether a backend can take a problem at all, decided before anything is built."""

import importlib
import sys
from importlib.util import find_spec
from typing import Any

import numpy as np

from qpsvm.backends.protocol import QP_KIND, Backend, Capabilities
from qpsvm.base.errors import how_to_install
from qpsvm.machine.jit import finish_compiling
from qpsvm.machine.resources import available_memory

# Asking the system for its free memory takes longer than a small solve.
_ALWAYS_FITS_BYTES = 256 << 20


def size_of(problem: Any) -> int:
    """Return what `practical_rows` is compared with: rows that have weight, or a QP's variables."""
    if problem.kind == QP_KIND:
        return problem.n_variables
    return int(np.count_nonzero(problem.sample_weight))


def missing_package(capabilities: Capabilities) -> str | None:
    """Return what must be installed first, and how, if anything must."""
    for module in capabilities.imports:
        package = module.partition(".")[0]
        if not sys.modules.get(package) and not find_spec(package):
            if capabilities.extra:
                return f"it needs {package}. {how_to_install(capabilities.extra)}"
            return f"it needs {package} installed"
    return None


def refusal(problem: Any, backend: Backend) -> str | None:
    """Return why the backend cannot take the problem on this machine, if it cannot."""
    capabilities = backend.capabilities
    if reason := capabilities.unsupported(problem) or missing_package(capabilities):
        return reason
    needed = capabilities.memory(problem) if capabilities.memory else 0
    if needed > _ALWAYS_FITS_BYTES and needed > (available := available_memory()):
        instead = "auto" if problem.kind == QP_KIND else "auto or smo"
        return (
            f"its dense matrices need about {needed / 1e9:,.1f} GB of memory, and "
            f"{available / 1e9:,.1f} GB is available. Use the backend {instead} instead"
        )
    return None


def load_solver(backend: Backend) -> None:
    """Import and compile what the backend needs, so that no clock counts it."""
    for module in backend.capabilities.imports:
        importlib.import_module(module)
    finish_compiling()
