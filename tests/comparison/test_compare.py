import math

import numpy as np
import pytest

import qpsvm
from qpsvm.comparison import STANDARD_BACKENDS, skip_reason
from tests.cases import CASES, build


class Crashing:
    name = "<script>"
    capabilities = qpsvm.Capabilities()

    def solve(self, problem, request):
        raise ZeroDivisionError("<b>no pivot</b>")


@pytest.mark.parametrize(
    ("n", "C", "kernel"),
    [
        (40, math.inf, qpsvm.Linear()),
        (80, 1.0, qpsvm.Linear()),
        (80, 1.0, qpsvm.RBF(0.02)),
        (80, 1.0, qpsvm.Polynomial(2, 0.02, 1)),
    ],
)
def test_four_solvers_agree_on_spambase(n, C, kernel):
    X, y = qpsvm.load_spambase(n=n, seed=0, scale="standard")
    comparison = qpsvm.compare(qpsvm.Problem(X, y, C, kernel))
    assert comparison.agree, str(comparison)
    assert list(comparison.to_frame()["backend"]) == list(comparison.solutions)
    assert tuple(comparison.solutions) == STANDARD_BACKENDS
    assert len(comparison.pairs_frame()) == 6 * 5
    assert max(map(len, str(comparison).splitlines())) <= 100


def test_a_backend_above_its_size_is_skipped_and_named():
    problem = qpsvm.Problem(*qpsvm.load_spambase(n=600, seed=0, scale="standard"))
    comparison = qpsvm.compare(problem, ["cvxpy-primal", "slsqp-dual", "smo"])
    assert comparison.agree
    assert "Skipped: slsqp-dual" in comparison.verdict
    row = comparison.to_frame().set_index("backend").loc["slsqp-dual"]
    assert row["status"] == "skipped"
    assert "practical size" in row["reason"]


def test_a_kernel_makes_the_same_rows_impractical():
    X, y = qpsvm.load_spambase(n=2000, seed=0, scale="standard")
    assert skip_reason(qpsvm.Problem(X, y), "cvxpy-primal") is None
    assert "GiB" in skip_reason(qpsvm.Problem(X, y, kernel=qpsvm.RBF()), "cvxpy-primal")


def test_a_crash_is_a_row_and_its_words_stay_text():
    comparison = qpsvm.compare(build(CASES["xor_quadratic"]), [Crashing(), "smo", "slsqp-dual"])
    assert not comparison.agree
    assert list(comparison.to_frame()["status"]) == ["failed", "optimal", "optimal"]
    assert "no pivot" in str(comparison)
    assert "&lt;script&gt;" in comparison._repr_html_()
    assert "<script>" not in comparison._repr_html_()
    assert "<b>" not in comparison._repr_html_()


def test_backends_agree_that_no_hard_margin_exists():
    # SLSQP is left out: with some builds of BLAS it claims an optimum here, and is rightly blamed.
    problem = build(CASES["hard_margin_not_separable"])
    comparison = qpsvm.compare(problem, ["cvxpy-primal", "cvxopt-dual", "smo"])
    assert comparison.agree
    assert "no hard margin exists" in comparison.verdict


class Idle:
    name, capabilities = "idle", qpsvm.Capabilities()

    def solve(self, problem, request):
        self.seen = problem
        return qpsvm.Answer(np.zeros(problem.n_rows))


def test_a_backend_gets_the_problem_as_stated_and_keeps_its_own_status():
    X, y = qpsvm.load_spambase(n=60)
    comparison = qpsvm.compare(qpsvm.Problem(X, y, C=2), [idle := Idle(), "smo"])
    assert idle.seen.C == 2
    assert np.array_equal(idle.seen.X, X)
    assert (comparison.solutions["idle"].status, comparison.at_fault) == ("inaccurate", ("idle",))


def test_polishing_is_a_setting_and_is_shown():
    problem = qpsvm.Problem(*qpsvm.load_spambase(n=60, scale="standard"))
    options = {"cvxopt-dual": {"reltol": 1e-5, "abstol": 1e-30}}
    for polish, status in (False, "inaccurate"), (True, "optimal"):
        comparison = qpsvm.compare(problem, ["cvxopt-dual", "smo"], options=options, polish=polish)
        assert comparison.solutions["cvxopt-dual"].status == status
        assert ("had qpsvm's polish" in str(comparison)) == polish


def test_options_reach_their_backend():
    problem = qpsvm.Problem(*qpsvm.load_spambase(n=40, seed=0, scale="standard"))
    options = {"slsqp-dual": {"maxiter": 3}}
    assert qpsvm.compare(problem, ["smo", "slsqp-dual"], options=options).at_fault == (
        "slsqp-dual",
    )


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"backends": ["smo", "smoo"]}, "Unknown backend"),
        ({"backends": ["smo", "smo"]}, "named twice"),
        ({"options": {"ftol": 1}}, "keyed by backend name"),
        ({"agreement_tol": 0}, "positive"),
    ],
)
def test_bad_arguments_are_refused(arguments, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.compare(build(CASES["xor_quadratic"]), **arguments)


def test_a_solver_at_its_limit_is_told_from_a_wrong_answer():
    problem = qpsvm.Problem(*qpsvm.load_spambase(n=40, seed=0, scale="standard"))
    right = qpsvm.solve(problem, "cvxopt-dual")
    with pytest.warns(qpsvm.NotOptimalWarning):
        short = qpsvm.solve(problem, "slsqp-dual", options={"maxiter": 3}, polish=False)
    answers = {"right": right, "short": short, "half": {"alpha": right.alpha / 2}}
    result = qpsvm.agreement(problem, answers)
    assert "half at fault and short stopped at its iteration limit" in result.verdict
    assert "short is at fault" not in str(result)
    assert result.entries["half"].status == "inaccurate"
