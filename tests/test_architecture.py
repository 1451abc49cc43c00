"""Imports point one way, and the lower layers load nothing heavy."""

import ast
import subprocess
import sys
from importlib.util import resolve_name
from pathlib import Path

import pytest

import qpsvm

PACKAGE = Path(qpsvm.__file__).parent
# From the bottom up. The package's own namespace is on top, since it can reach every layer.
LAYERS = [
    "base",
    "machine",
    "kernels",
    "certificate",
    "qp",
    "dual",
    "svm",
    "formulations",
    "backends",
    "solving",
    "comparison",
    "data",
    "models",
    "estimator",
    "report",
    "runner",
    "cli",
    "__main__",
    "__init__",
]
MODULES = {
    ".".join(file.relative_to(PACKAGE.parent).with_suffix("").parts): file.read_text("utf-8")
    for file in PACKAGE.rglob("*.py")
}


def height(name):
    part = f"{name}.__init__".split(".")[1]
    return LAYERS.index(part if part in LAYERS else "__init__")


def imports(module, source):
    """Yield every name that is imported, by a statement or by `import_module`."""
    package = module.rpartition(".")[0]
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.ImportFrom):
            base = resolve_name("." * node.level + (node.module or ""), package)
            yield from (f"{base}.{alias.name}" for alias in node.names)
        elif isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.Call) and ast.unparse(node.func).endswith("import_module"):
            names = (name.value for name in node.args[:1] if isinstance(name, ast.Constant))
            yield from (resolve_name(name, package) for name in names)


def upward_imports(module, source):
    ours = (name for name in imports(module, source) if name.partition(".")[0] == "qpsvm")
    return [name for name in ours if height(name) > height(module)]


def test_every_folder_is_a_layer():
    assert {module.split(".")[1] for module in MODULES} == set(LAYERS)


def test_no_module_imports_from_a_layer_above_its_own():
    found = {module: upward_imports(module, source) for module, source in MODULES.items()}
    assert {module: names for module, names in found.items() if names} == {}


@pytest.mark.parametrize(
    "line",
    [
        "import qpsvm",
        "from qpsvm import verify",
        "from qpsvm import svm",
        "import qpsvm.kernels.gram as gram",
        "from ..svm.verification import verify",
        "from .. import dual",
        "def later():\n    importlib.import_module('qpsvm.cli')",
    ],
)
def test_each_form_of_upward_import_is_seen(line):
    assert upward_imports("qpsvm.machine.jit", line)


def test_the_layers_up_to_the_backends_load_no_heavy_library():
    lower = [module for module in MODULES if height(module) <= LAYERS.index("backends")]
    names = ", ".join(module.removesuffix(".__init__") for module in lower)
    code = f"import sys, {names}; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], cwd=PACKAGE.parent, text=True)
    assert "qpsvm.svm.verification" in loaded.split()
    assert not {"pandas", "sklearn", "matplotlib", "cvxpy", "cvxopt"} & set(loaded.split())
