"""`qpsvm run`, and the steps that `qpsvm compare` shares with it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import click

from qpsvm.cli.options import json_option
from qpsvm.cli.printing import CHECK_FAILED, print_json, say, stop

if TYPE_CHECKING:
    from qpsvm.report.blocks import Block
    from qpsvm.runner.plan import Plan
    from qpsvm.runner.results import Results

out_option = click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the results.  [default: qpsvm-out]",
)


@click.command()
@click.argument("experiment", type=click.Path(dir_okay=False, path_type=Path))
@out_option
@click.option(
    "--data-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="Look for data files here first.",
)
@click.option("--jobs", type=click.IntRange(min=1), help="Solves at a time.  [default: 1]")
@click.option("--scheduler", metavar="ADDRESS", help="Solve on this Dask cluster.")
@json_option
def run(
    experiment: Path,
    out: Path | None,
    data_dir: Path | None,
    jobs: int | None,
    scheduler: str | None,
    as_json: bool,
) -> None:
    """Run an experiment file and write its report.

    Each solve has a time and a memory limit, and is stored as it finishes. After an interruption,
    the same command carries on.
    """
    if jobs and scheduler:
        raise click.UsageError("Give --jobs or --scheduler. A cluster's workers set its jobs.")
    from qpsvm.report import tables
    from qpsvm.report.blocks import Text
    from qpsvm.report.verdict import findings
    from qpsvm.runner.experiment import read_experiment
    from qpsvm.runner.plan import Plan

    def summary(results: Results) -> list[Block]:
        return [tables.claims(results), tables.ranks(results), Text(""), *findings(results)]

    folders = [*filter(None, [data_dir]), experiment.parent, Path()]
    plan = Plan(experiment.stem, read_experiment(experiment), folders)
    if not conduct(plan, out, as_json, summary, jobs or 1, scheduler).passed:
        stop(CHECK_FAILED)


def conduct(
    plan: Plan,
    out: Path | None,
    as_json: bool,
    summary: Callable[[Results], list[Block]],
    jobs: int = 1,
    scheduler: str | None = None,
) -> Results:
    """Solve what is not stored yet, write the results, and print them with the verdict last."""
    from qpsvm.report import terminal
    from qpsvm.report.blocks import Text
    from qpsvm.report.files import write_results
    from qpsvm.report.verdict import verdict
    from qpsvm.runner.folder import OUTPUTS, open_folder
    from qpsvm.runner.placement import place
    from qpsvm.runner.results import collect
    from qpsvm.runner.schedule import Schedule

    for source in plan.sources.values():
        say(source.dataset.describe(), err=as_json)
    try:
        with open_folder(out) as folder:
            with place(jobs, scheduler) as placement, terminal.progress() as show:
                schedule = Schedule(plan, folder.store, placement)
                schedule.check_options()
                moved_to = folder.claim(plan.name, schedule.digest, plan.experiment.model_dump())
                if moved_to:
                    say(f"The folder's earlier results are now in {moved_to}.", err=as_json)
                schedule.carry_out(show)
            results = collect(schedule)
            write_results(results, folder.path)
    except KeyboardInterrupt:
        raise KeyboardInterrupt(
            "What had finished is stored; the same command carries on."
        ) from None
    closing = verdict(results)
    if as_json:
        problems = [
            {"problem": p.number, **p.case.columns, "agree": p.agree, "verdict": p.verdict}
            for p in results.problems
        ]
        print_json(
            {
                "agree": results.agree,
                "verdict": closing.words,
                "out": folder.path,
                "solved": schedule.solved,
                "reused": schedule.reused,
                "problems": problems,
                "runs": results.runs.to_dict("records"),
                "agreement": results.pairs.to_dict("records"),
            }
        )
    else:
        terminal.show(summary(results))
        say(f"\nSolves: {schedule.solved:,} new, {schedule.reused:,} reused from an earlier run.")
        say(f"In {folder.path}: {', '.join(OUTPUTS[:-1])}\n")
        terminal.show([Text(f"Verdict: {closing.words}", closing.tone)])
    return results
