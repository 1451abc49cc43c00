from pathlib import Path

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, KFold, StratifiedKFold
from sklearn.svm import SVC, SVR

import qpsvm
from tests.cli.support import COLOURS, FRAME, TARGETS, X, document, folder, run  # noqa: F401

GRID = {"C": [0.1, 1, 10], "gamma": [0.05, 0.5]}


@pytest.mark.parametrize(
    ("line", "peer", "y", "folds", "measure"),
    [
        ("colours.csv", SVC(tol=1e-9), COLOURS, StratifiedKFold, "accuracy"),
        ("prices.csv --type epsilon-svr --epsilon 0.1", SVR(tol=1e-9), TARGETS, KFold, "rmse"),
    ],
)
def test_the_scores_and_the_model_are_scikit_learns(line, peer, y, folds, measure):
    scoring = {"accuracy": "accuracy", "rmse": "neg_root_mean_squared_error"}[measure]
    splitter = folds(3, shuffle=True, random_state=0)
    search = GridSearchCV(peer, GRID, cv=splitter, scoring=scoring).fit(X, y)
    tuned = document(f"tune {line} --C 10,1 --C 0.1 --gamma 0.05,0.5 --cv 3 --out m.qpsvm")
    scores = [point[measure] for point in tuned["grid"]]
    assert scores == pytest.approx(abs(search.cv_results_["mean_test_score"]), abs=1e-4)
    assert {name: tuned["best"][name] for name in GRID} == search.best_params_
    predicted = qpsvm.load_model("m.qpsvm").predict(X)
    assert predicted.tolist() == pytest.approx(search.predict(X).tolist(), abs=1e-4)
    assert Path("m.grid.png").read_bytes().startswith(b"\x89PNG")


def test_the_default_grid_follows_the_units_of_the_data():
    scaled = FRAME.assign(a=FRAME.a * 1024, b=FRAME.b * 1024, c=FRAME.c * 1024, kind=TARGETS / 4096)
    scaled.to_csv("units.csv", index=False)
    plain, other = (
        document(f"tune {f} --type epsilon-svr --cv 2") for f in ("prices.csv", "units.csv")
    )
    assert other["cv_rmse"] * 4096 == pytest.approx(plain["cv_rmse"], rel=1e-5)
    assert plain["cv_rmse"] < 0.7 * np.std(TARGETS)


@pytest.mark.parametrize("options", ["--kernel linear --scale minmax", "--type nu-svc --gamma 1"])
def test_the_best_setting_is_printed_as_options_of_solve(options):
    output = run(f"tune mail.csv {options} --cv 2 --out tuned").stdout
    (best,) = (line.partition(": ")[2] for line in output.splitlines() if line.startswith("Best"))
    run(f"solve mail.csv {best} --out solved")
    assert qpsvm.load_model("solved").b == qpsvm.load_model("tuned").b


def test_the_best_model_can_give_probabilities():
    run("tune mail.csv --C 1,10 --gamma 0.5 --cv 3 --probability --out m.qpsvm")
    assert qpsvm.load_model("m.qpsvm").predict_proba(X).sum(axis=1) == pytest.approx(1)
    refused = run("tune prices.csv --type nu-svr --probability", status=2)
    assert "Leave --probability out" in refused.stderr and not refused.stdout
