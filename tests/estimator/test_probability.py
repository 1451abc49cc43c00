"""`probability=True`."""

import warnings

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.optimize import minimize
from scipy.special import expit
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss

import qpsvm
from qpsvm.estimator.platt import fit_sigmoids
from qpsvm.svm.one_vs_one import class_pairs
from qpsvm.svm.probability import class_probabilities
from tests.estimator.support import clouds


@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.floats(0.01, 1), min_size=2, max_size=7))
def test_coupling_recovers_the_probabilities_behind_consistent_pairs(odds):
    p = np.array(odds) / sum(odds)
    earlier, later = class_pairs(len(p))
    values, sigmoids = np.log(p[later] / p[earlier]), np.tile([-1.0, 0], (len(earlier), 1))
    assert class_probabilities(values[None], sigmoids, len(p))[0] == pytest.approx(p)


def test_each_sigmoid_minimises_the_log_loss_of_its_own_pair():
    rng = np.random.default_rng(0)
    y, starts = np.tile([1.0, -1, -1], 50), np.array([0, 30, 90, 150])
    values = y + rng.normal(size=150) * np.repeat([0.1, 2, 1], np.diff(starts))
    values[90:] = 0.3
    found = fit_sigmoids(values, y, np.ones(150), starts)
    for sigmoid, rows in zip(found, np.split(np.arange(150), starts[1:-1]), strict=True):
        n = len(rows) / 3
        targets = np.where(y[rows] > 0, (n + 1) / (n + 2), 1 / (2 * n + 2))

        def loss(line, rows=rows, targets=targets):
            p = expit(-(line[0] * values[rows] + line[1]))
            return -(targets * np.log(p) + (1 - targets) * np.log1p(-p)).mean()

        assert loss(sigmoid) == pytest.approx(minimize(loss, [0, 0]).fun, abs=1e-8)


@pytest.mark.parametrize("kind", [qpsvm.SVC, qpsvm.NuSVC])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_probabilities_leave_the_model_as_it_is(kind, n_classes):
    X, y = clouds(n_classes, 200)
    model, plain = kind(probability=True, random_state=0).fit(X, y), kind().fit(X, y)
    assert model.decision_function(X) == pytest.approx(plain.decision_function(X), abs=1e-6)
    assert len(model.certificates_) == len(model.probA_) == len(model.intercept_)
    p = model.predict_proba(X)
    assert p.sum(axis=1) == pytest.approx(1) and model.predict_log_proba(X) == pytest.approx(
        np.log(p)
    )
    assert (model.classes_[p.argmax(axis=1)] == model.predict(X)).mean() > 0.93
    assert np.array_equal(model.fit(X, y).predict_proba(X), p)
    assert not hasattr(plain, "predict_proba") and plain.probA_.size == 0
    with pytest.raises(NotFittedError):
        plain.set_params(probability=True).predict_proba(X)


@pytest.mark.skipif("probability" not in svm.SVC().get_params(), reason="it has been removed")
def test_the_log_loss_is_that_of_scikit_learn():
    X, y = load_digits(return_X_y=True)
    X, y = X[:1000], y[:1000]
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        theirs = svm.SVC(gamma=0.001, probability=True, random_state=0).fit(X[:500], y[:500])
    expected = log_loss(y[500:], theirs.predict_proba(X[500:]))
    ours = qpsvm.SVC(gamma=0.001, probability=True, random_state=0).fit(X[:500], y[:500])
    assert log_loss(y[500:], ours.predict_proba(X[500:])) < 1.02 * expected


def test_the_sigmoid_sees_held_out_values():
    """A model that only memorises noise must not be sure of anything."""
    X, y = np.random.default_rng(0).normal(size=(300, 20)), np.arange(300) % 2
    model = qpsvm.SVC(C=100, gamma=0.1, probability=True, random_state=0).fit(X, y)
    assert model.score(X, y) == 1 and model.predict_proba(X).max() < 0.85


def test_a_class_of_one_row_and_a_class_of_no_weight():
    X, y = clouds(3)
    y[0] = "lime"
    model = qpsvm.SVC(probability=True, class_weight={"fig": 0}, random_state=0).fit(X, y)
    p = model.predict_proba(X)
    assert model.classes_[1] == "fig" and p[:, 1].max() < 0.01
    assert p.sum(axis=1) == pytest.approx(1) and p.min() > 0


def test_a_class_of_no_weight_does_not_derail_scikit_learns_calibration():
    y = np.arange(30) % 3
    X, kept = (5.0 * y + np.linspace(-1, 1, 30))[:, None], y != 0
    model = CalibratedClassifierCV(qpsvm.SVC(kernel="linear")).fit(X, y, sample_weight=1.0 * kept)
    assert model.score(X[kept], y[kept]) == 1
