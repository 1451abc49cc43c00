"""The role of each column of a training file: label, number, category, or left out."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Indices
from qpsvm.base.errors import InputError, argument
from qpsvm.data.cells import SPREADSHEET_ERRORS, is_word, looks_like_date, looks_numeric
from qpsvm.data.table import Table

Column: TypeAlias = str | int
Columns: TypeAlias = Iterable[Column] | Column

LABEL_NAMES = ("class", "label", "target")

# Matched against a name in lower case, with one space between its words.
_THING = "user|customer|client|patient|passenger|student|employee|subject|sample|record|row|case"
_IDENTIFIER_NAME = re.compile(
    rf"(.* )?(id|uuid|guid|identifier)|id .*|({_THING}) ?(id|name)|index|idx|rowid|row|name|no|nr|#"
    rf"|({_THING}|serial|account|sample code|s|sl|sr) ?(number|num|no|nr)"
)
_NUMBER_WITH_UNIT = re.compile(
    r"(?:[<>~≤≥$€£] ?|[A-Z]{3} )?[-+]?\d[\d.,]*(?: ?(?:[%$€£]|°?[^\W\d]+(?:/\w+)?))?|\d[\d .,]*"
)

_ROWS_TO_JUDGE = 20  # With fewer, even true categories may each occur only once.
# In a column that is mostly numbers, words are mistakes unless there are this many of them ...
_WORD_SHARE, _WORD_COUNT = 0.05, 5
# ... and the column is either a short scale (0, 1, 2, 3+) or full of codes (a ticket's number).
_SHORT_SCALE, _MANY_CODES = 10, 20


@dataclass(frozen=True, eq=False)
class Roles:
    label: int | None  # None if the labels lie apart, or none are wanted
    label_is_guess: bool
    features: Indices
    categorical: set[int]
    dropped: list[int]  # the data columns that are neither label nor feature
    notes: list[str]


def assign_roles(
    table: Table,
    needs_label: bool,
    label: Column | None,
    drop: Columns,
    keep: Columns,
    categorical: Columns,
) -> Roles:
    """Follow the user's choices, and judge the other columns by their names and values."""
    dropped, coded = _find(table, drop, "drop"), _find(table, categorical, "categorical")
    kept = _find(table, keep, "keep") | (coded - dropped)
    if both := sorted(dropped & kept):
        raise InputError(f"{table.column_places(both)} is in both `drop` and `keep`. Choose one.")
    table.take_literally(coded - dropped)
    for index in kept:
        table.set_aside.pop(index, None)
    label_column = _stated_label(table, label, dropped, needs_label)
    label_is_guess = needs_label and label_column is None and not table.labels_apart
    if label_is_guess:
        label_column = _last_column(table, dropped)
    if label_column is not None:
        table.set_aside.pop(label_column, None)
    dropped -= set(table.set_aside)
    if label_column is not None and not needs_label:
        dropped.add(label_column)
        label_column = None
    notes = [f"Left out: {table.column_places(sorted(dropped))}."] if dropped else []

    for index in _worth_judging(table):
        if index == label_column or index in dropped or index in table.set_aside:
            continue
        is_category = index in coded or _holds_categories(table, index)
        if index not in kept and (reason := _reason_to_leave_out(table, index, is_category)):
            dropped.add(index)
            notes.append(
                f"Left out: {table.column_place(index)}, which {reason}. "
                f"{argument('keep', index + 1)} makes it a feature."
            )
        elif is_category:
            coded.add(index)

    unused = [*dropped] if label_column is None else [*dropped, label_column]
    features = table.data_columns()
    if unused:
        features = features[~np.isin(features, unused)]
    if len(features) == 0:
        raise InputError(
            " ".join(["no feature column is left beside the label.", *notes])
            + " Keep at least one. If the columns were not told apart, give `separator`."
        )
    return Roles(label_column, label_is_guess, features, coded - {*unused}, sorted(dropped), notes)


def _find(table: Table, columns: Columns, option: str) -> set[int]:
    if isinstance(columns, str) or not isinstance(columns, Iterable):
        columns = [columns]
    return {table.find(column, option) for column in columns}


def _stated_label(
    table: Table, label: Column | None, dropped: set[int], needs_label: bool
) -> int | None:
    """The label column, if the user, the source or a column's name says which it is."""
    if table.labels_apart:
        if label is not None:
            raise InputError(f"{table.format} keeps labels apart from columns. Leave `label` out.")
        if table.labels is None and needs_label:
            raise InputError("it has no labels. Add them: first on each line, or as the array y.")
        return None
    if label is not None:
        column = table.find(label, "label")
        if column in dropped:
            raise InputError(f"{table.column_place(column)} is the label. Take it out of `drop`.")
        return column
    if table.label_column is not None and table.label_column not in dropped:
        return table.label_column
    names = enumerate(table.names or ())
    named = [j for j, name in names if name.lower() in LABEL_NAMES and j not in dropped]
    if len(named) > 1 and named[-1] != table.data_columns()[-1]:
        raise InputError(f"each of {table.column_places(named)} could be the label. Give `label`.")
    return named[-1] if named else None


def _last_column(table: Table, dropped: set[int]) -> int:
    """The last column that is not dropped, or the one before it if it identifies the rows."""
    columns = [index for index in table.data_columns().tolist() if index not in dropped]
    if not columns:
        raise InputError("every column is dropped. Keep a label and at least one feature.")
    last = columns[-1]
    if len(columns) > 2 and _is_identifier(table, last):
        return columns[-2] if len(table.distinct(last).texts) == table.n_rows else last
    return last


def _worth_judging(table: Table) -> list[int]:
    """The columns that may be something other than plain numbers. Most are not looked at."""
    named = [j for j, name in enumerate(table.names or ()) if _names_an_identifier(name)]
    empty: list[int] = []
    if not sparse.issparse(table.values):
        empty = np.flatnonzero(np.isnan(table.values[0])).tolist()
    return sorted({*table.text, *table.nominal, *table.dates, *named, *empty})


def _holds_categories(table: Table, index: int) -> bool:
    """Whether a column holds categories, and not numbers with a few bad cells."""
    if index in table.nominal:
        # Two declared numbers, or true and false, are one feature as they stand.
        declared = table.nominal[index]
        return len(declared) > 2 or not all(map(looks_numeric, declared))
    if index not in table.text:
        return False
    if index in table.dates:
        return True
    column = table.distinct(index)
    is_text = [is_word(text) and not _NUMBER_WITH_UNIT.fullmatch(text) for text in column.texts]
    n_filled = table.n_rows - table.missing_rows(index).sum()
    if 2 * column.rows_where(is_text).sum() > n_filled:
        return True
    words = list(map(is_word, column.texts))
    n_words = column.rows_where(words).sum()
    if n_words < max(_WORD_COUNT, _WORD_SHARE * n_filled):
        return False
    return len(column.texts) <= _SHORT_SCALE or sum(is_text) > _MANY_CODES


def _reason_to_leave_out(table: Table, index: int, is_category: bool) -> str | None:
    """Why no model can learn from this column, or None."""
    if index in table.dates:
        return "holds dates"
    if _is_identifier(table, index):
        return "identifies the rows"
    if index in table.nominal or (
        index not in table.text and np.isfinite(table.column(index)).any()
    ):
        return None
    filled, n_filled = _filled(table, index)
    if not filled:
        # A column of broken formulas is not empty: its cells are reported as missing.
        is_broken = SPREADSHEET_ERRORS.intersection(table.distinct(index).texts)
        return None if is_broken else "has no values"
    if all(map(looks_like_date, filled)):
        return "holds dates"
    if is_category and n_filled >= _ROWS_TO_JUDGE and 2 * len(filled) > n_filled:
        return "holds text that seldom repeats"
    return None


def _filled(table: Table, index: int) -> tuple[list[str], int]:
    """The distinct values of a column, and the number of rows that have one."""
    column, missing = table.distinct(index), table.is_missing(index)
    values = [text for text, absent in zip(column.texts, missing, strict=True) if not absent]
    return values, int((~column.rows_where(missing)).sum())


def _names_an_identifier(name: str) -> bool:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])|[\s_.\-]+", " ", name)  # PassengerId, user_id
    return _IDENTIFIER_NAME.fullmatch(spaced.strip().lower()) is not None


def _is_identifier(table: Table, index: int) -> bool:
    """Whether the name says so, and most rows have a whole number or a text of their own."""
    if not table.names or not _names_an_identifier(table.names[index]):
        return False
    column = table.column(index)
    if index not in table.text and (column > np.floor(column)).any():
        return False
    values, n_filled = _filled(table, index)
    return 2 * len(values) > n_filled > 0
