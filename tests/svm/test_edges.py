"""Inputs that once gave a wrong verdict, a crash or a crawl, each with its right outcome."""

import contextlib
import math

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist

import qpsvm
from qpsvm.kernels.gram import Convexity
from qpsvm.kernels.validity import checked_gram
from tests.samples import OWN_BACKENDS, assert_optimal, clouds, solve_quietly

KERNELS = qpsvm.Linear(), qpsvm.Polynomial(2, coef0=1.0), qpsvm.Polynomial(3, 0.5, 2.0)


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("far", [1e9, 1e13, 1e16])
@pytest.mark.parametrize("form", [np.array, sp.csr_array])
def test_far_rows_never_make_separable_data_infeasible(form, far, kernel):
    X, y = clouds(12, 2, apart=9)
    X[:2] *= far
    assert solve_quietly(qpsvm.Problem(form(X), y, math.inf, kernel)).status != "infeasible"


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("far", [1, 1e6])
def test_a_far_row_does_not_hide_an_overlap(far, kernel):
    X, y = np.arange(8.0)[:, None], np.arange(8) % 2
    X[-1] *= far
    kernel = kernel if kernel.name == "linear" else qpsvm.Polynomial(kernel.degree, 0.5, 1.0)
    assert solve_quietly(qpsvm.Problem(X, y, math.inf, kernel)).status == "infeasible"


def test_a_witness_is_judged_by_the_weight_of_its_rows():
    problem = qpsvm.Problem([[-1e-5], [1e-5], [1e10]], [0, 1, 1], math.inf)
    assert not qpsvm.verify_witness(problem, [1, 1, 1e-40]).ok
    neighbours = qpsvm.Problem([[0], [1e14], [1e14 + 1]], [0, 0, 1], math.inf)
    assert not qpsvm.verify_witness(neighbours, [0, 1, 1]).ok


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.2)], ids=str)
@pytest.mark.parametrize("weight", [1e7, 1e9, 1e11])
def test_a_constant_in_the_objective_hides_no_error_of_w(weight, kernel):
    X, y = clouds(80, 3, apart=3)
    X, y = np.r_[X, np.full((2, 3), 0.125)], np.r_[y, 1, -1]
    problem = qpsvm.Problem(X, y, 1, kernel, np.r_[np.ones(80), weight, weight])
    light = qpsvm.Problem(X, y, 1, kernel, np.r_[np.ones(80), 50, 50])
    right = qpsvm.solve(light, tol=1e-13).alpha.copy()
    assert right[-2:].tolist() == [50, 50]
    right[-2:] = weight
    assert qpsvm.verify(problem, right).ok
    for factor in 0, 0.5, 0.99:
        assert not qpsvm.verify(problem, np.r_[factor * right[:-2], right[-2:]]).ok
    solution = qpsvm.solve(problem)
    assert solution.status == "optimal"
    assert solution.decision_function(X) == pytest.approx(
        qpsvm.solve(light).decision_function(X), abs=1e-3
    )


@pytest.mark.parametrize("C", [1e-9, 1e-6])
def test_a_right_answer_passes_where_the_gap_alone_says_little_of_w(C):
    problem = qpsvm.Problem(*clouds(60, 3), C)
    inside = qpsvm.solve(problem, "ipm", tol=1e-11, polish=False).alpha
    assert (inside > 0).all() and qpsvm.verify(problem, inside).ok


@pytest.mark.parametrize(("spread", "gamma"), [(1e7, "auto"), (4, 0.1)])
def test_sparse_rows_with_a_timestamp_are_solved_and_predicted_exactly(spread, gamma):
    rng = np.random.default_rng(1)
    X = sp.random_array((300, 100_000), density=2e-4, rng=rng, format="lil")
    X[np.arange(0, 300, 4), 7] = 1.6e9 + rng.integers(0, spread, (75, 1))
    X, y = X.tocsr(), rng.choice([-1, 1], 300)
    with qpsvm.configure(memory_mb=8):
        solution = qpsvm.solve(qpsvm.Problem(X[:250], y[:250], 1, qpsvm.RBF(gamma)))
        values = solution.decision_function(X)
    used = X[:, np.unique(X.indices)].toarray()
    K = np.exp(-solution.problem.kernel.gamma * cdist(used, used[:250], "sqeuclidean"))
    assert solution.status == "optimal"
    assert values == pytest.approx(K @ (solution.alpha * y[:250]) + solution.b, abs=1e-10)


def test_predictions_are_the_certified_values_where_those_needed_extended_precision():
    X, y = clouds(40, 2)
    solution = solve_quietly(qpsvm.Problem(X, y, 1e13, qpsvm.RBF(1e-3)))
    assert solution.certificate.extended_precision
    assert solution.decision_function(X) == pytest.approx(solution.certificate.values, abs=1e-7)


@pytest.mark.parametrize("C", [math.inf, 1e8])
@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_sparse_rows_with_offset_columns_end_as_their_dense_copy(backend, C):
    rng = np.random.default_rng(0)
    X = np.c_[np.eye(6)[rng.integers(6, size=50)], rng.integers(1990, 2020, (50, 2))]
    y = rng.integers(0, 2, 50) if math.isinf(C) else X[:, -1] > 2004
    first, second = (solve_quietly(qpsvm.Problem(A, y, C), backend) for A in (X, sp.csr_matrix(X)))
    assert first.status == second.status == ("infeasible" if math.isinf(C) else "optimal")


@pytest.mark.parametrize("form", ["csr", "csc", "coo"])
@pytest.mark.parametrize("index", [-1, 3])
def test_sparse_indices_out_of_range_are_refused(form, index):
    X = sp.eye_array(3).asformat(form)
    (X.coords[1] if form == "coo" else X.indices)[1] = index
    with pytest.raises(qpsvm.InputError, match="not a valid sparse matrix"):
        qpsvm.Problem(X, [0, 1, 1])


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qpsvm.Polynomial(10**30), "degree"),
        (lambda: qpsvm.RBF(10**400), "gamma"),
        (lambda: qpsvm.Problem([[0], [1]], [0, 1], 10**400), "C is too large"),
        (lambda: qpsvm.Problem([[0], [10**400]], [0, 1]), "real numbers"),
        (lambda: qpsvm.Problem([[0], [1]], [[0], [1, 2]]), "ragged"),
        (lambda: qpsvm.Problem([[0], [9]], [0, 1], 1, qpsvm.Polynomial(1000, 1.0)), "overflows"),
    ],
)
def test_absurd_input_gets_a_message(make, message):
    with pytest.raises(qpsvm.InputError, match=message):
        make()


def test_no_later_write_reaches_a_problem_or_a_solution():
    X, y = clouds(60, 3)
    solution = qpsvm.solve(qpsvm.Problem(X[:50], y[:50], copy=False))
    for array in X, solution.alpha, solution.w, solution.certificate.margins:
        with contextlib.suppress(ValueError):
            array *= 0.5
    assert_optimal(solution)


def test_a_write_through_an_older_view_is_noticed():
    X, y = clouds(60, 3)
    view, problem = X[:5], qpsvm.Problem(X, y, copy=False)
    view += 1
    with pytest.raises(qpsvm.InputError, match="X has been changed"):
        qpsvm.solve(problem)


@pytest.mark.parametrize("gamma", [0.1, 0.15, 0.2])
def test_nearly_equal_rows_do_not_make_float32_steps_cycle(gamma):
    problem = qpsvm.Problem(*qpsvm.load_spambase(scale="standard"), 8, qpsvm.RBF(gamma))
    solution = qpsvm.solve(problem, "smo", polish=False, options={"max_iter": 60_000})
    assert solution.status == "optimal"


@pytest.mark.parametrize(
    ("change", "convexity"),
    [
        (lambda K: K, Convexity.PROVED),
        (lambda K: K - 50, Convexity.PROVED),
        (lambda K: K.astype(np.float32).astype(float), Convexity.ROUNDED),
        (lambda K: np.char.mod("%.6g", K).astype(float), Convexity.ROUNDED),
        (lambda K: K - 1e-4 * np.eye(len(K)), Convexity.INDEFINITE),
        (lambda K: np.kron(np.ones((5, 5)), K), Convexity.SAMPLED),
    ],
)
def test_the_certificate_says_what_is_known_of_a_precomputed_kernel(change, convexity):
    X = clouds(100, 3)[0]
    K = change(X @ X.T)
    gram = checked_gram(K, qpsvm.Precomputed(), np.ones(len(K)), indefinite=True)
    problem = qpsvm.Problem.on_gram(gram, np.resize([1.0, -1], len(K)), np.ones(len(K)), {"C": 1})
    assert gram.convexity is convexity
    assert qpsvm.solve(problem).certificate.notes == tuple(filter(None, [convexity.value]))


def test_a_kernel_that_is_convex_only_where_beta_sums_to_zero_has_no_factor():
    X, y = clouds(40, 3)
    problem = qpsvm.Problem(-cdist(X, X), y, kernel=qpsvm.Precomputed())
    assert qpsvm.compare(problem, ["auto", "smo"]).agree
    for backend in "ipm", "cvxpy-primal":
        with pytest.raises(qpsvm.InputError, match="semidefinite"):
            qpsvm.solve(problem, backend)


@pytest.mark.parametrize(("n", "seed"), [(350, 2), (450, 1), (600, 1), (600, 2), (600, 9)])
def test_classes_that_barely_overlap_in_sparse_columns_get_a_witness(n, seed):
    problem = qpsvm.Problem(*qpsvm.load_spambase(n=n, seed=seed, scale="standard"), math.inf)
    assert solve_quietly(problem).status == "infeasible"
