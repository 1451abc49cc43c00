"""Place tasks on a Dask cluster. Each of Dask's threads drives one worker process of ours."""

import logging
import socket
import uuid
import warnings
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import CancelledError, Future
from contextlib import contextmanager, suppress
from typing import Any

from qpsvm.base.errors import InputError, import_extra
from qpsvm.runner import imports
from qpsvm.runner.host import Host, describe
from qpsvm.runner.placement import Placement
from qpsvm.runner.task import Outcome, Task

_CONNECT_SECONDS = 10
_FIRST_WORKER_SECONDS = 60
_hosts: dict[str, Host] = defaultdict(Host)  # on a Dask worker: one for each run that it serves


@contextmanager
def on_cluster(address: str) -> Iterator[Placement]:
    distributed = import_extra("distributed", "dask")
    logging.getLogger("distributed.client").setLevel(logging.CRITICAL)  # We word its errors.
    try:
        client = distributed.Client(address, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {address} ({error}). Start one with `dask scheduler`, "
            "and give the address that it prints."
        ) from None
    with client, warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Sending large graph")  # Tasks carry their data.
        try:
            client.wait_for_workers(1, timeout=_FIRST_WORKER_SECONDS)
        except TimeoutError:
            raise InputError(f"{address} has no worker. Start one: dask worker {address}") from None
        cluster = _Cluster(client)
        try:
            yield Placement(
                cluster.submit, cluster.capacity, cluster.environments, cluster.unchanged
            )
        except (distributed.KilledWorker, CancelledError, ConnectionError) as error:
            raise InputError(
                f"The Dask cluster at {address} was lost ({type(error).__name__}). What had "
                "finished is stored: start the cluster again and run the same command."
            ) from None
        finally:
            with suppress(OSError, CancelledError):
                if client.status == "running":
                    client.run(_close, cluster.run_id, on_error="ignore")


class _Cluster:
    def __init__(self, client: Any) -> None:
        self.run_id = uuid.uuid4().hex
        self._client, self._executor = client, client.get_executor(pure=False)
        self._threads: dict[str, int] = {}  # by Dask worker
        self._slots: dict[str, int] = {}  # by machine
        self.capacity()

    def capacity(self) -> int:
        threads = self._client.nthreads()
        if threads != self._threads:  # A worker has come or gone.
            machines = self._client.run(socket.gethostname, on_error="ignore")
            self._threads = threads
            self._slots = slots_by_machine((m, threads.get(w, 1)) for w, m in machines.items())
        return max(1, sum(threads.values()))

    def submit(self, task: Task) -> Future[Outcome]:
        return self._executor.submit(_run, self.run_id, task, self._slots)

    def environments(self, backend: str, kind: str, threads: int | None) -> list[dict[str, Any]]:
        return self._on_each_worker(_describe, backend, kind, threads, self._slots)

    def unchanged(self, signatures: dict[str, str]) -> bool:
        # Each machine has its own times of installation, so only the one that solved can match.
        return any(self._on_each_worker(imports.unchanged, signatures))

    def _on_each_worker(self, function: Callable[..., Any], *arguments: Any) -> list[Any]:
        try:
            return list(self._client.run(function, *arguments).values())
        except (ImportError, InputError) as error:
            raise InputError(
                f"On a Dask worker: {error}. Install the same qpsvm and plug-ins on every worker."
            ) from None


def slots_by_machine(workers: Iterable[tuple[str, int]]) -> dict[str, int]:
    """How many solves share each machine, from each Dask worker's machine and threads."""
    slots: Counter[str] = Counter()
    for machine, threads in workers:
        slots[machine] += threads
    return dict(slots)


def _run(run_id: str, task: Task, slots: dict[str, int]) -> Outcome:
    return _hosts[run_id].run(task, slots.get(socket.gethostname(), 1))


def _describe(
    backend: str, kind: str, threads: int | None, slots: dict[str, int]
) -> dict[str, Any]:
    return describe(backend, kind, threads, slots.get(socket.gethostname(), 1))


def _close(run_id: str) -> None:
    _hosts[run_id].close()
    del _hosts[run_id]
