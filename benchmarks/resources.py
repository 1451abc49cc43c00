"""Growth with the number of rows, and cores that another process wants too."""

import subprocess
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, nullcontext
from multiprocessing import get_context

import qpsvm
from benchmarks.harness import (
    Race,
    Table,
    certified,
    generated,
    milliseconds,
    race_table,
    timed,
)
from benchmarks.library import RBF
from qpsvm.kernels import Kernel
from qpsvm.runner import memory


def _larger_problems(sizes: Sequence[int]) -> list[tuple[int, Kernel]]:
    return [(10 * max(sizes), qpsvm.Linear()), (2 * max(sizes), RBF)]


def _solve(n: int, kernel: Kernel) -> qpsvm.Solution:
    return certified(qpsvm.solve(qpsvm.Problem(*generated(n), kernel=kernel)))


def _measure(n: int, kernel: Kernel) -> list[str]:
    _solve(1000, kernel)
    data = generated(n)[0].nbytes
    before = memory.settle()
    support = len(_solve(n, kernel).certificate.support)
    added = memory.peak() - before
    seconds = timed(_solve, n, kernel).seconds
    figures = f"{n:,}", f"{support:,}", milliseconds(seconds)
    return [kernel.name, *figures, f"{data / 1e6:,.0f}", f"{added / 1e6:,.0f}"]


def growth(sizes: Sequence[int]) -> Table:
    """A certified solve at n and 10 n rows, each in a new process."""
    table = [["Kernel", "Rows", "Support vectors", "Time", "X, MB", "Peak added, MB"]]
    with ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as pool:
        for n, kernel in _larger_problems(sizes):
            table += pool.map(_measure, [n, 10 * n], [kernel] * 2)
    return table


@contextmanager
def _spinning_process() -> Iterator[None]:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as process:
        try:
            yield
        finally:
            process.kill()


def _with_threads(threads: int, n: int, kernel: Kernel) -> float:
    with qpsvm.configure(threads=threads):
        return timed(_solve, n, kernel).seconds


def busy(sizes: Sequence[int]) -> Table:
    """Two threads beside one, on idle cores and while another process spins."""
    races = []
    for state, company in ("idle", nullcontext), ("busy", _spinning_process):
        with company():
            for n, kernel in _larger_problems(sizes):
                two, one = (_with_threads(threads, n, kernel) for threads in (2, 1))
                races.append(Race(f"{kernel.name}, {n:,} rows, {state}", two, "one thread", one))
    return race_table(races)
