"""`qpsvm solve`"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import click

from qpsvm.cli.options import (
    backend_option,
    json_option,
    model_out_option,
    problem_options,
    refuse_for_qp,
    tol_option,
)
from qpsvm.cli.printing import CHECK_FAILED, print_json, say, spinner, stop
from qpsvm.data.settings import Settings

if TYPE_CHECKING:
    from qpsvm.cli.training import Solver


@click.command()
@click.argument("data")
@problem_options
@click.option("--cv", type=click.IntRange(min=2), metavar="K", help="Also score by K folds.")
@click.option("--probability", is_flag=True, help="Let the model give class probabilities.")
@backend_option
@tol_option
@click.option("--time-limit", type=float, metavar="S", help="Stop after this many seconds.")
@model_out_option
@json_option
def solve(
    data: str,
    settings: Settings,
    cv: int | None,
    probability: bool,
    backend: str,
    tol: float,
    time_limit: float | None,
    out: str | None,
    as_json: bool,
) -> None:
    """Train an SVM on DATA, and save the model with its certificate.

    DATA is a data file or the word spambase. If it is a QP file, the QP is solved, and x and the
    multipliers are saved.
    """
    from qpsvm.backends import get_backend
    from qpsvm.backends.protocol import QP_KIND
    from qpsvm.certificate.status import Status
    from qpsvm.cli.training import Solver
    from qpsvm.data.qp_files import is_qp_file

    kind = QP_KIND if is_qp_file(data) else settings["type"]
    solver = Solver(get_backend(backend, kind), tol, time_limit)
    if kind == QP_KIND:
        others = {"cv": cv, "probability": probability}
        refuse_for_qp(data, [*settings.given, *(name for name in others if others[name])])
        report, facts = _solve_qp(data, solver, out)
        saved_to = facts["solution"]
    else:
        report, facts = _train_svm(data, settings, solver, cv, probability, out, as_json)
        saved_to = facts["model"]
    if as_json:
        print_json(facts)
    else:
        say(report)
    if facts["status"] != Status.OPTIMAL or saved_to is None:
        stop(CHECK_FAILED)


def _train_svm(
    data: str,
    settings: Settings,
    solver: Solver,
    cv: int | None,
    probability: bool,
    out: str | None,
    quiet: bool,
) -> tuple[str, dict[str, Any]]:
    from qpsvm.cli.training import model_destination, read_training_rows, saved, train

    destination = model_destination(out, data)
    prepared, settings = read_training_rows(data, settings)
    if not quiet:
        say(prepared.dataset.describe() + "\n")
    facts = {}
    if cv:
        from qpsvm.cli.cross_validation import cross_validate

        with spinner("Cross-validating"):
            scores = cross_validate(prepared, settings, solver, cv, grid={})
        facts = scores.summary()
        if not quiet:
            say(f"{scores}\n")
    with spinner("Solving"):
        trained = saved(train(prepared, settings, solver, probability), prepared, destination)
    return trained.report, trained.facts | facts


def _solve_qp(data: str, solver: Solver, out: str | None) -> tuple[str, dict[str, Any]]:
    from qpsvm.cli.destinations import Destination
    from qpsvm.cli.training import solution_facts
    from qpsvm.data.qp_files import read_qp
    from qpsvm.models.answers import QP_SOLUTION_FILE, save_qp_solution
    from qpsvm.solving.pipeline import attempt

    destination = Destination.checked(out, data, QP_SOLUTION_FILE, "solution", ".npz")
    qp = read_qp(data)
    with spinner("Solving"):
        solution = attempt(qp, solver.backend, tol=solver.tol, time_limit=solver.time_limit)
    path, sentence = None, "No solution was saved."
    if solution.has_answer:
        path, sentence = destination.save(save_qp_solution, solution)
    facts = solution_facts(solution) | {
        "n_variables": qp.n_variables,
        "n_equalities": qp.n_equalities,
        "n_inequalities": qp.n_inequalities,
        "x": solution.x if solution.has_answer else None,
        "solution": path,
    }
    return f"{solution}\n{sentence}", facts
