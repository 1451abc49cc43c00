"""Run the experiments, and copy their reports and CSV files to results/.

    python experiments/regenerate.py [NAME ...] [--data-dir DIR]

The solves stay in qpsvm-out/NAME, so the command carries on after an interruption.
"""

import shutil
import subprocess
import sys
from pathlib import Path

import click

from qpsvm.runner.folder import DEFAULT, HTML, OUTPUTS

HERE = Path(__file__).resolve().parent
NAMES = sorted(path.stem for path in HERE.glob("*.toml"))


@click.command(help=__doc__)
@click.argument("names", nargs=-1, type=click.Choice(NAMES))
@click.option("--data-dir", help="The folder with the public sets of speed.toml.")
def regenerate(names: tuple[str, ...], data_dir: str | None) -> None:
    for name in names or NAMES:
        out, published = HERE.parent / DEFAULT / name, HERE.parent / "results" / name
        command = [sys.executable, "-m", "qpsvm", "run", f"{HERE / name}.toml", "--out", str(out)]
        click.echo(f"\n== {name}")
        status = subprocess.call(command + (["--data-dir", data_dir] if data_dir else []))
        if status not in (0, 1):  # 1 is a finding, such as a disagreement.
            sys.exit(status)
        outputs = [out / output for output in OUTPUTS if (out / output).exists()]
        if out / HTML not in outputs:
            sys.exit(f"{name} wrote no report.")
        shutil.rmtree(published, ignore_errors=True)
        published.mkdir(parents=True)
        for output in outputs:
            (shutil.copytree if output.is_dir() else shutil.copy)(output, published / output.name)


if __name__ == "__main__":
    regenerate()
