"""Where tasks run. The workers enforce the limits, wherever they are placed."""

from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from qpsvm.runner import imports
from qpsvm.runner.host import Host, describe
from qpsvm.runner.task import Outcome, Task


@dataclass(frozen=True)
class Placement:
    submit: Callable[[Task], Future[Outcome]]
    capacity: Callable[[], int]  # how many tasks to have under way
    # Those in which a backend can run, for a kind of problem and a number of threads.
    environments: Callable[[str, str, int | None], list[dict[str, Any]]]
    unchanged: Callable[[dict[str, str]], bool]  # whether these imported files are as they were


@contextmanager
def on_this_machine(jobs: int) -> Iterator[Placement]:
    host, threads = Host(), ThreadPoolExecutor(jobs)
    try:
        yield Placement(
            submit=lambda task: threads.submit(host.run, task, jobs),
            capacity=lambda: jobs,
            environments=lambda backend, kind, count: [describe(backend, kind, count, jobs)],
            unchanged=imports.unchanged,
        )
    finally:
        host.close()
        threads.shutdown(cancel_futures=True)
