"""The command that runs the benchmarks."""

import inspect
from contextlib import chdir
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import click

from benchmarks.harness import FEATURES, compile_everything, machine, markdown

RESULTS = Path(__file__).resolve().parents[1] / "results" / "benchmarks"
# The module of each section. They are imported late, since the race's processes import this file.
SECTIONS = {
    **dict.fromkeys(["solve", "verify", "compare", "path", "qp"], "library"),
    **dict.fromkeys(["fit", "predict", "search"], "estimators"),
    **dict.fromkeys(["read", "models"], "files"),
    "commands": "commands",
}
SLOW_SECTIONS = {"startup": "commands", "growth": "resources", "busy": "resources"}
ALL_SECTIONS = SECTIONS | SLOW_SECTIONS
ROWS = (200, 10_000)


@click.command()
@click.argument("names", nargs=-1, type=click.Choice(["race", *ALL_SECTIONS]), metavar="[NAME]...")
@click.option(
    "--rows",
    "-n",
    type=click.IntRange(min=40),
    multiple=True,
    default=ROWS,
    show_default=True,
    help="The sizes for the sections. Can be repeated.",
)
@click.option(
    "--data-dir",
    type=click.Path(exists=True, file_okay=False, path_type=Path),
    help="For race: a folder of public data sets. results/benchmarks/race.md lists them.",
)
@click.option("--only", default="", help="For race: only the cases that contain this text.")
@click.option("--no-peers", is_flag=True, help="For race: time qpsvm alone.")
@click.option(
    "--out",
    type=click.Path(file_okay=False, path_type=Path),
    help="The folder for the tables. By default it is results/benchmarks, and a run with other "
    "sections, sizes or cases than the usual ones is only printed.",
)
def main(
    names: tuple[str, ...],
    rows: tuple[int, ...],
    data_dir: Path | None,
    only: str,
    no_peers: bool,
    out: Path | None,
) -> None:
    """Time qpsvm beside what a user would otherwise call. It needs the extras dev and onedal.

    The NAME race times `solve` against LIBSVM, oneDAL and PIQP on public data.

    Without a NAME, every feature is timed on generated data, in the sections solve, verify,
    compare, path, qp, fit, predict, search, read, models and commands. The sections startup, growth
    and busy run only when they are named.
    """
    compile_everything()
    if "race" in names:
        is_whole = not only and not no_peers
        _race(only, data_dir, not no_peers, out or (RESULTS if is_whole else None))
    if names != ("race",):
        sections = [name for name in names or SECTIONS if name != "race"]
        is_whole = set(sections) >= set(SECTIONS) and rows == ROWS
        _features(sections, rows, out or (RESULTS if is_whole else None))


def _race(only: str, data_dir: Path | None, with_peers: bool, out: Path | None) -> None:
    from benchmarks.race import running

    results = running.race(only, data_dir, with_peers, click.echo)
    if not results:
        raise click.UsageError(f"No case whose data is there contains {only!r}.")
    click.echo(running.headline(results))
    if out:
        running.write(results, out)
        click.echo(f"Wrote {out / 'race.md'}")


def _features(names: list[str], rows: tuple[int, ...], out: Path | None) -> None:
    parts = [
        "# Every feature\n\n`python -m benchmarks` prints these tables. A cell is the best time in "
        f"milliseconds, as qpsvm / the other, on generated data of {FEATURES} features with C = 1. "
        f"Compilation is left out.\n\n{machine()}\n"
    ]
    click.echo(parts[0])
    with TemporaryDirectory() as folder, chdir(folder):
        for name in names:
            section = getattr(import_module(f"benchmarks.{ALL_SECTIONS[name]}"), name)
            parts.append(f"## {name}\n\n{inspect.getdoc(section)}\n\n{markdown(section(rows))}\n")
            click.echo(parts[-1])
    if out:
        out.mkdir(parents=True, exist_ok=True)
        (out / "features.md").write_text("\n".join(parts), "utf-8")
        click.echo(f"Wrote {out / 'features.md'}")


if __name__ == "__main__":
    main()
