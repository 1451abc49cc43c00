"""Carry out a plan: solve what is not stored yet, judge the answers, and write the results."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from qpsvm.report.files import render_files
from qpsvm.report.results import DetailedResults
from qpsvm.runner.cluster import on_cluster
from qpsvm.runner.collect import collect
from qpsvm.runner.folder import MANIFEST, SOLVES, manifest, open_folder
from qpsvm.runner.placement import on_this_machine
from qpsvm.runner.plan import Plan, forget_problems
from qpsvm.runner.schedule import Schedule
from qpsvm.runner.store import Store


@dataclass(frozen=True)
class Execution:
    results: DetailedResults
    solved: int
    reused: int
    moved_to: Path | None  # where the folder's earlier results now are


def execute(
    plan: Plan,
    out: Path | None,
    jobs: int = 1,
    scheduler: str | None = None,
    show_progress: Callable[[int, int], None] = lambda done, total: None,
) -> Execution:
    definition = plan.experiment.model_dump()
    try:
        with open_folder(out) as folder:
            folder.claim(plan.name, definition, plan.inputs)
            with on_cluster(scheduler) if scheduler else on_this_machine(jobs) as placement:
                store = Store(folder.path / SOLVES, placement.unchanged)
                schedule = Schedule(plan, store, placement)
                schedule.check_options()
                schedule.carry_out(show_progress)
            results = collect(schedule, folder.path)
            files = render_files(results) | {MANIFEST: manifest(plan.name, definition)}
            return Execution(results, schedule.solved, schedule.reused, folder.publish(files))
    except KeyboardInterrupt:
        message = "What had finished is stored; the same command carries on."
        raise KeyboardInterrupt(message) from None
    finally:
        forget_problems()
