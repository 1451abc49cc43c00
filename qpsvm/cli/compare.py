"""`qpsvm compare`: `qpsvm run` with a built-in experiment."""

from pathlib import Path

import click

from qpsvm.cli.options import json_option, problem_options
from qpsvm.cli.printing import CHECK_FAILED, stop
from qpsvm.cli.run import conduct, out_option
from qpsvm.data.settings import Settings


@click.command()
@click.argument("data", required=False)
@problem_options
@click.option(
    "--backends",
    metavar="A,B",
    help="Names from `qpsvm backends`.  [default: cvxpy-primal,cvxopt-dual,slsqp-dual,smo]",
)
@click.option("--time-limit", type=float, metavar="S", help="For one solve.  [default: 300]")
@out_option
@json_option
def compare(
    data: str | None,
    settings: Settings,
    backends: str | None,
    time_limit: float | None,
    out: Path | None,
    as_json: bool,
) -> None:
    """Solve one problem with several backends, and check that they agree.

    DATA is a file or the word spambase. Without it, the standard comparison runs on standardised
    subsets of Spambase: a hard margin, a soft margin, an RBF and a polynomial kernel. Options
    override its settings. A backend is skipped above its practical size.

    The differences are those of the backends' own answers, before polishing: relative for the
    objective, w and alpha, and in margin units for b and the decision values.
    """
    from qpsvm.report.tables import one_problem
    from qpsvm.runner.plan import Plan
    from qpsvm.runner.standard import comparison

    names = None if backends is None else backends.replace(",", " ").split()
    experiment = comparison(data, settings.given, backends=names, time_limit=time_limit)
    results = conduct(
        Plan("compare", experiment, [Path()]),
        out,
        as_json,
        lambda found: [block for one in found.problems for block in one_problem(found, one)],
    )
    if not results.agree:
        stop(CHECK_FAILED)
