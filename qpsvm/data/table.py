"""What every format is read into, before its columns are given their roles."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.data import cells
from qpsvm.data.wording import listing, quote


@dataclass(eq=False)
class Table:
    """A file's columns, numbered from 0 here and from 1 in every message."""

    format: str
    values: Matrix  # float64; NaN for an empty cell, 0 throughout a column that is in `text`
    text: dict[int, NDArray[Any]] = field(default_factory=dict)  # columns not read as numbers
    names: tuple[str, ...] | None = None
    labels: NDArray[Any] | None = None
    labels_apart: bool = False  # the format keeps labels outside the columns
    typed: bool = False  # the format tells the text "1" from the number 1
    decimal: str | None = None
    first_index: int | None = None  # of a LIBSVM file
    set_aside: dict[int, str] = field(default_factory=dict)  # columns that are not data, and why
    notes: list[str] = field(default_factory=list)
    row_place: Callable[[int], str] = lambda row: f"row {row + 1}"

    @classmethod
    def from_columns(cls, format: str, columns: Sequence[NDArray[Any]], **details: Any) -> Self:
        transposed = np.zeros((len(columns), len(columns[0]) if columns else 0))
        text = {}
        for index, column in enumerate(columns):
            if column.dtype.kind in "iuf":
                transposed[index] = column
            else:
                text[index] = column
        return cls(format, transposed.T, text, **details)

    def data_columns(self) -> Indices:
        return np.delete(np.arange(self.values.shape[1]), list(self.set_aside))

    def column(self, index: int) -> NDArray[Any]:
        if index in self.text:
            return self.text[index]
        return dense(self.values[:, [index]]).ravel()

    def column_place(self, index: int) -> str:
        name = self.names[index] if self.names else ""
        return f"column {index + 1} ({name})" if name else f"column {index + 1}"

    def columns_named(self, name: str) -> list[int]:
        """The columns with this name or, failing that, with this name in another letter case."""
        names = self.names or ()
        exact = [index for index, other in enumerate(names) if other == name]
        return exact or [i for i, other in enumerate(names) if other.lower() == name.lower()]

    def find(self, column: str | int, option: str) -> int:
        """The column that a user means by a name or by a number from 1. A name comes first."""
        text, width = cells.cell_text(column), self.values.shape[1]
        found = self.columns_named(text) if isinstance(column, str) else []
        if len(found) > 1:
            numbers = listing([index + 1 for index in found])
            raise InputError(f"columns {numbers} are all named {text!r}. Give {option} a number.")
        if found:
            return found[0]
        if text.isdecimal() and 1 <= int(text) <= width:
            return int(text) - 1
        names = f" or one of: {listing(self.names, 20)}" if self.names else " (there is no header)"
        raise InputError(f"{option} {column} is no column. Give a number from 1 to {width}{names}.")

    def features(self, columns: Indices) -> Matrix:
        """These columns as finite numbers, or an error that points at the first bad cell."""
        is_sparse = sparse.issparse(self.values)
        if np.array_equal(columns, np.arange(self.values.shape[1])) and not self.text:
            X = self.values
        else:
            X = self.values[:, columns]
        if not is_sparse:
            X = np.ascontiguousarray(X)
        if positions := np.flatnonzero(np.isin(columns, list(self.text))).tolist():
            parsed = self._parse(columns[positions].tolist())
            if is_sparse:
                X = sparse.lil_array(X)
            X[:, positions] = parsed
        if is_sparse:
            X = sparse.csr_array(X)
        if not np.isfinite(X.data if is_sparse else X).all():
            entries = sparse.coo_array(X)
            first = np.argmin(np.isfinite(entries.data))
            raise self._bad_cell(int(entries.row[first]), int(columns[entries.col[first]]))
        return X

    def _parse(self, columns: list[int]) -> Floats:
        texts = [[cells.cell_text(cell) for cell in self.text[index]] for index in columns]
        self.decimal = self.decimal or cells.decimal_mark(set().union(*texts))
        plain = [cells.without_thousands(column, self.decimal or ".") for column in texts]
        if plain != texts:
            self.notes.append("Thousands separators in numbers were left out.")
        distinct = set().union(*plain)
        number = {
            text: cells.TRUTH_VALUES.get(
                text.lower(), cells.parse_number(text, self.decimal or ".")
            )
            for text in distinct
        }
        if any(text.lower() in cells.TRUTH_VALUES for text in distinct):
            self.notes.append("True and false in the features were read as 1 and 0.")
        elif self.typed:
            places = listing([self.column_place(index) for index in columns])
            self.notes.append(
                f"Read as numbers, though not stored as floats or integers: {places}."
            )
        return np.array([[number[text] for text in column] for column in plain]).T

    def _bad_cell(self, row: int, column: int) -> InputError:
        text = cells.cell_text(self.column(column)[row])
        remedy = "Correct it or delete the row"
        if cells.is_missing(text):
            cause = f"the value is missing ({quote(text)})" if text else "the value is missing"
            remedy = "Fill it in or delete the row"
        elif cells.looks_numeric(text) and "inf" not in text.lower():
            cause = f"{quote(text)} is not a plain finite number"
            example = f"-1234{self.decimal or '.'}5"
            remedy = f"Write numbers like {example}, with no thousands separators or units"
        else:
            cause = f"{quote(text)} is not a finite number"
            if not self.labels_apart:
                remedy += f", or use --label {column + 1} if these are the labels"
        return InputError(
            f"{self.row_place(row)}, {self.column_place(column)}: {cause}. {remedy}; "
            f"--drop {column + 1} leaves the column out."
        )
