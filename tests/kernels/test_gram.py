from fractions import Fraction

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

import qpsvm
from qpsvm.kernels.factor import factor
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.kinds import Sigmoid
from qpsvm.kernels.matrix_product import times_matrix
from qpsvm.kernels.operator import fill_block
from qpsvm.machine.signatures import SINGLE
from qpsvm.machine.team import new_team
from qpsvm.machine.vector import padded
from tests.hazards import exact, exact_kernel

KERNELS = [qpsvm.RBF(0.05), qpsvm.Polynomial(3, 0.05, 1.0), qpsvm.Polynomial(2, 0.1, 0.0)]


def plain_kernel(kernel, A, B):
    if kernel.name == "rbf":
        return np.exp(-kernel.gamma * cdist(A, B, "sqeuclidean"))
    if kernel.name == "sigmoid":
        return np.tanh(kernel.gamma * A @ B.T + kernel.coef0)
    return (kernel.gamma * A @ B.T + kernel.coef0) ** kernel.degree


def single_block(gram, rows):
    block, K = np.empty((len(rows), padded(len(rows), np.float32)), np.float32), gram.operator
    with new_team() as team:
        fill_block.load(SINGLE)(team, K.formula, K.single, K.stored, rows, rows, len(rows), block)
    return block[:, : len(rows)]


@settings(max_examples=80, deadline=None, derandomize=True)
@given(
    kernel=st.sampled_from([*KERNELS, Sigmoid(0.05, -0.5)]),
    cached=st.booleans(),
    n=st.sampled_from([1, 31, 33, 130, 257, 700]),
    d=st.sampled_from([1, 7, 30, 300]),
    density=st.sampled_from([0.1, 1]),
    form=st.sampled_from(["dense", "sparse", "background"]),
    seed=st.integers(0, 99),
)
def test_every_operation_matches_the_plain_formula(kernel, cached, n, d, density, form, seed):
    rng = np.random.default_rng(seed)
    both = rng.normal(size=(n + 40, d)) * (rng.random((n + 40, d)) < density)
    both += rng.normal(size=d) * (form == "background")
    X, Z = both[:n], both[n:]
    gram = Gram(sp.csr_array(X) if form == "sparse" else X, kernel)
    gram = gram.for_solver(cached, order=rng.permutation(n) if seed % 2 else None)
    K, beta = plain_kernel(kernel, X, X), rng.normal(size=n) * (rng.random(n) < 0.7)
    rows, sources = rng.permutation(n)[: 1 + n // 2], rng.permutation(n)[: 1 + n // 3]
    error = 1e-13 * max(abs(K).max(), abs(plain_kernel(kernel, Z, X)).max())

    def close(found, expected, scale=1):
        np.testing.assert_allclose(found, expected, rtol=0, atol=error * scale)

    close(gram.product(beta), K @ beta, 30)
    close(gram.matrix(), K)
    close(gram.block(sources, rows)[:, : len(rows)], K[np.ix_(sources, rows)])
    if gram.fits_single:
        growth = kernel.degree if kernel.name == "poly" else gram.rounding_scale.max()
        close(single_block(gram, rows), K[np.ix_(rows, rows)], 2e7 * growth)
    for n_vectors in 1, 2, 9:  # The more share the coefficients out, the sparser each is.
        vectors = beta * (rng.integers(n_vectors, size=n) == np.arange(n_vectors)[:, None])
        close(times_matrix(gram, rows, vectors), vectors @ K[:, rows], 30)
    close(gram.times(rows, sources, beta[sources]), K[np.ix_(rows, sources)] @ beta[sources], 30)
    for new in Z, sp.csr_array(Z):
        close(gram.across(new, beta), plain_kernel(kernel, Z, X) @ beta, 30)
        close(gram.against(new), plain_kernel(kernel, X, Z))


def test_very_sparse_rows_stay_sparse_at_a_large_gamma():
    X = sp.random_array((300, 3000), density=0.01, format="csr", rng=0)
    gram = Gram(X, qpsvm.RBF(8.0))
    assert gram.operator.formula.sparse
    expected = plain_kernel(gram.kernel, X.toarray(), X.toarray())
    np.testing.assert_allclose(gram.matrix(), expected, rtol=0, atol=1e-12)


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
    found = Gram(X, qpsvm.RBF(1.0), centre=False).block(np.arange(1), np.arange(5001))
    assert found[0, 0] == 1
    np.testing.assert_allclose(found[0, :5001], np.exp(-(X[:, 0] ** 2)), rtol=7e-16)


@pytest.mark.parametrize("kernel", KERNELS)
def test_extended_precision_has_thirty_digits(kernel):
    rng = np.random.default_rng(1)
    X, beta = rng.normal(size=(40, 3)), rng.normal(size=40)
    gram = Gram(X, kernel, centre=False)
    high, low, size = gram.extended_product(beta, gram.all_rows)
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
