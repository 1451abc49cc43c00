"""The examples run, and find what they say that they find."""

import re
import runpy
import subprocess
from pathlib import Path

import matplotlib
import pandas as pd
import pytest
from click.testing import CliRunner
from matplotlib import pyplot

from qpsvm.cli import main

EXAMPLES = Path(__file__).parents[1] / "examples"


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    matplotlib.use("agg")
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    yield lambda name: runpy.run_path(str(EXAMPLES / name), run_name="__main__")
    pyplot.close("all")


def test_textbook(run_example):
    names = run_example("textbook.py")
    assert (names["hard"].status, names["impossible"].status) == ("optimal", "infeasible")
    optimum = names["soft"].objective
    assert (names["lower"][-1], names["upper"][-1]) == pytest.approx((optimum, optimum), rel=1e-5)
    assert Path("textbook-margins.png").exists() and Path("textbook-smo.png").exists()


def test_new_solver(run_example, capsys):
    run_example("new_solver.py")
    assert re.search(r"1\. NOT optimal.*balance", capsys.readouterr().out)
    summary = pd.read_csv("fista-results/summary.csv").set_index("backend")
    assert summary.solved["fista"] == 3
    assert Path("fista-figure.pdf").exists()


def test_deploy(run_example, monkeypatch):
    def run_in_process(words, check):
        result = CliRunner().invoke(main, words[3:], catch_exceptions=False)
        assert result.exit_code == 0, result.output

    with monkeypatch.context() as patch:
        patch.setattr(subprocess, "run", run_in_process)
        names = run_example("deploy.py")
    assert names["served"].tolist() == pd.read_csv("wine-predictions.csv").prediction.tolist()
    assert (names["served"] == names["test"].grower).mean() > 0.9
