"""A change to the data changes the answer only as the mathematics says."""

import math
from dataclasses import dataclass, replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import qpsvm
from tests.samples import assert_optimal, clouds

# Rows, features, density and examples. Past the first, SMO works in blocks and in float32.
SHAPES = {
    "small": ((2, 60), (1, 8), 1, 25),
    "tall": ((400, 1500), (2, 12), 1, 6),
    "wide": ((400, 900), (100, 250), 1, 4),
    "sparse": ((400, 1200), (100, 600), 0.03, 4),
}
LINEAR, RBF, POLYNOMIAL = qpsvm.Linear(), qpsvm.RBF(2**-8), qpsvm.Polynomial(2, 2**-8, 1)


@dataclass(frozen=True)
class Case:
    X: np.ndarray  # small whole numbers, so that every change below is exact
    y: np.ndarray
    C: float
    kernel: object
    backend: str
    store: object
    weights: object = None

    def solve(self, **changes):
        case = replace(self, **changes)
        problem = qpsvm.Problem(case.store(case.X), case.y, case.C, case.kernel, case.weights)
        solution = qpsvm.solve(problem, case.backend)
        assert solution.status == "optimal"
        return solution


@st.composite
def cases(draw, shape, kernels):
    rows, features, density, _ = SHAPES[shape]
    n, d = draw(st.integers(*rows)), draw(st.integers(*features))
    X, y = clouds(n, d, draw(st.integers(0, 1000)), draw(st.sampled_from([1, 0.2, 2])), density)
    kernel = draw(st.sampled_from(kernels))
    C = draw(st.sampled_from([1, 0.01, 30])) / (64 if kernel is LINEAR else 1)
    backend = draw(st.sampled_from(["auto", "smo", "ipm"][: 3 if shape == "small" else 2]))
    return Case((8 * X).round(), y, C, kernel, backend, sp.csr_array if density < 1 else np.asarray)


def for_any_case(*kernels):
    def decorate(check):
        @pytest.mark.parametrize("shape", SHAPES)
        def test(shape):
            @settings(
                max_examples=SHAPES[shape][3],
                derandomize=True,
                deadline=None,
                database=None,
                phases=[Phase.generate],
            )
            @given(cases(shape, kernels), st.integers(0, 1000).map(np.random.default_rng))
            def run(case, rng):
                base = case.solve()
                assert_optimal(base)
                check(case, base, rng)

            run()

        return test

    return decorate


def assert_same(base, other, rows=None, objective_factor=1, sign=1):
    """`rows` are the base's rows as `other` knows them."""
    assert other.objective == pytest.approx(objective_factor * base.objective, rel=2e-8, abs=0)
    values = sign * other.decision_function(base.problem.X if rows is None else rows)
    difference = values - base.decision_function(base.problem.X)
    low, high = base.certificate.b_interval
    assert np.ptp(difference) <= 1e-3
    assert low - 1e-3 <= base.b + difference.mean() <= high + 1e-3


@for_any_case(RBF, LINEAR, POLYNOMIAL)
def test_permuting_rows_changes_nothing(case, base, rng):
    order = rng.permutation(len(case.y))
    other = case.solve(X=case.X[order], y=case.y[order])
    assert_same(base, other)
    assert qpsvm.verify(other.problem, base.alpha[order], base.b, base.w).ok


@for_any_case(RBF, LINEAR, POLYNOMIAL)
def test_flipping_labels_flips_the_decision(case, base, rng):
    assert_same(base, case.solve(y=-case.y), sign=-1)


@for_any_case(RBF, LINEAR)
def test_shifting_X_moves_only_b(case, base, rng):
    X = case.X + rng.choice([0, 3, -1e4, 1e9], case.X.shape[1])
    assert_same(base, case.solve(X=X), X)


@for_any_case(LINEAR)
def test_scaling_X_by_s_and_C_by_its_inverse_square_scales_w(case, base, rng):
    s = rng.choice([1e-6, 0.3, 7, 1e5])
    other = case.solve(X=s * case.X, C=case.C / s**2)
    assert_same(base, other, s * case.X, 1 / s**2)
    assert math.dist(s * other.w, base.w) <= 1e-3 * math.hypot(*base.w) + 1e-6


@for_any_case(RBF, POLYNOMIAL)
def test_scaling_X_by_s_and_gamma_by_its_inverse_square_changes_nothing(case, base, rng):
    s = rng.choice([1e-6, 0.3, 7, 1e5])
    kernel = replace(case.kernel, gamma=case.kernel.gamma / s**2)
    assert_same(base, case.solve(X=s * case.X, kernel=kernel), s * case.X)


@for_any_case(qpsvm.RBF("scale"), LINEAR, qpsvm.Polynomial(2, "scale", 1))
def test_a_weight_is_a_count_of_repeats(case, base, rng):
    counts = np.r_[1, 2, rng.integers(0, 3, len(case.y) - 2)]
    weighted = case.solve(weights=counts)
    assert_same(weighted, case.solve(X=case.X.repeat(counts, axis=0), y=case.y.repeat(counts)))
    assert not weighted.alpha[counts == 0].any()


@for_any_case(RBF, LINEAR, POLYNOMIAL)
def test_sparse_is_dense(case, base, rng):
    assert_same(base, case.solve(store=sp.csc_matrix if case.store is np.asarray else np.asarray))


@for_any_case(RBF, LINEAR, POLYNOMIAL)
def test_integers_and_float32_are_solved_in_float64(case, base, rng):
    other = case.solve(X=case.X.astype(rng.choice(["int8", "int64", "float32"])))
    assert np.array_equal(other.alpha, base.alpha)
