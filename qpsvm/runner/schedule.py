"""The order of the solves: ladders, rounds of repeats, then traces. Stored solves are reused."""

from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Future, wait
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from qpsvm.backends.ladder import Rung, rungs
from qpsvm.backends.protocol import Backend
from qpsvm.backends.registry import get_backend
from qpsvm.base.errors import InputError
from qpsvm.comparison.entry import SKIPPED
from qpsvm.machine.threads import serial_blas
from qpsvm.runner.experiment import Contestant
from qpsvm.runner.placement import Placement
from qpsvm.runner.plan import Case, Cell, Plan, input_of, problem_of
from qpsvm.runner.run import BackendRun, Solve, Step
from qpsvm.runner.store import Store
from qpsvm.runner.task import Outcome, Task
from qpsvm.runner.warm_up import warm_up_for


@dataclass(frozen=True, eq=False)
class _Job:
    """One solve."""

    case: Case
    contestant: Contestant
    rung: Rung
    tol: float
    repeat: int | None  # None: the extra solve that records a trace, and is not timed


# Solves that depend on each other: it yields a job, and is sent its outcome and its file.
_Series: TypeAlias = Generator[_Job, tuple[Outcome, Path], None]


class Schedule:
    """After `carry_out`, `runs` holds each problem's runs, by the backend's label."""

    def __init__(self, plan: Plan, store: Store, placement: Placement) -> None:
        self.plan, self._store, self._placement = plan, store, placement
        self.runs: dict[Case, dict[str, BackendRun]] = {}
        self.impossible: dict[Case, str] = {}  # the problems that could not be built, and why
        self.reused = self.solved = 0
        self._counted: set[Path] = set()
        self._environments = cache(placement.environments)

    def check_options(self) -> None:
        """Only a backend knows its native options, so each that has any solves a few rows."""
        tried = set()
        for cell in self.plan.cells(most_per_data=1):
            for contestant in cell.contestants:
                untried = contestant.options and contestant.shown not in tried
                if untried and self._can_build(cell.case):
                    tried.add(contestant.shown)
                    self._try_options(self._new_run(cell, contestant), cell.case)

    def carry_out(self, show: Callable[[int, int], None]) -> None:
        """`show` is told how many runs are done, and how many there are at most."""
        repeats, done = self.plan.experiment.repeats, 0
        total = self.plan.n_runs * repeats
        show(done, total)
        for repeat in range(repeats):
            for _ in self._finish(self._repeats(repeat) if repeat else self._ladders()):
                done += 1
                show(done, total)
            total = done + (repeats - repeat - 1) * sum(map(len, self.runs.values()))
        for _ in self._finish(self._traces()):
            pass

    @property
    def traced(self) -> list[Case]:
        return spread(list(self.runs), self.plan.experiment.traces)

    def _try_options(self, run: BackendRun, case: Case) -> None:
        job = _Job(case, run.contestant, next(run.climb()).rung, run.goal, 0)
        if not self._stored(job):
            trial = replace(
                warm_up_for(self._task(job)), time_limit=self.plan.experiment.time_limit
            )
            outcome = self._placement.submit(trial).result()
            if outcome.refused_options:
                raise InputError(f"backends, {run.contestant.shown}, options: {outcome.reason}")

    def _can_build(self, case: Case) -> bool:
        try:
            problem_of(case)
        except InputError as error:
            self.impossible[case] = str(error)
        return case not in self.impossible

    def _backend(self, case: Case, contestant: Contestant) -> Backend:
        return get_backend(self.plan.backend(contestant), case.kind)

    def _new_run(self, cell: Cell, contestant: Contestant) -> BackendRun:
        ladder = None
        if self.plan.experiment.ladder:
            ladder = rungs(self._backend(cell.case, contestant), contestant.options)
        return BackendRun(contestant, ladder, list(dict.fromkeys(cell.tols)), cell.goal)

    def _ladders(self) -> Iterator[_Series]:
        for cell in self.plan.cells():
            if cell.case not in self.runs and not self._can_build(cell.case):
                continue
            runs = self.runs.setdefault(cell.case, {})
            for contestant in cell.contestants:
                wanted = cell
                if earlier := runs.get(contestant.shown):
                    if set(cell.tols) <= set(earlier.tols):
                        continue
                    # Another grid wants other accuracies too. The solves so far are stored.
                    goal = min(cell.goal, earlier.goal)
                    wanted = replace(cell, tols=earlier.tols + cell.tols, goal=goal)
                runs[contestant.shown] = run = self._new_run(wanted, contestant)
                yield self._solves(cell.case, run, run.climb(), 0)

    def _repeats(self, repeat: int) -> Iterator[_Series]:
        """Each round starts a problem with another backend, so that none always goes first."""
        for case, by_label in self.runs.items():
            runs = list(by_label.values())
            first = repeat % len(runs)
            for run in runs[first:] + runs[:first]:
                yield self._solves(case, run, run.steps_to_repeat(), repeat)

    def _solves(self, case: Case, run: BackendRun, steps: Iterable[Step], repeat: int) -> _Series:
        for step in steps:
            outcome, path = yield _Job(
                case, run.contestant, step.rung, run.worker_tol(step), repeat
            )
            with serial_blas():  # Idle BLAS threads would spin during the next solve.
                step.solves.append(Solve.of(outcome, path, problem_of(case), run.levels))

    def _traces(self) -> Iterator[_Series]:
        """A backend that has no ladder gets its curve from its own reports of progress."""
        for case in self.traced:
            for run in self.runs[case].values():
                backend = self._backend(case, run.contestant)
                has_ladder = run.rungs is not None and len(run.rungs) > 1
                if backend.capabilities.stoppable and not has_ladder and run.steps_to_repeat():
                    yield self._trace(case, run)

    def _trace(self, case: Case, run: BackendRun) -> _Series:
        outcome, _ = yield _Job(case, run.contestant, run.steps[-1].rung, run.goal, None)
        run.progress = outcome.trace

    def _finish(self, waiting: Iterator[_Series]) -> Iterator[None]:
        """Keep the placement busy, and yield whenever a series has ended."""
        running: dict[Future[Outcome], tuple[_Series, _Job]] = {}

        def advance(series: _Series, result: Any) -> bool:
            """Submit the next job that is not stored. Return whether there was one."""
            try:
                while result := self._stored(job := series.send(result)):
                    self._count(*result, reused=True)
            except StopIteration:
                return False
            running[self._placement.submit(self._task(job))] = series, job
            return True

        while True:
            capacity = self._placement.capacity()
            while len(running) < capacity and (series := next(waiting, None)):
                if not advance(series, None):
                    yield
            if not running:
                return
            # With a timeout, Ctrl-C is heard on every system, and new Dask workers are noticed.
            for future in wait(running, timeout=1, return_when=FIRST_COMPLETED).done:
                (series, job), outcome = running.pop(future), future.result()
                path = self._store.save(self._identity(job), outcome)
                self._count(outcome, path, reused=False)
                if not advance(series, (outcome, path)):
                    yield

    def _count(self, outcome: Outcome, path: Path, reused: bool) -> None:
        if path in self._counted or outcome.status == SKIPPED:
            return
        self._counted.add(path)
        if reused:
            self.reused += 1
        else:
            self.solved += 1

    def _task(self, job: _Job) -> Task:
        experiment = self.plan.experiment
        return Task(
            problem=input_of(job.case),
            backend=self.plan.backend(job.contestant),
            options=dict(job.rung.options),
            aim=job.rung.aim,
            tol=job.tol,
            presolve=bool(job.contestant.presolve),
            polish=bool(job.contestant.polish),
            time_limit=experiment.time_limit,
            memory_limit=experiment.memory_limit,
            threads=experiment.threads,
            skip_impractical=experiment.skip_impractical,
            trace=job.repeat is None,
        )

    def _identity(self, job: _Job) -> dict[str, Any]:
        """Everything but the machine and the code that a solve depends on."""
        tol_matters = job.rung.aim is None or job.contestant.polish
        limits = {"time_limit", "memory_limit", "skip_impractical"}
        return {
            "problem": job.case.columns,
            "data_digest": job.case.data_digest,
            "backend": job.contestant.model_dump(exclude={"tol"}),
            "aim": job.rung.aim,
            "options": dict(job.rung.options),
            "tol": job.tol if tol_matters else None,
            "repeat": job.repeat,
            **self.plan.experiment.model_dump(include=limits),
        }

    def _stored(self, job: _Job) -> tuple[Outcome, Path] | None:
        identity = self._identity(job)
        backend, threads = self.plan.backend(job.contestant), self.plan.experiment.threads
        environments = self._environments(backend, job.case.kind, threads)
        return next(filter(None, (self._store.find(identity, one) for one in environments)), None)


def spread(cases: list[Case], count: int) -> list[Case]:
    """At most `count` cases, evenly spaced, ending with the last."""
    places = np.linspace(len(cases) - 1, 0, min(count, len(cases))).round().astype(int)
    return [cases[place] for place in places[::-1]]
