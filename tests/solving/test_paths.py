"""One problem at many values of C."""

import math

import numpy as np
import pytest
import scipy.sparse as sp

import qpsvm
from tests.samples import assert_optimal, assert_same_optimum, clouds

SPARSE_X, SPARSE_Y = clouds(700, 300, density=0.05)
PROBLEMS = {
    "small": qpsvm.Problem(*clouds(40, 2), kernel=qpsvm.Polynomial(2, 0.5, 1)),
    "linear": qpsvm.Problem(*clouds(1200, 10)),
    "rbf": qpsvm.Problem(*clouds(1200, 6), kernel=qpsvm.RBF(0.3)),
    "wide": qpsvm.Problem(*clouds(600, 150), kernel=qpsvm.RBF(0.2)),
    "sparse": qpsvm.Problem(sp.csr_array(SPARSE_X), SPARSE_Y),
    "repeated and weighted": qpsvm.Problem(
        *(part.repeat(3, axis=0) for part in clouds(400, 3)), 1, qpsvm.RBF(1.0), np.arange(1200) % 4
    ),
}


@pytest.mark.parametrize("name", PROBLEMS)
@pytest.mark.parametrize("Cs", [np.logspace(-2, 1.5, 8), [10, 0.01, 1, 30, 1]], ids=["up", "mixed"])
def test_each_solution_is_certified_in_the_order_given_and_equals_a_separate_solve(name, Cs):
    solutions = qpsvm.path(PROBLEMS[name], Cs)
    assert [solution.problem.C for solution in solutions] == list(Cs)
    for solution in solutions:
        assert_optimal(solution)
        assert_same_optimum(solution, qpsvm.solve(solution.problem))


@pytest.mark.parametrize("backend", ["smo", "ipm", "cvxopt-dual", "slsqp-dual"])
def test_any_backend_and_tolerance(backend):
    for solution in qpsvm.path(PROBLEMS["small"], iter([0.1, 1]), backend=backend, tol=1e-6):
        assert (solution.backend, solution.certificate.tol) == (backend, 1e-6)
        assert_optimal(solution, 1e-6)


def test_a_path_may_end_at_the_hard_margin():
    problem = qpsvm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    objectives = [solution.objective for solution in qpsvm.path(problem, [0.1, 1, math.inf])]
    assert objectives == pytest.approx([0.16, 0.25, 0.25])


def test_a_hard_margin_that_does_not_exist_warns_and_spoils_no_other_value():
    with pytest.warns(qpsvm.NotOptimalWarning, match="infeasible"):
        solutions = qpsvm.path(PROBLEMS["linear"], [1, math.inf, 2])
    assert [solution.status for solution in solutions] == ["optimal", "infeasible", "optimal"]


def test_no_values_give_no_solutions():
    assert qpsvm.path(PROBLEMS["small"], []) == []


@pytest.mark.parametrize("Cs", [[1, -1], [1, math.nan], [1, "2"], 1.0])
def test_bad_values_are_refused(Cs):
    with pytest.raises(qpsvm.InputError, match="C"):
        qpsvm.path(PROBLEMS["small"], Cs)


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.1)], ids=str)
def test_values_past_the_last_bound_take_no_step_and_are_still_certified(kernel):
    problem = qpsvm.Problem(*clouds(400, 5, apart=8), kernel=kernel)
    first, *rest = qpsvm.path(problem, [100, 200, 1e3])
    assert first.alpha.max() < 50
    for solution in rest:
        assert solution.iterations == 0
        assert_optimal(solution)
