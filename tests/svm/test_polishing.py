"""Polish improves any backend's answer or leaves it, and never hides it."""

import math

import numpy as np
import pytest

import qpsvm
from tests.samples import Canned, assert_optimal, clouds, solve_quietly

KERNELS = [qpsvm.Linear(), qpsvm.RBF(0.5), qpsvm.Polynomial(2, 0.3, 1)]


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("backend", ["cvxopt-dual", "slsqp-dual", "libsvm"])
def test_a_rough_answer_becomes_exact_and_stays_at_hand(backend, kernel):
    problem = qpsvm.Problem(*clouds(60, 3), 2, kernel)
    solution = qpsvm.solve(problem, backend, options={"tuned": False})
    own = solve_quietly(problem, backend, polish=False, options={"tuned": False})
    assert_optimal(solution)
    assert solution.gap < own.gap
    assert not solution.alpha[solution.certificate.margins > 1 + 1e-6].any()
    assert np.array_equal(solution.unpolished.alpha, own.alpha)
    assert (solution.unpolished.b, solution.unpolished.status) == (own.b, own.status)
    assert own.unpolished is own


def test_an_interior_point_answer_gets_exact_zeros_and_bounds():
    solution = qpsvm.solve(qpsvm.Problem(*clouds(200, 3)), "cvxpy-primal")
    assert solution.unpolished.status == "optimal"
    assert np.count_nonzero(solution.unpolished.alpha) == 200
    assert np.count_nonzero((solution.alpha > 0) & (solution.alpha < 1)) <= 4
    assert np.array_equal(np.flatnonzero(solution.alpha), solution.unpolished.certificate.support)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize(
    ("n", "apart", "C"), [(50, 1, 1), (50, 6, math.inf), (50, 0, 1e6), (500, 1, 10)]
)
def test_no_answer_is_made_worse(kernel, n, apart, C):
    problem, rng = qpsvm.Problem(*clouds(n, 4, apart=apart), C, kernel), np.random.default_rng(0)
    best = qpsvm.solve(problem).alpha
    for noise in 0, 1e-13, 1e-9, 1e-4, 1, 1e3:
        alpha = best + noise * best.max() * rng.normal(size=n)
        solution = solve_quietly(problem, Canned(qpsvm.Answer(alpha)))
        assert np.array_equal(solution.unpolished.alpha, alpha)
        if solution.unpolished.status == "optimal":
            assert solution.status == "optimal"
        if solution.status == solution.unpolished.status:
            assert solution.gap <= solution.unpolished.gap + 1e-14
        if noise < 1:
            assert solution.status == "optimal"
