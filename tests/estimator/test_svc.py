"""What is particular to the classifiers: classes, their weights and their vote."""

import math
import pickle
import subprocess
import sys
import tracemalloc

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from scipy.spatial.distance import cdist
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import qpsvm
from tests.estimator.support import both, clouds

IRIS = load_iris(return_X_y=True)


def pair_violation(certificate):
    """LIBSVM's stopping measure, computed from its definition."""
    y, alpha = certificate.y, certificate.alpha
    gradient = y * (1 - certificate.margins)
    can_rise = np.where(y > 0, alpha < certificate.bounds, alpha > 0)
    can_fall = np.where(y > 0, alpha > 0, alpha < certificate.bounds)
    return gradient[can_rise].max() - gradient[can_fall].min()


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("data", ["iris", "digits", "spambase"])
def test_predictions_equal_scikit_learn(data, kernel):
    X, y = {
        "iris": lambda: IRIS,
        "digits": lambda: load_digits(return_X_y=True),
        "spambase": lambda: qpsvm.load_spambase(n=1500, seed=0, scale="standard"),
    }[data]()
    ours, theirs = both("SVC", X[::2], y[::2], kernel=kernel)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert all(certificate.ok for certificate in ours.certificates_)


def test_a_callable_kernel_takes_any_objects():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    model = qpsvm.SVC(kernel=shared_letters).fit(["ab", "abc", "xy", "xyz"], [0, 0, 1, 1])
    assert model.predict(["ba", "zx"]).tolist() == [0, 1]


def test_pipelines_searches_calibration_and_pickles():
    pipeline = make_pipeline(StandardScaler(), qpsvm.SVC())
    search = GridSearchCV(pipeline, {"svc__C": [1e-3, 10]}, cv=3).fit(*clouds(3))
    assert search.best_params_ == {"svc__C": 10}
    model = CalibratedClassifierCV(qpsvm.SVC(), ensemble=False).fit(*IRIS)
    copy = pickle.loads(pickle.dumps(model))
    assert np.array_equal(copy.predict_proba(IRIS[0]), model.predict_proba(IRIS[0]))
    assert copy.score(*IRIS) > 0.9


def test_column_names_are_checked_and_forgotten_on_a_new_fit():
    frame = pd.DataFrame(IRIS[0], columns=list("abcd"))
    model = qpsvm.SVC().fit(frame, IRIS[1])
    with pytest.raises(ValueError, match="feature names"):
        model.predict(frame[list("dcba")])
    assert not hasattr(model.fit(*IRIS), "feature_names_in_")


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_an_offset_and_sparse_storage_change_nothing(kernel):
    X, y = clouds(3)
    X = np.round(X * 64) / 64
    model = qpsvm.SVC(kernel=kernel, gamma=0.2, decision_function_shape="ovo")
    expected = model.fit(X, y).decision_function(X)
    np.testing.assert_allclose(model.decision_function(sp.csr_array(X)), expected, atol=1e-9)
    np.testing.assert_allclose(
        model.fit(X + 1e9, y).decision_function(X + 1e9), expected, atol=1e-7
    )


def test_the_hard_margin_and_the_rows_that_forbid_it():
    model = qpsvm.SVC(C=math.inf, kernel="linear").fit([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    np.testing.assert_allclose(model.coef_, [[0.5, 0.5]])
    np.testing.assert_allclose(model.intercept_, [-2])
    with pytest.raises(qpsvm.InputError, match=r"'b' and 'c'.*row 4 and row 2.*finite C"):
        model.fit([[0], [1], [5], [6], [5]], list("aabcc"))


@pytest.mark.parametrize("backend", ["auto", "libsvm", "cvxopt-dual"])
def test_tol_holds_under_a_loose_gap_and_the_gap_under_a_loose_tol(backend):
    X, y = qpsvm.load_spambase(n=400, seed=0, scale="standard")
    (tight,) = qpsvm.SVC(tol=1e-7, gap_tol=0.1, backend=backend).fit(X, y).certificates_
    assert pair_violation(tight) <= 1e-7
    (loose,) = qpsvm.SVC(tol=10, backend=backend).fit(X, y).certificates_
    assert loose.gap <= 1e-8


def test_a_tol_that_cannot_be_met_is_a_warning():
    with pytest.warns(ConvergenceWarning, match="KKT violation"):
        assert qpsvm.SVC(tol=1e-30).fit(*IRIS).fit_status_ == 1


@pytest.mark.parametrize("n_classes", [2, 4])
def test_votes_and_values_of_every_shape_are_scikit_learns(n_classes):
    ours, theirs = both("SVC", *clouds(n_classes), class_weight="balanced")
    assert ours.class_weight_ == pytest.approx(theirs.class_weight_)
    Z = np.random.default_rng(1).normal(size=(2000, 5))
    for shape, break_ties in ("ovo", False), ("ovr", False), ("ovr", True):
        for model in ours, theirs:
            model.set_params(decision_function_shape=shape, break_ties=break_ties)
        assert ours.decision_function(Z) == pytest.approx(theirs.decision_function(Z), abs=1e-3)
        assert np.array_equal(ours.predict(Z), theirs.predict(Z))


@pytest.mark.parametrize("break_ties", [False, True])
@pytest.mark.parametrize("n_classes", [2, 3])
def test_exact_ties_fall_as_in_scikit_learn(n_classes, break_ties):
    K, y = np.eye(n_classes), np.arange(n_classes)
    ours, theirs = both("SVC", K, y, kernel="precomputed", break_ties=break_ties)
    ties = np.array([[0.0, 0, 0], [1, 1, 0], [0, 1, 1], [1, 0, 1]])[:, :n_classes]
    assert ours.predict(ties).tolist() == theirs.predict(ties).tolist()
    assert ours.decision_function(ties) == pytest.approx(theirs.decision_function(ties))


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
def test_zero_weights_act_as_absent_rows_and_a_class_without_weight_never_wins(kernel, store):
    X, y = clouds(4)
    kept = (y != "fig") & (np.arange(len(y)) % 5 > 0)
    weighted = qpsvm.SVC(kernel=kernel, class_weight="balanced").fit(store(X), y, kept)
    dropped = clone(weighted).fit(store(X[kept]), y[kept])
    assert weighted.classes_.tolist() == ["apple", "fig", "lime", "pear"]
    assert np.array_equal(weighted.support_, np.flatnonzero(kept)[dropped.support_])
    assert np.array_equal(weighted.predict(X), dropped.predict(X))
    assert (weighted.decision_function(X).argmin(axis=1) == 1).all()
    pairs = [
        m.set_params(decision_function_shape="ovo").decision_function(X)
        for m in (weighted, dropped)
    ]
    assert pairs[0][:, [1, 2, 5]] == pytest.approx(pairs[1], abs=1e-6)


def test_balanced_class_weights_count_sample_weights():
    X, y, weights = [[-1.0], [1], [9], [9], [9], [9]], [0, 1, 1, 1, 1, 1], [1, 1, 0, 0, 0, 0]
    model = qpsvm.SVC(kernel="linear", C=0.25, class_weight="balanced").fit(X, y, weights)
    assert model.coef_.item() == pytest.approx(0.5)


def test_class_weights_never_make_nu_infeasible_and_can_make_it_feasible():
    X, y = clouds(2, 200)
    tilted = qpsvm.NuSVC(nu=0.7, class_weight={"fig": 20}).fit(X, y)
    assert (tilted.predict(X) == "fig").sum() > (
        qpsvm.NuSVC(nu=0.7).fit(X, y).predict(X) == "fig"
    ).sum()
    rare = np.arange(200) < 20
    with pytest.raises(qpsvm.InputError, match=r"0\.2"):
        qpsvm.NuSVC().fit(X, rare)
    balanced = qpsvm.NuSVC(class_weight="balanced").fit(X, rare)
    weighted = qpsvm.NuSVC(gamma=balanced.gamma_).fit(X, rare, np.where(rare, 9, 1))
    assert balanced.decision_function(X) == pytest.approx(weighted.decision_function(X), abs=1e-6)


def test_many_classes_are_predicted_in_little_memory():
    X = np.random.default_rng(0).normal(size=(4000, 16))
    ours, theirs = both("SVC", X[:300], np.arange(300) % 60, C=10)
    with qpsvm.configure(threads=2):
        ours.predict(X[:1])
        tracemalloc.start()
        labels = ours.predict(X)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
    assert peak < 25e6  # The values of all pairs would take 57 MB.
    assert (labels[-300:] == theirs.predict(X[-300:])).mean() > 0.99


def test_many_classes_are_predicted_as_precisely_as_they_are_certified():
    rng = np.random.default_rng(0)
    X = sp.random(300, 50_000, density=2e-4, rng=rng, format="lil")
    X[np.arange(0, 300, 3), 0] = 1.7e9 + rng.integers(0, 5, (100, 1))
    X, y = X.tocsr(), rng.integers(0, 3, 300)
    used = X[:, np.unique(X.indices)].toarray()
    K = np.exp(-0.1 * cdist(used, used, "sqeuclidean"))
    ours = qpsvm.SVC(gamma=0.1, decision_function_shape="ovo").fit(X, y)
    exact = clone(ours).set_params(kernel="precomputed").fit(K, y)
    assert ours.decision_function(X[:30]) == pytest.approx(
        exact.decision_function(K[:30]), abs=1e-4
    )


def test_a_prediction_that_overflows_is_refused():
    with pytest.raises(qpsvm.InputError, match="overflows"):
        qpsvm.SVC(kernel="poly").fit(*IRIS).predict([[1e120, -1e120, 0, 0]])


def test_ctrl_c_ends_a_fit_of_three_classes():
    """Left alone, the fit would take many minutes."""
    code = """if True:
        import signal, numpy as np, qpsvm
        rng = np.random.default_rng(0)
        X, y = rng.normal(size=(150_000, 20)), rng.integers(3, size=150_000)
        qpsvm.SVC().fit(X[:60], y[:60])
        signal.signal(signal.SIGALRM, signal.default_int_handler)
        signal.setitimer(signal.ITIMER_REAL, 0.5)
        qpsvm.SVC(C=1000).fit(X, y)"""
    ended = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, timeout=90)
    assert "KeyboardInterrupt" in ended.stderr


def test_a_pair_that_cannot_take_nu_gets_its_own_limit():
    X, y = clouds(2)
    X, y = np.r_[X, X[:4] + 6], np.r_[y, ["lime"] * 4]
    with pytest.warns(ConvergenceWarning, match=r"'lime'.*at most 0\.1.*2 of 3 pairs"):
        model = qpsvm.NuSVC().fit(X, y)
    assert all(certificate.ok for certificate in model.certificates_)
    assert model.predict(X[-4:]).tolist() == ["lime"] * 4


def test_in_nu_svc_a_class_of_negligible_weight_is_not_predicted():
    X, y = clouds(2)
    with pytest.warns(ConvergenceWarning, match="loses that pair"):
        model = qpsvm.NuSVC(class_weight={"fig": 1e-6}, probability=True).fit(X, y)
    assert set(model.predict(X)) == {"pear"} and model.predict_proba(X)[:, 1].min() > 0.99
