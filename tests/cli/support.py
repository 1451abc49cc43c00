"""Data and helpers for the tests of solve, tune, predict, verify and export."""

import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner
from libsvm import svmutil

from qpsvm.cli import main

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3)) * [1, 2, 0.5] + [0, 3, 1]
Y = np.where(X[:, 0] + RANDOM.normal(size=60) > 0, 1, -1)
X[50:], Y[50:55] = X[:10], Y[:5]  # repeated rows, some with the other label
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(kind=np.where(Y > 0, "spam", "ham"))
TARGETS = X[:, 0] ** 2 + X[:, 1] + RANDOM.normal(size=60)
COLOURS = np.array(["red", "blue", "green"])[np.digitize(TARGETS, [3, 5])]


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    FRAME.to_csv("mail.csv", index=False)
    FRAME.assign(kind=COLOURS).to_csv("colours.csv", index=False)
    FRAME.assign(kind=TARGETS).to_csv("prices.csv", index=False)
    FRAME.drop(columns="kind").to_csv("plain.csv", index=False)


def run(line, status=0):
    result = CliRunner().invoke(main, line, catch_exceptions=False)
    assert result.exit_code == status, result.output
    return result


def document(line, status=0):
    return json.loads(run(line + " --json", status).stdout, parse_constant=pytest.fail)


def train_libsvm(flags, X=X, y=Y):
    svmutil.svm_save_model("libsvm.model", svmutil.svm_train(y, X, f"-q {flags}"))
