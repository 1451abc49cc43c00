import numpy as np
import pytest
from scipy import sparse
from sklearn.base import clone
from sklearn.decomposition import PCA
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC, SVR, NuSVC, NuSVR, OneClassSVM

from qpsvm import InputError, verify_svc

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(50, 3))
Y = np.where(X[:, 0] + RANDOM.normal(size=50) > 0.5, "spam", "ham")
TARGETS = X[:, 0] + RANDOM.normal(size=50)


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


@pytest.mark.parametrize("weights", [None, RANDOM.integers(1, 4, 50)])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(
    ("model", "y"),
    [
        (SVC(class_weight="balanced"), np.digitize(TARGETS, [-0.5, 0.5])),
        (NuSVC(nu=0.4), Y),
        (SVR(C=2, epsilon=0.3), TARGETS),
        (NuSVR(C=2, nu=0.3), TARGETS),
        (OneClassSVM(nu=0.3), None),
    ],
)
def test_every_model(model, y, kernel, weights):
    for tol, ok in [(1e-8, True), (100, False)]:
        fitted = clone(model).set_params(kernel=kernel, tol=tol).fit(X + 2, y, weights)
        assert verify_svc(fitted, X + 2, y, weights, tol=1e-4).ok is ok


def test_a_pipeline_is_verified_on_its_own_features():
    fitted = make_pipeline(PCA(2), SVC(tol=1e-8)).fit(X, Y)
    assert verify_svc(fitted, X, Y, tol=1e-5).ok


@pytest.mark.parametrize(
    ("svc", "message"),
    [
        (SVC(), "not fitted"),
        (PCA(), "not a trained SVM"),
        (SVC().fit(X, np.arange(50) % 3), "not rows of this X"),
        (SVC().fit(X * 2, Y), "not rows of this X"),
    ],
)
def test_refusals(svc, message):
    with pytest.raises(InputError, match=message):
        verify_svc(svc, X, Y)
