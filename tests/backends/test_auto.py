"""Our own solvers on the shapes and scales that stall others."""

import numpy as np
import pytest
import scipy.sparse as sp

import qpsvm
from tests.samples import assert_optimal, assert_same_optimum, clouds, configured, plain_kernel

X, Y = clouds(1500, 4, apart=0.5)


@pytest.mark.parametrize(("kernel", "method"), [(qpsvm.Linear(), "ipm"), (qpsvm.RBF(), "smo")])
def test_auto_says_what_it_chose(kernel, method):
    solution = qpsvm.solve(qpsvm.Problem(*clouds(5000, 10), kernel=kernel))
    assert (solution.backend, solution.method) == ("auto", method)
    assert f"auto ({method})" in str(solution)


@pytest.mark.parametrize(
    ("X", "C", "kernel"),
    [
        pytest.param(X, 1e10, qpsvm.Linear(), id="huge C"),
        pytest.param(X, 1e-8, qpsvm.RBF(0.5), id="tiny C"),
        pytest.param(X * [1e-3, 1, 1e2, 1e4], 1, qpsvm.Linear(), id="unscaled columns"),
        pytest.param(X, 1e6, qpsvm.RBF(1e-5), id="nearly flat"),
        pytest.param(X[:, :2], 1e5, qpsvm.RBF(0.2), id="nearly low rank"),
        pytest.param(X[:, :1], 1e4, qpsvm.Polynomial(3, 1.0, 1.0), id="low rank"),
        pytest.param(X @ X.T, 1e4, qpsvm.Precomputed(), id="precomputed low rank"),
        pytest.param(X, 10, qpsvm.RBF(1e4), id="nearly the identity"),
        pytest.param(X.round(), 100, qpsvm.RBF(0.5), id="lattice"),
        pytest.param(0 * X, 1, qpsvm.RBF(0.5), id="all rows equal"),
    ],
)
def test_auto_finishes_where_plain_smo_stalls(X, C, kernel):
    solution = qpsvm.solve(qpsvm.Problem(X, Y, C, kernel))
    assert solution.status == "optimal"
    assert qpsvm.verify(solution.problem, solution.alpha, solution.b, solution.w).ok


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize(("n", "d"), [(2000, 40), (60, 3000), (400, 400)])
def test_ipm_and_smo_meet_on_tall_wide_and_square_data(n, d, store):
    X, y = clouds(n, d, density=0.1)
    problem = qpsvm.Problem(store(X), y, 2)
    solution = qpsvm.solve(problem, "ipm", polish=False)
    assert_optimal(solution)
    assert_same_optimum(solution, qpsvm.solve(problem, "smo", polish=False))


@pytest.mark.parametrize("kernel", [qpsvm.RBF(0.3), qpsvm.Polynomial(3, 0.2, 1)], ids=str)
@pytest.mark.parametrize("memory_mb", [1, 256])
def test_a_kernel_and_its_precomputed_matrix_are_one_problem(kernel, memory_mb):
    problem = qpsvm.Problem(X, Y, 3, kernel)
    matrix = qpsvm.Problem(plain_kernel(problem), Y, 3, qpsvm.Precomputed())
    with configured(memory_mb=memory_mb):
        solution = qpsvm.solve(matrix)
    assert_optimal(solution)
    assert qpsvm.verify(problem, solution.alpha, solution.b).ok


@pytest.mark.parametrize("C", [0.1, 1e3, 1e6, np.inf])
@pytest.mark.parametrize("d", [161, 340])
@pytest.mark.parametrize("kernel", [qpsvm.RBF(), qpsvm.Polynomial(2, "scale", 1)], ids=str)
def test_smo_finishes_exactly_after_a_rough_search_of_many_features(kernel, d, C):
    narrow, y = clouds(700, 30, apart=0.5)
    wide = narrow @ np.random.default_rng(0).normal(size=(30, d))
    problem = qpsvm.Problem(wide, y, min(C, 1e3) if kernel.name == "poly" else C, kernel)
    solution = qpsvm.solve(problem, "smo", polish=False)
    assert solution.status == "optimal"
    if C <= 1e3:  # Beyond that, plain float64 cannot judge.
        assert_optimal(solution)


def test_smo_finishes_exactly_with_thousands_of_free_rows():
    problem = qpsvm.Problem(*clouds(2500, 12, apart=0.3), 30, qpsvm.RBF(0.8))
    solution = qpsvm.solve(problem, "smo", polish=False)
    assert_optimal(solution)
    assert np.count_nonzero((solution.alpha > 0) & (solution.alpha < 30)) > 1500


@pytest.mark.parametrize(("n", "seed"), [(200, 5), (300, 5)])
def test_ipm_needs_no_polish_on_a_barely_separable_hard_margin(n, seed):
    problem = qpsvm.Problem(*qpsvm.load_spambase(n=n, seed=seed, scale="standard"), np.inf)
    assert qpsvm.solve(problem, "ipm", 1e-7, polish=False).status == "optimal"


def test_what_one_solve_cached_does_not_reach_the_next():
    problems = [qpsvm.Problem(*clouds(n, 330), 3, qpsvm.RBF()) for n in (900, 500, 900)]
    first, other, again = (qpsvm.solve(problem, "smo", polish=False) for problem in problems)
    assert_optimal(other)
    assert np.array_equal(first.alpha, again.alpha)
