"""A column of cells as class labels or as the targets of a regression."""

import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Mask, dense
from qpsvm.base.errors import InputError, argument
from qpsvm.data.cells import cell_text, looks_numeric, parse_number
from qpsvm.data.formats.limits import MAX_LABEL_LENGTH
from qpsvm.data.table import Table
from qpsvm.data.wording import listing

Label: TypeAlias = int | float | str

_ROWS_TO_JUDGE = 20  # With fewer, even true classes may have one row each.
_MOST_FRACTIONAL_CLASSES = 10  # Ratings such as 0.5, 1, ... 5 pass for classes; more do not.
_CANDIDATES_SHOWN = 3


def _label_cells(table: Table, column: int | None) -> tuple[Table, int]:
    """The table and the column that hold the labels. Those that lie apart get their own table."""
    if column is not None:
        return table, column
    columns = [np.asarray(table.labels)]
    details = {"names": ("labels",), "typed": table.typed, "row_place": table.row_place}
    return Table.from_columns(table.format, columns, **details), 0


def read_labels(table: Table, column: int | None) -> tuple[NDArray[Any], Mask]:
    """The labels (integers, floats or text) of the rows that have one, and which rows do."""
    labels = np.asarray(table.labels) if column is None else table.column(column)
    if labels.dtype.kind in "iuf":
        present = np.isfinite(labels)
        labels = labels[present]
    else:
        table, column = _label_cells(table, column)
        present = ~table.missing_rows(column)
        labels = _labels_from_text(table, column)[table.distinct(column).codes[present]]
    if labels.dtype.kind == "f" and np.all((labels == np.round(labels)) & (abs(labels) <= 2**53)):
        labels = labels.astype(np.int64)
    return labels, present


def _labels_from_text(table: Table, column: int) -> NDArray[Any]:
    """A label for each distinct cell: numbers if all that are filled spell one, else the texts."""
    cells, texts, codes = table.distinct(column)
    longest = max(range(len(texts)), key=lambda index: len(texts[index]))
    if len(texts[longest]) > MAX_LABEL_LENGTH:
        raise InputError(
            f"{table.row_place(int(np.argmax(codes == longest)))}, {table.column_place(column)}: "
            f"the label has {len(texts[longest]):,} characters, and the limit is "
            f"{MAX_LABEL_LENGTH}. Correct it, or choose another column with `label`."
        )
    numbers = np.array(
        [
            cell if isinstance(cell, float) else parse_number(text, table.decimal or ".")
            for cell, text in zip(cells, texts, strict=True)
        ]
    )
    is_numeric = not table.typed and (np.isfinite(numbers) | table.is_missing(column)).all()
    return numbers if is_numeric else np.array(texts)


def read_targets(table: Table, column: int | None) -> tuple[Floats, Mask]:
    """The numeric targets of the rows that have one, and which rows do."""
    table, column = _label_cells(table, column)
    try:
        targets = table.numbers(np.array([column]))
    except InputError as error:
        raise InputError(f"{error} A regression needs numbers; `label` chooses them.") from None
    targets = dense(targets).ravel()
    present = ~np.isnan(targets)
    return targets[present], present


def check_classes(table: Table, column: int | None, classes: NDArray[Any], n_rows: int) -> None:
    """Refuse labels with one class only, and measurements or names in place of classes."""
    place = "the file" if column is None else table.column_place(column)
    if len(classes) < 2:
        raise InputError(
            f"every label in {place} is {classes[0]}, and a classifier needs two classes. Add rows "
            "of another, or choose another column with `label`."
        )
    are_measured = classes.dtype.kind == "f" and len(classes) > _MOST_FRACTIONAL_CLASSES
    if are_measured or (n_rows >= _ROWS_TO_JUDGE and 2 * len(classes) > n_rows):
        remedies = []
        if column is not None:
            remedies.append(f"Choose the column of classes with {_likely_labels(table, column)}.")
        if classes.dtype.kind in "iuf":
            remedies.append(f"For a regression, give {argument('target', 'numbers')}.")
        raise InputError(
            f"the labels in {place} have {len(classes):,} different values in {n_rows:,} rows "
            f"({listing(classes.tolist(), 3)}), so they are not classes. {' '.join(remedies)}"
        )


def check_last_column(table: Table, first: int, column: int, classes: NDArray[Any]) -> None:
    """Refuse to guess in a file without names whose first column is as likely to be the label."""
    if table.names or len(classes) <= 2 or first not in table.text:
        return
    texts = table.distinct(first).texts
    if not any(map(looks_numeric, texts)) and (len(texts) == 2 or classes.dtype.kind != "U"):
        raise InputError(
            f"it has no header, and the labels could be in column {first + 1} "
            f"({listing(sorted(texts), 3)}) or in column {column + 1} "
            f"({listing(classes.tolist(), 3)}). Give {argument('label', first + 1)} or "
            f"{argument('label', column + 1)}."
        )


def _likely_labels(table: Table, column: int) -> str:
    """The columns with the fewest values, as arguments to try."""
    columns = table.data_columns().tolist()
    ends = {*columns[:50], *columns[-50:]} - {column}  # Labels are not kept amid a wide table.
    sizes = {j: len(table.distinct(j).texts) for j in sorted(ends)}
    few = [j for j, size in sizes.items() if 2 <= size <= _MOST_FRACTIONAL_CLASSES]
    likely = sorted(few, key=sizes.__getitem__)[:_CANDIDATES_SHOWN]
    names = [(table.names and table.names[j]) or j + 1 for j in likely]
    return " or ".join(argument("label", name) for name in names) or "`label`"


def find_class(wanted: Label, classes: Sequence[Label]) -> Label | None:
    """The class that `wanted` spells: "+1" and "1.0" both find the number 1."""
    text = cell_text(wanted)
    number = parse_number(text)
    exact = [label for label in classes if cell_text(label) == text]
    equal = [c for c in classes if not math.isnan(number) and parse_number(cell_text(c)) == number]
    return next(iter(exact or equal), None)
