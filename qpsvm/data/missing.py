"""What is done about missing cells: refuse them, drop their rows, or fill in the mean."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from qpsvm.base.arrays import Mask
from qpsvm.base.errors import InputError, argument
from qpsvm.data.cells import cell_text
from qpsvm.data.coding import MISSING_CATEGORY, FeatureColumns
from qpsvm.data.table import Table
from qpsvm.data.wording import count, listing, quote

_DROP, _MEAN = argument("missing", "drop"), argument("missing", "mean")


def check_policy(missing: str | None) -> None:
    if missing not in (None, "drop", "mean"):
        raise InputError(f"{argument('missing', missing)} is not allowed. Give {_DROP} or {_MEAN}.")


def without_incomplete(features: FeatureColumns, labelled: Mask) -> Mask:
    """The rows that have a label and every feature. The table gets a note on the others."""
    table, rows = features.table, labelled & features.complete_rows()
    if not rows.any():
        raise InputError(
            f"every row has a missing cell, so {_DROP} leaves none. Give {_MEAN}, or leave out the "
            "emptiest columns with `drop`."
        )
    if not rows.all():
        first = table.row_place(int(np.argmin(rows)))
        n_dropped = count(int((~rows).sum()), "row")
        categories = _missing_categories(features, ~rows)
        sizes = Counter(features.missing_numbers()[1].tolist()) + categories
        causes = [_by_column(table, sizes)] if sizes else []
        if not labelled.all():
            causes.append(count(int((~labelled).sum()), "label"))
        table.notes.append(
            f"Left out: {n_dropped} with missing cells, from {first} on. "
            f"Missing: {', '.join(causes)}.{_advice_on_words(table, categories)}"
        )
    return rows


def note_missing_categories(features: FeatureColumns, rows: Mask) -> None:
    if sizes := _missing_categories(features, rows):
        table = features.table
        table.notes.append(
            f"Missing, so counted as the category {MISSING_CATEGORY!r}: "
            f"{_by_column(table, sizes)}.{_advice_on_words(table, sizes)}"
        )


def note_filled(features: FeatureColumns) -> None:
    rows, columns = features.missing_numbers()
    if len(rows):
        table = features.table
        table.notes.append(
            f"Filled with the training mean: {_by_column(table, Counter(columns.tolist()))}."
        )


def refuse_missing_numbers(features: FeatureColumns, can_fill: bool = True) -> None:
    rows, columns = features.missing_numbers()
    if len(rows) == 0:
        return
    table = features.table
    remedy = f"Give {_DROP} to leave those rows out, or {_MEAN} to fill in each column's mean"
    if not can_fill:
        remedy = f"Fill them in, or train the model with {_MEAN}, so that it stores the means"
    raise InputError(
        f"{_first_gap(table, int(rows[0]), int(columns[0]), 'value')}. Cells are missing in "
        f"{len(np.unique(rows)):,} of {count(table.n_rows, 'row')}: "
        f"{_by_column(table, Counter(columns.tolist()))}. {remedy}."
    )


def refuse_missing_labels(table: Table, column: int | None, labelled: Mask) -> None:
    if labelled.all():
        return
    raise InputError(
        f"{_first_gap(table, int(np.argmin(labelled)), column, 'label')}, as in "
        f"{int((~labelled).sum()):,} of {count(table.n_rows, 'row')}. Give {_DROP} to leave those "
        "rows out, or choose another column with `label`. A class named NA needs another name."
    )


def _first_gap(table: Table, row: int, column: int | None, what: str) -> str:
    if column is None:
        return f"{table.row_place(row)}: the {what} is missing"
    text = cell_text(table.column(column)[row])
    place = f"{table.row_place(row)}, {table.column_place(column)}"
    return f"{place}: the {what} is missing" + (f" ({quote(text)})" if text else "")


def _missing_categories(features: FeatureColumns, rows: Mask) -> Counter[int]:
    """How many of these rows lack a value, for each categorical column in which any does."""
    columns = features.columns[features.categorical].tolist()
    sizes = {j: int(features.table.missing_rows(j)[rows].sum()) for j in columns}
    return Counter({j: size for j, size in sizes.items() if size})


def _advice_on_words(table: Table, categories: Mapping[int, int]) -> str:
    if categories.keys() <= table.literal | table.nominal.keys():
        return ""
    return " A word such as NA is missing, unless training names its column in `categorical`."


def _by_column(table: Table, sizes: Mapping[int, int]) -> str:
    places = [f"{count(sizes[j], 'cell')} in {table.column_place(j)}" for j in sorted(sizes)]
    return listing(places, 30)
