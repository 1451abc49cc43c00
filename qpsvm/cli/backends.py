"""`qpsvm backends`"""

import math
from typing import Any

import click

from qpsvm.base.errors import InputError
from qpsvm.base.text import printable
from qpsvm.cli.options import json_option
from qpsvm.cli.printing import print_json

_LEGEND = (
    "\nstops: it keeps to a time limit by itself.\n"
    "practical rows: above this, qpsvm compare skips it."
)


@click.command()
@json_option
def backends(as_json: bool) -> None:
    """List the backends and what each supports."""
    from qpsvm.backends import backend_names

    entries = [_entry(name) for name in backend_names()]
    if as_json:
        print_json({"backends": entries})
        return
    from rich import box
    from rich.console import Console
    from rich.table import Table

    table = Table("backend", box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 0))
    table.columns[0].no_wrap = True
    for heading in ("kernels", "hard\nmargin", "stops", "practical\nrows", "method"):
        table.add_column(heading, justify="right" if "rows" in heading else "left")
    for entry in entries:
        table.add_row(*map(printable, _cells(entry)))
    console = Console(markup=False, highlight=False, emoji=False)
    console.width = console.width if console.is_terminal else 100
    console.print(table, _LEGEND, sep="")


def _entry(name: str) -> dict[str, Any]:
    from qpsvm.backends import get_backend
    from qpsvm.backends.admission import missing_package

    try:
        can = get_backend(name).capabilities
    except InputError as error:  # a broken plug-in must not hide the others
        return {"name": name, "available": False, "description": str(error)}
    missing = missing_package(can)
    return {
        "name": name,
        "available": not missing,
        "description": can.description + (f" ({missing})" if missing else ""),
        "kernels": can.kernels,
        "hard_margin": can.hard_margin,
        "stoppable": can.stoppable,
        "warm_start": can.warm_start,
        "practical_rows": None if math.isinf(can.practical_rows) else int(can.practical_rows),
    }


def _cells(entry: dict[str, Any]) -> list[str]:
    if "kernels" not in entry:
        return [entry["name"], "", "", "", "", entry["description"]]
    kernels, rows = entry["kernels"], entry["practical_rows"]
    return [
        entry["name"],
        "all" if len(kernels) == 4 else ", ".join(kernels),
        "yes" if entry["hard_margin"] else "no",
        "yes" if entry["stoppable"] else "no",
        f"{rows:,}" if rows else "any",
        entry["description"],
    ]
