import json
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from unittest import mock

import psutil
import pytest
from numpy.testing import assert_allclose

from qpsvm import QP
from qpsvm.runner.cluster import slots_by_machine
from qpsvm.runner.task import Outcome, Task
from qpsvm.runner.worker import Worker
from tests.runner.support import ended, logged, python, run_file, runs_in, until

EXPERIMENT = """
backends = ["smo", { name = "logger", options = { log = "log.txt" } }]
traces = 0
ladder = false

[grid]
n = 40
seed = [0, 1, 2]
scale = "standard"
kernel = ["linear", "rbf"]
"""
TASK = Task(QP([[1.0]], [0.0]), "piqp", {}, None, 1e-8, False, False, 1.0, None, 1, False)
LOOPBACK = "--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"


@pytest.fixture(scope="module")
def local(tmp_path_factory):
    folder = tmp_path_factory.mktemp("local")
    assert run_file(folder, EXPERIMENT, "--jobs", 2).exit_code == 0
    return runs_in(folder / "qpsvm-out"), logged(folder / "log.txt")


def test_jobs_share_the_work_between_warm_processes(local):
    runs, log = local
    assert list(runs["status"]) == ["optimal"] * 12
    assert len(log) == 6
    assert len(set(log)) <= 2
    assert all(map(ended, log))


def test_dask_gives_the_local_objectives_though_a_worker_is_killed(tmp_path, local):
    distributed = pytest.importorskip("distributed")
    (tmp_path / "hold").write_text("1")

    def kill_a_worker():
        _, process, worker = until(lambda: list(tmp_path.glob("held-*")))[0].name.split("-")
        psutil.Process(int(worker)).kill()
        return process

    with ExitStack() as stack:
        file = tmp_path / "scheduler.json"
        scheduler = "scheduler", *LOOPBACK, "--port", 0, "--scheduler-file", file
        stack.enter_context(python(tmp_path, "-m", "dask", *scheduler))
        until(lambda: file.exists() and file.read_text().strip().endswith("}"))
        address = json.loads(file.read_text())["address"]
        for _ in range(2):
            worker = "worker", address, *LOOPBACK, "--nthreads", 1
            stack.enter_context(python(tmp_path, "-m", "dask", *worker))
        with distributed.Client(address) as client:
            client.wait_for_workers(2, timeout=120)
        orphan = stack.enter_context(ThreadPoolExecutor(1)).submit(kill_a_worker)
        result = run_file(tmp_path, EXPERIMENT, "--scheduler", address)
        assert result.exit_code == 0, result.output
        until(lambda: ended(orphan.result()))
    runs = runs_in(tmp_path / "qpsvm-out")
    assert list(runs["backend"] + runs["status"]) == list(local[0]["backend"] + "optimal")
    assert_allclose(runs["objective"], local[0]["objective"], rtol=1e-10)
    assert len(logged(tmp_path / "log.txt")) > 6  # The killed worker's solve was done again.


def test_dask_workers_on_one_machine_share_its_memory():
    slots = slots_by_machine([("a", 1), ("b", 4), ("a", 2)])
    assert slots == {"a": 3, "b": 4}
    heavy = Outcome("optimal", peak_mb=300.0)
    with (
        mock.patch("qpsvm.runner.worker.available_memory", return_value=1000 << 20),
        mock.patch.object(Worker, "_stage", return_value=0),
        mock.patch.object(Worker, "_call", return_value=(heavy, 0.0)),
    ):
        assert Worker().run(TASK, 1).status == "optimal"
        assert Worker().run(TASK, slots["a"]).status == "memory_limit"


def test_a_bad_scheduler_address_is_refused(tmp_path):
    pytest.importorskip("distributed")
    result = run_file(tmp_path, 'backends = "smo"', "--scheduler", "nonsense://")
    assert result.exit_code == 2
    assert "No Dask scheduler" in result.stderr


def test_a_solve_is_done_again_if_the_machine_stood_still():
    def solve(worker, task, slots):
        solves.append(task)
        worker._ends_within_a_poll(Future())
        return Outcome("time_limit")

    solves = []
    with (
        mock.patch("qpsvm.runner.worker._PAUSE_SECONDS", 0),
        mock.patch.object(Worker, "_solve", solve),
    ):
        Worker().run(TASK, 1, retries=1)
    assert solves.count(TASK) == 2
