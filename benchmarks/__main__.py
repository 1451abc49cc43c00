"""Run the sections that are asked for, and print a Markdown table for each."""

import inspect
from contextlib import chdir
from importlib.metadata import version
from tempfile import TemporaryDirectory

import click

import qpsvm
from benchmarks.adapters import adapters
from benchmarks.commands import commands, startup
from benchmarks.files import models, read
from benchmarks.harness import FEATURES, Section, markdown
from benchmarks.library import compare, multiclass, path, predict, solve, verify
from benchmarks.resources import busy, growth

_ORDER: list[Section] = [
    *(solve, verify, compare, path, predict, multiclass, read, models),
    *(commands, startup, adapters, growth, busy),
]
SECTIONS = {section.__name__: section for section in _ORDER}


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(list(SECTIONS)), metavar="[SECTION]...")
@click.option(
    "--rows",
    "-n",
    type=click.IntRange(min=20),
    multiple=True,
    default=[20, 200, 5000, 50_000],
    show_default=True,
    help="Can be repeated. growth and busy take their sizes from the largest.",
)
def main(names: tuple[str, ...], rows: tuple[int, ...]) -> None:
    """Time qpsvm beside what a user would otherwise call. It needs the extra dev.

    The sections are solve, verify, compare, path, predict, multiclass, read, models, commands,
    startup, adapters, growth and busy. Without any, all run.
    """
    packages = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba", "scikit-learn"))
    click.echo(
        f"Best times in milliseconds, as qpsvm / the other, on generated data of {FEATURES} "
        f"features with C = 1.\n{qpsvm.settings().threads} threads; {packages}."
    )
    with TemporaryDirectory() as folder, chdir(folder):
        for name in names or SECTIONS:
            click.echo(f"\n### {name}\n\n{inspect.getdoc(SECTIONS[name])}\n")
            click.echo(markdown(SECTIONS[name](rows)))


if __name__ == "__main__":
    main()
