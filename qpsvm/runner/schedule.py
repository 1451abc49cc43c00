"""The order of the solves: rounds of repeats, each reusing what the store already has."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from qpsvm.backends.registry import get_backend
from qpsvm.base.errors import InputError
from qpsvm.comparison.entry import SKIPPED
from qpsvm.runner.digest import digest
from qpsvm.runner.experiment import Contestant
from qpsvm.runner.placement import Placement
from qpsvm.runner.plan import Case, Plan
from qpsvm.runner.store import Store, load
from qpsvm.runner.task import Outcome
from qpsvm.runner.worker import rehearsal


@dataclass(frozen=True, eq=False)
class _Job:
    case: Case
    contestant: Contestant
    repeat: int | None  # None: the extra solve that records a trace, and is not timed

    @property
    def run(self) -> tuple[Case, str]:
        return self.case, self.contestant.shown


class Schedule:
    """After `carry_out`, `repeats` and `traces` say where each run's solves are stored."""

    def __init__(self, plan: Plan, store: Store, placement: Placement) -> None:
        self.plan, self._store, self._placement = plan, store, placement
        self.repeats: dict[tuple[Case, str], list[Path]] = defaultdict(list)
        self.traces: dict[tuple[Case, str], Path] = {}
        self.reused = self.solved = 0
        self._ended: set[tuple[Case, str]] = set()  # skipped, failed or at a limit
        self._environments = {
            name: placement.environments(name, plan.experiment.threads)
            for name in sorted({contestant.name for contestant in plan.experiment.backends})
        }

    @property
    def digest(self) -> str:
        """Changes with anything that could change the tables."""
        machines = {digest(one) for group in self._environments.values() for one in group}
        data = [source.digest for source in self.plan.sources.values()]
        return digest(self.plan.experiment.model_dump(), data, sorted(machines))

    def check_options(self) -> None:
        """Only a backend knows its native options, so each that has any solves a few rows."""
        tried = set()
        for job in self._round(0):
            if job.contestant.options and job.contestant.shown not in tried:
                tried.add(job.contestant.shown)
                if self._stored(job):
                    continue
                task = self.plan.task(job.case, job.contestant)
                trial = replace(rehearsal(task), time_limit=task.time_limit)
                outcome = self._placement.submit(trial).result()
                if outcome.refused_options:
                    raise InputError(f"backends, {job.contestant.shown}, options: {outcome.reason}")

    def carry_out(self, show: Callable[[int, int], None]) -> None:
        """`show` is told how many solves are done, and how many are left."""
        rounds = [*map(self._round, range(self.plan.experiment.repeats)), self._tracing_round()]
        rounds = [[job for job in jobs if not self._reuse(job)] for jobs in rounds]
        left = sum(map(len, rounds))
        show(0, left)
        for jobs in rounds:
            wanted = [job for job in jobs if job.run not in self._ended]
            left -= len(jobs) - len(wanted)
            for job, outcome in self._solve(wanted):
                self._note(job, outcome, self._store.save(self._identity(job), outcome))
                self.solved += outcome.status != SKIPPED
                left -= 1
                show(self.solved, left)

    def _round(self, repeat: int) -> list[_Job]:
        """Each round starts a problem with another backend, so that none always goes first."""
        jobs = []
        for case, contestants in self.plan.cases.items():
            first = repeat % len(contestants)
            jobs += [_Job(case, one, repeat) for one in contestants[first:] + contestants[:first]]
        return jobs

    def _tracing_round(self) -> list[_Job]:
        cases = spread(list(self.plan.cases), self.plan.experiment.traces)
        return [
            replace(job, repeat=None)
            for job in self._round(0)
            if job.case in cases and get_backend(job.contestant.name).capabilities.stoppable
        ]

    def _solve(self, jobs: list[_Job]) -> Iterable[tuple[_Job, Outcome]]:
        waiting = jobs[::-1]
        running: dict[Future[Outcome], _Job] = {}
        while waiting or running:
            for _ in range(min(len(waiting), self._placement.capacity() - len(running))):
                job = waiting.pop()
                task = self.plan.task(job.case, job.contestant, trace=job.repeat is None)
                running[self._placement.submit(task)] = job
            # With a timeout, Ctrl-C is heard on every system, and new Dask workers are noticed.
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                yield running.pop(future), future.result()

    def _identity(self, job: _Job) -> dict[str, Any]:
        return self.plan.identity(job.case, job.contestant) | {"repeat": job.repeat}

    def _stored(self, job: _Job) -> tuple[Outcome, Path] | None:
        identity = self._identity(job)
        for environment in self._environments[job.contestant.name]:
            path = self._store.path(identity, environment)
            if (outcome := load(path)) and outcome.reusable:
                return outcome, path
        return None

    def _reuse(self, job: _Job) -> bool:
        if stored := self._stored(job):
            self._note(job, *stored)
            self.reused += 1
        return bool(stored)

    def _note(self, job: _Job, outcome: Outcome, path: Path) -> None:
        if job.repeat is None:
            self.traces[job.run] = path
            return
        self.repeats[job.run].append(path)
        if not outcome.completed:
            self._ended.add(job.run)


def spread(cases: list[Case], count: int) -> list[Case]:
    """At most `count` cases, evenly spaced, ending with the last."""
    places = np.linspace(len(cases) - 1, 0, min(count, len(cases))).round().astype(int)
    return [cases[place] for place in places[::-1]]
