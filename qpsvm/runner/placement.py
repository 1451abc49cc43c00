"""Where tasks run: on this machine, or on a Dask cluster. Neither enforces a limit."""

import logging
import warnings
from collections.abc import Callable, Iterator
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

from qpsvm.base.errors import InputError, import_extra
from qpsvm.runner import host
from qpsvm.runner.task import Outcome, Task

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60


@dataclass(frozen=True)
class Placement:
    submit: Callable[[Task], Future[Outcome]]
    capacity: Callable[[], int]  # how many tasks to have under way
    environments: Callable[[str, int | None], list[dict[str, Any]]]  # of a backend, with threads


def place(jobs: int, scheduler: str | None) -> AbstractContextManager[Placement]:
    return _on_cluster(scheduler) if scheduler else _here(jobs)


@contextmanager
def _here(jobs: int) -> Iterator[Placement]:
    threads = ThreadPoolExecutor(jobs)
    try:
        yield Placement(
            submit=lambda task: threads.submit(host.run, task, jobs),
            capacity=lambda: jobs,
            environments=lambda backend, count: [host.describe(backend, count, jobs)],
        )
    finally:
        host.release(busy_too=True)
        threads.shutdown(cancel_futures=True)
        host.release()


@contextmanager
def _on_cluster(address: str) -> Iterator[Placement]:
    distributed = import_extra("distributed", "dask")
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # We word its errors.
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None

    def on_each_worker(function: Callable[..., Any], *arguments: Any) -> list[Any]:
        try:
            return list(client.run(function, *arguments).values())
        except (ImportError, InputError) as error:
            raise InputError(
                f"On a Dask worker: {error}. Install the same qpsvm and plug-ins on every worker."
            ) from None

    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # Tasks carry their data.
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"{address} has no worker. Start one: dask worker {address}") from None
        on_each_worker(host.release)
        executor = client.get_executor(pure=False)
        try:
            yield Placement(
                submit=lambda task: executor.submit(_run_on_dask, task),
                capacity=lambda: max(1, sum(client.nthreads().values())),
                environments=lambda *which: on_each_worker(_describe_on_dask, *which),
            )
        except (distributed.KilledWorker, CancelledError, ConnectionError) as error:
            raise InputError(
                f"The Dask cluster at {address} was lost ({type(error).__name__}). What had "
                "finished is stored: start the cluster again and run the same command."
            ) from None
        finally:
            with suppress(OSError, CancelledError):
                if client.status == "running":
                    client.run(host.release, on_error="ignore")


def _run_on_dask(task: Task) -> Outcome:
    return host.run(task, import_extra("distributed", "dask").get_worker().state.nthreads)


def _describe_on_dask(backend: str, threads: int | None, dask_worker: Any) -> dict[str, Any]:
    return host.describe(backend, threads, dask_worker.state.nthreads)
