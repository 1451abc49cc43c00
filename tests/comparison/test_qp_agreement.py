import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm

# Every x with x[0] = 1 and x[1] + x[2] = 1 is optimal.
FLAT = qpsvm.QP(np.diag([2.0, 0, 0]), [-2, 1, 1], G=[[0, -1, -1]], h=[-1], lb=0)
# The same constraint stands twice.
TWICE = qpsvm.QP([[2.0]], [-4], G=[[1], [1]], h=[1, 1])


def verdicts(qp, first, second):
    result = qpsvm.agreement(qp, {"first": first, "second": second})
    return result, {d.quantity: d.verdict for d in result.differences if d.verdict != "agree"}


def test_x_need_not_be_unique():
    result, found = verdicts(FLAT, {"x": [1, 1, 0]}, {"x": [1, 0.25, 0.75]})
    assert (result.agree, found) == (True, {"x": "not unique"})


def test_the_multipliers_need_not_be_unique():
    result, found = verdicts(TWICE, {"x": [1], "z": [2, 0]}, {"x": [1], "z": [0.5, 1.5]})
    assert (result.agree, found) == (True, {"multipliers": "not unique"})


@pytest.mark.parametrize(
    ("qp", "right", "wrong", "quantity"),
    [
        (FLAT, {"x": [1, 1, 0]}, {"x": [1.01, 1, 0]}, "Px"),
        (FLAT, {"x": [1, 1, 0]}, {"x": [1, 1, 1]}, "objective"),
        (FLAT, {"x": [1, 1, 0]}, {"x": [1, 2, -1]}, "x"),
        (FLAT, {"x": [1, 1, 0]}, {"x": [1e100, 0, 0]}, "objective"),
        (TWICE, {"x": [1], "z": [2, 0]}, {"x": [1], "z": [3, -1]}, "multipliers"),
    ],
)
def test_a_wrong_answer_is_at_fault(qp, right, wrong, quantity):
    result, found = verdicts(qp, right, wrong)
    assert (result.at_fault, found[quantity]) == (("second",), "disagree")


@pytest.mark.parametrize(
    ("qp", "status"),
    [
        (qpsvm.QP([[1.0]], [0], G=[[1], [-1]], h=[0, -1]), "infeasible"),
        (qpsvm.QP(np.diag([1.0, 0]), [0, -1], G=[[1, -1]], h=[1]), "unbounded"),
    ],
)
def test_a_claimed_optimum_where_none_exists_is_at_fault(qp, status):
    comparison = qpsvm.compare(qp, ["clarabel", "highs"])
    assert comparison.agree
    assert f"the QP is {status}" in comparison.verdict
    answers = comparison.solutions | {"mine": {"x": np.zeros(qp.n_variables)}}
    assert qpsvm.agreement(qp, answers).at_fault == ("mine",)


@settings(max_examples=20, deadline=None, derandomize=True, database=None)
@given(st.integers(0, 10**6), st.integers(0, 4))
def test_solvers_agree_on_degenerate_problems(seed, rank):
    rng = np.random.default_rng(seed)
    root, G = rng.integers(-1, 2, (rank, 4)), rng.integers(-1, 2, (6, 4))
    qp = qpsvm.QP(root.T @ root, rng.integers(-1, 2, 4), G, G.sum(axis=1), lb=-2, ub=2)
    comparison = qpsvm.compare(qp, ["auto", "clarabel", "piqp"])
    assert comparison.agree, str(comparison)


@pytest.mark.parametrize("claim", [{}, {"status": "optimal"}, {"status": "infeasible"}])
def test_an_answer_in_hand_gets_its_status_from_the_verifier(claim):
    answers = {"a": {"x": [3, 0], "status": "inaccurate"}, "b": {"x": [3, 1e-2]} | claim}
    result = qpsvm.agreement(qpsvm.QP(np.eye(2), [-3, 1], lb=0), answers)
    assert [entry.status for entry in result.entries.values()] == ["optimal", "inaccurate"]
