"""The options that several commands share."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import click


@dataclass(frozen=True)
class ProblemOptions:
    """Each option's value, or its default. `given` holds only those on the command line."""

    given: dict[str, Any]
    C: float = 1.0
    kernel: str = "linear"
    gamma: float | str = "scale"
    degree: int = 3
    coef0: float = 0.0
    scale: str = "none"
    n: int | None = None
    seed: int = 0
    label: str | None = None
    positive: str | None = None
    drop: tuple[str, ...] = ()


def _gamma(text: str) -> float | str:
    try:
        return text if text in ("scale", "auto") else float(text)
    except ValueError:
        raise ValueError(f"{text!r} is not a number, 'scale' or 'auto'.") from None


def _option(name: str, help: str, **details: Any) -> Callable[..., Any]:
    default = getattr(ProblemOptions, name)
    shown = "" if default in (None, ()) else f"  [default: {default}]"
    # click lowers the case of a name, so --C arrives as c.
    return click.option(f"--{name}", name.lower(), help=help + shown, **details)


_PROBLEM_OPTIONS = [
    _option("C", "The price of slack; inf is the hard margin.", type=float),
    _option("kernel", "The kernel.", type=click.Choice(["linear", "poly", "rbf"])),
    _option("gamma", "For rbf and poly: a number, scale or auto.", type=_gamma, metavar="GAMMA"),
    _option("degree", "For poly.", type=int),
    _option("coef0", "For poly.", type=float),
    _option("scale", "How to scale the features.", type=click.Choice(["none", "standard", "log"])),
    _option("n", "Use a stratified subset of this many rows, and hold out the rest.", type=int),
    _option("seed", "Chooses the subset.", type=int),
    _option("label", "The label's name, or number from 1.  [default: the last]", metavar="COLUMN"),
    _option("positive", "Set this class against the rest.", metavar="LABEL"),
    _option("drop", "Leave a column out. Can be repeated.", metavar="COLUMN", multiple=True),
]

tol_option = click.option(
    "--tol", default=1e-8, show_default=True, help="The relative gap that counts as optimal."
)
json_option = click.option(
    "--json", "as_json", is_flag=True, help="Print one JSON document and nothing else."
)


def problem_options(command: Callable[..., Any]) -> Callable[..., Any]:
    """Add the problem options. The command receives them as `options: ProblemOptions`."""

    @functools.wraps(command)
    def gathered(**arguments: Any) -> Any:
        values = {f.name: arguments.pop(f.name.lower(), None) for f in fields(ProblemOptions)}
        given = {name: value for name, value in values.items() if value not in (None, ())}
        return command(options=ProblemOptions(given, **given), **arguments)

    decorated: Callable[..., Any] = gathered
    for option in reversed(_PROBLEM_OPTIONS):
        decorated = option(decorated)
    return decorated
