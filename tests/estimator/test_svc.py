import math
import pickle

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.datasets import load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks

import qpsvm
from qpsvm.base.arrays import dense
from qpsvm.estimator.training import pair_violation
from qpsvm.solving.pipeline import attempt

IRIS = load_iris(return_X_y=True)


def clouds(n_classes, n_rows=90):
    rng = np.random.default_rng(n_classes)
    labels = rng.integers(n_classes, size=n_rows)
    X = rng.normal(size=(n_rows, 5)) + rng.normal(size=(n_classes, 5))[labels]
    return X, np.array(["pear", "fig", "apple", "lime"])[labels]


def both(X, y, sample_weight=None, **parameters):
    kinds = qpsvm.SVC(**parameters), svm.SVC(tol=1e-9, **parameters)
    return [model.fit(X, y, sample_weight) for model in kinds]


@parametrize_with_checks([qpsvm.SVC(), qpsvm.SVC(kernel="linear")])
def test_estimator_checks(estimator, check):
    check(estimator)


def test_it_takes_every_parameter_with_the_same_default():
    ours, theirs = qpsvm.SVC().get_params(), svm.SVC().get_params()
    assert ours == theirs | {"probability": False, "backend": "auto", "gap_tol": 1e-8}


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("data", ["iris", "digits", "spambase"])
def test_predictions_equal_scikit_learn(data, kernel):
    X, y = {
        "iris": lambda: IRIS,
        "digits": lambda: load_digits(return_X_y=True),
        "spambase": lambda: qpsvm.load_spambase(n=1500, seed=0, scale="standard"),
    }[data]()
    ours, theirs = both(X[::2], y[::2], kernel=kernel)
    assert (ours.predict(X) == theirs.predict(X)).all()
    assert all(certificate.ok for certificate in ours.certificates_)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_have_the_same_signs_and_order(n_classes, kernel, store):
    X, y = clouds(n_classes)
    weights = np.random.default_rng(0).uniform(0.5, 2, len(y))
    parameters = {"kernel": kernel, "gamma": 0.2, "coef0": 1, "class_weight": "balanced"}
    ours, theirs = both(store(X), y, weights, **parameters)
    for name in "classes_", "support_", "n_support_", "shape_fit_", "fit_status_", "n_features_in_":
        assert np.array_equal(getattr(ours, name), getattr(theirs, name)), name
    assert ours.n_iter_.shape == theirs.n_iter_.shape
    names = ["support_vectors_", "dual_coef_", "intercept_", "class_weight_"]
    assert hasattr(ours, "coef_") == hasattr(theirs, "coef_")
    for name in names + ["coef_"] * (kernel == "linear"):
        mine, reference = getattr(ours, name), getattr(theirs, name)
        assert sp.issparse(mine) == sp.issparse(reference), name
        np.testing.assert_allclose(dense(mine), dense(reference), atol=1e-3, err_msg=name)

    Z = store(np.random.default_rng(1).normal(size=(2000, 5)))
    for shape in "ovo", "ovr":
        values = [
            m.set_params(decision_function_shape=shape).decision_function(Z) for m in (ours, theirs)
        ]
        np.testing.assert_allclose(*values, atol=1e-3)
    for break_ties in False, True:
        assert np.array_equal(
            *(m.set_params(break_ties=break_ties).predict(Z) for m in (ours, theirs))
        )


@pytest.mark.parametrize("n_classes", [2, 3])
def test_precomputed_and_callable_kernels(n_classes):
    X, y = clouds(n_classes)
    expected = qpsvm.SVC(gamma=0.2).fit(X, y).decision_function(X[:7] + 1)
    K, across = rbf_kernel(X), rbf_kernel(X[:7] + 1, X)
    for given in K, K.astype(np.float32):
        model = qpsvm.SVC(kernel="precomputed").fit(given, y)
        np.testing.assert_allclose(model.decision_function(across), expected, atol=1e-5)
    assert model.support_vectors_.shape == (0, 0)
    model = qpsvm.SVC(kernel=rbf_kernel).fit(X, y)
    np.testing.assert_allclose(model.decision_function(X[:7] + 1), expected, atol=1e-7)
    assert cross_val_score(qpsvm.SVC(kernel="precomputed"), K, y, cv=3).mean() > 0.7


def test_a_callable_kernel_takes_any_objects():
    def shared_letters(A, B):
        return [[len(set(a) & set(b)) for b in B] for a in A]

    model = qpsvm.SVC(kernel=shared_letters).fit(["ab", "abc", "xy", "xyz"], [0, 0, 1, 1])
    assert model.predict(["ba", "zx"]).tolist() == [0, 1]


def test_pipelines_searches_calibration_and_pickles():
    pipeline = make_pipeline(StandardScaler(), qpsvm.SVC())
    search = GridSearchCV(pipeline, {"svc__C": [1e-3, 10]}, n_jobs=2, cv=3).fit(*clouds(3))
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


def test_zero_weights_act_as_absent_rows_even_for_a_whole_class():
    X, y = clouds(4)
    kept = (y != "fig") & (np.arange(len(y)) % 5 > 0)
    weighted, dropped = qpsvm.SVC().fit(X, y, kept), qpsvm.SVC().fit(X[kept], y[kept])
    assert np.array_equal(weighted.classes_, dropped.classes_)
    assert np.array_equal(weighted.support_, np.flatnonzero(kept)[dropped.support_])
    np.testing.assert_allclose(weighted.decision_function(X), dropped.decision_function(X))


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


def test_tol_is_measured_as_libsvm_does():
    X, y = qpsvm.load_spambase(n=400, seed=0, scale="standard")
    problem = qpsvm.Problem(X, y, kernel=qpsvm.RBF())
    solution = attempt(problem, "libsvm", polish=False, options={"tol": 0.01})
    assert 0.005 < pair_violation(solution.certificate) < 0.01


def test_a_tol_that_cannot_be_met_is_a_warning():
    with pytest.warns(ConvergenceWarning, match="KKT violation"):
        assert qpsvm.SVC(tol=1e-30).fit(*IRIS).fit_status_ == 1


@pytest.mark.parametrize(
    ("parameters", "message"),
    [
        ({"kernel": "sigmoid"}, "indefinite.*rbf"),
        ({"probability": True}, "CalibratedClassifierCV"),
        ({"C": 0}, "C must be"),
        ({"tol": -1}, "tol must be"),
        ({"gap_tol": 2}, "below 1"),
        ({"backend": "smoo"}, "Unknown backend"),
        ({"decision_function_shape": "ova"}, "'ovr' or 'ovo'"),
        ({"class_weight": {0: -1}}, "class_weight"),
        ({"kernel": "precomputed"}, "square"),
    ],
)
def test_refusals_give_the_reason(parameters, message):
    with pytest.raises(qpsvm.InputError, match=message):
        qpsvm.SVC(**parameters).fit(*IRIS)
