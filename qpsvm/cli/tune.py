"""`qpsvm tune`"""

from __future__ import annotations

import sys
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

import click

from qpsvm.base.errors import InputError
from qpsvm.cli.options import (
    Command,
    backend_option,
    json_option,
    model_out_option,
    settings_options,
    tol_option,
    value_from_text,
)
from qpsvm.cli.printing import CHECK_FAILED, flag, print_json, say, spinner, stop
from qpsvm.data.settings import SETTINGS, Settings

if TYPE_CHECKING:
    from qpsvm.cli.cross_validation import GridScores

_SEARCHED = "C", "nu", "epsilon", "gamma", "degree", "coef0"
_KERNEL = "rbf"  # The linear kernel, which is the other commands' default, has little to tune.


def _axis_options(command: Command) -> Command:
    for name in reversed(_SEARCHED):
        words = f"The values of {name} to try."
        command = click.option(flag(name), name, multiple=True, metavar="A,B", help=words)(command)
    return command


@click.command()
@click.argument("data")
@_axis_options
@settings_options(*(name for name in SETTINGS if name not in _SEARCHED), kernel=_KERNEL)
@click.option(
    "--cv", type=click.IntRange(min=2), default=5, metavar="K", help="The folds.  [default: 5]"
)
@click.option(
    "--scoring", metavar="NAME", help="A score of scikit-learn.  [default: accuracy, or the RMSE]"
)
@click.option("--probability", is_flag=True, help="Let the best model give class probabilities.")
@backend_option
@tol_option
@model_out_option
@click.option("--plot", metavar="FILE", help="The heat map.  [default: a PNG beside the model]")
@json_option
def tune(
    data: str,
    settings: Settings,
    cv: int,
    scoring: str | None,
    probability: bool,
    backend: str,
    tol: float,
    out: str | None,
    plot: str | None,
    as_json: bool,
    **axes: tuple[str, ...],
) -> None:
    """Choose an SVM's parameters by cross-validation on DATA, and save the best model.

    C or nu, and the gamma of the RBF kernel, are searched over a range that suits the data, unless
    you list their values.
    """
    import numpy as np

    from qpsvm.backends import get_backend
    from qpsvm.certificate.status import Status
    from qpsvm.cli.cross_validation import cross_validate
    from qpsvm.cli.grids import default_grid
    from qpsvm.cli.heat_map import checked_plot_path, draw_heat_map
    from qpsvm.cli.training import (
        Solver,
        check_probability,
        model_destination,
        read_training_rows,
        saved,
        train,
    )
    from qpsvm.data.qp_files import is_qp_file

    if is_qp_file(data):
        raise InputError(f"{data} holds a QP, which has nothing to tune. Use qpsvm solve.")
    check_probability(settings, probability)
    solver = Solver(get_backend(backend, settings["type"]), tol)
    destination = model_destination(out, data)
    plot_path = checked_plot_path(plot, destination.path)
    listed = {name: _axis(name, words) for name, words in axes.items() if words}
    settings = settings.replace(**{name: axis[0] for name, axis in listed.items()})
    prepared, settings = read_training_rows(data, settings, kernel=_KERNEL)
    grid = default_grid(prepared, settings)
    grid |= {name: axis for name, axis in listed.items() if settings.applies(name)}
    if not as_json:
        say(prepared.dataset.describe() + "\n")
    shows_progress = sys.stdout.isatty() and not as_json
    scores = cross_validate(prepared, settings, solver, cv, grid, scoring, shows_progress)
    best = scores.point(scores.best_place)
    with spinner("Training the best model"):
        trained = train(prepared, settings.replace(**best), solver, probability)
        trained = saved(trained, prepared, destination)
    if plot_path is not None:
        draw_heat_map(scores, plot_path, prepared.dataset.source)
    if as_json:
        points = [
            {**scores.point(place), scores.measure: value}
            for place, value in np.ndenumerate(scores.values)
        ]
        search = {"best": best, **scores.summary(), "grid": points, "plot": plot_path}
        print_json(trained.facts | search)
    else:
        say(trained.report)
        if plot_path is not None:
            say(f"Saved the heat map to {plot_path}")
        say("\n" + _account(scores, settings, best))
    if trained.model is None or trained.model.status != Status.OPTIMAL:
        stop(CHECK_FAILED)


def _axis(name: str, words: tuple[str, ...]) -> list[Any]:
    """The distinct values of a repeated option, each use of which may list several. Words last."""
    texts = [text.strip() for word in words for text in word.split(",")]
    values = {Settings(**{name: value_from_text(SETTINGS[name], text)})[name] for text in texts}
    return sorted(values, key=lambda value: (isinstance(value, str), value))


def _account(scores: GridScores, settings: Settings, best: Mapping[str, Any]) -> str:
    chosen = {name: settings[name] for name in ("type", "kernel", "scale")} | dict(best)
    flags = " ".join(f"{flag(name)} {value}" for name, value in chosen.items())
    lines = [f"Best of {scores.values.size} settings: {flags}", str(scores)]
    for (name, axis), place in zip(scores.grid.items(), scores.best_place, strict=True):
        if len(axis) > 2 and place in (0, len(axis) - 1):
            further = "smaller" if place == 0 else "larger"
            lines.append(f"Note: the best {name} is at the edge. `{name}` can list {further} ones.")
    return "\n".join(lines)
