import json
import re

import numpy as np
import pandas as pd
import pytest

import qpsvm
from tests.runner.support import invoke, runs_in, solved_here, without_figures


@pytest.fixture(autouse=True, scope="module")
def _without_figures():
    with without_figures():
        yield


@pytest.fixture(scope="module")
def standard(tmp_path_factory):
    folder = tmp_path_factory.mktemp("compare")
    return invoke(folder, "compare"), folder


def test_the_standard_comparison_agrees(standard):
    result, folder = standard
    assert result.exit_code == 0, result.output
    runs, pairs = runs_in(folder / "qpsvm-out"), pd.read_csv(folder / "qpsvm-out/agreement.csv")
    assert list(runs["backend"]) == ["cvxpy-primal", "cvxopt-dual", "slsqp-dual", "smo"] * 4
    assert list(runs["solved"]) == list(runs["status"] == "optimal")
    assert runs.query("backend != 'slsqp-dual'")["solved"].all()
    assert not runs["far_off"].any()
    assert set(runs["kernel"]) == {"linear", "rbf", "poly"}
    assert np.isinf(runs["C"]).sum() == 4
    assert len(pairs) == 4 * 6 * 5
    assert "disagree" not in set(pairs["verdict"])


def test_it_reads_at_100_columns_and_ends_with_one_verdict(standard):
    output = standard[0].stdout
    assert max(map(len, output.splitlines())) <= 100
    assert output.count("Verdict") == 1
    assert len(re.findall(r"^\S+ / \S+ +(agree|not unique) ", output, re.MULTILINE)) == 4 * 6
    assert output.split("\n\n")[-1].startswith("Verdict: The backends agree")


def test_the_figures_are_the_librarys(standard):
    runs = runs_in(standard[1] / "qpsvm-out")
    row = runs.query("backend == 'smo' and kernel == 'rbf'").iloc[0]
    X, y = qpsvm.load_spambase()
    rows = qpsvm.data.prepare(qpsvm.data.load_dataset("spambase"), 150).rows
    X = (X - X[rows].mean(axis=0)) / np.where(X[rows].std(axis=0) > 0, X[rows].std(axis=0), 1)
    solution = qpsvm.solve(qpsvm.Problem(X[rows], y[rows], kernel=qpsvm.RBF()))
    assert row["objective"] == pytest.approx(solution.objective, rel=1e-8)
    assert row["support_vectors"] == np.count_nonzero(solution.alpha)
    right = np.delete(solution.predict(X) == y, rows)
    assert row["held_out_accuracy"] == pytest.approx(right.mean())


def test_options_override_and_a_large_problem_is_skipped(tmp_path):
    with solved_here():
        options = "--n", 40, "--C", 2, "--kernel", "rbf", "--backends", "smo,auto,small", "--json"
        result = invoke(tmp_path, "compare", *options)
    document = json.loads(result.stdout, parse_constant=pytest.fail)
    assert (result.exit_code, document["agree"]) == (0, True)
    assert [(p["n"], p["C"], p["scale"]) for p in document["problems"]] == [(40, 2, "standard")]
    assert "practical size" in document["runs"][-1]["reason"]
    assert "Skipped: small" in document["verdict"]


def test_the_verdict_says_when_no_hard_margin_exists(tmp_path):
    with solved_here():
        options = "--n", 700, "--C", "inf", "--backends", "smo,auto", "--json"
        result = invoke(tmp_path, "compare", "spambase", *options)
    assert result.exit_code == 0
    assert "No hard margin exists" in json.loads(result.stdout)["verdict"]


def test_a_wrong_backend_is_named(tmp_path):
    with solved_here():
        result = invoke(tmp_path, "compare", "spambase", "--n", 40, "--backends", "smo,liar")
    assert result.exit_code == 1
    assert "At fault: liar" in result.stdout


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--C", "0"], "--C: this should be a number above 0"),
        (["--backends", "smo,nope"], "Unknown backend 'nope'"),
        (["--backends", ""], "--backends"),
        (["--time-limit", "-1"], "--time-limit"),
        (["--n", "9999"], "4,601"),
        (["absent.csv"], "absent.csv"),
        (["a.mps", "--C", "2"], "--C has no effect on a QP"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, arguments, words):
    result = invoke(tmp_path, "compare", *arguments)
    assert (result.exit_code, result.stdout) == (2, "")
    assert result.stderr.count(words) == 1
    assert not list(tmp_path.iterdir())
