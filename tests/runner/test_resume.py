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
