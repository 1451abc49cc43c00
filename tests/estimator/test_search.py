"""`GridSearchCV` gives what scikit-learn's search gives around the same estimator."""

import pickle

import joblib
import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from sklearn import model_selection
from sklearn.decomposition import PCA
from sklearn.exceptions import FitFailedWarning
from sklearn.linear_model import Ridge
from sklearn.metrics import make_scorer, matthews_corrcoef
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import qpsvm
from qpsvm.estimator.search_scoring import Scoring
from qpsvm.kernels.product_table import ProductTable
from tests.estimator.support import clouds, data_for

GRID = {"C": [10, 0.3], "gamma": ["scale", 0.05]}
WEIGHTS = np.random.default_rng(0).integers(0, 4, 90) * 1.0


@pytest.fixture
def one_by_one(monkeypatch):
    """Lists the fits that a search ran or scored one by one."""
    calls = []
    for name in "of_separate_fit", "of_model":

        def spy(*arguments, name=name, original=getattr(Scoring, name)):  # noqa: B008
            calls.append(name)
            return original(*arguments)

        monkeypatch.setattr(Scoring, name, spy)
    return calls


def agreeing(estimator, grid, X, y, fit=None, **options):
    """Run both searches, check that they agree, and return ours."""
    ours, theirs = (
        module.GridSearchCV(estimator, grid, **{"cv": 3} | options).fit(X, y, **fit or {})
        for module in (qpsvm, model_selection)
    )
    assert list(ours.cv_results_) == list(theirs.cv_results_)
    for key, expected in theirs.cv_results_.items():
        if key.startswith("param"):
            assert str(ours.cv_results_[key]) == str(expected)
        elif not key.endswith("_time") and not key.startswith("rank"):  # Rounding breaks ties.
            np.testing.assert_allclose(ours.cv_results_[key], expected, 1e-6, 1e-6, err_msg=key)
    assert [name for name in vars(theirs) if name.endswith("_") and not hasattr(ours, name)] == []
    if theirs.refit:
        assert ours.best_index_ == theirs.best_index_
        assert np.array_equal(ours.predict(X), theirs.predict(X))
    return ours


@pytest.mark.parametrize(
    ("name", "grid"),
    [
        ("SVC", GRID | {"class_weight": [None, "balanced"]}),
        ("SVC", [{"kernel": ["linear"], "C": [1, 0.1]}, {"kernel": ["poly"], "degree": [2, 3]}]),
        ("NuSVC", {"nu": [0.5, 0.3], "break_ties": [False, True]}),
        ("SVR", {"C": np.array([1, 10]), "epsilon": [0.2, 0.05], "gamma": np.array([0.1, 0.2])}),
        ("NuSVR", {"C": [0.3, 1], "nu": [0.2, 0.6]}),
    ],
)
@pytest.mark.parametrize("fit", [{}, {"sample_weight": WEIGHTS}], ids=["plain", "weighted"])
def test_common_searches_need_no_python_for_each_fit(name, grid, fit, one_by_one):
    agreeing(getattr(qpsvm, name)(), grid, *data_for(name), fit, return_train_score=True)
    assert one_by_one == []


@pytest.mark.parametrize(
    ("name", "n_classes", "scoring"),
    [
        ("SVC", 2, ["accuracy", "f1", "roc_auc"]),
        ("SVC", 4, ["balanced_accuracy", "f1_macro", "f1_weighted"]),
        ("SVR", 2, ["r2", *(f"neg_{e}_error" for e in ("mean_squared", "mean_absolute"))]),
        ("SVR", 2, ("neg_root_mean_squared_error",)),
    ],
)
def test_our_metrics_are_scikit_learns(name, n_classes, scoring, one_by_one):
    X, y = data_for(name, n_classes)
    y = y == "fig" if "f1" in scoring else y
    agreeing(getattr(qpsvm, name)(), GRID, X, y, scoring=scoring, refit=scoring[0])
    assert one_by_one == []


def size_of(model, X, y=None):
    svm = model[-1] if isinstance(model, Pipeline) else model
    return {"rows": svm.support_.mean(), "value": model.decision_function(X).mean()}


@pytest.mark.parametrize("name", ["SVC", "NuSVC", "OneClassSVM"])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
def test_any_scorer_sees_the_model_of_a_separate_fit(name, kernel, one_by_one):
    X, y = data_for(name)
    X = rbf_kernel(X) if kernel == "precomputed" else X + 2
    grid = {"C": [1, 3]} if name == "SVC" else {"nu": [0.43, 0.61]}
    agreeing(getattr(qpsvm, name)(kernel=kernel), grid, X, y, scoring=size_of, refit="value")
    assert set(one_by_one) == {"of_model"}


@pytest.mark.parametrize("scoring", [None, make_scorer(matthews_corrcoef), size_of])
def test_a_pipeline_is_fitted_on_each_folds_own_rows(scoring, one_by_one):
    X, y = clouds(3)
    frame = pd.DataFrame(X * [1, 10, 100, 1, 1], columns=list("abcde"))
    pipeline = Pipeline([("scale", StandardScaler()), ("pca", PCA(3)), ("svm", qpsvm.SVC())])
    grid = {"scale": [MinMaxScaler(), "passthrough"], "pca__n_components": [2], "svm__C": [1, 9]}
    options = {"scoring": scoring, "refit": "rows" if scoring is size_of else True}
    fit = {"svm__sample_weight": WEIGHTS}
    agreeing(pipeline, grid, frame, pd.Series(y), fit, return_train_score=True, **options)
    assert "of_separate_fit" not in one_by_one


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("store", [np.asarray, sp.csr_matrix, np.ndarray.tolist])
def test_any_splitter_even_if_folds_lack_classes_or_repeat_rows(store, one_by_one):
    X, y = clouds(3)
    X, y = store(X[y.argsort()]), np.sort(y)
    bootstrap = np.random.default_rng(0).integers(90, size=90)
    listed = [(bootstrap, [0, 50, -1]), (np.arange(90) % 3 > 0, np.arange(90) % 3 == 0)]
    for cv in KFold(3), ShuffleSplit(2, random_state=0), listed:
        agreeing(qpsvm.SVC(), {"C": [1, 10]}, X, y, cv=cv, scoring="balanced_accuracy")
    agreeing(qpsvm.SVC(), {"C": [1, 10]}, X, y, {"groups": np.arange(90) % 7}, cv=GroupKFold(3))
    assert "of_separate_fit" not in one_by_one


@pytest.mark.filterwarnings("ignore:One or more")
def test_bad_candidates_fail_alone():
    for model, grid in (qpsvm.NuSVC(), {"nu": [0.4, 1]}), (qpsvm.SVC(), {"C": [1, -1, "a"]}):
        with pytest.warns(FitFailedWarning):
            search = agreeing(model, grid, *clouds(3))
        assert np.isnan(search.cv_results_["mean_test_score"][1:]).all()
        with pytest.raises(qpsvm.InputError):
            search.set_params(error_score="raise").fit(*clouds(3))
    with pytest.raises(ValueError, match="Invalid parameter 'c'"):
        qpsvm.GridSearchCV(qpsvm.SVC(), {"c": [1]}).fit(*clouds(3))
    with pytest.raises(ValueError, match="NaN"):
        qpsvm.GridSearchCV(qpsvm.SVC(), GRID).fit(clouds(3)[0] * np.nan, clouds(3)[1])


@pytest.mark.filterwarnings("ignore")
def test_what_cannot_be_batched_is_left_to_scikit_learn():
    agreeing(Ridge(), {"alpha": [1, 2]}, *data_for("SVR"))
    agreeing(qpsvm.SVC(), {"kernel": ["sigmoid", rbf_kernel, "rbf"]}, *clouds(2))
    agreeing(qpsvm.SVC(max_iter=5), {"C": [1, 2]}, *clouds(2))
    model = qpsvm.SVC(probability=True, random_state=0)
    agreeing(model, {"C": [1, 2]}, *clouds(3), scoring="neg_log_loss")


def test_jobs_and_a_small_memory_budget_change_nothing():
    X, y = clouds(4, 600)
    grid = {"svc__C": np.logspace(-1, 1, 20), "svc__gamma": [0.1, 0.2]}
    search = qpsvm.GridSearchCV(make_pipeline(StandardScaler(), qpsvm.SVC()), grid, 2)
    expected = search.fit(X, y).cv_results_["mean_test_score"]
    with qpsvm.configure(memory_mb=1), joblib.parallel_config("threading", n_jobs=3):
        assert search.fit(X, y).cv_results_["mean_test_score"] == pytest.approx(expected)


def test_other_processes_can_take_the_jobs():
    search = qpsvm.GridSearchCV(qpsvm.SVC(), GRID, n_jobs=2)
    expected = search.fit(*clouds(3)).cv_results_["mean_test_score"]
    with joblib.parallel_config("loky"):
        assert search.fit(*clouds(3)).cv_results_["mean_test_score"] == pytest.approx(expected)


def test_progress_and_pickles(capsys):
    search = qpsvm.GridSearchCV(qpsvm.SVC(), GRID, verbose=1).fit(*clouds(3))
    assert "20 of 20 fits" in capsys.readouterr().out
    assert pickle.loads(pickle.dumps(search)).score(*clouds(3)) == search.score(*clouds(3))


@pytest.mark.parametrize(
    ("grid", "n_tables"),
    [
        ({"gamma": [0.0005, 0.01, 0.002]}, 1),
        ({"C": [1, 10]}, 1),  # Each fold has its own gamma.
        ({"kernel": ["rbf", "poly"], "gamma": [0.001, 0.004], "coef0": [1]}, 2),
    ],
)
def test_kernels_on_wide_rows_share_their_inner_products(grid, n_tables, one_by_one, monkeypatch):
    rng, tables = np.random.default_rng(0), []
    y = rng.integers(3, size=120)
    X = rng.normal(size=(120, 400)) + 0.15 * rng.normal(size=(3, 400))[y]

    def spy(table, *arguments, original=ProductTable.store_all_lines):
        tables.append(table)
        original(table, *arguments)

    monkeypatch.setattr(ProductTable, "store_all_lines", spy)
    agreeing(qpsvm.SVC(), grid, X, y)
    assert len(set(tables)) == n_tables < len(tables) and one_by_one == []
