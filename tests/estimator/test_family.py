"""What holds for all five estimators."""

import copy
import doctest
import pydoc

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics.pairwise import euclidean_distances, rbf_kernel
from sklearn.utils.estimator_checks import check_estimator

import qpsvm
from qpsvm.base.arrays import dense
from tests.estimator.support import NAMES, both, data_for, values

for_all = pytest.mark.parametrize("name", NAMES)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("name", "kernel"),
    [(name, kernel) for name in NAMES for kernel in ("rbf", "precomputed")] + [("SVC", "linear")],
)
def test_estimator_checks(name, kernel):
    results = check_estimator(getattr(qpsvm, name)(kernel=kernel), on_fail=None)
    failed = {r["check_name"]: r["exception"] for r in results if r["status"] == "failed"}
    if (name, kernel) == ("OneClassSVM", "precomputed"):
        # These two ignore the estimator's tags, and pass 300 x 2 features as the kernel matrix.
        for check in "check_outliers_train", "check_outliers_fit_predict":
            assert "not (300, 2)" in str(failed.pop(check, "not (300, 2)"))
    assert failed == {}
    assert sum(result["status"] == "passed" for result in results) > 35


@for_all
def test_it_takes_every_parameter_with_the_same_default_and_documents_it(name):
    ours, theirs = getattr(qpsvm, name)().get_params(), getattr(svm, name)().get_params()
    if "probability" in theirs:
        theirs["probability"] = False
    additions = {"backend": "auto", "gap_tol": 1e-8, "time_limit": None, "warm_start": False}
    assert ours == theirs | additions
    assert [p for p in ours if p not in pydoc.getdoc(getattr(qpsvm, name))] == []


@for_all
@pytest.mark.parametrize("store", [np.asarray, sp.csr_matrix])
@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("n_classes", [2, 4])
def test_attributes_have_the_same_signs_order_and_scaling(name, n_classes, kernel, store):
    X, y = data_for(name, n_classes)
    X = X + 2 if name == "OneClassSVM" else X
    weights = np.random.default_rng(0).uniform(0.5, 2, len(X))
    ours, theirs = both(name, store(X), y, weights, kernel=kernel, gamma=0.05, coef0=1)
    for exact in "support_", "n_support_", "shape_fit_", "fit_status_", "n_features_in_":
        assert np.array_equal(getattr(ours, exact), getattr(theirs, exact)), exact
    assert np.shape(ours.n_iter_) == np.shape(theirs.n_iter_)
    for close in "support_vectors_", "dual_coef_", "intercept_", "coef_", "offset_":
        assert hasattr(ours, close) == hasattr(theirs, close), close
        if hasattr(ours, close):
            mine, reference = getattr(ours, close), getattr(theirs, close)
            assert sp.issparse(mine) == sp.issparse(reference), close
            np.testing.assert_allclose(dense(mine), dense(reference), 2e-3, 2e-3, err_msg=close)
    Z = store(X + 0.1)
    np.testing.assert_allclose(values(ours, Z), values(theirs, Z), 1e-4, 1e-3)
    assert all(certificate.ok for certificate in ours.certificates_)
    assert ours.statuses_ == ["optimal"] * len(ours.intercept_)


@for_all
def test_precomputed_and_callable_kernels(name):
    X, y = data_for(name)
    kind, Z = getattr(qpsvm, name), X[:7] + 1
    expected = values(kind(gamma=0.2).fit(X, y), Z)
    model = kind(kernel="precomputed").fit(rbf_kernel(X), y)
    np.testing.assert_allclose(values(model, rbf_kernel(Z, X)), expected, atol=1e-6)
    assert model.support_vectors_.shape == (0, 0)
    np.testing.assert_allclose(values(kind(kernel=rbf_kernel).fit(X, y), Z), expected, atol=1e-6)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", ["SVC", "SVR"])
@pytest.mark.parametrize("kind", ["float32", "six digits", "offset", "negative distance"])
def test_a_true_kernel_with_rounding_is_accepted(name, kind):
    X, y = data_for(name, 2)
    single = X.astype(np.float32)
    K = {
        "float32": (single @ single.T).astype(float),
        "six digits": np.char.mod("%.6g", X @ X.T).astype(float),
        "offset": rbf_kernel(0.3 * X + 50),
        "negative distance": -euclidean_distances(X),
    }[kind]
    ours, theirs = both(name, K, y, kernel="precomputed")
    assert values(ours, K) == pytest.approx(values(theirs, K), abs=2e-3)


@for_all
@pytest.mark.parametrize("kernel", ["sigmoid", "poly"])
def test_an_indefinite_kernel_gives_a_kkt_point_and_says_so(name, kernel):
    X, y = data_for(name, 2)
    with pytest.warns(qpsvm.NotOptimalWarning, match="no global optimum"):
        model = getattr(qpsvm, name)(kernel=kernel, gamma=0.02, coef0=-1).fit(X, y)
    assert model.fit_status_ == 0
    dots = 0.02 * X @ model.support_vectors_.T - 1
    K = np.tanh(dots) if kernel == "sigmoid" else dots**3
    assert values(model, X) == pytest.approx(K @ model.dual_coef_[0] + model.intercept_, abs=1e-8)
    for one in model, copy.deepcopy(model):
        assert one.certificates_[0].ok and "no global optimum" in str(one.certificates_[0])


@for_all
@pytest.mark.parametrize("limit", [{"max_iter": 2}, {"time_limit": 1e-9}])
def test_a_limit_stops_the_fit_with_a_warning(name, limit):
    X, y = data_for(name, 2, 400)
    with pytest.warns(ConvergenceWarning, match="limit"):
        model = getattr(qpsvm, name)(**limit).fit(X, y)
    assert model.fit_status_ == 1 and np.all(model.n_iter_ <= 2)
    assert model.statuses_ == ["iteration_limit" if "max_iter" in limit else "time_limit"]
    assert np.isfinite(values(model, X)).all()


@for_all
def test_a_warm_start_saves_iterations_and_survives_other_data(name):
    X, y = data_for(name)
    model = getattr(qpsvm, name)(warm_start=True).fit(X, y)
    cold, expected = np.sum(model.n_iter_), values(model, X)
    assert np.sum(model.fit(X, y).n_iter_) < cold / 4
    for other in data_for(name, 2, 40), data_for(name, 3, 200), (X, y):
        assert model.fit(*other).fit_status_ == 0
    assert values(model, X) == pytest.approx(expected, abs=1e-6)


@for_all
def test_gamma_verbose_and_a_read_only_coef(name, capsys):
    X, y = data_for(name)
    model = getattr(qpsvm, name)(verbose=True).fit(X, y)
    assert model.gamma_ == pytest.approx(1 / (5 * X.var()))
    assert "problems" in (printed := capsys.readouterr().out) and "duality gap" in printed
    with pytest.raises(ValueError, match="read-only"):
        getattr(qpsvm, name)(kernel="linear").fit(X + 3, y).coef_[0, 0] = 1


@pytest.mark.parametrize("kernel", ["rbf", "precomputed"])
def test_certificates_belong_to_the_last_fit_whatever_happens_to_the_data(kernel):
    X, y = data_for("SVC", 2)
    X = rbf_kernel(X) if kernel == "precomputed" else X
    with pytest.raises(NotFittedError):
        _ = qpsvm.SVC().certificates_
    model = qpsvm.SVC(kernel=kernel, C=5).fit(X, y)
    assert model.certificates_[0].bounds.max() == 5
    margins = model.set_params(C=1).fit(X, y).decision_function(X) * np.where(y == "pear", 1, -1)
    X *= 2
    (certificate,) = model.certificates_
    assert certificate.ok and certificate.margins == pytest.approx(margins)


def test_a_refit_that_fails_leaves_no_mixture_of_two_models():
    X, y = data_for("SVC")
    model = qpsvm.SVC().fit(X, y)
    with pytest.raises(qpsvm.InputError):
        model.fit(X[:, :2], y[:-1])
    with pytest.raises(ValueError, match=r"columns|features"):
        model.predict(X[:, :2])


@pytest.mark.parametrize(
    ("name", "parameters", "message"),
    [
        ("SVC", {"C": 0}, "C must be"),
        ("SVC", {"C": 10**400}, "C must be"),
        ("SVR", {"tol": -1}, "tol must be"),
        ("SVR", {"epsilon": -1}, "epsilon must be"),
        ("NuSVR", {"nu": 1.5}, "nu must be"),
        ("SVC", {"gap_tol": 2}, "gap_tol must be.*below 1"),
        ("SVC", {"backend": "smoo"}, "Unknown backend"),
        ("SVC", {"decision_function_shape": "ova"}, "'ovr' or 'ovo'"),
        ("SVC", {"class_weight": {"fig": -1}}, "class_weight"),
        ("SVC", {"class_weight": "even"}, "class_weight must be"),
        ("SVC", {"probability": "yes"}, "probability must be"),
        ("SVC", {"kernel": "linear", "gamma": "big"}, "gamma must be"),
        ("OneClassSVM", {"max_iter": 1.5}, "max_iter must be"),
        ("OneClassSVM", {"time_limit": 0}, "time_limit must be"),
        ("OneClassSVM", {"kernel": "gauss"}, "kernel must be"),
        ("NuSVC", {"nu": 1}, r"Classes 'apple' and 'pear': .*at most 0\.8852"),
        ("SVR", {"kernel": "precomputed"}, "square"),
    ],
)
def test_refusals_give_the_reason(name, parameters, message):
    with pytest.raises(qpsvm.InputError, match=message):
        getattr(qpsvm, name)(**parameters).fit(*data_for(name))


def test_a_nu_that_leaves_no_margin_gives_a_constant_model_and_the_range_that_works():
    X = np.random.default_rng(0).normal(size=(100, 2))
    with pytest.warns(ConvergenceWarning, match=r"degenerate.*nu from 0\.\d"):
        model = qpsvm.NuSVC(kernel="linear", nu=0.1).fit(X, np.arange(100) % 2)
    assert model.fit_status_ == 1 and not model.decision_function(X).any()


def test_rows_on_the_boundary_are_inliers():
    X = np.random.default_rng(0).normal(size=(20, 5))
    model = qpsvm.OneClassSVM(nu=0.01, gamma=1).fit(X)
    assert model.dual_coef_.max() < 1 and (model.predict(X) == 1).all()


@pytest.mark.parametrize("backend", ["auto", "cvxopt-dual"])
def test_the_callers_array_stays_writable(backend):
    X, y = data_for("SVC", 2)
    qpsvm.SVC(backend=backend).fit(X, y)
    assert X.flags.writeable


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(("unit", "offset"), [(1e-6, 0), (1e9, 0), (1e14, 0), (1, 1e6)])
def test_the_unit_and_the_offset_of_the_targets_change_nothing(unit, offset):
    X, y = data_for("SVR")
    scaled = qpsvm.SVR(C=unit, epsilon=0.1 * unit).fit(X, unit * y + offset)
    expected = qpsvm.SVR().fit(X, y).predict(X)
    assert (scaled.predict(X) - offset) / unit == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("name", [*NAMES, "GridSearchCV"])
def test_the_example_in_the_docstring(name):
    example = doctest.DocTestParser().get_doctest(getattr(qpsvm, name).__doc__, {}, name, None, 0)
    result = doctest.DocTestRunner().run(example)
    assert result.attempted >= 3 and not result.failed
