import json
import os
import signal
import sys
from collections import Counter

import pytest

from tests.runner.support import ended, logged, python, run_file, runs_in, until

EXPERIMENT = """
backends = [
    { name = "logger", label = "a", options = { log = "log.txt" } },
    { name = "logger", label = "b", options = { log = "log.txt" } },
]
repeats = 2
ladder = false

[grid]
n = 30
seed = [0, 1, 2, 3, 4, 5]
scale = "standard"
"""
SOLVES = 24


@pytest.mark.skipif(sys.platform == "win32", reason="It sends POSIX signals.")
def test_no_finished_solve_is_lost_to_ctrl_c_or_a_kill(tmp_path):
    log, solves = tmp_path / "log.txt", tmp_path / "qpsvm-out" / "solves"
    (tmp_path / "trial.toml").write_text(EXPERIMENT)
    # Ctrl-C reaches the workers too, and kill -9 does not.
    stops = [(5, os.killpg, signal.SIGINT, 130), (12, os.kill, signal.SIGKILL, -signal.SIGKILL)]
    for count, send, how, status in stops:
        (tmp_path / "hold").write_text(str(count))
        with python(tmp_path, "-m", "qpsvm", "run", "trial.toml") as process:
            until(lambda: not (tmp_path / "hold").exists())
            send(process.pid, how)
            assert process.wait() == status
            until(lambda: ended(logged(log)[-1]))  # No worker is left behind.
    output = (tmp_path / "output.txt").read_text()
    assert "carries on" in output
    assert "Traceback" not in output
    stored = {path: path.read_bytes() for path in solves.glob("*.npz")}
    before = len(logged(log))
    assert (before, len(stored)) == (12, 10)  # All but the two that were cut short.

    result = run_file(tmp_path, EXPERIMENT, "--json")
    document = json.loads(result.stdout)
    assert (document["reused"], document["solved"]) == (len(stored), SOLVES - len(stored))
    assert len(logged(log)) - before == SOLVES - len(stored)
    assert all(path.read_bytes() == content for path, content in stored.items())
    runs = runs_in(tmp_path / "qpsvm-out")
    assert Counter(zip(runs["status"], runs["repeats"], strict=True)) == {("optimal", 2): 12}
    assert (runs["seconds_min"] <= runs["seconds"]).all()
    assert (runs["seconds"] <= runs["seconds_max"]).all()


SOLVER = """
from dataclasses import replace

import qpsvm
from qpsvm.backends import get_backend


class Mine:
    name, capabilities = "mine", qpsvm.Capabilities()

    def solve(self, problem, request):
        import helper

        answer = get_backend("smo").solve(problem, request)
        return replace(answer, alpha=answer.alpha * helper.FACTOR)
"""
SCRIPT = """
import pathlib
import qpsvm

for factor in "1", "0.5":
    pathlib.Path("paper/helper.py").write_text(f"FACTOR = {factor}")
    runs = qpsvm.run_experiment("paper/trial.toml", out="out").runs
    print("run:", *runs["status"], runs["seconds"][0])
"""


def test_an_edit_to_what_a_solver_imports_outdates_its_solves_and_no_others(tmp_path):
    """The script has no guard for __main__, and the solver is a file beside the experiment."""
    (tmp_path / "paper").mkdir()
    (tmp_path / "paper/my_solver.py").write_text(SOLVER)
    text = "backends = ['smo', 'my_solver.py:Mine']\ntraces = 0\n[grid]\nn = 30\nscale = 'log'"
    (tmp_path / "paper/trial.toml").write_text(text)
    (tmp_path / "script.py").write_text(SCRIPT)
    with python(tmp_path, "script.py") as process:
        process.wait()
    output = (tmp_path / "output.txt").read_text()
    before, after = (line.split()[1:] for line in output.splitlines() if line.startswith("run:"))
    assert (before[:2], after[:2]) == (["optimal", "optimal"], ["optimal", "inaccurate"])
    assert before[2] == after[2]
