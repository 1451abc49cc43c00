"""What counts as solved, and as a false claim, with the solves done in this process."""

import math
from unittest import mock

import pytest

import qpsvm
from qpsvm.runner import measure
from qpsvm.runner.task import Outcome
from tests.runner.support import plugged_in, solved_here

LOOSE = {"reltol": 1e-5, "abstol": 1e-30}
QPS = """NAME one
ROWS
 N cost
 G least
COLUMNS
 x cost 1 least 1
RHS
 rhs least {least}
BOUNDS
 UP bound x 5
QUADOBJ
 x x {curvature}
ENDATA
"""


def run(folder, backends, grid=None, **more):
    grid = {"n": 40, "scale": "standard", "kernel": "rbf"} | (grid or {})
    with plugged_in(), solved_here() as tasks:
        experiment = {"backends": backends, "grid": grid, "traces": 0, **more}
        return qpsvm.run_experiment(experiment, out=folder / "out"), tasks


def column(results, name):
    return results.summary.set_index(["backend", "tol"])[name].to_dict()


def test_solved_means_that_the_backends_own_answer_verifies(tmp_path):
    backends = [
        {"name": "cvxopt-dual", "label": "full"},
        {"name": "cvxopt-dual", "label": "cut", "options": LOOSE},
    ]
    results, _ = run(tmp_path, backends, {"tol": (1e-3, 1e-9)})
    unsolved = {key for key, solved in column(results, "solved").items() if not solved}
    assert unsolved == {key for key, n in column(results, "false_claims").items() if n}
    assert unsolved == {("cut", 1e-9)}
    assert not results.runs["far_off"].any()


def test_polish_counts_only_if_it_is_turned_on_and_is_then_shown(tmp_path):
    results, _ = run(tmp_path, [{"name": "cvxopt-dual", "options": LOOSE}], polish=True)
    (row,) = results.runs.itertuples()
    assert (row.status, row.unpolished_status) == ("optimal", "inaccurate")
    assert "cvxopt-dual with polish" in str(results)


def test_each_accuracy_gets_the_quickest_solve_that_verifies(tmp_path):
    results, tasks = run(tmp_path, "osqp-dual", {"tol": [1e-2, 1e-8]})
    assert len(results.traces) == len(tasks) > 2
    assert (results.traces["error"][:-1] > 1e-8).all()  # It stops at the first that verifies.
    for row in results.runs.itertuples():
        verified = results.traces[results.traces["error"] <= row.tol]
        assert row.seconds == verified["seconds"].min()
        assert row.seconds == pytest.approx(row.build_seconds + row.solve_seconds, rel=1e-3)


def test_a_new_tolerance_reuses_the_ladder(tmp_path):
    run(tmp_path, "osqp-dual", {"tol": 1e-8})
    assert run(tmp_path, "osqp-dual", {"tol": [1e-2, 1e-8]})[1] == []


def test_only_the_solves_that_count_are_repeated(tmp_path):
    results, tasks = run(tmp_path, "osqp-dual", repeats=3)
    assert len(tasks) == len(results.traces) + 2
    assert list(results.runs["repeats"]) == [3]


def test_a_solver_at_its_defaults_runs_once_for_all_tolerances(tmp_path):
    backend = {"name": "libsvm", "options": {"tuned": False}}
    results, _ = run(tmp_path, [backend], {"tol": [1e-2, 1e-12]})
    assert (len(results.traces), list(results.runs["solved"])) == (1, [True, False])


def test_a_solver_that_admits_to_its_limit_makes_no_false_claim(tmp_path):
    results, _ = run(tmp_path, [{"name": "slsqp-dual", "options": {"maxiter": 3}}, "liar"])
    assert list(results.runs["status"]) == ["iteration_limit", "inaccurate"]
    assert list(results.runs["far_off"]) == list(results.runs["false_claim"]) == [False, True]


def test_a_hard_margin_is_refuted_only_by_a_solver_that_says_so(tmp_path):
    grid = {"n": 700, "kernel": "linear", "C": math.inf}
    results, _ = run(tmp_path, ["clarabel-primal", "smo"], grid)
    assert list(results.runs["status"]) == ["infeasible"] * 2
    assert column(results, "solved") == column(results, "problems")
    assert column(results, "problems") == {("clarabel-primal", 1e-8): 1, ("smo", 1e-8): 0}


@pytest.mark.parametrize("where", ["qps", "qps/*.qps"])
def test_a_folder_or_a_pattern_of_qps(tmp_path, where):
    (tmp_path / "qps").mkdir()
    (tmp_path / "qps/notes.txt").write_text("not a QP")
    for name, least, curvature in ("good", 1, 2), ("empty", 9, 2), ("concave", 1, -2):
        (tmp_path / f"qps/{name}.qps").write_text(QPS.format(least=least, curvature=curvature))
    results, _ = run(tmp_path, ["clarabel", "highs"], data=tmp_path / where)
    objectives = results.runs.groupby("data")["objective"].max().to_dict()
    assert objectives == {"empty.qps": math.inf, "good.qps": pytest.approx(2)}
    assert results.agree
    assert results.runs["solved"].all()
    report = (tmp_path / "out/report.md").read_text("utf-8")
    assert "Left out: concave.qps" in report
    assert tmp_path.name not in report


def test_every_model_runs_with_the_settings_that_it_has(tmp_path):
    kinds = ["c-svc", "nu-svc", "epsilon-svr", "nu-svr", "one-class"]
    results, _ = run(tmp_path, ["smo", "piqp-dual"], {"type": kinds, "C": [1, 2], "nu": 0.4})
    runs = results.runs.query("backend == 'smo'")
    assert runs.groupby("type").size()[kinds].tolist() == [2, 1, 2, 2, 1]
    assert results.agree
    assert results.runs["solved"].all()
    assert set(runs.dropna(subset="held_out_r2")["type"]) == {"epsilon-svr", "nu-svr"}
    assert set(runs.dropna(subset="held_out_accuracy")["type"]) == {"c-svc", "nu-svc"}


def test_a_repeat_that_is_killed_is_the_one_shown(tmp_path):
    outcomes = iter([measure.solve, lambda _: Outcome("time_limit", "killed", seconds=9.0)])
    with mock.patch.object(measure, "solve", lambda patience: next(outcomes)(patience)):
        results, _ = run(tmp_path, "smo", ladder=False, repeats=3)
    (row,) = results.runs.itertuples()
    assert (row.status, row.solved, row.seconds) == ("time_limit", False, 9)
    assert results.traces["seconds"].item() < 9


@pytest.mark.parametrize(("others", "false"), [([], False), (["smo"], True)])
def test_a_verdict_without_proof_is_false_only_if_an_answer_refutes_it(tmp_path, others, false):
    (tmp_path / "sceptic.py").write_text(
        "import numpy, qpsvm\n"
        "class No:\n"
        "    name, capabilities = 'no', qpsvm.Capabilities()\n"
        "    def solve(self, problem, request):\n"
        "        return qpsvm.Answer(numpy.zeros(problem.n_rows), claims='infeasible')\n"
    )
    results, _ = run(tmp_path, [f"{tmp_path / 'sceptic.py'}:No", *others], ladder=False)
    assert list(results.runs.loc[0, ["solved", "far_off"]]) == [False, false]


def test_a_loose_rung_does_not_make_auto_fall_back_on_its_second_method(tmp_path):
    results, _ = run(tmp_path, "auto", {"n": 300, "tol": [1e-2, 1e-7]})
    assert set(results.runs["method"]) == {"smo"}
