"""Regression, the nu models and the one-class model: exact cases, properties and hazards."""

import math
from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn import svm

import qpsvm
from qpsvm import Category
from qpsvm.backends.protocol import SVM_KINDS
from qpsvm.data.settings import TARGETS
from qpsvm.models.libsvm_layout import task_of
from qpsvm.svm.catalogue import PROBLEM_TYPES
from tests.family import OTHER_KINDS, build, exact_values, hazardous
from tests.samples import OWN_BACKENDS, clouds, solve_quietly

LINE, E = [[0], [1], [2], [3]], math.exp(-1)
# Each was worked out by hand from the KKT conditions: objective, alpha, w and b.
EXACT = {
    "tube on two rows": (
        qpsvm.RegressionProblem(LINE, [0, 1, 2, 3], C=10, epsilon=0.5),
        (Fraction(2, 9), [-2 / 9, 0, 0, 2 / 9], [2 / 3], 0.5),
    ),
    "all inside the tube": (
        qpsvm.RegressionProblem(LINE, [0, 1, 0, 1], epsilon=2),
        (0, [0, 0, 0, 0], [0], 0.5),
    ),
    "regression at its bounds": (
        qpsvm.RegressionProblem([[-1], [1]], [-5, 5], C=0.25, epsilon=1),
        (Fraction(15, 8), [-0.25, 0.25], [0.5], 0),
    ),
    "regression with rbf": (
        qpsvm.RegressionProblem([[0], [1]], [0, 2], 10, 0.5, qpsvm.RBF(1.0)),
        (1 / (4 - 4 * E), [-0.5 / (1 - E), 0.5 / (1 - E)], None, 1),
    ),
    "nu regression": (
        qpsvm.NuRegressionProblem(LINE, [0, 1, 2, 3], C=0.2, nu=0.25),
        (Fraction(51, 200), [-0.1, 0, 0, 0.1], [0.3], 1.05),
    ),
    "nu regression with no tube": (
        qpsvm.NuRegressionProblem([[-1], [1]], [-1, 1], C=10, nu=1),
        (0.5, [-0.5, 0.5], [1], 0),
    ),
    "nu classification": (
        qpsvm.NuProblem([[-2], [-1], [1], [4]], [0, 0, 1, 1], nu=0.75),
        (Fraction(-25, 2), [0.5, 1, 1, 0.5], [5], -5),
    ),
    "one class": (
        qpsvm.OneClassProblem([[1], [2], [3], [4]], nu=0.375),
        (-2, [1, 0.5, 0, 0], [2], -4),
    ),
    "one class with rbf": (
        qpsvm.OneClassProblem([[0], [1]], 0.5, qpsvm.RBF(1.0)),
        (-(1 + E) / 4, [0.5, 0.5], None, -(1 + E) / 2),
    ),
}


@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize("name", EXACT)
def test_exact_cases(name, backend):
    problem, (objective, alpha, w, b) = EXACT[name]
    solution = qpsvm.solve(problem, backend, tol=1e-13)
    assert solution.status == "optimal"
    assert solution.objective == pytest.approx(float(objective), abs=1e-12)
    assert solution.alpha == pytest.approx(alpha, abs=1e-12)
    assert solution.w == (None if w is None else pytest.approx(w, abs=1e-12))
    low, high = solution.certificate.b_interval
    assert (low + high) / 2 == pytest.approx(b, abs=1e-11)
    assert low - 1e-11 <= solution.b <= high + 1e-11
    assert qpsvm.verify(problem, alpha, b, w, tol=1e-13).ok
    for value in exact_values(solution):
        assert float(value) == pytest.approx(float(objective), abs=1e-12)


def sample(kind, kernel, n=60, seed=0, **changes):
    X, y = clouds(n, 3, seed, apart=2)
    targets = X[:, 0] + np.sin(3 * X[:, 1]) + 0.2 * y
    given = {"X": X + 2, "y": y, "targets": targets, "C": 2.0, "nu": 0.713, "epsilon": 0.1}
    return build(kind, **(given | changes), kernel=kernel)


@pytest.mark.parametrize("n", [60, 900])
@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.5)], ids=str)
@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_each_model_is_scikit_learns(kind, kernel, n):
    problem = sample(kind, kernel, n)
    model = dict(zip(OTHER_KINDS, (svm.NuSVC, svm.SVR, svm.NuSVR, svm.OneClassSVM), strict=True))
    theirs = model[kind](kernel=kernel.name, gamma=0.5, tol=1e-8, **problem.parameters)
    theirs.fit(problem.X, problem.y)
    solution = qpsvm.solve(problem)
    values = solution.decision_function(problem.X) / (solution.certificate.rho or 1)
    expected = getattr(theirs, "decision_function", theirs.predict)(problem.X)
    # b may lie anywhere in its interval, and LIBSVM holds K in float32.
    assert np.ptp(values - expected) <= 1e-3 * np.ptp(expected)


@settings(max_examples=40, deadline=None, derandomize=True)
@given(
    kind=st.sampled_from(OTHER_KINDS),
    kernel=st.sampled_from([qpsvm.Linear(), qpsvm.RBF(0.5), qpsvm.Polynomial(2, 0.3, 1.0)]),
    backend=st.sampled_from(OWN_BACKENDS),
    seed=st.integers(0, 999),
)
def test_a_weight_is_a_repeated_row_in_any_order_and_storage(kind, kernel, backend, seed):
    rng = np.random.default_rng(seed)
    weights = np.r_[1, 1, rng.integers(0, 4, 58)]
    weighted = sample(kind, kernel, seed=seed, weights=weights, nu=0.5)
    rows = rng.permutation(np.repeat(np.arange(60), weights))
    X, y = sp.csr_array(weighted.X[rows]), weighted.y[rows]
    repeated = sample(kind, kernel, X=X, y=y, targets=y, nu=0.5)
    first, second = solve_quietly(weighted, backend), solve_quietly(repeated, backend)
    assert first.status == second.status == "optimal"
    assert first.objective == pytest.approx(second.objective, rel=2e-8)


@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e9, 0), (1, 2.0**30), (1e-6, 2.0**10)])
@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.5)], ids=str)
@pytest.mark.parametrize("kind", ["epsilon-svr", "nu-svr"])
def test_the_unit_and_the_offset_of_the_targets_cost_no_accuracy(kind, kernel, unit, offset):
    targets = sample(kind, kernel, 400).y * unit + offset
    moved = sample(kind, kernel, 400, targets=targets, C=2 * unit, epsilon=0.1 * unit)
    plain = qpsvm.solve(sample(kind, kernel, 400, targets=(targets - offset) / unit))
    solution = qpsvm.solve(moved)
    assert solution.status == "optimal" and solution.certificate.allowance == 0
    assert solution.objective == pytest.approx(plain.objective * unit**2, rel=2e-8, abs=0)
    assert qpsvm.verify(moved, solution.alpha, solution.b, solution.w).ok


@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize("offset", [50, 1e9])
def test_a_linear_one_class_model_on_offset_data_marks_the_rows_nearest_the_origin(offset, backend):
    X = np.random.default_rng(0).normal(size=(400, 3)) + offset
    problem = qpsvm.OneClassProblem(X, nu=0.1)
    solution = qpsvm.solve(problem, backend)
    assert solution.status == "optimal"
    assert solution.w == pytest.approx(solution.alpha @ X, rel=1e-9)
    nearest = np.argsort((X - offset) @ solution.w)
    assert (solution.alpha[nearest[:38]] == 1).all() and not solution.alpha[nearest[42:]].any()
    assert (solution.predict(X[nearest[:38]]) == -1).all()
    assert qpsvm.verify(problem, solution.alpha, solution.b, solution.w).ok
    assert not qpsvm.verify(problem, np.roll(solution.alpha, 1)).ok


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("seed", range(40))
@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_hazards_end_with_a_proof_that_holds_in_80_digits(kind, seed):
    problem = hazardous(kind, seed, most_rows=50)
    for backend in OWN_BACKENDS:
        solution = solve_quietly(problem, backend)
        if solution.status != "optimal":
            assert backend != "auto", solution.message
            continue
        primal, dual = map(float, exact_values(solution))
        if solution.certificate.degenerate:
            lengths = problem.gram.changed(problem.X, problem.kernel).lengths
            assert abs(dual) <= 1e-14 * (solution.alpha @ lengths) ** 2
        else:
            limit = 1e-8 + solution.certificate.allowance
            assert primal - dual <= limit * max(abs(primal), scale_if_optimum_is_zero(problem))


def scale_if_optimum_is_zero(problem):
    """Where all targets fit in the tube, the optimum is 0, and one row's cost is the scale."""
    fits = (
        problem.kind == "epsilon-svr"
        and np.ptp(problem.y[problem.bounds > 0]) <= 2 * problem.epsilon
    )
    return problem.bounds.max() * abs(problem.dual.target).max() if fits else 0


@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_a_wrong_answer_fails(kind):
    problem = sample(kind, qpsvm.RBF(0.5))
    best = qpsvm.solve(problem)
    assert not qpsvm.verify(problem, best.alpha * 0.999).ok
    assert not qpsvm.verify(problem, best.alpha, best.b + 0.01).ok
    assert not qpsvm.verify(problem, np.roll(best.alpha, 1)).ok


def test_rows_have_categories_in_the_models_own_terms():
    problem = qpsvm.RegressionProblem(LINE, [0, 1, 9, 3], 10, 0.5, sample_weight=[1, 1, 1e-3, 1])
    tube = [Category.ON_TUBE, Category.IN_TUBE, Category.OUTLIER, Category.ON_TUBE]
    assert list(qpsvm.solve(problem).certificate.categories) == tube
    boundary = [Category.OUTLIER, Category.ON_BOUNDARY, Category.INLIER, Category.INLIER]
    assert list(qpsvm.solve(EXACT["one class"][0]).certificate.categories) == boundary


def test_an_infeasible_nu_is_refused_with_the_range_that_works():
    with pytest.raises(qpsvm.InputError, match=r"at most 0\.6666"):
        qpsvm.NuProblem([[0], [1], [2]], [0, 1, 1], nu=0.7)
    assert qpsvm.solve(qpsvm.NuProblem([[0], [1], [2]], [0, 1, 1], nu=0.6666)).status == "optimal"


def test_a_degenerate_nu_gets_a_range_that_works():
    problem = qpsvm.NuProblem(*clouds(200, 2), nu=0.05)
    with pytest.warns(qpsvm.NotOptimalWarning, match="degenerate"):
        solution = qpsvm.solve(problem)
    assert solution.certificate.degenerate and solution.objective == 0
    low, high = (float(word) for word in solution.message.split()[-4::2][:2])
    for nu in low, high:
        assert qpsvm.solve(problem.with_parameters(nu=nu)).objective < 0
    assert solve_quietly(problem.with_parameters(nu=0.9 * low)).certificate.degenerate


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: qpsvm.RegressionProblem(LINE, [0, 1, 2, math.nan]), "y has NaN"),
        (lambda: qpsvm.RegressionProblem(LINE, list("abcd")), "real numbers"),
        (lambda: qpsvm.RegressionProblem(LINE, [0, 1, 2, 3], epsilon=-1), "epsilon"),
        (lambda: qpsvm.RegressionProblem(LINE, [0, 1, 2, 3], C=math.inf), "finite"),
        (lambda: qpsvm.NuRegressionProblem(LINE, [0, 1, 2, 3], nu=1.5), "nu"),
        (lambda: qpsvm.OneClassProblem(LINE, nu=0), "nu"),
        (lambda: qpsvm.OneClassProblem(LINE, sample_weight=[0] * 4), "zero"),
        (lambda: qpsvm.OneClassProblem(LINE).with_C(2), "no parameter C"),
    ],
)
def test_bad_input_is_refused_with_its_cause(make, message):
    with pytest.raises(qpsvm.InputError, match=message):
        make()


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.5)], ids=str)
@pytest.mark.parametrize("kind", OTHER_KINDS)
def test_a_path_has_the_optima_of_separate_solves(kind, kernel):
    problem = sample(kind, kernel, 400)
    for point in qpsvm.path(problem, [0.7, 0.65, 0.75]):
        assert point.status == "optimal"
        assert point.objective == pytest.approx(qpsvm.solve(point.problem).objective, rel=2e-8)
        assert qpsvm.verify(point.problem, point.alpha, point.b, point.w).ok


def test_every_list_of_the_models_is_the_catalogue():
    assert set(SVM_KINDS) == set(TARGETS) == set(PROBLEM_TYPES)
    for kind, model in PROBLEM_TYPES.items():
        assert task_of(kind) == model.terms.task
        assert getattr(qpsvm, model.__name__) is model
