import numpy as np
import pytest
from scipy import sparse
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, NuSVC

from qpsvm import InputError, verify_svc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(50, 3))
Y = np.where(X[:, 0] + RANDOM.normal(size=50) > 0.5, "spam", "ham")


@pytest.mark.parametrize("weights", [None, RANDOM.integers(0, 3, 50)])
@pytest.mark.parametrize(
    ("data", "options"),
    [
        (X, {}),
        (X.astype(np.float32), {"kernel": "linear", "C": 3}),
        (sparse.csr_matrix(X), {"kernel": "poly", "degree": 2, "coef0": 1, "gamma": "auto"}),
        (X, {"class_weight": "balanced"}),
    ],
)
def test_a_tight_fit_verifies_and_a_loose_one_does_not(data, options, weights):
    for tol, ok in [(1e-8, True), (0.5, False)]:
        svc = SVC(tol=tol, **options).fit(data, Y, weights)
        assert verify_svc(svc, data, Y, weights, tol=1e-5).ok is ok


@pytest.mark.parametrize(("data", "kernel"), [(X @ X.T, "precomputed"), (X, lambda A, B: A @ B.T)])
def test_other_kernels(data, kernel):
    assert verify_svc(SVC(kernel=kernel, tol=1e-8).fit(data, Y), data, Y, tol=1e-5).ok


@pytest.mark.parametrize(
    ("svc", "message"),
    [
        (SVC(), "not a fitted SVC"),
        (NuSVC().fit(X, Y), "not a fitted SVC"),
        (make_pipeline(SVC()).fit(X, Y), "Pipeline"),
        (SVC().fit(X, np.arange(50) % 3), "3 classes"),
        (SVC().fit(X * 2, Y), "not rows of this X"),
    ],
)
def test_refusals(svc, message):
    with pytest.raises(InputError, match=message):
        verify_svc(svc, X, Y)
