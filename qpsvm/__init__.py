"""The SVM quadratic programme, with a proof for every answer.

Names are imported when first used, so that `import qpsvm` and `qpsvm --help` stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qpsvm.backends import Answer, Backend, Capabilities, Request, backend_names
    from qpsvm.certificate import Category, Certificate
    from qpsvm.comparison import Agreement, Comparison, Entry, agreement, compare
    from qpsvm.conformance import check_backend
    from qpsvm.data import read_data
    from qpsvm.data.fitted import verify_svc
    from qpsvm.data.model import Model
    from qpsvm.data.model_file import load_model, save_model
    from qpsvm.data.spambase import load_spambase
    from qpsvm.errors import InputError, NoModelError, NotOptimalWarning
    from qpsvm.estimator import SVC
    from qpsvm.kernels import RBF, Linear, Polynomial, Precomputed
    from qpsvm.machine.settings import configure, settings
    from qpsvm.paths import path
    from qpsvm.plotting import plot
    from qpsvm.problem import Problem
    from qpsvm.solution import Progress, Solution
    from qpsvm.solving import solve
    from qpsvm.status import Status
    from qpsvm.verification import verify
    from qpsvm.witness import Witness, verify_witness

_NAMES_BY_MODULE = {
    "backends": ["Answer", "Backend", "Capabilities", "Request", "backend_names"],
    "certificate": ["Category", "Certificate"],
    "comparison": ["Agreement", "Comparison", "Entry", "agreement", "compare"],
    "conformance": ["check_backend"],
    "data": ["read_data"],
    "data.fitted": ["verify_svc"],
    "data.model": ["Model"],
    "data.model_file": ["load_model", "save_model"],
    "data.spambase": ["load_spambase"],
    "errors": ["InputError", "NoModelError", "NotOptimalWarning"],
    "estimator": ["SVC"],
    "kernels": ["RBF", "Linear", "Polynomial", "Precomputed"],
    "machine.settings": ["configure", "settings"],
    "paths": ["path"],
    "plotting": ["plot"],
    "problem": ["Problem"],
    "solution": ["Progress", "Solution"],
    "solving": ["solve"],
    "status": ["Status"],
    "verification": ["verify"],
    "witness": ["Witness", "verify_witness"],
}
_MODULE_OF = {name: module for module, names in _NAMES_BY_MODULE.items() for name in names}
__all__ = list(_MODULE_OF)


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return importlib.import_module("importlib.metadata").version(__name__)
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'qpsvm' has no attribute {name!r}")
    globals()[name] = getattr(importlib.import_module(f"qpsvm.{_MODULE_OF[name]}"), name)
    return globals()[name]


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})
