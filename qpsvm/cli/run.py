"""`qpsvm run`, and the printing that `qpsvm compare` shares with it."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from qpsvm.cli.options import json_option
from qpsvm.cli.printing import CHECK_FAILED, print_json, say, stop

if TYPE_CHECKING:
    from qpsvm.report.blocks import Block
    from qpsvm.report.results import DetailedResults
    from qpsvm.runner.execution import Execution
    from qpsvm.runner.plan import Plan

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
    from qpsvm.runner.api import plan_for

    plan = plan_for(experiment, data_dir)
    if not run_and_print(plan, out, as_json, _summary, jobs or 1, scheduler).passed:
        stop(CHECK_FAILED)


def _summary(results: DetailedResults) -> list[Block]:
    from qpsvm.base.tables import Text
    from qpsvm.report.accuracy import accuracy_table
    from qpsvm.report.sentences import overview

    return [accuracy_table(results.summary), Text(""), *overview(results)]


def run_and_print(
    plan: Plan,
    out: Path | None,
    as_json: bool,
    summary: Callable[[DetailedResults], list[Block]],
    jobs: int = 1,
    scheduler: str | None = None,
) -> DetailedResults:
    """Carry out the plan, and print its results with the verdict last."""
    from qpsvm.base.tables import Text
    from qpsvm.report import layout, terminal
    from qpsvm.report.sentences import verdict
    from qpsvm.runner.execution import execute

    for description in plan.descriptions():
        say(description, err=as_json)
    with terminal.progress() as show_progress:
        done = execute(plan, out, jobs, scheduler, show_progress)
    results, closing = done.results, verdict(done.results)
    if done.moved_to:
        say(f"What the folder held before is now in {done.moved_to}.", err=as_json)
    if as_json:
        print_json(_document(done, closing.words))
        return results
    terminal.show(summary(results))
    say(f"\nSolves: {done.solved:,} new, {done.reused:,} reused from an earlier run.")
    say(f"The report is {results.folder / layout.HTML}, and the tables are beside it.\n")
    terminal.show([Text(f"Verdict: {closing.words}", closing.tone)])
    return results


def _document(done: Execution, verdict: str) -> dict[str, Any]:
    results = done.results
    return {
        "agree": results.agree,
        "verdict": verdict,
        "out": results.folder,
        "solved": done.solved,
        "reused": done.reused,
        "problems": [
            {"problem": one.number, **one.columns, "agree": one.agree, "verdict": one.verdict}
            for one in results.problems
        ],
        "summary": results.summary.to_dict("records"),
        "runs": results.runs.to_dict("records"),
        "agreement": results.agreement.to_dict("records"),
    }
