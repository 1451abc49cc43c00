"""Solve and compare convex QPs, SVMs above all, with a proof for every answer.

Names are imported when first used, so that `import qpsvm` and `qpsvm --help` stay quick.
"""

import importlib
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from qpsvm.backends import Answer, Backend, Capabilities, Request, backend_names
    from qpsvm.base.errors import InputError, NoModelError, NotOptimalWarning
    from qpsvm.certificate import Category, Certificate
    from qpsvm.certificate.status import Status
    from qpsvm.comparison import Agreement, Comparison, Entry, agreement, compare
    from qpsvm.comparison.conformance import check_backend
    from qpsvm.data import read_data
    from qpsvm.data.qp_files import read_qp
    from qpsvm.data.spambase import load_spambase
    from qpsvm.estimator import SVC, SVR, NuSVC, NuSVR, OneClassSVM
    from qpsvm.estimator.search import GridSearchCV
    from qpsvm.kernels import RBF, Linear, Polynomial, Precomputed
    from qpsvm.machine.settings import configure, settings
    from qpsvm.machine.workspace import release_memory
    from qpsvm.models.export import export_model
    from qpsvm.models.fitted import verify_svc
    from qpsvm.models.model import Model
    from qpsvm.models.model_file import load_model, save_model
    from qpsvm.qp.problem import QP
    from qpsvm.runner.api import load_results, run_experiment
    from qpsvm.solving.paths import path
    from qpsvm.solving.pipeline import solve
    from qpsvm.solving.plotting import plot
    from qpsvm.solving.solution import Progress, Solution
    from qpsvm.solving.verification import verify
    from qpsvm.svm.classification import NuProblem, Problem
    from qpsvm.svm.one_class import OneClassProblem
    from qpsvm.svm.regression import NuRegressionProblem, RegressionProblem
    from qpsvm.svm.witness import Witness, verify_witness

_NAMES_BY_MODULE = {
    "backends": ["Answer", "Backend", "Capabilities", "Request", "backend_names"],
    "base.errors": ["InputError", "NoModelError", "NotOptimalWarning"],
    "certificate": ["Category", "Certificate"],
    "certificate.status": ["Status"],
    "comparison": ["Agreement", "Comparison", "Entry", "agreement", "compare"],
    "comparison.conformance": ["check_backend"],
    "data": ["read_data"],
    "data.qp_files": ["read_qp"],
    "data.spambase": ["load_spambase"],
    "estimator": ["SVC", "SVR", "NuSVC", "NuSVR", "OneClassSVM"],
    "estimator.search": ["GridSearchCV"],
    "kernels": ["RBF", "Linear", "Polynomial", "Precomputed"],
    "machine.settings": ["configure", "settings"],
    "machine.workspace": ["release_memory"],
    "models.export": ["export_model"],
    "models.fitted": ["verify_svc"],
    "models.model": ["Model"],
    "models.model_file": ["load_model", "save_model"],
    "qp.problem": ["QP"],
    "runner.api": ["load_results", "run_experiment"],
    "solving.paths": ["path"],
    "solving.pipeline": ["solve"],
    "solving.plotting": ["plot"],
    "solving.solution": ["Progress", "Solution"],
    "solving.verification": ["verify"],
    "svm.classification": ["NuProblem", "Problem"],
    "svm.one_class": ["OneClassProblem"],
    "svm.regression": ["NuRegressionProblem", "RegressionProblem"],
    "svm.witness": ["Witness", "verify_witness"],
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
