"""Exported models, run in onnxruntime and in LIBSVM."""

from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st
from libsvm import svmutil
from sklearn import svm
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, MinMaxScaler, StandardScaler

import qpsvm
from qpsvm import InputError, export_model
from qpsvm.data import prepare
from qpsvm.models.conversion import as_model

pytestmark = pytest.mark.filterwarnings("ignore:.*(indefinite|probab|global optimum)")

RANDOM = np.random.default_rng(0)
X, NEW = RANDOM.normal(size=(2, 80, 4)) * [1, 2, 0.5, 1]
TARGETS = X[:, 0] + X[:, 1] ** 2 / 4 + RANDOM.normal(size=80) / 2
TWO, FOUR = np.where(TARGETS > 0.8, 7, -2), np.digitize(TARGETS, [0, 1, 2]) * 2
MODELS = {
    "c-svc": ("SVC", TWO),
    "four classes": ("SVC", FOUR),
    "nu-svc": ("NuSVC", TWO),
    "epsilon-svr": ("SVR", TARGETS),
    "nu-svr": ("NuSVR", TARGETS),
    "one-class": ("OneClassSVM", None),
}
KERNELS = ["linear", "poly", "rbf", "sigmoid", "precomputed"]


@pytest.fixture(autouse=True)
def empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def in_onnx(model, rows, **options):
    export_model(model, "m.onnx", **options)
    onnx.checker.check_model("m.onnx", full_check=True)
    session = onnxruntime.InferenceSession("m.onnx")
    names = [output.name for output in session.get_outputs()]
    return dict(zip(names, session.run(None, {"X": rows}), strict=True))


def in_libsvm(model, rows, flags="", **options):
    export_model(model, "m.libsvm", **options)
    if as_model(model).rule.kernel.name == "precomputed":
        rows = [dict(enumerate([1, *row])) for row in rows]
    predicted, _, values = svmutil.svm_predict(
        [], rows, svmutil.svm_load_model("m.libsvm"), f"-q {flags}"
    )
    return np.array(predicted), np.array(values)


@pytest.mark.parametrize("library", [qpsvm, svm], ids=["qpsvm", "sklearn"])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("name", MODELS)
def test_both_runtimes_predict_as_the_estimator(name, kernel, library):
    estimator, y = MODELS[name]
    rows, new = X + 1, NEW + 1
    if kernel == "precomputed":
        rows, new = rows @ rows.T, new @ rows.T
    fitted = getattr(library, estimator)(kernel=kernel, gamma=0.05, coef0=0.5).fit(rows, y)
    outputs = in_onnx(fitted, new)
    assert outputs["prediction"] == pytest.approx(fitted.predict(new), abs=1e-9)
    assert in_libsvm(fitted, new)[0] == pytest.approx(fitted.predict(new), abs=1e-9)
    if "SVR" not in estimator:
        assert outputs["decision_values"] == pytest.approx(fitted.decision_function(new), abs=1e-9)


@pytest.mark.parametrize("kernel", [qpsvm.Linear(), qpsvm.RBF(0.2)])
@pytest.mark.parametrize("form", [np.asarray, sp.csr_array])
def test_a_solution_on_offset_data_keeps_its_digits(kernel, form):
    solution = qpsvm.solve(qpsvm.Problem(form(X + 1e7), TWO, 100, kernel))
    expected = solution.decision_function(NEW + 1e7)
    assert in_onnx(solution, NEW + 1e7)["decision_values"] == pytest.approx(expected, abs=1e-6)
    assert -in_libsvm(solution, NEW + 1e7)[1][:, 0] == pytest.approx(expected, abs=1e-6)


def test_a_timestamp_on_some_rows_costs_onnx_no_digits():
    stamps = np.where(np.arange(80) % 3, 0, 1.7e9)[:, None] * [1, 0, 0, 0]
    fitted = qpsvm.SVR(gamma=0.2).fit(X + stamps, TARGETS)
    K = np.exp(-0.2 * (((NEW + stamps)[:, None] - fitted.support_vectors_) ** 2).sum(axis=2))
    expected = K @ fitted.dual_coef_[0] + fitted.intercept_
    assert in_onnx(fitted, NEW + stamps)["prediction"] == pytest.approx(expected, abs=1e-5)


def test_float32_input_is_computed_in_float64():
    fitted, rows = qpsvm.SVR(C=1e5, gamma=0.01).fit(X, TARGETS), NEW.astype(np.float32)
    predicted = in_onnx(fitted, rows, input_type="float32")["prediction"]
    assert predicted == pytest.approx(fitted.predict(rows), abs=1e-7)


@pytest.mark.parametrize("y", [TWO, FOUR])
def test_probabilities(y):
    fitted = qpsvm.SVC(probability=True, random_state=0).fit(X, y)
    expected = fitted.predict_proba(NEW)
    assert in_onnx(fitted, NEW)["probabilities"] == pytest.approx(expected, abs=1e-10)
    # LIBSVM couples the pairs by an iteration that it stops early.
    assert in_libsvm(fitted, NEW, "-b 1")[1] == pytest.approx(expected, abs=5e-3)


@pytest.mark.parametrize(
    "scaler", [StandardScaler(), MinMaxScaler(), FunctionTransformer(np.log1p)]
)
def test_onnx_has_the_scaling_and_the_text_labels_inside(scaler):
    labels = np.array(["süß", "b", "c", "d"])[FOUR // 2]
    fitted = make_pipeline(scaler, qpsvm.SVC(break_ties=True)).fit(X + 20, labels)
    assert in_onnx(fitted, NEW + 20)["prediction"].tolist() == fitted.predict(NEW + 20).tolist()


def test_onnx_fills_missing_cells():
    Path("holes.csv").write_text("u,v,kind\n0,1,a\n?,2,a\n4,3,b\n5,,b\n")
    prepared = prepare(qpsvm.read_data("holes.csv", missing="mean"), scale="standard")
    model = qpsvm.Model.of(qpsvm.solve(qpsvm.Problem(prepared.X, prepared.y)), prepared)
    values = in_onnx(model, np.array([[np.nan, 1], [0, np.nan]]))["decision_values"]
    assert values == pytest.approx(model.decision_function([[3, 1], [0, 2]]))


def test_a_regression_without_support_vectors():
    fitted = qpsvm.SVR(epsilon=100).fit(X, TARGETS)
    assert in_onnx(fitted, NEW)["prediction"] == pytest.approx(fitted.predict(NEW))
    assert in_libsvm(fitted, NEW)[0] == pytest.approx(fitted.predict(NEW))


def test_a_wide_sparse_model_stays_small():
    rows = sp.random_array((80, 1_000_000), density=1e-5, rng=0, format="csr")
    fitted = qpsvm.SVC(gamma=0.3).fit(rows, TWO)
    new = (rows[:3] + rows[3:6]).toarray() + 1e-3
    assert in_onnx(fitted, new)["decision_values"] == pytest.approx(fitted.decision_function(new))
    assert Path("m.onnx").stat().st_size < 1e6


def test_libsvm_gets_a_linear_models_scaling_folded_in():
    fitted = make_pipeline(StandardScaler(), qpsvm.SVC(kernel="linear")).fit(X + 50, FOUR)
    assert in_libsvm(fitted, NEW + 50)[0].tolist() == fitted.predict(NEW + 50).tolist()


def test_libsvm_needs_a_range_file_for_any_other_scaled_model():
    fitted = make_pipeline(StandardScaler(), qpsvm.SVR()).fit(X + 50, TARGETS)
    with pytest.raises(InputError, match="range_file"):
        export_model(fitted, "m.libsvm")
    export_model(fitted, "m.libsvm", range_file="m.range")
    _, low, high = np.loadtxt("m.range", skiprows=2).T
    scaled = -1 + 2 * (NEW + 50 - low) / (high - low)
    predicted = in_libsvm(fitted, scaled, range_file="m.range")[0]
    assert predicted == pytest.approx(fitted.predict(NEW + 50))


def test_text_labels_are_numbered_for_libsvm():
    fitted = qpsvm.SVC().fit(X, np.where(TWO > 0, "yes", "no"))
    assert "0 stands for 'no', 1 for 'yes'" in export_model(fitted, "m.libsvm")[0]
    assert (in_libsvm(fitted, NEW)[0] == 1).tolist() == (fitted.predict(NEW) == "yes").tolist()


def test_the_suffix_must_name_a_format():
    with pytest.raises(InputError, match=r"\.onnx or \.libsvm"):
        export_model(qpsvm.SVC().fit(X, TWO), "m.txt")


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(
    seed=st.integers(0, 1000),
    n_classes=st.integers(2, 6),
    kernel=st.sampled_from(KERNELS[:3]),
    unit=st.sampled_from([1e-6, 1.0, 1e6]),
)
def test_an_export_to_libsvm_loads_as_the_same_model(seed, n_classes, kernel, unit):
    random = np.random.default_rng(seed)
    rows = unit * random.normal(size=(30, 3)) * (random.random((30, 3)) < 0.7)
    C = 1 / unit**2 if kernel == "linear" else 1
    fitted = qpsvm.SVC(C=C, kernel=kernel).fit(rows, 5 - 2 * (np.arange(30) % n_classes))
    export_model(fitted, "m.libsvm")
    new = unit * NEW[:, :3]
    values = qpsvm.load_model("m.libsvm").decision_function(new)
    assert values == pytest.approx(fitted.decision_function(new), abs=1e-9)
