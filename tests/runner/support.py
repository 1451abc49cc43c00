"""Run the command, here or as a process, with the misbehaving backends plugged in."""

import math
import os
import signal
import subprocess
import sys
import time
from contextlib import chdir, contextmanager
from pathlib import Path
from unittest import mock

import pandas as pd
import psutil
from click.testing import CliRunner

from qpsvm.backends import get_backend
from qpsvm.cli import main
from qpsvm.report.blocks import Picture
from qpsvm.runner import measure
from qpsvm.runner.process import kill_tree
from qpsvm.runner.task import Outcome
from qpsvm.runner.worker import Worker

PLUG_INS = Path(__file__).parent / "plug_ins"
_SEARCH_PATH = {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parents[2]), str(PLUG_INS)])}
# A process started in the background inherits a deafness to Ctrl-C.
_AS_IN_A_TERMINAL = {
    "process_group": 0,
    "preexec_fn": lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
}


@contextmanager
def plugged_in():
    path = [*sys.path, str(PLUG_INS)]
    with mock.patch.object(sys, "path", path), mock.patch.dict(os.environ, _SEARCH_PATH):
        yield


def invoke(folder, *arguments):
    with chdir(folder), plugged_in():
        return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def run_file(folder, text, *arguments, name="trial"):
    (folder / f"{name}.toml").write_text(text, encoding="utf-8")
    return invoke(folder, "run", f"{name}.toml", *arguments)


def runs_in(folder):
    return pd.read_csv(folder / "runs.csv")


@contextmanager
def python(folder, *arguments):
    """A Python process that ends with the block, as do its children."""
    with (folder / "output.txt").open("a") as output:
        process = psutil.Popen(
            [sys.executable, *map(str, arguments)],
            cwd=folder,
            env=os.environ | _SEARCH_PATH,
            stdout=output,
            stderr=subprocess.STDOUT,
            **(_AS_IN_A_TERMINAL if os.name == "posix" else {}),
        )
    try:
        yield process
    finally:
        kill_tree(process)
        process.wait()


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return value


def logged(log):
    """The process of each solve by the logger backend."""
    return log.read_text().split() if log.exists() else []


def ended(pid):
    try:
        return psutil.Process(int(pid)).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def without_figures():
    """Drawing is slow, and has its own tests."""
    return mock.patch("qpsvm.report.sections.picture", lambda name, panel: Picture(name, b"", b""))


@contextmanager
def solved_here():
    """Solve without the cost of starting a process, and so without limits. Yields the tasks."""
    tasks = []

    def run(worker, task, slots):
        tasks.append(task)
        staged = measure.stage(task)
        return staged if isinstance(staged, Outcome) else measure.solve(math.inf)

    with (
        mock.patch.object(Worker, "run", run),
        mock.patch.object(measure, "_load", lambda name, kind, threads: get_backend(name, kind)),
        mock.patch.object(measure, "imported_files", dict),
        mock.patch("gc.collect"),
    ):
        yield tasks
