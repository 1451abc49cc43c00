"""All of K in memory, filled directly or from a table that several kernels share."""

from dataclasses import replace

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from qpsvm.kernels.full_cache import fully_stored, is_worth_storing, table_for
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.product_table import ProductTable
from tests.kernels.test_gram import KERNELS, plain_kernel


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    kernel=st.sampled_from(KERNELS),
    n=st.sampled_from([1, 33, 130, 300]),
    d=st.sampled_from([7, 30, 300]),
    form=st.sampled_from(["dense", "far", "sparse", "background"]),
    seed=st.integers(0, 99),
)
def test_kernels_that_share_a_table_match_the_plain_formula(kernel, n, d, form, seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d)) * (rng.random((n, d)) < (1 if form in ("dense", "far") else 0.1))
    X += rng.normal(size=d) * {"far": 1e3, "background": 1}.get(form, 0)
    gram = Gram(sp.csr_array(X) if form == "sparse" else X, kernel)
    gram.table = ProductTable(kernel, 3)
    changes = {} if kernel.name == "rbf" else {"degree": 4, "coef0": 0.5}
    for factor in 1, 1.5, 0.01:
        other = kernel if factor == 1 else replace(kernel, gamma=factor * kernel.gamma, **changes)
        assert gram.table.serves(other)
        gram = gram if factor == 1 else gram.with_kernel(other)
        stored = fully_stored(gram, rng.integers(n, size=n), single=True)
        K, beta = plain_kernel(other, X, X), rng.normal(size=n)
        error = 1e-13 * abs(K).max()
        np.testing.assert_allclose(stored.matrix(), K, rtol=0, atol=error)
        np.testing.assert_allclose(stored.product(beta), K @ beta, rtol=0, atol=30 * error)
        # Whatever the solver does not read from the cache is evaluated, and must agree with it.
        np.testing.assert_allclose(gram.matrix(), K, rtol=0, atol=error)


def test_a_table_serves_no_other_kind_of_kernel_and_no_much_larger_gamma():
    table = ProductTable(qpsvm.RBF(0.1), 4)
    assert not table.serves(qpsvm.RBF(1.0)) and not table.serves(qpsvm.Polynomial(2, 0.1))


def test_only_wide_rows_get_a_table_and_nothing_is_stored_beyond_the_budget():
    X, kernel = np.random.default_rng(0).normal(size=(1600, 400)), qpsvm.RBF(0.001)
    wide, narrow, folds = Gram(X, kernel), Gram(X[:, :5].copy(), kernel), np.full(5, 1280)
    assert table_for(wide, 4) and not table_for(wide, 1) and not table_for(narrow, 4)
    assert is_worth_storing(wide, folds) and not is_worth_storing(narrow, folds)
    with qpsvm.settings():
        qpsvm.configure(memory_mb=10)
        assert not table_for(wide, 4) and not is_worth_storing(wide, folds)


@pytest.mark.parametrize("n", [1, 2, 7, 8, 9, 15, 17, 1100])
def test_products_reach_the_last_columns_of_a_precomputed_kernel(n):
    rng = np.random.default_rng(n)
    X, beta = rng.normal(size=(n, 4)), rng.normal(size=n)
    gram = Gram(X @ X.T, qpsvm.Precomputed())
    for rows in gram.all_rows, gram.all_rows[-1:], rng.integers(n, size=5):
        found = gram.times(rows, gram.all_rows, beta)
        np.testing.assert_allclose(found, X[rows] @ (X.T @ beta), rtol=0, atol=1e-11)
