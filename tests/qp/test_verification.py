"""The certificate of a QP passes optima, and nothing whose objective is wrong."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from qpsvm import QP
from qpsvm.backends import get_backend
from qpsvm.qp.polishing import polished_qp
from qpsvm.qp.problem import Names
from qpsvm.qp.verification import certify_qp
from qpsvm.solving.pipeline import attempt
from tests.planted import planted, planted_qps

seeded = settings(max_examples=60, derandomize=True, deadline=None, database=None)

# The optimum is x = (1, 2, 0), with y = 1, z = (2, 0) and z_box = (0, 0, -3).
SMALL = QP(
    P=np.eye(3),
    q=[-4, -3, 2],
    G=[[1, 0, 0], [0, 1, 0]],
    h=[1, 5],
    A=[1, 1, 1],
    b=3,
    lb=[-np.inf, -np.inf, 0],
    names=Names(("a", "b", "c"), ("total",), ("cap on a", "cap on b")),
)
ANSWER = {"x": [1, 2, 0], "y": [1], "z": [2, 0], "z_box": [0, 0, -3]}


@seeded
@given(planted_qps())
def test_a_planted_optimum_verifies_with_or_without_its_multipliers(case):
    certificate = certify_qp(case.qp, case.optimum, 1e-11)
    assert certificate.ok, certificate
    assert case.error(certificate.objective) < 1e-12
    assert qpsvm.verify(case.qp, x=case.optimum.x).ok


@seeded
@given(planted_qps(), st.integers(-10, -1))
def test_a_disturbed_x_passes_only_with_the_right_objective(case, exponent):
    noise = np.random.default_rng(0).normal(size=case.qp.n_variables)
    x = case.optimum.x * (1 + 10.0**exponent * noise)
    certificate = qpsvm.verify(case.qp, x=x)
    assert not certificate.ok or case.error(certificate.objective) < 1e-6


@pytest.mark.parametrize("name", ["piqp", "clarabel", "osqp", "scs", "daqp", "cvxopt"])
def test_no_solver_passes_with_a_wrong_objective(name):
    verdicts = set()
    for seed in range(12):
        case = planted(seed, degenerate=seed % 2, decades=seed % 4)
        for accuracy in 1e-2, 1e-6, 1e-10:
            options = get_backend(name).tolerances(accuracy)
            solution = attempt(case.qp, name, polish=False, time_limit=5, options=options)
            assert not solution.certificate.ok or case.error(solution.objective) < 1e-6
            verdicts.add(solution.certificate.ok)
    assert verdicts == {True, False}


@pytest.mark.parametrize(
    ("qp", "answer"),
    [
        pytest.param(QP([[1]], [-5], G=[1e-10], h=1e-10), {"x": [5]}, id="a row in small units"),
        pytest.param(
            QP(np.diag([1, 0]), [-1, -1e-9], lb=0, ub=1e6), {"x": [1, 0]}, id="a long gentle slope"
        ),
        pytest.param(QP([[1e-12]], [-1e-12]), {"x": [2]}, id="a small objective"),
        pytest.param(QP(None, [1], lb=0, constant=1e9), {"x": [1]}, id="a large constant"),
        pytest.param(
            QP(None, [1], lb=1e4, constant=-1e4), {"x": [1e4 + 1e-5]}, id="a constant that cancels"
        ),
        pytest.param(
            QP(None, [-1, 0], G=[1, 1e9], h=1, lb=0, ub=9),
            {"x": [2, -1e-9]},
            id="a variable in small units",
        ),
        pytest.param(
            QP(None, [-1, 0], G=[1, -1], h=0, A=[1, -1], b=0, ub=5),
            {"x": [0, 0], "y": [-1e20], "z": [1e20], "z_box": [0, 0]},
            id="huge multipliers that cancel",
        ),
        pytest.param(
            QP(None, [0, 0], G=[[1, -1], [-1, 1], [-1, 0]], h=[-1, -1, 0]),
            {"x": [1e18, 1e18]},
            id="a huge x that cancels",
        ),
        pytest.param(SMALL, {"x": [1e300, 0, 0]}, id="overflow"),
    ],
)
def test_a_wrong_point_with_small_residuals_fails(qp, answer):
    assert not qpsvm.verify(qp, **answer).ok


@pytest.mark.parametrize(
    ("change", "condition", "name"),
    [
        ({"x": [1, 2.5, 0]}, "equalities", "total"),
        ({"x": [2, 1, 0]}, "inequalities", "cap on a"),
        ({"x": [1, 3, -1]}, "bounds", "c"),
        ({"z_box": [0, 0, -1]}, "stationarity", "c"),
        ({"z": [2, -1]}, "signs", "cap on b"),
        ({"z_box": [0, 1, -3]}, "signs", "b"),
        ({"z": [2, 1]}, "complementarity", "cap on b"),
        ({"z": [2, 1]}, "gap", "cap on b"),
    ],
)
def test_each_failure_is_traced_to_its_row(change, condition, name):
    certificate = qpsvm.verify(SMALL, **ANSWER | change)
    failed = certificate.conditions[condition]
    assert not failed.ok
    assert failed.row_names[0] == name
    assert f"worst: {name}" in str(certificate)


@pytest.mark.parametrize("given_too", [[], ["y"], ["z", "z_box"], ["y", "z"]])
def test_the_missing_multipliers_are_found(given_too):
    certificate = qpsvm.verify(SMALL, **{name: ANSWER[name] for name in ["x", *given_too]})
    assert certificate.ok
    for name, values in ANSWER.items():
        assert getattr(certificate, name) == pytest.approx(values)


def test_the_dual_objective_is_the_lagrangian_dual():
    certificate = qpsvm.verify(SMALL, x=[0, 0, 0], y=[4], z=[1, 2], z_box=[0, 0, -3])
    assert certificate.dual == -(3 * 4 + 1 * 1 + 5 * 2)


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (ANSWER | {"y": [-1]}, "sign of y is reversed"),
        (ANSWER | {"y": [-1], "z": [-2, 0], "z_box": [0, 0, 3]}, "sign of y and z and z_box"),
        (ANSWER | {"z": [4, 0]}, "x is optimal, but its multipliers are not"),
        (ANSWER | {"x": [1 - 1e-6, 2 + 1e-6, 0]}, "near the optimum"),
    ],
)
def test_slips_in_the_multipliers_get_a_hint(answer, words):
    (hint,) = qpsvm.verify(SMALL, **answer).hints
    assert words in hint


@pytest.mark.parametrize(
    ("x", "words"),
    [(0.5, "with a half"), (2, "adds the half itself"), (-1, "for -q"), (3, "Gx >= h")],
)
def test_slips_in_the_problem_get_a_hint(x, words):
    qp = QP([[2]], [-2], G=[1], h=3)
    (hint,) = qpsvm.verify(qp, x=[x]).hints
    assert words in hint


def test_a_point_that_is_simply_wrong_gets_no_hint():
    assert qpsvm.verify(QP([[2]], [-2]), x=[0.7]).hints == ()


@pytest.mark.parametrize("sparse", [False, True])
def test_the_polish_takes_rough_answers_to_full_accuracy(sparse):
    polished = 0
    for seed in range(20):
        case = planted(seed, n=20, degenerate=seed % 2, decades=seed % 3, sparse=sparse)
        options = get_backend("clarabel").tolerances(1e-6)
        rough = attempt(case.qp, "clarabel", 1e-11, polish=False, options=options).certificate
        better = polished_qp(case.qp, rough)
        assert better.excess <= rough.excess
        polished += better.ok and not rough.ok and case.error(better.objective) < 1e-10
    assert polished >= 17


def test_a_polish_that_cannot_help_is_not_kept():
    exact = qpsvm.verify(SMALL, **ANSWER)
    assert polished_qp(SMALL, exact) is exact
