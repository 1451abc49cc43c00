"""Imports point one way, and the lower layers load nothing heavy."""

import ast
import subprocess
import sys
from pathlib import Path

import qpsvm

PACKAGE = Path(qpsvm.__file__).parent
# From the bottom up. What is not named is the core.
LAYERS = [
    {"backends"},
    {"solving", "paths", "comparison", "conformance"},
    {"runner", "report", "estimator", "data", "plotting"},
    {"cli", "__main__", "__init__"},
]


def height(module):
    part = (module + ".__init__").split(".")[1]
    return next((level for level, parts in enumerate(LAYERS, 1) if part in parts), 0)


def imported_by(file):
    for node in ast.walk(ast.parse(file.read_text("utf-8"))):
        if isinstance(node, ast.ImportFrom):
            yield from (f"{node.module}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)


MODULES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file
    for file in PACKAGE.rglob("*.py")
}


def test_no_module_imports_from_a_layer_above_its_own():
    upward = [
        (module, name)
        for module, file in MODULES.items()
        for name in imported_by(file)
        if name.startswith("qpsvm.") and height(name) > height(module)
    ]
    assert upward == []


def test_the_core_and_the_backends_load_no_heavy_library():
    modules = [module.removesuffix(".__init__") for module in MODULES if height(module) <= 1]
    code = f"import sys, {', '.join(modules)}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert "qpsvm.verification" in loaded.split()
    assert not {"pandas", "sklearn", "matplotlib", "cvxpy", "cvxopt"} & set(loaded.split())
