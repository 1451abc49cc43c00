import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from qpsvm import Answer, Entry
from qpsvm.solving.pipeline import attempt
from tests.cases import CASES, build

RBF = qpsvm.RBF(0.02)


def spambase(C, kernel=None, n=60):
    return qpsvm.Problem(*qpsvm.load_spambase(n=n, seed=0, scale="standard"), C, kernel)


def optimum(problem):
    solution = qpsvm.solve(problem, "cvxopt-primal")
    return Answer(solution.alpha, solution.b, solution.w)


def judged(problem, right, other):
    """The result, and each quantity's verdict. Neither may depend on the order."""
    results = [
        qpsvm.agreement(problem, answers)
        for answers in ({"right": right, "other": other}, {"other": other, "right": right})
    ]
    verdicts = [{d.quantity: d.verdict for d in result.differences} for result in results]
    assert verdicts[0] == verdicts[1]
    assert results[0].at_fault == results[1].at_fault
    return results[0], verdicts[0]


def assert_rejected(problem, right, wrong, quantity):
    result, verdicts = judged(problem, right, wrong)
    assert not result.agree
    assert verdicts[quantity] == "disagree"
    assert result.at_fault == ("other",)
    assert "other at fault" in result.verdict


@pytest.mark.parametrize("kernel", [None, RBF], ids=["linear", "rbf"])
@pytest.mark.parametrize("C", [1.0, math.inf])
class TestWrongAnswers:
    def test_a_shifted_b(self, C, kernel):
        right = optimum(problem := spambase(C, kernel))
        assert_rejected(problem, right, replace(right, b=right.b + 0.003), "b")

    def test_a_scaled_w(self, C, kernel):
        right = optimum(problem := spambase(C, kernel))
        scaled = {"alpha": right.alpha * 0.997} if kernel else {"w": right.w * 1.003}
        assert_rejected(problem, right, replace(right, **scaled), "w")

    def test_an_unbalanced_alpha(self, C, kernel):
        right = optimum(problem := spambase(C, kernel))
        alpha = right.alpha * np.where(problem.y > 0, 0.99, 1)
        assert_rejected(problem, right, replace(right, alpha=alpha), "alpha")

    def test_the_answer_for_another_C(self, C, kernel):
        problem = spambase(C, kernel)
        wrong = qpsvm.solve(problem.with_C(0.05), "cvxopt-dual")
        assert_rejected(problem, optimum(problem), wrong, "objective")

    def test_two_copies_of_a_wrong_answer_prove_nothing(self, C, kernel):
        problem = spambase(C, kernel)
        wrong = qpsvm.solve(problem.with_C(0.05), "cvxopt-dual")
        result = qpsvm.agreement(problem, {"a": wrong, "b": wrong})
        assert not result.agree
        assert not result.at_fault
        assert "no answer verifies" in result.verdict


def test_a_scaled_w_is_seen_at_a_tiny_C_where_no_margin_moves():
    right = optimum(problem := build(CASES["tiny_C"]))
    assert_rejected(problem, right, replace(right, w=0.7 * right.w), "w")


@pytest.mark.parametrize("kernel", [None, RBF])
@pytest.mark.filterwarnings("error")
def test_an_answer_that_overflows_disagrees_throughout(kernel):
    problem = spambase(1.0, kernel)
    verdicts = judged(problem, optimum(problem), {"alpha": np.full(60, 1e300)})[1]
    assert set(verdicts.values()) == {"disagree"}


def test_two_optimal_alpha_on_dependent_rows():
    problem = build(CASES["alpha_not_unique"])
    ends, inner = [0.5, 0, 0, 0.5, 0, 0], [0, 0.5, 0, 0.25, 0.25, 0]
    result, verdicts = judged(problem, {"alpha": ends}, {"alpha": inner, "b": -2, "w": [0, 1]})
    assert result.agree
    assert verdicts.pop("alpha") == "not unique"
    assert set(verdicts.values()) == {"agree"}
    assert "dependent" in str(result)


def test_the_same_w_from_an_alpha_outside_the_box_is_no_optimum():
    problem = build(CASES["alpha_not_unique"])
    outside = {"alpha": [0.5, 0, 0, 0.6, -0.2, 0.1]}
    assert_rejected(problem, {"alpha": [0.5, 0, 0, 0.5, 0, 0]}, outside, "alpha")


def test_the_same_w_from_rows_off_the_margin_is_no_optimum():
    problem = qpsvm.Problem([[-2], [-1], [0.5], [1], [2]], [0, 0, 1, 1, 1], C=0.5)
    right = optimum(problem)
    alpha = right.alpha + 0.01 * np.array([0, 0, -2, 3, -1])
    assert_rejected(problem, right, replace(right, alpha=alpha), "alpha")


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.1)])
def test_two_optimal_alpha_on_equal_rows(kernel):
    problem = qpsvm.Problem([[0], [2], [2]], [0, 1, 1], C=10, kernel=kernel)
    total = optimum(problem).alpha[0]
    result, verdicts = judged(problem, {"alpha": [total, total, 0]}, {"alpha": [total, 0, total]})
    assert result.agree
    assert verdicts["alpha"] == "not unique"
    assert "equal rows" in str(result)


def test_a_small_error_in_a_unique_alpha_is_not_excused():
    right = optimum(problem := spambase(10.0, RBF))
    free = np.flatnonzero((right.alpha > 0.1) & (right.alpha < 9.9) & (problem.y > 0))
    alpha = right.alpha.copy()
    alpha[free[:2]] += 0.0015 * alpha.max() * np.array([1, -1])
    assert_rejected(problem, right, replace(right, alpha=alpha), "alpha")


def test_b_is_free_within_its_interval_only():
    case = CASES["no_free_support_vector"]
    problem, (low, high) = build(case), case["expect"]["b_interval"]
    right = Answer(np.array(case["expect"]["alpha"]), low)
    result, verdicts = judged(problem, right, replace(right, b=high))
    assert result.agree
    assert verdicts["b"] == verdicts["decision"] == "not unique"
    assert_rejected(problem, right, replace(right, b=high + 0.01), "b")


@pytest.mark.parametrize(
    "name", ["w_is_zero", "zero_curvature_only", "duplicates_soft", "linear_offset", "tiny_C"]
)
def test_right_answers_to_awkward_problems_agree(name):
    result = qpsvm.compare(build(CASES[name]), ["cvxpy-primal", "cvxopt-dual", "smo"])
    assert result.agree, str(result)


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.integers(0, 10**6), st.sampled_from([0.01, 1, 100]), st.booleans())
def test_exact_solvers_agree_on_lattices(seed, C, linear):
    rng = np.random.default_rng(seed)
    X, y = rng.integers(0, 3, (14, 2)), np.r_[0, 1, rng.integers(0, 2, 12)]
    problem = qpsvm.Problem(X, y, C, None if linear else qpsvm.RBF(0.5))
    result = qpsvm.compare(problem, ["cvxpy-primal", "cvxopt-dual", "smo"])
    assert result.agree, str(result)


def test_polishing_neither_hides_a_wrong_answer_nor_vouches_for_it():
    right = optimum(problem := spambase(1.0))
    mended = Entry("optimal", replace(right, b=right.b + 0.1), polished=right)
    assert_rejected(problem, right, mended, "b")
    assert not qpsvm.agreement(problem, {"a": mended, "b": mended}).agree
    near = replace(right, b=right.b + 1e-5)
    assert not qpsvm.agreement(problem, {"a": near, "b": near}).agree
    assert qpsvm.agreement(problem, {"a": near, "b": Entry("optimal", near, polished=right)}).agree


@pytest.mark.parametrize("status", ["failed", "time_limit", "memory_limit"])
def test_an_unfinished_backend_prevents_agreement(status):
    right = optimum(problem := spambase(1.0))
    result = qpsvm.agreement(problem, {"a": right, "b": right, "c": Entry(status)})
    assert not result.agree
    assert f"c ended with {status}" in result.verdict


def test_one_answer_is_no_agreement():
    right = optimum(problem := spambase(1.0))
    assert not qpsvm.agreement(problem, {"a": right, "b": Entry("skipped", reason="big")}).agree
    assert not qpsvm.agreement(problem, {}).agree


def test_infeasibility_needs_a_witness_and_no_claim_of_an_optimum():
    problem = build(CASES["hard_margin_not_separable"])
    proved = attempt(problem, "cvxopt-dual")
    assert qpsvm.agreement(problem, {"a": proved, "b": proved}).agree
    assert_rejected(problem, proved, optimum(problem.with_C(1e3)), "objective")

    separable = spambase(math.inf)
    unproved = Entry("infeasible", Answer(np.ones(60)))
    assert_rejected(separable, optimum(separable), unproved, "objective")


@pytest.mark.parametrize(
    ("answers", "message"),
    [([1, 2], "must be a dict"), ({"a": 3}, "not an answer"), ({"a": {"alpha": [1]}}, "'a'")],
)
def test_what_is_no_answer_is_refused(answers, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.agreement(build(CASES["xor_quadratic"]), answers)


def test_two_answers_that_verify_but_differ_are_imprecise_and_nobody_is_at_fault():
    right = optimum(problem := spambase(1.0))
    answers = {"a": right, "b": replace(right, b=right.b + 1e-5)}
    result = qpsvm.agreement(problem, answers, tol=1e-7, gap_tol=1e-3)
    assert {d.verdict for d in result.differences if d.quantity == "b"} == {"imprecise"}
    assert (result.agree, result.at_fault) == (True, ())
    assert "Nobody is at fault" in result.verdict


@pytest.mark.parametrize(("gap_tol", "expected"), [(1e-8, 1e-3), (1e-6, 1e-2), (1e-12, 1e-5)])
def test_the_agreement_tolerance_follows_tol(gap_tol, expected):
    assert qpsvm.agreement(spambase(1.0), {}, gap_tol=gap_tol).tol == expected
