"""The table of solvers by accuracy, with which every report begins."""

from typing import Any

import pandas as pd

from qpsvm.base.tables import Row, Table, Text
from qpsvm.base.text import listed
from qpsvm.report.blocks import duration, factor, tolerance


def accuracy_table(summary: pd.DataFrame, caption: str = "Problems solved, and time") -> Table:
    """One column for each tolerance. The best backend at the tightest stands first."""
    tols = sorted(summary["tol"].unique(), reverse=True)
    cells = {(row.backend, row.tol): _cell(row) for row in summary.itertuples()}
    in_order = summary.sort_values("tol", kind="stable").drop_duplicates("backend")
    rows: list[Row] = [
        [_name(row), *(cells.get((row.backend, tol), "") for tol in tols)]
        for row in in_order.itertuples()
    ]
    return Table(caption, ["backend", *(f"at {tolerance(tol)}" for tol in tols)], rows)


def _name(row: Any) -> str:
    help_given = [name for name in ("presolve", "polish") if getattr(row, name)]
    return f"{row.backend} with {listed(help_given)}" if help_given else row.backend


def _cell(row: Any) -> Text:
    if not row.problems:
        return Text("not run")
    lines = [f"{row.solved}/{row.problems}"]
    if row.solved:
        lines += [f"in {duration(row.seconds_when_solved)}", f"({factor(row.slowdown)}×)"]
    if row.false_claims:
        lines[-1] += ","
        lines.append(f"{row.false_claims} false")
    words = "\n".join(lines)
    if row.far_off:
        return Text(words, "bad")
    if row.false_claims:
        return Text(words, "odd")
    return Text(words, "good" if row.solved == row.problems else "")
