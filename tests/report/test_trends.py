"""The sentences of a report, checked against the runs that they describe."""

import math

import qpsvm
from qpsvm.report.sentences import verdict
from qpsvm.report.trends import trends
from tests.runner.support import solved_here, without_figures


def run(folder, backends, **grid):
    experiment = {"backends": backends, "grid": grid, "ladder": False, "traces": 0}
    with solved_here(), without_figures():
        return qpsvm.run_experiment(experiment, folder)


def test_the_setting_that_matters_most_is_named_with_its_counts(tmp_path):
    backend = {"name": "osqp-dual", "options": {"tuned": False, "max_iter": 200}}
    results = run(tmp_path, [backend], n=20, seed=range(10), scale=["none", "log"], tol=1e-2)
    raw, log = results.runs.groupby("scale", sort=False)["solved"].sum()
    assert raw < log
    assert f"{raw} of 10 with scale=none and {log} of 10 with scale=log" in trends(results)


def test_where_a_hard_margin_ends(tmp_path):
    results = run(tmp_path, "ipm", n=[30, 60, 700], scale="standard", C=math.inf, tol=1e-6)
    assert "has 60 rows, and the smallest without one has 700" in trends(results)


def test_the_best_held_out_accuracy(tmp_path):
    results = run(tmp_path, "smo", n=50, scale="log", C=[1e-4, 1e-3, 1])
    assert f"to {results.runs['held_out_accuracy'].max():.1%} with C=1 " in trends(results)


def test_a_run_in_which_every_backend_is_skipped_says_so(tmp_path):
    results = run(tmp_path, "smo-textbook", n=20, type="one-class")
    assert verdict(results).words == "No backend ran. Skipped: smo-textbook."
