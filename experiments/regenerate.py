"""Run the experiments, copy their reports and tables to results/, and write its README.

    python experiments/regenerate.py [NAME ...] [--without NAME] [--data-dir DIR]

The solves stay in qpsvm-out/NAME, so the command carries on after an interruption. Delete that
folder to time everything afresh.
"""

import gzip
import shutil
import time
from pathlib import Path

import click

import qpsvm
from qpsvm.report import layout
from qpsvm.runner.folder import DEFAULT

HERE = Path(__file__).resolve().parent
RESULTS = HERE.parent / "results"
NAMES = sorted(path.stem for path in HERE.glob("*.toml"))
# A larger table is compressed. Readers open runs.csv most often, so it may be larger than others.
LARGEST_PLAIN_RUNS, LARGEST_PLAIN_TABLE = 400_000, 30_000  # bytes

INTRODUCTION = """\
# Results

Each folder holds the output of the file of the same name in [experiments/](../experiments). One
command makes them all again, and this page too:

    python experiments/regenerate.py --data-dir DIR

`DIR` holds the public data that [speed.toml](../experiments/speed.toml) and the Maros-Meszaros
experiment name; a set that is missing is left out. oneDAL needs the `onedal` extra. Name
experiments to run only those. `qpsvm.load_results("results/accuracy")` reads a folder's tables, of
which the larger are compressed.

Every sentence and table below is computed from the experiment's `runs.csv`, and the report states
the hardware, the versions and the data's credits. No backend has qpsvm's presolve or polish, though
`auto` verifies and polishes for itself on a QP.

A cell such as "9/10 in 2.00 ms (1.5×), 1 false" says that the backend's own answer passed the
verifier on 9 of 10 problems. Its mean time on those was 2 ms, which is 1.5 times that of the
quickest backend on each. Once it claimed a success that the verifier rejects.
[Experiments](../docs/experiments.md#time-to-accuracy) has the method. The folder `benchmarks` has
the timings that [Performance](../docs/performance.md) describes.
"""


def publish(source: Path, target: Path) -> None:
    """Copy what a reader needs. The PDF figures and the LaTeX tables come with a run."""
    shutil.rmtree(target, ignore_errors=True)
    without_pdf = shutil.ignore_patterns("*.pdf")
    shutil.copytree(source / layout.FIGURES, target / layout.FIGURES, ignore=without_pdf)
    for name in layout.HTML, layout.MARKDOWN:
        shutil.copy(source / name, target)
    for name in layout.RUNS, layout.SUMMARY, layout.AGREEMENT, layout.TRACES:
        content = (source / name).read_bytes()
        if len(content) > (LARGEST_PLAIN_RUNS if name == layout.RUNS else LARGEST_PLAIN_TABLE):
            (target / f"{name}.gz").write_bytes(gzip.compress(content, mtime=0))
        else:
            (target / name).write_bytes(content)


def readme() -> str:
    """The question, the sentences and the table with which each report begins."""
    parts = [INTRODUCTION]
    for report in sorted(RESULTS.glob(f"*/{layout.MARKDOWN}")):
        name, blocks = report.parent.name, report.read_text("utf-8").split("\n\n")[1:]
        table = next(index for index, block in enumerate(blocks) if block.startswith("|"))
        kept = [block for block in blocks[: table + 1] if not block.startswith("#")]
        parts.append("\n\n".join([f"## [{name}]({name}/{layout.MARKDOWN})", *kept]) + "\n")
    return "\n".join(parts)


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--without", multiple=True, type=click.Choice(NAMES), help="Leave this one out.")
@click.option("--data-dir", help="The folder with the public data.")
def regenerate(names: tuple[str, ...], without: tuple[str, ...], data_dir: str | None) -> None:
    failures = []
    for name in (name for name in names or NAMES if name not in without):
        began, out = time.monotonic(), HERE.parent / DEFAULT / name
        try:
            results = qpsvm.run_experiment(HERE / f"{name}.toml", out, data_dir=data_dir)
        except qpsvm.InputError as error:
            failures.append(f"{name} did not run, and keeps its earlier results: {error}")
            continue
        publish(out, RESULTS / name)
        (RESULTS / "README.md").write_text(readme(), "utf-8")
        click.echo(f"{name}, in {time.monotonic() - began:.0f} s\n{results}\n")
    if failures:
        raise click.ClickException("\n".join(failures))


if __name__ == "__main__":
    regenerate()
