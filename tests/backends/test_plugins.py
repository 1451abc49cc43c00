"""A backend from another package, found through its entry point."""

import sys

import pytest

import qpsvm
from qpsvm.backends import get_backend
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
        "osqp-dual = outside_plugin:Outside\n"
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


def test_a_plugin_keeps_its_name_when_a_built_in_backend_has_the_same(installed):
    assert type(get_backend("osqp-dual")).__name__ == "Outside"


def test_a_plugin_is_offered_only_the_kinds_that_it_declares(installed):
    assert "outside" in qpsvm.backend_names("c-svc")
    assert "outside" not in qpsvm.backend_names("qp")
    with pytest.raises(qpsvm.InputError, match="only c-svc problems, not qp"):
        qpsvm.solve(qpsvm.QP([[1]], [1]), "outside")


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "path", sys.path.copy())
    return tmp_path


def test_a_backend_in_a_file_needs_no_package_and_is_read_again_after_an_edit(folder):
    (folder / "my_steps.py").write_text("LABEL = 'edited'")
    (folder / "numpy.py").write_text(PLUGIN)
    assert qpsvm.solve(build(CASES["xor_quadratic"]), "numpy.py:Outside").backend == "outside"
    assert hasattr(sys.modules["numpy"], "ndarray")
    (folder / "numpy.py").write_text(f"{PLUGIN}\nimport my_steps\nOutside.name = my_steps.LABEL")
    assert get_backend("numpy.py:Outside").name == "edited"


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("absent.py:Outside", "absent.py cannot be read"),
        ("mine.py:Outsid", "no 'Outsid'. Its backends are: Outside"),
        ("mine.py", "as in 'mine.py:MySolver'"),
        ("mine.py:qpsvm", "not a backend"),
        ("broken.py:Outside", "does not load: SyntaxError"),
    ],
)
def test_a_file_that_gives_no_backend_is_explained(folder, name, message):
    (folder / "mine.py").write_text(PLUGIN)
    (folder / "broken.py").write_text("class Outside(")
    with pytest.raises(qpsvm.InputError, match=message):
        get_backend(name)
