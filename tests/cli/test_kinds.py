"""Every type of SVM, many classes and QPs, from solve to predict and verify."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from libsvm import svmutil
from libsvm.svm import gen_svm_nodearray, libsvm
from sklearn import svm
from sklearn.datasets import dump_svmlight_file
from sklearn.model_selection import StratifiedKFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

import qpsvm
from qpsvm.models.answers import read_qp_point
from tests.cli.support import (  # noqa: F401
    COLOURS,
    FRAME,
    TARGETS,
    X,
    Y,
    document,
    folder,
    run,
    train_libsvm,
)

NUMBERED = np.unique(COLOURS, return_inverse=True)[1] * 3 - 2
KINDS = {
    "three classes": ("colours.csv", "--C 3", svm.SVC(C=3), COLOURS),
    "weighted": (
        "colours.csv",
        "--class-weight red=3 --class-weight blue=0.5",
        svm.SVC(class_weight={"red": 3, "blue": 0.5}),
        COLOURS,
    ),
    "balanced": (
        "mail.csv",
        "--class-weight balanced",
        svm.SVC(class_weight="balanced"),
        FRAME.kind,
    ),
    "nu-svc": ("mail.csv", "--type nu-svc --nu 0.55", svm.NuSVC(nu=0.55), FRAME.kind),
    "nu-svc of three": ("colours.csv", "--type nu-svc", svm.NuSVC(), COLOURS),
    "epsilon-svr": (
        "prices.csv",
        "--type epsilon-svr --epsilon 0.4",
        svm.SVR(epsilon=0.4),
        TARGETS,
    ),
    "nu-svr": ("prices.csv", "--type nu-svr --nu 0.3 --C 2", svm.NuSVR(nu=0.3, C=2), TARGETS),
    "one-class": ("plain.csv", "--type one-class --nu 0.2", svm.OneClassSVM(nu=0.2), None),
}


@pytest.mark.parametrize("name", KINDS)
def test_solve_predict_and_verify(name):
    data, options, peer, y = KINDS[name]
    peer = make_pipeline(MinMaxScaler((-1, 1)), peer.set_params(tol=1e-9)).fit(X, y)
    assert document(f"solve {data} {options} --kernel rbf --scale minmax --out m")["gap"] <= 1e-8
    new = pd.DataFrame(X + 0.1, columns=["a", "b", "c"])
    new.to_csv("new.csv", index=False)
    predicted = document("predict m new.csv")["predictions"]
    assert predicted == pytest.approx(peer.predict(X + 0.1).tolist(), abs=1e-4)
    assert document(f"verify {data} --model m")["ok"]
    assert not document(f"verify {data} --model m --gamma 3", status=1)["ok"]


@pytest.mark.parametrize("name", ["three classes", "epsilon-svr", "one-class"])
def test_a_subset_is_scored_on_the_other_rows_and_can_be_verified(name):
    data, options, _, _ = KINDS[name]
    solved = document(f"solve {data} {options} --kernel rbf --n 40 --scale standard --out m")
    (measure,) = {"accuracy", "rmse", "outliers"} & {key.partition("out_")[2] for key in solved}
    power = 2 if measure == "rmse" else 1
    parts = [solved[f"{rows}_{measure}"] ** power for rows in ("training", "held_out")]
    whole = document(f"predict m {data}")[measure] ** power
    assert whole == pytest.approx(np.average(parts, weights=[2, 1]))
    assert document(f"verify {data} --model m")["n_rows"] == 40


@pytest.mark.parametrize("data", ["mail.csv", "colours.csv"])
def test_a_degenerate_nu_saves_no_model(data):
    assert "degenerate" in run(f"solve {data} --type nu-svc --nu 0.02", status=1).stdout
    assert not Path("qpsvm-out").exists()


@pytest.mark.parametrize("library", [qpsvm, svm])
def test_a_saved_estimator_is_verified_with_its_scaling_and_class_weights(library):
    estimator = library.SVC(class_weight="balanced", tol=1e-8)
    qpsvm.save_model(make_pipeline(StandardScaler(), estimator).fit(X, COLOURS), "m")
    assert document("verify colours.csv --model m --tol 1e-5")["ok"]


@pytest.mark.filterwarnings("ignore::qpsvm.NotOptimalWarning")
def test_an_indefinite_kernel_is_saved_with_its_caveat():
    qpsvm.save_model(qpsvm.SVC(kernel="sigmoid").fit(X, Y), "m")
    assert "global" in qpsvm.load_model("m").certificate.notes[0]
    assert "is indefinite" in run("verify mail.csv --model m", status=2).stderr


def test_classes_may_be_fractions():
    FRAME.assign(kind=NUMBERED / 2).to_csv("grades.csv", index=False)
    run("solve grades.csv --class-weight 0.5=2 --cv 2 --out m")
    assert set(document("predict m grades.csv")["predictions"]) == {-1, 0.5, 2}
    assert document("verify grades.csv --model m")["ok"]


def test_a_precomputed_kernel_on_a_subset():
    np.savez("kernel.npz", X=X @ X.T, y=COLOURS)
    np.savez("features.npz", X=X, y=COLOURS)
    run("solve kernel.npz --kernel precomputed --n 45 --out kernel")
    run("solve features.npz --n 45 --out linear")
    expected = np.array(document("predict linear features.npz")["decision_values"])
    assert document("predict kernel kernel.npz")["decision_values"] == pytest.approx(
        expected, abs=1e-4
    )
    assert document("verify kernel.npz --model kernel")["ok"]


def test_categories_and_missing_cells_are_stored_with_the_model():
    table = FRAME.assign(a=FRAME.a.mask(FRAME.index % 7 == 0), b=COLOURS)
    table.to_csv("messy.csv", index=False)
    assert "--missing" in run("solve messy.csv", status=2).stderr
    for missing in "drop", "mean":
        solved = document(f"solve messy.csv --missing {missing} --out m")
        assert document("verify messy.csv --model m")["n_rows"] == solved["n_rows"]
    assert document("predict m messy.csv")["accuracy"] == solved["training_accuracy"]
    assert (
        qpsvm.load_model("m").predict(table).tolist() == run("predict m messy.csv").stdout.split()
    )


def test_a_dropped_row_keeps_its_place_among_the_predictions():
    dropped = FRAME.index.isin([0, 7, 59])
    FRAME.assign(a=FRAME.a.mask(dropped), kind=COLOURS).to_csv("gaps.csv", index=False)
    run("solve colours.csv --probability --out m")
    labels = np.where(dropped, "", qpsvm.load_model("m").predict(FRAME)).tolist()
    line = "predict m gaps.csv --missing drop"
    assert run(line).stdout.splitlines() == labels
    run(line + " --out p.csv")
    written = pd.read_csv("p.csv")
    assert written["prediction"].fillna("").tolist() == labels
    assert written[dropped].isna().all(axis=None) and written[~dropped].notna().all(axis=None)
    printed = document(line)
    for name in "predictions", "decision_values", "probabilities":
        assert [entry is None for entry in printed[name]] == dropped.tolist()


def test_probabilities_are_written_for_each_class():
    run("solve colours.csv --probability --out m")
    run("predict m colours.csv --out out.csv")
    table = pd.read_csv("out.csv").filter(like="probability_")
    assert list(table) == [f"probability_{colour}" for colour in ("blue", "green", "red")]
    assert table.sum(axis=1).tolist() == pytest.approx(np.ones(60))


def test_cross_validation_scales_within_each_fold():
    folds = StratifiedKFold(4, shuffle=True, random_state=3)
    peer = make_pipeline(StandardScaler(), svm.SVC(tol=1e-9))
    solved = document("solve colours.csv --kernel rbf --scale standard --cv 4 --seed 3")
    assert solved["cv_accuracy"] == pytest.approx(
        cross_val_score(peer, X, COLOURS, cv=folds).mean()
    )


LIBSVM_TYPES = {
    "c-svc": ("-s 0 -c 2", "--C 2", NUMBERED),
    "nu-svc": ("-s 1 -n 0.55", "--nu 0.55", Y),
    "nu-svc of three": ("-s 1 -n 0.6", "--nu 0.6", NUMBERED),
    "one-class": ("-s 2 -n 0.3", "--nu 0.3", Y),
    "epsilon-svr": ("-s 3 -p 0.3", "--epsilon 0.3", TARGETS),
    "nu-svr": ("-s 4 -n 0.4 -c 2", "--nu 0.4 --C 2", TARGETS),
}


@pytest.mark.parametrize("kernel", ["-t 0", "-t 1 -d 2 -g 0.1 -r 1", "-t 2 -g 0.3", "-t 3 -g 0.02"])
@pytest.mark.parametrize("name", LIBSVM_TYPES)
def test_a_libsvm_model_predicts_as_in_libsvm_and_verifies(name, kernel):
    flags, options, y = LIBSVM_TYPES[name]
    train_libsvm(f"{flags} {kernel} -e 1e-8", y=y)
    dump_svmlight_file(X[::-1], y[::-1], "train", zero_based=False)
    dump_svmlight_file(X + 0.1, y, "test", zero_based=False)
    # svmutil.svm_predict overruns a buffer on a nu-SVC of three classes, so LIBSVM itself is used.
    theirs = svmutil.svm_load_model("libsvm.model")
    expected = [libsvm.svm_predict(theirs, gen_svm_nodearray(row)[0]) for row in X + 0.1]
    assert document("predict libsvm.model test")["predictions"] == pytest.approx(expected)
    if "-t 3" not in kernel:
        assert document(f"verify train --model libsvm.model {options} --tol 1e-3")["ok"]


def test_a_libsvm_model_of_a_precomputed_kernel():
    rows = [dict(enumerate([number, *row])) for number, row in enumerate(X @ X.T, start=1)]
    model = svmutil.svm_train(svmutil.svm_problem(Y, rows, isKernel=True), "-q -t 4 -e 1e-8")
    svmutil.svm_save_model("libsvm.model", model)
    lines = (" ".join(f"{j}:{value}" for j, value in row.items()) for row in rows)
    Path("kernel").write_text("".join(f"{y} {line}\n" for y, line in zip(Y, lines, strict=True)))
    expected = svmutil.svm_predict(Y, rows, model, "-q")[0]
    assert document("predict libsvm.model kernel")["predictions"] == expected
    assert document("verify kernel --model libsvm.model --tol 1e-4")["ok"]


@pytest.mark.parametrize("y", [Y, NUMBERED])
def test_forgotten_class_weights_get_a_hint(y):
    train_libsvm("-t 2 -c 2 -w1 3 -e 1e-8", y=y)
    dump_svmlight_file(X, y, "train", zero_based=False)
    line = "verify train --model libsvm.model --tol 1e-5"
    output = run(f"{line} --C 2", status=1).stdout
    assert "6 in class 1" in output and "--class-weight" in output
    assert document(f"{line} --C 2 --class-weight 1=3")["ok"]


def test_predicting_imports_no_solver_and_no_scikit_learn():
    run("solve colours.csv --kernel rbf --out m")
    code = (
        "import sys; from qpsvm.cli import main\n"
        "main(['predict', 'm', 'colours.csv', '--out', 'p.csv'], standalone_mode=False)\n"
        "print(*sys.modules)"
    )
    env = os.environ | {"PYTHONPATH": str(Path(qpsvm.__file__).parents[1])}
    loaded = subprocess.check_output([sys.executable, "-c", code], env=env, text=True).split()
    assert "qpsvm.svm.decision" in loaded
    assert not {"sklearn", "qpsvm.backends", "qpsvm.dual", "qpsvm.solving"} & set(loaded)


# Minimise x^2 + y^2 with x + y >= 2: the optimum is (1, 1).
QPS = """NAME small
ROWS
 N cost
 G least
COLUMNS
 x least 1
 y least 1
RHS
 rhs least 2
QUADOBJ
 x x 2
 y y 2
ENDATA
"""


def test_a_qp_is_solved_saved_and_verified():
    Path("small.qps").write_text(QPS)
    solved = document("solve small.qps")
    assert (solved["objective"], *solved["x"]) == pytest.approx((2, 1, 1))
    assert np.load(solved["solution"])["z"] == pytest.approx([2])
    assert document(f"verify small.qps --solution {solved['solution']}")["ok"]
    Path("x.txt").write_text("1\n1\n")
    assert document("verify small.qps --solution x.txt")["ok"]
    np.savez("other.npz", x=[1, 0.5], z=[2])
    assert "least" in run("verify small.qps --solution other.npz", status=1).stdout
    assert "Leave out --C" in run("solve small.qps --C 2", status=2).stderr


def test_a_stored_solution_of_format_1_opens():
    Path("small.qps").write_text(QPS)
    shutil.copy(Path(__file__).parents[1] / "models/fixtures/qp-solution-format-1.npz", "old.npz")
    point, _ = read_qp_point("old.npz", 2)
    assert [*point["x"], *point["y"], *point["z"]] == pytest.approx([1, 1, 2])
    assert document("verify small.qps --solution old.npz")["ok"]


def test_an_infeasible_qp_saves_nothing():
    Path("small.qps").write_text(
        QPS.replace("QUADOBJ", "BOUNDS\n UP b x 0.5\n UP b y 0.5\nQUADOBJ")
    )
    assert document("solve small.qps", status=1)["status"] == "infeasible"
    assert not Path("qpsvm-out").exists()
