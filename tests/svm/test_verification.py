"""The certificate: it accepts every optimum, rejects anything else, and says where."""

import math
from collections import Counter

import numpy as np
import pytest

import qpsvm
from qpsvm import Category
from tests.cases import CASES, build
from tests.samples import clouds, plain_kernel

PROBLEMS = {
    "soft": lambda: qpsvm.Problem(*clouds(80, 3)),
    "hard": lambda: qpsvm.Problem(*clouds(40, 20, apart=3), math.inf),
    "soft rbf": lambda: qpsvm.Problem(*clouds(80, 3), kernel=qpsvm.RBF(0.5)),
    "hard rbf": lambda: qpsvm.Problem(*clouds(40, 3), math.inf, qpsvm.RBF(2.0)),
    "large units": lambda: build(CASES["large_units_hard"]),
    "small units": lambda: build(CASES["small_units_hard"]),
}


@pytest.fixture(params=PROBLEMS, scope="module")
def best(request):
    return qpsvm.solve(PROBLEMS[request.param]())


def failed(certificate):
    assert certificate.ok == (not certificate.failures)
    return {condition.name for condition in certificate.failures}


def test_an_optimum_passes_with_or_without_b_and_w(best):
    for given in {}, {"b": best.b}, {"w": best.w}, {"b": best.b, "w": best.w}:
        certificate = qpsvm.verify(best.problem, best.alpha.tolist(), **given)
        assert certificate.ok
        assert certificate.b == pytest.approx(best.b, abs=1e-6)
        assert certificate.primal == pytest.approx(certificate.dual, rel=1e-8, abs=0)


@pytest.mark.parametrize("shift", [-0.1, 1e-4])
def test_a_shifted_b_fails(best, shift):
    assert "margin slackness" in failed(
        qpsvm.verify(best.problem, best.alpha, best.b + shift, best.w)
    )


@pytest.mark.parametrize("factor", [0.7, 1.001])
@pytest.mark.parametrize("name", ["soft", "hard", "large units", "small units"])
def test_a_scaled_w_fails(name, factor):
    best = qpsvm.solve(PROBLEMS[name]())
    assert "stationarity" in failed(qpsvm.verify(best.problem, best.alpha, best.b, factor * best.w))


def test_a_scaled_w_fails_at_a_tiny_C_where_the_gap_is_blind():
    best = qpsvm.solve(qpsvm.Problem(*clouds(80, 3), C=1e-10))
    assert failed(qpsvm.verify(best.problem, best.alpha, w=0.7 * best.w)) == {"stationarity"}


@pytest.mark.parametrize("factor", [0, 0.999, 1.001, 2, 1e200])
@pytest.mark.filterwarnings("error")
def test_a_whole_answer_at_another_scale_fails(best, factor):
    w = None if best.w is None else factor * best.w
    assert not qpsvm.verify(best.problem, factor * best.alpha, factor * best.b, w).ok


def test_a_negative_alpha_fails_at_its_row(best):
    alpha, row = best.alpha.copy(), best.alpha.argmin()
    alpha[row] = -1e-6 * alpha.max()
    certificate = qpsvm.verify(best.problem, alpha, best.b, best.w)
    assert "box" in failed(certificate)
    assert certificate.conditions["box"].rows == (row,)


def test_an_alpha_above_its_bound_fails_even_if_w_is_right():
    problem = qpsvm.Problem([[1], [1], [-1], [-1]], [1, 1, -1, -1], C=0.3)
    assert qpsvm.verify(problem, [0.3, 0.2, 0.25, 0.25]).ok
    certificate = qpsvm.verify(problem, [0.1, 0.4, 0.25, 0.25])
    assert failed(certificate) - {"gap"} == {"box"}
    assert certificate.conditions["box"].rows == (1,)
    assert qpsvm.verify(problem, [0.1, 0.4, 0.25, 0.25], b=1e-12).worst_rows == ()


def test_an_unbalanced_alpha_fails(best):
    alpha = np.where(best.problem.y > 0, 1 - 1e-6, 1) * best.alpha
    assert "balance" in failed(qpsvm.verify(best.problem, alpha, best.b, best.w))


def test_the_answer_for_another_C_fails(best):
    other = qpsvm.solve(best.problem.with_C(0.9 * best.alpha.max()))
    assert not qpsvm.verify(best.problem, other.alpha, other.b, other.w).ok
    assert not qpsvm.verify(other.problem, best.alpha, best.b, best.w).ok


def test_a_row_of_weight_zero_may_hold_no_alpha():
    problem = qpsvm.Problem([[1], [1], [-1]], [1, 1, -1], math.inf, sample_weight=[1, 0, 1])
    assert qpsvm.verify(problem, [0.5, 0, 0.5]).ok
    assert "box" in failed(qpsvm.verify(problem, [0, 0.5, 0.5]))


@pytest.mark.parametrize("C", [10, math.inf])
@pytest.mark.parametrize("alpha", [[0.25] * 4, [0.5, 0, 0.5, 0], [0.1, 0.4, 0.1, 0.4]])
def test_every_optimal_alpha_passes(alpha, C):
    square = qpsvm.Problem([[1, 0], [1, 1], [-1, 0], [-1, 1]], [1, 1, -1, -1], C)
    assert qpsvm.verify(square, alpha, 0, [1, 0]).ok


@pytest.mark.parametrize("size", [1e-6, 1e-2, 10])
def test_the_bounds_hold_for_any_alpha(best, size):
    rng, problem = np.random.default_rng(0), best.problem
    for _ in range(10):
        alpha = best.alpha + size * best.alpha.max() * rng.normal(size=problem.n_rows)
        certificate = qpsvm.verify(problem, alpha)
        assert certificate.dual <= best.objective * (1 + 1e-12)
        assert certificate.primal >= best.objective * (1 - 1e-12)
        if problem.linear and not problem.hard_margin:
            error = math.dist(certificate.w, best.w) / math.hypot(*certificate.w)
            assert error <= certificate.w_error


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.5), qpsvm.Polynomial(3, 0.2, 1)])
def test_the_figures_are_those_of_the_formulas_and_the_conditions_add_up_to_the_gap(kernel):
    rng, (X, _) = np.random.default_rng(0), clouds(40, 3)
    y, alpha = np.tile([1, -1], 20), rng.random(20).repeat(2)
    problem = qpsvm.Problem(X, y, 2, kernel, 1 + rng.random(40))
    scores = plain_kernel(problem) @ (alpha * y)
    square, slacks = (alpha * y) @ scores, np.maximum(0, 1 - y * (scores + 0.3))
    certificate = qpsvm.verify(problem, alpha, 0.3)
    assert certificate.slacks == pytest.approx(slacks, abs=1e-11)
    assert certificate.primal == pytest.approx(square / 2 + problem.bounds @ slacks, rel=1e-12)
    assert certificate.dual == pytest.approx(alpha.sum() - square / 2, rel=1e-12)
    assert certificate.geometric_margin == pytest.approx(square**-0.5, rel=1e-12)
    terms = (certificate.conditions[f"{name} slackness"].residual for name in ("margin", "bound"))
    assert sum(terms) == pytest.approx(certificate.gap, rel=1e-10)


def test_b_may_be_anywhere_in_its_interval_and_nowhere_else():
    case = CASES["no_free_support_vector"]
    problem, alpha, (low, high) = build(case), *map(case["expect"].get, ("alpha", "b_interval"))
    certificate = qpsvm.verify(problem, alpha)
    assert certificate.b_interval == pytest.approx((low, high))
    assert certificate.b == pytest.approx((low + high) / 2)
    verdicts = [qpsvm.verify(problem, alpha, b).ok for b in (low - 1e-4, low, high, high + 1e-4)]
    assert verdicts == [False, True, True, False]


def test_each_row_has_its_category():
    # The two heavy rows fix f(x) = x, whatever the light ones do.
    rows = [
        (-1, -1, 100, Category.ON_MARGIN),
        (1, 1, 100, Category.ON_MARGIN),
        (3, 1, 0.1, Category.OUTSIDE),
        (0.5, 1, 0.1, Category.INSIDE),
        (0, -1, 0.1, Category.ON_PLANE),
        (0.5, -1, 0.1, Category.MISCLASSIFIED),
        (9, -1, 0, Category.UNWEIGHTED),
    ]
    x, y, weights, categories = zip(*rows, strict=True)
    certificate = qpsvm.solve(qpsvm.Problem(np.c_[list(x)], y, sample_weight=weights)).certificate
    assert tuple(certificate.categories) == categories
    assert certificate.category_counts == Counter(categories)
    assert certificate.slacks[:6] == pytest.approx([0, 0, 0, 0.5, 1, 1.5], abs=1e-8)
    assert certificate.support.tolist() == [0, 1, 3, 4, 5]
    assert certificate.geometric_margin == pytest.approx(1)


@pytest.mark.parametrize(("C", "condition"), [(5, "bound slackness"), (math.inf, "feasibility")])
def test_the_report_names_the_condition_and_the_rows_that_a_solver_skipped(C, condition):
    problem = qpsvm.Problem([[-1], [4], [0.5], [1], [-0.2]], [-1, 1, 1, 1, -1], C)
    certificate = qpsvm.verify(problem, [0.5, 0, 0, 0.5, 0], b=0)
    assert certificate.worst_rows == (4, 2)
    assert certificate.violations == pytest.approx([0, 0, 0.5, 0, 0.8])
    first, *lines = str(certificate).splitlines()
    assert first.startswith("NOT optimal") and condition in first
    assert any(condition in line and "FAIL" in line and "rows 4, 2" in line for line in lines)
    assert max(map(len, lines)) <= 100


def test_the_allowance_for_rounding_is_small_stated_and_excuses_no_error():
    case = CASES["rbf_flat_large_C"]
    problem, alpha = build(case), np.array(case["expect"]["alpha"])
    certificate = qpsvm.verify(problem, alpha)
    assert certificate.ok and certificate.extended_precision
    assert 0 < certificate.allowance <= 1e-6
    assert "allowed for rounding" in str(certificate)
    assert not qpsvm.verify(problem, alpha * (1 - 1e-5)).ok
    assert qpsvm.solve(PROBLEMS["soft rbf"]()).certificate.allowance == 0


@pytest.mark.parametrize(
    ("name", "arguments", "message"),
    [
        ("soft", {"alpha": np.zeros(79)}, "alpha.*80"),
        ("soft", {"alpha": np.full(80, np.nan)}, "alpha.*NaN"),
        ("soft", {"b": math.nan}, "b.*NaN"),
        ("soft", {"w": [1, 2]}, "w.*3 features"),
        ("soft", {"tol": -1}, "tol"),
        ("soft rbf", {"w": [1, 2, 3]}, "linear kernel"),
    ],
)
def test_what_is_no_answer_is_refused(name, arguments, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.verify(PROBLEMS[name](), **{"alpha": np.zeros(80)} | arguments)
