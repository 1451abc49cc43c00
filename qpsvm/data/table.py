"""What every format is read into, before its columns are given their roles."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from qpsvm.base.arrays import Floats, Indices, Mask, Matrix, dense
from qpsvm.base.errors import InputError, argument
from qpsvm.data import cells
from qpsvm.data.cells import Distinct
from qpsvm.data.wording import count, listing, quote

ROW_NAMES = "holds row names"


@dataclass(eq=False)
class Table:
    """A file's columns, numbered from 0 here and from 1 in every message."""

    format: str
    values: Matrix  # float64; NaN for an empty cell, 0 throughout a column that is in `text`
    text: dict[int, NDArray[Any]] = field(default_factory=dict)  # columns not read as numbers
    names: tuple[str, ...] | None = None
    labels: NDArray[Any] | None = None
    labels_apart: bool = False  # the format keeps labels outside the columns
    label_column: int | None = None  # if the source itself says which it is
    weights: Floats | None = None  # of the rows
    typed: bool = False  # the format tells the text "1" from the number 1
    nominal: dict[int, list[str]] = field(default_factory=dict)  # declared categories
    dates: set[int] = field(default_factory=set)  # columns that are declared as dates
    decimal: str | None = None
    decimal_is_given: bool = False
    first_index: int | None = None  # of a LIBSVM file
    first_index_is_guess: bool = False
    set_aside: dict[int, str] = field(default_factory=dict)  # columns that are not data, and why
    notes: list[str] = field(default_factory=list)
    row_place: Callable[[int], str] = lambda row: f"row {row + 1}"
    literal: set[int] = field(default_factory=set)  # columns in which a word such as NA is a value
    # If the parser turned words such as NA into NaN, this gives the text columns with them kept.
    text_as_written: Callable[[], dict[int, NDArray[Any]]] | None = None
    _distinct: dict[int, Distinct] = field(default_factory=dict, init=False)

    @classmethod
    def from_columns(cls, format: str, columns: Sequence[NDArray[Any]], **details: Any) -> Self:
        transposed = np.zeros((len(columns), len(columns[0]) if columns else 0))
        text = {}
        for index, column in enumerate(columns):
            if column.dtype.kind in "iuf":
                transposed[index] = column
            else:
                text[index] = column
        dates = {index for index, column in text.items() if column.dtype.kind == "M"}
        return cls(format, transposed.T, text, dates=dates, **details)

    @property
    def n_rows(self) -> int:
        return int(self.values.shape[0])

    def data_columns(self) -> Indices:
        columns = np.arange(self.values.shape[1], dtype=np.int32)
        return np.delete(columns, list(self.set_aside)) if self.set_aside else columns

    def column(self, index: int) -> NDArray[Any]:
        if index in self.text:
            return self.text[index]
        return dense(self.values[:, index : index + 1]).ravel()

    def distinct(self, index: int) -> Distinct:
        if index not in self._distinct:
            self._distinct[index] = Distinct.of(self.column(index))
        return self._distinct[index]

    def is_missing(self, index: int) -> list[bool]:
        """For each distinct cell of a column, whether it is missing. A declared NA is not."""
        stored, texts, _ = self.distinct(index)
        values = set(self.nominal.get(index, ()))
        if index in self.literal:  # pandas' own NA is no string, so it stays missing.
            pairs = zip(stored, texts, strict=True)
            values |= {text for cell, text in pairs if text and isinstance(cell, str | bytes)}
        return [cells.is_missing(text) and text not in values for text in texts]

    def take_literally(self, columns: set[int]) -> None:
        """From now on, only an empty cell is missing in these columns."""
        self.literal |= columns
        with_gaps = {index for index in columns if self.missing_rows(index).any()}
        if with_gaps and self.text_as_written is not None:
            written = self.text_as_written()
            for index in with_gaps & written.keys():
                self.text[index], self.values[:, index] = written[index], 0
                del self._distinct[index]

    def missing_rows(self, index: int) -> Mask:
        return self.distinct(index).rows_where(self.is_missing(index))

    def column_place(self, index: int) -> str:
        name = self.names[index] if self.names else ""
        return f"column {index + 1} ({name})" if name else f"column {index + 1}"

    def column_places(self, indices: Sequence[int] | Indices) -> str:
        return listing([self.column_place(int(index)) for index in indices], 30)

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
            raise InputError(f"columns {numbers} are all named {text!r}. Give `{option}` a number.")
        if found:
            return found[0]
        if text.isdecimal() and 1 <= int(text) <= width:
            return int(text) - 1
        names = f" or one of: {listing(self.names, 20)}" if self.names else " (there is no header)"
        raise InputError(
            f"{argument(option, column)} is no column. Give a number from 1 to {width}{names}."
        )

    def features(self, columns: Indices) -> Matrix:
        """These columns as finite numbers. A missing cell is an error."""
        X = self.numbers(columns)
        rows, positions = entries_where(X, np.isnan)
        if len(rows):
            place = f"{self.row_place(rows[0])}, {self.column_place(columns[positions[0]])}"
            raise InputError(f"{place}: the value is missing. Fill it in.")
        return X

    def numbers(self, columns: Indices, remedies: bool = False) -> Matrix:
        """These columns as finite numbers, with NaN for a missing cell.

        One error lists all the columns that hold anything else. With `remedies`, it offers the
        options of `read_data`.
        """
        is_sparse = sparse.issparse(self.values)
        is_whole = len(columns) == self.values.shape[1] and (columns[1:] > columns[:-1]).all()
        X = self.values if is_whole and not self.text else self.values[:, columns]
        if not is_sparse:
            X = np.ascontiguousarray(X)
        if self.text and len(positions := np.flatnonzero(np.isin(columns, list(self.text)))):
            parsed = self._parse(columns[positions].tolist())
            if is_sparse:
                placed = sparse.eye_array(len(columns), format="csr")[positions]
                X = X + sparse.csr_array(parsed) @ placed
            else:
                X[:, positions] = parsed
        rows, places = entries_where(X, np.isinf)
        if len(rows):
            raise self._bad_cells(rows, columns[places], remedies)
        return sparse.csr_array(X) if is_sparse else X

    def _parse(self, columns: list[int]) -> Floats:
        """Text columns as numbers, with NaN for a missing cell and infinity for a bad one."""
        # A spreadsheet's number is no text, so the decimal mark does not concern it.
        written = [
            ["" if isinstance(cell, float) else cells.cell_text(cell) for cell in distinct.cells]
            for distinct in map(self.distinct, columns)
        ]
        self.decimal = self.decimal or cells.decimal_mark(set().union(*written))
        decimal = self.decimal or "."
        plain = [cells.without_thousands(w, decimal, self.decimal_is_given) for w in written]
        if plain != written:
            self.notes.append("Thousands separators in numbers were left out.")
        if any(text.lower() in cells.TRUTH_VALUES for texts in plain for text in texts):
            self.notes.append("True and false were read as 1 and 0.")
        elif self.typed:
            places = self.column_places(columns)
            self.notes.append(f"Read as numbers, though not stored as numbers: {places}.")

        parsed = np.empty((len(columns), self.n_rows))
        for position, (index, texts) in enumerate(zip(columns, plain, strict=True)):
            stored, _, codes = self.distinct(index)
            values = [
                cell if isinstance(cell, float) else _value(text, decimal)
                for cell, text in zip(stored, texts, strict=True)
            ]
            parsed[position] = np.array(values)[codes]
        return parsed.T

    def _bad_cells(self, rows: Indices, columns: Indices, remedies: bool) -> InputError:
        """Name the first bad cell of each column that has any."""
        bad, firsts, sizes = np.unique(columns, return_index=True, return_counts=True)
        texts, findings = [], []
        for column, row, size in list(zip(bad.tolist(), rows[firsts], sizes, strict=True))[:30]:
            texts.append(cells.cell_text(self.column(column)[row]))
            others = f" (nor are {count(size - 1, 'more cell')})" if size > 1 else ""
            findings.append(
                f"{self.row_place(row)}, {self.column_place(column)}: {quote(texts[-1])} is not a "
                f"finite number{others}"
            )
        if len(bad) > len(findings):
            findings.append(f"{count(len(bad) - len(findings), 'more column')} hold such cells")
        remedy = "Correct the cells"
        if any(cells.looks_numeric(text) and "inf" not in text.lower() for text in texts):
            remedy = (
                f"Write numbers like -1234{self.decimal or '.'}5, with no thousands separators or "
                "units, or name the decimal mark with `decimal`"
            )
        if remedies:
            numbers = (bad[:30] + 1).tolist()
            which = numbers[0] if len(numbers) == 1 else numbers
            remedy += (
                f". {argument('drop', which)} leaves such a column out, and `categorical` codes "
                "its values as categories"
            )
        return InputError(f"{'; '.join(findings)}. {remedy}.")


def _value(text: str, decimal: str) -> float:
    number = cells.parse_number(text, decimal)
    if not math.isnan(number) or cells.is_missing(text):
        return number
    return cells.TRUTH_VALUES.get(text.lower(), np.inf)


def entries_where(X: Matrix, test: Callable[[Floats], Mask]) -> tuple[Indices, Indices]:
    """The rows and the columns, row by row, of the stored entries that pass a test."""
    if not sparse.issparse(X):
        passed = test(X)
        return np.nonzero(passed if passed.any() else passed[:0])  # type: ignore[return-value]
    entries = np.flatnonzero(test(X.data))
    return np.searchsorted(X.indptr, entries, side="right") - 1, X.indices[entries]
