"""The backend protocol, the registry and the backends. Each solver is imported when first used."""

from qpsvm.backends.ladder import Rung
from qpsvm.backends.protocol import Answer, Backend, Capabilities, Request
from qpsvm.backends.registry import backend_names, get_backend

__all__ = ["Answer", "Backend", "Capabilities", "Request", "Rung", "backend_names", "get_backend"]
