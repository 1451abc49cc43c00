"""The inner parts of the solvers and the verifier, each against a plain computation."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from qpsvm.dual.feasibility import feasible_beta
from qpsvm.dual.levels import best_interval
from qpsvm.dual.polish import _rebalanced
from qpsvm.dual.presolve import Presolved
from qpsvm.dual.problem import Variables
from qpsvm.machine.lapack import cholesky

quick = settings(max_examples=60, deadline=None, derandomize=True)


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


@pytest.mark.parametrize("excess", [1e-6, 1.0])
def test_the_polish_restores_a_sum_on_the_variables_near_the_margin(excess):
    sign, leads = np.tile([1.0, -1.0], 500), -np.arange(1000.0)
    dual = Variables(
        np.arange(1000), sign, sign, np.ones(1000), np.zeros(1000, int), np.zeros(1), 0.0, False
    )
    alpha = np.append([excess, 0], np.ones(998))
    beta = _rebalanced(dual, alpha, leads)
    assert abs(beta.sum()) < 1e-12 and ((sign * beta >= 0) & (sign * beta <= 1)).all()
    assert np.array_equal(beta[40:], sign[40:])
