"""`solve` against known optima, and the statuses that it awards."""

import csv
import math
import pickle
from xml.etree import ElementTree

import numpy as np
import pytest

import qpsvm
from tests.cases import CASES, REFERENCE, build
from tests.samples import OWN_BACKENDS, Canned, assert_optimal, clouds, solve_quietly

SPAMBASE = list(csv.DictReader((REFERENCE / "spambase.csv").read_text().splitlines()))


def cases(status):
    return [name for name, case in CASES.items() if case["expect"]["status"] == status]


@pytest.fixture(scope="module")
def problem():
    return qpsvm.Problem(*clouds(60, 3), kernel=qpsvm.RBF(0.5))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize("name", cases("optimal"))
def test_reference_optimum(name, backend):
    problem, expect = build(CASES[name]), CASES[name]["expect"]
    solution = qpsvm.solve(problem, backend)
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(expect["objective"], rel=1e-6, abs=0)
    values = solution.decision_function(CASES[name]["X"])
    assert values == pytest.approx(expect["decision_at_b_mid"], abs=1e-3)
    if "w" in expect:
        assert math.dist(solution.w, expect["w"]) <= 1e-3 * (math.hypot(*expect["w"]) or 1)
    else:
        assert solution.w is None
    if expect["alpha_unique"]:
        assert solution.alpha == pytest.approx(expect["alpha"], abs=1e-3 * max(expect["alpha"]))
    assert qpsvm.verify(problem, solution.alpha, solution.b, solution.w).ok


@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize("name", cases("infeasible"))
def test_reference_without_a_hard_margin(name, backend):
    with pytest.warns(qpsvm.NotOptimalWarning, match="finite C"):
        solution = qpsvm.solve(build(CASES[name]), backend)
    assert solution.status == "infeasible"
    assert solution.objective == math.inf


@pytest.mark.parametrize("name", cases("invalid"))
def test_reference_refusal(name):
    cause = {"poly_overflow": "overflow", "sigmoid_indefinite": "indefinite"}.get(name, "one class")
    with pytest.raises(qpsvm.InputError, match=cause):
        qpsvm.solve(build(CASES[name]))


@pytest.mark.parametrize("row", SPAMBASE, ids=lambda r: f"{r['scale']}-{r['kernel']}-{r['C']}")
def test_optimum_on_all_of_spambase(row):
    kernel = qpsvm.RBF(float(row["gamma"])) if row["gamma"] else qpsvm.Linear()
    problem = qpsvm.Problem(*qpsvm.load_spambase(scale=row["scale"]), float(row["C"]), kernel)
    solution = qpsvm.solve(problem)
    assert solution.status == "optimal"
    assert solution.gap <= 1e-8
    assert solution.objective == pytest.approx(float(row["objective"]), rel=2e-8, abs=0)
    assert solution.b == pytest.approx(float(row["b"]), abs=1e-3)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize("tol", [1e-2, 1e-5, 1e-11])
def test_the_tolerance_asked_for_is_reached(backend, tol):
    problem = qpsvm.Problem(*clouds(500, 4), C=5, kernel=qpsvm.RBF(0.2))
    solution = qpsvm.solve(problem, backend, tol)
    assert solution.certificate.tol == tol
    assert_optimal(solution, tol)


def test_a_claim_of_success_is_not_believed(problem):
    liar = Canned(qpsvm.Answer(np.full(60, 0.1), solver_status="solved", claims_success=True))
    with pytest.warns(qpsvm.NotOptimalWarning, match="inaccurate") as caught:
        solution = qpsvm.solve(problem, liar, polish=False)
    assert (solution.status, solution.solver_status) == ("inaccurate", "solved")
    assert solution.claims_success
    assert caught[0].filename == __file__


def test_a_right_answer_is_optimal_whatever_its_solver_says(problem):
    alpha, stopped = qpsvm.solve(problem).alpha, qpsvm.Status.ITERATION_LIMIT
    modest = Canned(qpsvm.Answer(alpha, claims_success=False, stopped=stopped))
    assert qpsvm.solve(problem, modest, polish=False).status == "optimal"


@pytest.mark.parametrize(
    ("answer", "cause"),
    [
        (ZeroDivisionError("a pivot vanished"), "a pivot vanished"),
        (qpsvm.Answer(np.full(60, np.nan)), "NaN"),
        (qpsvm.Answer(np.zeros(59)), "60"),
        (qpsvm.Answer(np.zeros(60), b=math.inf), "infinity"),
        (None, "no answer"),
    ],
)
def test_a_broken_backend_is_a_failure_that_cannot_predict(problem, answer, cause):
    solution = solve_quietly(problem, Canned(answer))
    assert solution.status == "failed"
    assert cause in solution.message
    assert math.isnan(solution.objective)
    with pytest.raises(qpsvm.NoModelError, match="failed"):
        solution.predict(problem.X)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"backend": "sm0"}, "Unknown backend 'sm0'.*smo"),
        ({"backend": 3}, "not a backend"),
        ({"tol": 0}, "tol"),
        ({"tol": 1}, "tol"),
        ({"tol": math.nan}, "tol"),
        ({"time_limit": -1}, "time_limit"),
        ({"time_limit": "1"}, "time_limit"),
        ({"start": np.zeros(59)}, "start.*60"),
        ({"start": np.full(60, np.nan)}, "start.*NaN"),
        ({"options": {"max_itr": 5}}, "max_itr"),
        ({"options": {"max_iter": -5}}, "max_iter"),
    ],
)
def test_bad_arguments_are_refused(problem, arguments, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.solve(problem, **arguments)


def test_arrays_are_not_a_problem():
    with pytest.raises(qpsvm.InputError, match=r"qpsvm\.Problem\(X, y"):
        qpsvm.solve(np.eye(2), [0, 1])


def test_a_solution_survives_pickling(problem):
    solution = qpsvm.solve(problem)
    values = solution.decision_function(problem.X)
    copy = pickle.loads(pickle.dumps(solution))
    assert str(copy) == str(solution)
    assert np.array_equal(copy.decision_function(problem.X), values)
    assert_optimal(qpsvm.solve(copy.problem))


def test_a_notebook_shows_the_whole_report_and_a_backends_words_as_text(problem):
    solution, broken = qpsvm.solve(problem), solve_quietly(problem, Canned(OSError("<script>&")))
    for shown in solution, solution.certificate, broken:
        assert "".join(ElementTree.fromstring(shown._repr_html_()).itertext()) == str(shown)
    assert "margin slackness" in str(solution)
    assert "<script>&" in str(broken)
