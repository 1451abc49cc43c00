"""Order, reuse and the folder's rules, with the solves done in this process."""

import errno
import json
import os
from unittest import mock

import numpy as np
import pytest
from filelock import FileLock

from qpsvm.runner import environment, measure
from qpsvm.runner.task import Outcome
from tests.runner.support import invoke, run_file, runs_in, solved_here

EXPERIMENT = """
data = "points.csv"
backends = ["smo", "auto"]
traces = 0
ladder = false
{top}
[grid]
C = [1, 10]
{grid}
"""


def write_points(folder, seed=0):
    y = np.tile([0, 1], 15)
    X = np.random.default_rng(seed).normal(size=(30, 2)) + y[:, None]
    np.savetxt(folder / "points.csv", np.column_stack([X, y]), delimiter=",")


@pytest.fixture
def tasks(tmp_path):
    write_points(tmp_path)
    with solved_here() as tasks:
        yield tasks


def counts(folder, *arguments, top="", grid="", name="trial"):
    text = EXPERIMENT.format(top=top, grid=grid)
    document = json.loads(run_file(folder, text, "--json", *arguments, name=name).stdout)
    return document["solved"], document["reused"]


def test_repeats_are_interleaved(tmp_path, tasks):
    counts(tmp_path, top="repeats = 2")
    first, second = ["smo", "auto"] * 2, ["auto", "smo"] * 2
    assert [task.backend for task in tasks] == first + second
    assert [task.problem.settings["C"] for task in tasks] == [1, 1, 10, 10] * 2


def test_a_second_run_solves_nothing_and_writes_the_same(tmp_path, tasks):
    assert counts(tmp_path) == (4, 0)
    before = (tmp_path / "qpsvm-out/runs.csv").read_bytes()
    assert counts(tmp_path) == (0, 4)
    assert (tmp_path / "qpsvm-out/runs.csv").read_bytes() == before
    assert not (tmp_path / "qpsvm-out/earlier").exists()


@pytest.mark.parametrize(
    ("change", "expected"),
    [
        ({"top": "repeats = 2"}, (4, 4)),
        ({"grid": 'scale = ["none", "standard"]'}, (4, 4)),
        ({"grid": "gamma = [1, 2]"}, (0, 4)),  # The linear kernel has no gamma.
        ({"grid": "tol = 1e-6"}, (4, 0)),
        ({"top": "time_limit = 5"}, (4, 0)),
        ({"top": "memory_limit = 500"}, (4, 0)),
        ({"top": "threads = 77"}, (4, 0)),
    ],
)
def test_only_the_same_solve_is_reused(tmp_path, tasks, change, expected):
    counts(tmp_path)
    assert counts(tmp_path, **change) == expected


def test_other_data_under_the_same_name_is_solved_again(tmp_path, tasks):
    counts(tmp_path)
    write_points(tmp_path, seed=1)
    assert counts(tmp_path) == (4, 0)


@pytest.mark.parametrize("part", ["_cpu", "_version"])
def test_another_machine_or_version_solves_again(tmp_path, tasks, part):
    counts(tmp_path)
    with mock.patch.object(environment, part, return_value="other"):
        assert counts(tmp_path) == (4, 0)
    assert counts(tmp_path) == (0, 4)


def test_an_outcome_that_the_machine_caused_is_not_reused(tmp_path, tasks):
    killed = Outcome("failed", "Its process died of signal 9.", reusable=False)
    with mock.patch.object(measure, "stage", return_value=killed):
        assert counts(tmp_path) == (4, 0)
    assert counts(tmp_path) == (4, 0)


def test_a_damaged_solve_is_done_again(tmp_path, tasks):
    counts(tmp_path)
    damaged = next((tmp_path / "qpsvm-out/solves").glob("*.npz"))
    damaged.write_bytes(damaged.read_bytes()[:100])
    assert counts(tmp_path) == (1, 3)


def test_a_full_disk_loses_nothing_that_was_stored(tmp_path, tasks):
    def sync(_):
        if len(tasks) == 3:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    with mock.patch("os.fsync", sync):
        result = run_file(tmp_path, EXPERIMENT.format(top="", grid=""))
    assert result.exit_code == 2
    assert os.strerror(errno.ENOSPC) in result.stderr
    assert counts(tmp_path) == (2, 2)


def test_the_default_folder_keeps_what_it_held(tmp_path, tasks):
    out, tables = tmp_path / "qpsvm-out", []
    for step in (
        lambda: counts(tmp_path),
        lambda: invoke(tmp_path, "compare", "points.csv", "--backends", "smo,auto"),
        lambda: invoke(tmp_path, "compare", "points.csv", "--backends", "smo,auto", "--C", 3),
    ):
        step()
        tables.append((out / "runs.csv").read_bytes())
    assert [(out / f"earlier/{n}/runs.csv").read_bytes() for n in (1, 2)] == tables[:2]
    assert list(runs_in(out)["C"]) == [3, 3]
    assert counts(tmp_path) == (0, 4)


def test_a_named_folder_refuses_another_experiment(tmp_path, tasks):
    counts(tmp_path, "--out", "mine")
    before = (tmp_path / "mine/runs.csv").read_bytes()
    text = EXPERIMENT.format(top="", grid="n = 20")
    result = run_file(tmp_path, text, "--out", "mine", name="other")
    assert result.exit_code == 2
    assert "another experiment, 'trial'" in result.stderr
    assert (tmp_path / "mine/runs.csv").read_bytes() == before


def test_a_strangers_file_is_never_overwritten(tmp_path, tasks):
    (tmp_path / "experiment.json").write_text('{"name": "my own"}')
    assert counts(tmp_path, "--out", ".") == (4, 0)
    assert (tmp_path / "earlier/1/experiment.json").read_text() == '{"name": "my own"}'


@pytest.mark.parametrize("name", ["report.md", "runs.csv", "report-figures/mine.svg"])
def test_a_rerun_keeps_the_users_edits(tmp_path, tasks, name):
    counts(tmp_path, "--out", "out")
    with (tmp_path / "out" / name).open("a") as file:
        file.write("my own notes")
    assert counts(tmp_path, "--out", "out") == (0, 4)
    assert "my own notes" in (tmp_path / "out/earlier/1" / name).read_text("utf-8")


@pytest.mark.parametrize("name", ["runs.csv", "summary.csv", "report-figures/points.csv"])
def test_an_input_where_the_results_go_is_left_alone(tmp_path, tasks, name):
    (tmp_path / name).parent.mkdir(exist_ok=True)
    content = (tmp_path / "points.csv").rename(tmp_path / name).read_bytes()
    result = run_file(tmp_path, f"data = '{name}'\nbackends = 'smo'", "--out", ".")
    assert (result.exit_code, (tmp_path / name).read_bytes()) == (2, content)
    assert "--out" in result.stderr


def test_other_inputs_may_lie_in_the_output_folder(tmp_path, tasks):
    counts(tmp_path, "--out", ".")
    assert counts(tmp_path, "--out", ".", top="repeats = 2") == (4, 4)


def test_two_runs_cannot_share_a_folder(tmp_path, tasks):
    with FileLock(tmp_path / ".lock"):
        result = run_file(tmp_path, EXPERIMENT.format(top="", grid=""), "--out", ".")
    assert (result.exit_code, tasks) == (2, [])
    assert "Another run" in result.stderr


def test_a_misspelt_native_option_is_refused_before_any_solve(tmp_path, tasks):
    text = 'backends = ["smo", { name = "cvxopt-dual", options = { relltol = 1 } }]\n[grid]\nn = 30'
    result = run_file(tmp_path, text)
    assert result.exit_code == 2
    assert "cvxopt-dual, options" in result.stderr
    assert "relltol" in result.stderr
    assert not (tmp_path / "qpsvm-out/solves").exists()


def test_one_verified_backend_passes_a_run(tmp_path, tasks):
    result = run_file(tmp_path, 'data = "points.csv"\nbackends = "smo"')
    assert result.exit_code == 0
    assert "nothing to compare" in " ".join(result.stdout.split())
