"""`qpsvm compare`: `qpsvm run` with a built-in experiment."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING

import click

from qpsvm.cli.options import check_settings_apply, json_option, problem_options, tol_option
from qpsvm.cli.printing import CHECK_FAILED, stop
from qpsvm.cli.run import out_option, run_and_print
from qpsvm.data.settings import Settings

if TYPE_CHECKING:
    from qpsvm.report.blocks import Block
    from qpsvm.report.results import DetailedResults


@click.command()
@click.argument("data", required=False)
@problem_options
@click.option(
    "--backends",
    metavar="A,B",
    help="Names from `qpsvm backends`, or FILE.py:CLASS.  [default: cvxpy-primal,cvxopt-dual,"
    "slsqp-dual,smo; for a QP piqp,clarabel,highs,daqp]",
)
@tol_option
@click.option("--time-limit", type=float, metavar="S", help="For one solve.  [default: 300]")
@click.option("--presolve", is_flag=True, help="Centre and rescale the problem for each backend.")
@click.option("--polish", is_flag=True, help="Polish each backend's answer.")
@out_option
@json_option
def compare(
    data: str | None,
    settings: Settings,
    backends: str | None,
    tol: float,
    time_limit: float | None,
    presolve: bool,
    polish: bool,
    out: Path | None,
    as_json: bool,
) -> None:
    """Solve one problem with several backends, and check that they agree.

    DATA is a data file, a QP file or the word spambase. Without it, the standard comparison runs
    on standardised subsets of Spambase: a hard margin, a soft margin, an RBF and a polynomial
    kernel. Options override its settings. A backend is skipped above its practical size.

    Each backend gets the problem as it was stated, and its status is that of its own answer.
    """
    from qpsvm.runner.standard import comparison_plan

    plan = comparison_plan(
        data,
        settings.given,
        tol,
        backends=None if backends is None else backends.replace(",", " ").split(),
        time_limit=time_limit,
        presolve=presolve,
        polish=polish,
    )
    if data is not None:  # The standard problems have several kernels.
        check_settings_apply(settings)
    if not run_and_print(plan, out, as_json, _tables).agree:
        stop(CHECK_FAILED)


def _tables(results: DetailedResults) -> list[Block]:
    from qpsvm.base.tables import Text
    from qpsvm.report.sentences import key_to_comparison
    from qpsvm.report.tables import one_problem

    blocks = [block for problem in results.problems for block in one_problem(results, problem)]
    return [*blocks, Text(""), *key_to_comparison(results)]
