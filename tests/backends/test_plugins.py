"""A backend from another package, found through its entry point."""

import pytest

import qpsvm
from tests.cases import CASES, build
from tests.samples import Canned

PLUGIN = """
import qpsvm
from qpsvm.backends import get_backend

class Outside:
    name = "outside"
    capabilities = qpsvm.Capabilities("SLSQP under another name", needs_separable=True)

    def solve(self, problem, request):
        return get_backend("slsqp-dual").solve(problem, request)
"""


@pytest.fixture
def installed(tmp_path, monkeypatch):
    (tmp_path / "outside_plugin.py").write_text(PLUGIN)
    record = tmp_path / "outside_plugin-1.0.dist-info"
    record.mkdir()
    (record / "METADATA").write_text("Metadata-Version: 2.1\nName: outside-plugin\nVersion: 1.0\n")
    (record / "entry_points.txt").write_text(
        "[qpsvm.backends]\noutside = outside_plugin:Outside\nbroken = outside_plugin:Missing\n"
    )
    monkeypatch.syspath_prepend(tmp_path)


def test_a_plugin_is_listed_conforms_and_is_compared(installed):
    assert "outside" in qpsvm.backend_names()
    qpsvm.check_backend("outside")
    assert qpsvm.compare(build(CASES["lihang_exercise_7_2"]), ["outside", "smo"]).agree


def test_a_plugin_that_does_not_load_is_named(installed):
    with pytest.raises(qpsvm.InputError, match="outside_plugin:Missing does not load"):
        qpsvm.solve(build(CASES["xor_quadratic"]), "broken")


def test_capabilities_of_another_type_are_refused():
    backend = Canned(None)
    backend.capabilities = {"hard_margin": False}
    with pytest.raises(qpsvm.InputError, match=r"qpsvm\.Capabilities"):
        qpsvm.solve(build(CASES["xor_quadratic"]), backend)


def test_a_missing_package_is_named_without_an_extra_that_does_not_exist():
    backend = Canned(None)
    backend.capabilities = qpsvm.Capabilities(imports=("absent_solver.qp",))
    with pytest.raises(qpsvm.InputError, match=r"it needs absent_solver installed\.$"):
        qpsvm.solve(build(CASES["xor_quadratic"]), backend)
