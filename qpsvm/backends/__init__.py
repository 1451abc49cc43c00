"""The backend protocol and registry. Each solver has one module, imported when first used."""

from qpsvm.backends.protocol import Answer, Backend, Capabilities, Request
from qpsvm.backends.registry import backend_names, get_backend

__all__ = ["Answer", "Backend", "Capabilities", "Request", "backend_names", "get_backend"]
