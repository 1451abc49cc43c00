"""`save_model` takes any fitted SVM estimator, and the loaded model predicts as it does."""

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import svm
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MaxAbsScaler, MinMaxScaler, RobustScaler, StandardScaler

import qpsvm
from qpsvm import InputError

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(2, 90, 3)) * [1, 5, 0] + [0, 20, 3]
TARGETS = X[:, 0] + X[:, 1] / 5 + RANDOM.normal(size=90)
LABELS = np.array(["c", "a", "d", "b"])[np.digitize(TARGETS, [3, 4, 5])]


@pytest.fixture
def reloaded(tmp_path):
    def reload(fitted):
        qpsvm.save_model(fitted, tmp_path / "model")
        return qpsvm.load_model(tmp_path / "model")

    return reload


@pytest.mark.parametrize("library", [qpsvm, svm], ids=["qpsvm", "sklearn"])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf"])
@pytest.mark.parametrize(
    ("name", "y"),
    [
        ("SVC", TARGETS > 4),
        ("SVC", LABELS),
        ("NuSVC", TARGETS > 4),
        ("SVR", TARGETS),
        ("NuSVR", TARGETS),
        ("OneClassSVM", None),
    ],
)
def test_each_estimator(reloaded, library, form, kernel, name, y):
    options = {"nu": 0.8} if name == "NuSVC" else {}
    fitted = getattr(library, name)(kernel=kernel, **options).fit(form(X), y)
    model = reloaded(fitted)
    assert model.predict(NEW).tolist() == pytest.approx(fitted.predict(NEW).tolist())
    if "SVR" not in name:
        assert model.decision_function(NEW) == pytest.approx(fitted.decision_function(NEW))
    assert model.certificate.ok is (library is qpsvm)


@pytest.mark.parametrize(
    "steps",
    [
        [StandardScaler()],
        [StandardScaler(with_mean=False)],
        [StandardScaler(with_std=False)],
        [MinMaxScaler((2, 5))],
        [MaxAbsScaler()],
        [RobustScaler(), "passthrough", make_pipeline(MinMaxScaler())],
    ],
)
def test_a_search_over_a_pipeline_of_scalers(reloaded, steps):
    frame, new = (pd.DataFrame(rows, columns=["u", "v", "w"]) for rows in (X, NEW))
    search = GridSearchCV(make_pipeline(*steps, svm.SVR()), {"svr__C": [1, 10]}, cv=2)
    model = reloaded(search.fit(frame, TARGETS))
    assert model.predict(new[["w", "u", "v"]]) == pytest.approx(search.predict(new))


def test_ties_are_broken_as_in_the_estimator(reloaded):
    y = RANDOM.integers(5, size=90)
    plain, breaking = (svm.SVC(C=100, break_ties=flag).fit(X, y) for flag in (False, True))
    assert (plain.predict(NEW) != breaking.predict(NEW)).any()
    for fitted in plain, breaking:
        assert reloaded(fitted).predict(NEW).tolist() == fitted.predict(NEW).tolist()


@pytest.mark.filterwarnings("ignore::FutureWarning")
@pytest.mark.parametrize("y", [TARGETS > 4, LABELS])
def test_scikit_learns_probabilities(reloaded, y):
    fitted = svm.SVC(probability=True, random_state=0).fit(X, y)
    # LIBSVM couples the pairs by an iteration that it stops early.
    assert reloaded(fitted).predict_proba(NEW) == pytest.approx(fitted.predict_proba(NEW), abs=6e-3)


@pytest.mark.parametrize(
    ("thing", "message"),
    [
        (svm.SVC(), "not fitted"),
        (qpsvm.SVR(), "not fitted"),
        (PCA(), "not a trained SVM"),
        (GridSearchCV(svm.SVC(), {}), "no best estimator"),
        (make_pipeline(PCA(1), svm.SVR()).fit(X, TARGETS), "PCA"),
        (make_pipeline(MinMaxScaler(clip=True), svm.SVR()).fit(X, TARGETS), "clip"),
        (svm.SVR(kernel=lambda A, B: A @ B.T).fit(X, TARGETS), "Python function"),
    ],
)
def test_what_cannot_be_stored_is_refused(reloaded, thing, message):
    with pytest.raises(InputError, match=message):
        reloaded(thing)
