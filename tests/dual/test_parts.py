"""The inner parts of the solvers and the verifier, each against a plain computation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from qpsvm.dual.active_set import newton_room, solve_by_newton
from qpsvm.dual.feasibility import feasible_beta
from qpsvm.dual.levels import best_interval
from qpsvm.dual.presolve import Presolved
from qpsvm.dual.problem import Variables
from qpsvm.dual.smo.pairs import take_pair_steps
from qpsvm.dual.smo.settings import SETTINGS
from qpsvm.dual.subproblem import Subproblem
from qpsvm.machine.lapack import cholesky
from qpsvm.machine.signatures import DOUBLE, SINGLE
from qpsvm.machine.team import new_team
from qpsvm.machine.vector import padded

quick = settings(max_examples=60, deadline=None, derandomize=True)
blocks = given(
    size=st.sampled_from([2, 5, 33, 150]),
    rank=st.sampled_from([1, 4, 300]),
    n_groups=st.integers(1, 2),
    seed=st.integers(0, 999),
)


def random_block(size, rank, n_groups, seed, dtype=float):
    rng = np.random.default_rng(seed)
    root = rng.normal(size=(size, rank)) / np.sqrt(rank)
    K = np.zeros((size, padded(size, dtype)), dtype)
    K[:, :size] = root @ root.T
    low, high = -rng.choice([0, 0.3, 2], size), rng.choice([0.5, 1], size)
    group, sizes = rng.integers(n_groups, size=size), K.diagonal().astype(float)
    return K, Subproblem(rng.normal(size=size), low, high, np.zeros(size), group, sizes, n_groups)


def assert_solved(K, block, first_gradient, violation):
    gradient, step = first_gradient - K[:, : len(K)] @ block.step, block.step
    assert block.gradient == pytest.approx(gradient, abs=violation)
    assert ((block.low <= step) & (step <= block.high)).all()
    for group in range(block.n_groups):
        inside = block.group == group
        top = gradient[inside & (step < block.high)].max(initial=-np.inf)
        assert top - gradient[inside & (step > block.low)].min(initial=np.inf) <= violation
        assert abs(step[inside].sum()) < 1e-12


@quick
@blocks
@pytest.mark.parametrize(
    ("dtype", "real", "target"), [(np.float64, DOUBLE, 1e-10), (np.float32, SINGLE, 1e-3)]
)
def test_pair_steps_solve_a_block(dtype, real, target, size, rank, n_groups, seed):
    K, block = random_block(size, rank, n_groups, seed, dtype)
    first, lines = block.gradient.copy(), np.empty((6, K.shape[1]), dtype)
    assert take_pair_steps.load(real)(K, block, lines, SETTINGS, 1.0, target, 0, 10**6) < 10**6
    assert_solved(K, block, first, 1.1 * target)


def test_one_pair_step_is_the_textbooks():
    K, block = random_block(2, 4, 1, seed=0)
    block.gradient[:] = 0.1, -0.1
    block.low[:] = -1
    assert take_pair_steps(K, block, np.empty((6, K.shape[1])), SETTINGS, 1.0, 0.0, 0, 1) == 1
    length = 0.2 / (K[0, 0] + K[1, 1] - 2 * K[0, 1])
    assert block.step == pytest.approx([length, -length], rel=1e-14)


@quick
@blocks
def test_the_active_set_method_solves_a_block(size, rank, n_groups, seed):
    K, block = random_block(size, rank, n_groups, seed)
    first = block.gradient.copy()
    with new_team() as team:
        solve_by_newton(team, K, block, newton_room(size), 1e-12)
    assert_solved(K, block, first, 1e-11)


@quick
@given(seed=st.integers(0, 999), spread=st.sampled_from([0, 1e-9, 0.1, 10]), two=st.booleans())
def test_the_repair_is_feasible_and_moves_no_further_than_it_must(seed, spread, two):
    rng = np.random.default_rng(seed)
    sign, bounds = np.tile([1.0, -1.0], 15), rng.choice([0, 1, 1, 5.0], 30)
    group = (sign < 0).astype(np.int64) * two
    good = sign * bounds * rng.choice([0, 1, 0.3, 0.8], 30)
    totals = np.bincount(group, good)
    dual = Variables(np.arange(30), sign, sign, bounds, group, totals, 0.0, False)
    noise = spread * rng.normal(size=30)
    repaired = feasible_beta(dual, good + noise)
    assert ((sign * repaired >= 0) & (sign * repaired <= bounds)).all()
    assert np.bincount(group, repaired) == pytest.approx(totals, abs=1e-13)
    assert abs(repaired - good).sum() <= 2 * abs(noise).sum() + 1e-13


@quick
@given(seed=st.integers(0, 999), size=st.integers(2, 40), total=st.sampled_from([0, 1, -0.5]))
def test_the_best_levels_are_exactly_the_minimisers(seed, size, total):
    rng = np.random.default_rng(seed)
    kinks = rng.integers(-5, 6, size).astype(float)
    weights = np.r_[2, -2, rng.choice([-2.0, -1, 1, 2], size - 2)]
    losses = total * kinks + np.maximum(0, weights * (kinks - kinks[:, None])).sum(axis=1)
    best = kinks[losses == losses.min()]
    assert best_interval(kinks.copy(), weights.copy(), total) == (best.min(), best.max())


def test_presolve_merges_equal_rows_with_equal_targets_and_shares_them_out_again():
    X, y, weights = [[0], [0], [0], [1], [1]], [2, 2, 3, 2, 2], [1, 3, 1, 1, 0]
    presolved = Presolved(qpsvm.RegressionProblem(X, y, sample_weight=weights).dual)
    assert presolved.variables.bounds.tolist() == [4, 4, 1, 1, 1, 1]
    beta = presolved.shared_out(np.array([2.0, 0, 0, -1, 0, -1]))
    assert beta.tolist() == [0.5, 0, 1.5, 0, 0, -1, 0, -1, 0, 0]


def test_the_ridge_of_a_factorisation_grows_until_the_matrix_is_definite():
    A = np.array([[1, 1 + 1e-6], [1 + 1e-6, 1]])
    U = A.copy()
    ridge = cholesky(U, 2, 1e-15)
    assert 1e-6 < ridge < 1e-4
    assert np.triu(U).T @ np.triu(U) == pytest.approx(A + ridge * np.eye(2), abs=1e-15)
    assert cholesky(-np.eye(2), 2, 1e-15) == np.inf
