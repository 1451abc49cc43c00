"""`qpsvm solve`"""

import sys
from contextlib import AbstractContextManager, nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from qpsvm.base.storage import check_destination
from qpsvm.cli.options import check_settings_apply, json_option, problem_options, tol_option
from qpsvm.cli.printing import CHECK_FAILED, accuracy_line, print_json, say, stop
from qpsvm.data.settings import Settings


@click.command()
@click.argument("data")
@problem_options
@click.option("--backend", default="auto", show_default=True, metavar="NAME", help="The solver.")
@tol_option
@click.option("--time-limit", type=float, metavar="S", help="Stop after this many seconds.")
@click.option("--out", metavar="MODEL", help="The model file.  [default: qpsvm-out/DATA.qpsvm]")
@json_option
def solve(
    data: str,
    settings: Settings,
    backend: str,
    tol: float,
    time_limit: float | None,
    out: str | None,
    as_json: bool,
) -> None:
    """Train on DATA, a file or the word spambase, and save the model with its certificate."""
    from qpsvm.backends import get_backend
    from qpsvm.certificate.status import Status
    from qpsvm.data.building import build_problem, prepare_rows, read_dataset, row_weights
    from qpsvm.models.model_file import save_model
    from qpsvm.solving.pipeline import attempt

    solver = get_backend(backend)
    for note in check_settings_apply(settings):
        say(note, err=True)
    dataset = read_dataset(data, settings)
    path = Path(out or "qpsvm-out").expanduser()
    if not out or out.endswith(("/", "\\")) or path.is_dir():
        path /= f"{Path(data).name}.qpsvm"
    check_destination(path, sources=[data])
    saved = "Replaced the model in" if path.exists() else "Saved the model to"
    prepared = prepare_rows(dataset, settings)
    problem = build_problem(prepared.X, prepared.y, settings, row_weights(prepared, settings))
    if not as_json:
        say(dataset.describe() + "\n")
    with _spinner():
        solution = attempt(problem, solver, tol=tol, time_limit=time_limit)

    correct = {}  # for the training and the held-out rows: whether each is predicted rightly
    if solution.has_answer:
        correct["training"] = (solution.certificate.margins * problem.y > 0) == (problem.y > 0)
        if len(prepared.held_out_y):
            correct["held_out"] = solution.predict(prepared.held_out_X) == prepared.held_out_y
        save_model(solution, path, prepared)
    if as_json:
        answered = solution.has_answer
        print_json(
            {
                "status": solution.status,
                "message": solution.message,
                "objective": solution.objective if answered else None,
                "gap": solution.gap,
                "b": solution.b if answered else None,
                "n_rows": problem.n_rows,
                "n_features": problem.n_features,
                "n_support": len(solution.certificate.support) if answered else None,
                **{f"{rows}_accuracy": right.mean() for rows, right in correct.items()},
                "C": problem.C,
                "kernel": {"name": problem.kernel.name, **asdict(problem.kernel)},
                "scale": settings["scale"],
                "backend": solution.backend,
                "method": solution.method,
                "seconds": solution.timings.total,
                "model": path if answered else None,
                "data": dataset.summary(),
            }
        )
    else:
        say(solution)
        for rows, right in correct.items():
            name = f"{rows.replace('_', '-').capitalize()} accuracy"
            say(accuracy_line(name, int(right.sum()), len(right)))
        say(f"{saved} {path}" if solution.has_answer else "No model was saved.")
    if solution.status is not Status.OPTIMAL:
        stop(CHECK_FAILED)


def _spinner() -> AbstractContextManager[Any]:
    if not sys.stderr.isatty():
        return nullcontext()
    from rich.console import Console

    return Console(stderr=True).status("Solving")
