from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import qpsvm
from qpsvm.kernels.extended import extended_product
from qpsvm.kernels.factor import factor
from qpsvm.kernels.gram import Gram
from tests.hazards import exact, exact_kernel

KERNELS = [qpsvm.RBF(0.05), qpsvm.Polynomial(3, 0.05, 1.0), qpsvm.Polynomial(2, 0.1, 0.0)]


def plain_kernel(kernel, A, B):
    if kernel.name == "rbf":
        return np.exp(-kernel.gamma * cdist(A, B, "sqeuclidean"))
    return (kernel.gamma * A @ B.T + kernel.coef0) ** kernel.degree


@settings(max_examples=60, deadline=None, derandomize=True)
@given(
    kernel=st.sampled_from(KERNELS),
    n=st.sampled_from([1, 31, 33, 130, 257, 700]),
    d=st.sampled_from([1, 7, 30, 300]),
    density=st.sampled_from([0.1, 1]),
    form=st.sampled_from(["dense", "sparse", "background"]),
    seed=st.integers(0, 99),
)
def test_every_operation_matches_the_plain_formula(kernel, n, d, density, form, seed):
    rng = np.random.default_rng(seed)
    both = rng.normal(size=(n + 40, d)) * (rng.random((n + 40, d)) < density)
    both += rng.normal(size=d) * (form == "background")
    X, Z = both[:n], both[n:]
    gram = Gram(sp.csr_array(X) if form == "sparse" else X, kernel)
    K, beta = plain_kernel(kernel, X, X), rng.normal(size=n) * (rng.random(n) < 0.7)
    rows, sources = rng.permutation(n)[: 1 + n // 2], rng.permutation(n)[: 1 + n // 3]
    error = 1e-13 * abs(K).max()

    def close(found, expected, scale=1):
        np.testing.assert_allclose(found, expected, rtol=0, atol=error * scale)

    close(gram.matrix(), K)
    close(gram.product(beta), K @ beta, 30)
    close(gram.padded_block(rows, sources)[:, : len(rows)], K[np.ix_(sources, rows)])
    if d < 140 or density < 1:  # Other rows may be rounded to 16 bits, which has its own test.
        single = gram.padded_block(rows, rows, np.float32)[:, : len(rows)]
        growth = gram.rounding_scale.max() if kernel.name == "rbf" else kernel.degree
        close(single, K[np.ix_(rows, rows)], 2e7 * growth)
    close(gram.products(np.array([beta, 0 * beta, -2 * beta])), np.outer([1, 0, -2], K @ beta), 60)
    close(gram.times(rows, sources, beta[sources]), K[np.ix_(rows, sources)] @ beta[sources], 30)
    for new in Z, sp.csr_array(Z):
        close(gram.across(new, beta), plain_kernel(kernel, Z, X) @ beta, 30)
        close(gram.against(new), plain_kernel(kernel, X, Z))


@pytest.mark.parametrize("d", [140, 257, 1100])
@pytest.mark.parametrize("shape", ["even", "one large feature", "all at the limit"])
def test_a_rough_block_of_wide_rows_is_near_to_k_and_is_still_a_kernel(d, shape):
    X = np.random.default_rng(d).normal(size=(150, d))
    X[:, 0] *= 1e3 if shape == "one large feature" else 1
    X = np.sign(X) if shape == "all at the limit" else X
    longest = np.linalg.norm(X, axis=1).max()
    for kernel in qpsvm.RBF(longest**-2), qpsvm.Polynomial(3, longest**-2 / 2, 0.5):
        rows = np.arange(150)
        rough = Gram(X, kernel).padded_block(rows, rows, np.float32)[:, :150]
        # In units of the longest row, both rows move by up to this, and K's slope is 1.5 at most.
        move = np.sqrt(d) / 64_000
        np.testing.assert_allclose(rough, plain_kernel(kernel, X, X), rtol=0, atol=2 * 1.5 * move)
        assert np.linalg.eigvalsh(rough.astype(float)).min() > -1e-5


def test_a_product_is_the_same_at_any_thread_count():
    rng = np.random.default_rng(0)
    gram, beta = Gram(rng.normal(size=(3000, 9)), qpsvm.RBF(0.1)), rng.normal(size=3000)
    before = qpsvm.configure(threads=1)
    try:
        alone = gram.product(beta)
        qpsvm.configure(threads=3)
        assert np.array_equal(gram.product(beta), alone)
    finally:
        qpsvm.configure(threads=before.threads)


def test_the_exponential_is_right_to_a_few_roundings():
    X = np.linspace(0, 1, 5001)[:, None]
    found = Gram(X, qpsvm.RBF(1.0), centre=False).padded_block(np.arange(5001), np.arange(1))
    assert found[0, 0] == 1
    np.testing.assert_allclose(found[0, :5001], np.exp(-(X[:, 0] ** 2)), rtol=7e-16)


@pytest.mark.parametrize("kernel", KERNELS)
def test_extended_precision_has_thirty_digits(kernel):
    rng = np.random.default_rng(1)
    X, beta = rng.normal(size=(40, 3)), rng.normal(size=40)
    gram = Gram(X, kernel, centre=False)
    high, low, size = extended_product(gram, beta, gram.all_rows)
    K = np.vectorize(Fraction)(exact_kernel(kernel, exact(X), gram.all_rows))
    true = K @ np.vectorize(Fraction)(beta)
    errors = [
        float(t - Fraction(h) - Fraction(lo)) for t, h, lo in zip(true, high, low, strict=True)
    ]
    assert (np.abs(errors) < 1e-29 * size).all()


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("d", [2, 20])
def test_a_factor_reproduces_a_singular_kernel(kernel, d):
    X = np.random.default_rng(2).normal(size=(60, d))[np.arange(150) % 60]
    features = factor(Gram(X, kernel))
    assert features.shape[1] <= 60
    np.testing.assert_allclose(features @ features.T, plain_kernel(kernel, X, X), atol=1e-11)
