"""A column of cells as class labels."""

import math
import unicodedata
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.errors import InputError
from qpsvm.data.cells import cell_text, is_missing, parse_number
from qpsvm.data.table import Table
from qpsvm.data.wording import listing

Label: TypeAlias = int | float | str


def read_labels(table: Table, column: int | None) -> NDArray[Any]:
    """Integers, floats or text, from a column or (without one) from the table's own labels."""
    raw = np.asarray(table.labels) if column is None else table.column(column)
    if raw.dtype.kind in "iuf":
        labels, missing = raw, ~np.isfinite(raw)
    else:
        cells = raw.tolist() if raw.dtype.kind in "USbO" else raw.astype(str).tolist()
        if set(map(type, cells)) != {str}:
            cells = list(map(cell_text, cells))
        code_of: dict[str, int] = {}
        recode = {c: code_of.setdefault(cell_text(c), len(code_of)) for c in dict.fromkeys(cells)}
        codes = np.fromiter(map(recode.get, cells), np.intp, len(cells))
        missing = np.array([is_missing(text) for text in code_of])[codes]
        numbers = np.array([parse_number(text, table.decimal or ".") for text in code_of])
        is_text = table.typed or not np.isfinite(numbers).all()
        labels = (np.array(list(code_of)) if is_text else numbers)[codes]
    if missing.any():
        row = int(np.argmax(missing))
        place = table.row_place(row) + ("" if column is None else f", {table.column_place(column)}")
        raise InputError(
            f"{place}: the label is missing ({cell_text(raw[row])!r}). Fill it in or delete the "
            "row; if that is a class, give it another name."
        )
    if labels.dtype.kind == "f" and np.all((labels == np.round(labels)) & (abs(labels) <= 2**53)):
        return labels.astype(np.int64)
    return labels


def find_class(wanted: Label, classes: Sequence[Label]) -> Label | None:
    """The class that `wanted` spells: "+1" and "1.0" both find the number 1."""
    text = cell_text(wanted)
    number = parse_number(text)
    exact = [label for label in classes if cell_text(label) == text]
    equal = [c for c in classes if not math.isnan(number) and parse_number(cell_text(c)) == number]
    return next(iter(exact or equal), None)


def lookalike_notes(classes: Sequence[Label]) -> list[str]:
    """Point out classes such as spam, Spam and "spam." that may be one."""
    spellings: dict[str, list[str]] = {}
    for label in classes:
        if isinstance(label, str):
            key = unicodedata.normalize("NFKC", label).casefold().rstrip(".")
            spellings.setdefault(key, []).append(repr(label))
    alike = [group for group in spellings.values() if len(group) > 1]
    return [f"Counted as different classes: {listing(group)}." for group in alike[:3]]
