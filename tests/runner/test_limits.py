"""Everything that a backend can do wrong. A short time limit has a run of its own, so that a
busy machine cannot turn the other faults into time-outs."""

from unittest import mock

import pytest

from qpsvm.runner import warm_up
from tests.runner.support import run_file, runs_in

GRID = """
[grid]
n = 40
scale = "standard"
"""
FAULTS = """
backends = [
    "crash", "vanish", "leak", "throw", "liar", "small",
    { name = "hog", label = "modest", options = { mb = 60 } },
    { name = "hog", label = "greedy", options = { mb = 160 } },
    { name = "hog", label = "absurd", options = { mb = 1_000_000_000 } },
    "smo",
]
memory_limit = 120
ladder = false
"""
DELAYS = """
backends = [
    "late",
    { name = "logger", label = "slow", options = { log = "log.txt", seconds = 1.1 } },
    "hang",
]
time_limit = 1
repeats = 2
ladder = false
"""


def run_trial(folder, text):
    result = run_file(folder, text + GRID)
    return result, runs_in(folder / "qpsvm-out").set_index("backend"), folder


@pytest.fixture(scope="module")
def trial(tmp_path_factory):
    with mock.patch.object(warm_up, "_EXTRA_MB", 50):
        return run_trial(tmp_path_factory.mktemp("faults"), FAULTS)


@pytest.fixture(scope="module")
def delays(tmp_path_factory):
    return run_trial(tmp_path_factory.mktemp("delays"), DELAYS)[1]


def test_every_backend_has_a_row_and_the_check_fails(trial):
    result, runs, _ = trial
    assert (result.exit_code, len(runs)) == (1, 10)
    assert runs.loc["smo", "status"] == "optimal"
    assert not runs["agree"].any()


def test_a_hang_is_killed_and_not_repeated(delays):
    row = delays.loc["hang"]
    assert (row["status"], row["repeats"]) == ("time_limit", 1)
    assert "killed" in row["reason"]


def test_an_answer_after_the_limit_is_not_optimal(delays):
    assert delays.loc["slow", "status"] == "time_limit"


def test_a_slow_first_call_is_not_counted(delays):
    row = delays.loc["late"]
    assert (row["status"], row["repeats"]) == ("optimal", 2)


def test_a_crash_and_an_exception_are_rows(trial):
    runs = trial[1]
    assert list(runs.loc[["crash", "vanish", "throw"], "status"]) == ["failed"] * 3
    assert "process" in runs.loc["crash", "reason"]
    assert "RuntimeError" in runs.loc["throw", "reason"]


@pytest.mark.parametrize("backend", ["leak", "greedy", "absurd"])
def test_the_memory_limit(trial, backend):
    assert trial[1].loc[backend, "status"] == "memory_limit"


def test_a_leak_is_stopped_in_the_warm_up_too(trial):
    assert not (trial[2] / "unchecked").exists()


def test_peak_memory_is_each_solves_own(trial):
    runs = trial[1]
    assert runs.loc["modest", "status"] == "optimal"
    assert 50 < runs.loc["modest", "peak_mb"] < 90
    assert 0 < runs.loc["smo", "peak_mb"] < 30


def test_a_false_claim_is_exposed(trial):
    result, runs, _ = trial
    assert list(runs.loc["liar", ["status", "false_claim", "far_off"]]) == [
        "inaccurate",
        True,
        True,
    ]
    assert "At fault: liar" in " ".join(result.stdout.split())


def test_run_tries_a_backend_above_its_practical_size(trial):
    assert trial[1].loc["small", "status"] == "optimal"
