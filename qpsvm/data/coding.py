"""From a table's columns to features: categories become columns of 0 and 1, and gaps are filled."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Floats, Indices, Mask, Matrix
from qpsvm.data.cells import TRUTH_VALUES, cell_text, parse_number
from qpsvm.data.table import Table, entries_where
from qpsvm.data.wording import listing

Categories: TypeAlias = tuple[tuple[str, ...] | None, ...]  # by column; None for numbers

MISSING_CATEGORY = "?"
_MOST_DENSE_CODES = 20_000_000  # cells (160 MB); beyond that, coded data is kept sparse


@dataclass(frozen=True, eq=False)
class FeatureColumns:
    """The feature columns of a table, with their numbers parsed but nothing coded yet."""

    table: Table
    columns: Indices
    categorical: Sequence[int]  # positions in `columns`
    numbers: Matrix  # the other columns, with NaN for a missing cell

    @classmethod
    def of(
        cls, table: Table, columns: Indices, categorical: Sequence[int], remedies: bool = False
    ) -> Self:
        numeric = np.delete(columns, categorical) if categorical else columns
        return cls(table, columns, categorical, table.numbers(numeric, remedies))

    def missing_numbers(self) -> tuple[Indices, Indices]:
        """The row and the table's column of each missing number, row by row."""
        rows, positions = entries_where(self.numbers, np.isnan)
        return rows, np.delete(self.columns, self.categorical)[positions] if len(rows) else rows

    def complete_rows(self) -> Mask:
        """The rows that lack neither a number nor a category."""
        complete = np.ones(self.table.n_rows, bool)
        complete[self.missing_numbers()[0]] = False
        for column in self.columns[self.categorical].tolist():
            complete &= ~self.table.missing_rows(column)
        return complete

    def categories(self, rows: Mask) -> Categories:
        """The sorted values that these rows have in each categorical column."""
        if not self.categorical:
            return ()
        found: list[tuple[str, ...] | None] = [None] * len(self.columns)
        for position in self.categorical:
            column = int(self.columns[position])
            keys = self._keys(column, self.table.nominal.get(column, ()))
            used = np.unique(self.table.distinct(column).codes[rows])
            found[position] = tuple(sorted({keys[code] for code in used}))
        return tuple(found)

    def coded(self, categories: Categories, rows: Mask) -> tuple[Matrix, list[str]]:
        """The features of these rows, and notes on values that have no column and so are all 0."""
        numbers = self.numbers if rows.all() else self.numbers[np.flatnonzero(rows)]
        if not categories:
            return numbers, []
        starts = np.cumsum([0, *(1 if values is None else len(values) for values in categories)])
        shape = numbers.shape[0], int(starts[-1])
        ones: dict[int, Indices] = {}
        notes = []
        for position in self.categorical:
            column, values = int(self.columns[position]), categories[position] or ()
            feature_of = {value: starts[position] + k for k, value in enumerate(values)}
            keys, codes = self._keys(column, values), self.table.distinct(column).codes[rows]
            ones[position] = np.array([feature_of.get(key, -1) for key in keys])[codes]
            if unseen := sorted({keys[code] for code in np.unique(codes[ones[position] < 0])}):
                notes.append(
                    f"Not seen in training, so coded as 0 throughout: {listing(unseen)} in "
                    f"{self.table.column_place(column)}."
                )
        return _assemble(shape, numbers, np.delete(starts[:-1], self.categorical), ones), notes

    def _keys(self, column: int, known: Sequence[str]) -> list[str]:
        """The category of each distinct cell, in one spelling for all files and data frames."""
        cells = zip(self.table.distinct(column).texts, self.table.is_missing(column), strict=True)
        return [
            MISSING_CATEGORY if missing and text not in known else _spelling(text, self.table)
            for text, missing in cells
        ]


def _spelling(text: str, table: Table) -> str:
    """2, 2.0 and 02 are one category, since a reader may have parsed them; so are TRUE and True."""
    if text.lower() in TRUTH_VALUES:
        return text.lower()
    number = parse_number(text.replace(table.decimal or ".", "."))
    is_exact = math.isfinite(number) and abs(number) < 2**53 and "e" not in text.lower()
    return cell_text(number) if is_exact else text


def _assemble(
    shape: tuple[int, int], numbers: Matrix, places: Indices, ones: Mapping[int, Indices]
) -> Matrix:
    """Put the numbers in the columns `places`, and a 1 wherever `ones` names a column."""
    columns = np.concatenate(list(ones.values()))
    rows = np.tile(np.arange(shape[0]), len(ones))
    rows, columns = rows[columns >= 0], columns[columns >= 0]
    if not sparse.issparse(numbers) and math.prod(shape) <= numbers.size + _MOST_DENSE_CODES:
        X = np.zeros(shape)
        X[:, places] = numbers
        X[rows, columns] = 1.0
        return X
    stored = sparse.coo_array(numbers)
    entries = np.concatenate([stored.row, rows]), np.concatenate([places[stored.col], columns])
    return sparse.csr_array((np.concatenate([stored.data, np.ones(len(rows))]), entries), shape)


def coded_names(names: Sequence[str], categories: Categories) -> tuple[str, ...]:
    """The features' names: a number keeps its column's, and a category is "colour=red"."""
    if not categories:
        return tuple(names)
    coded: list[str] = []
    for name, values in zip(names, categories, strict=True):
        coded += [name] if values is None else [f"{name}={value}" for value in values]
    return tuple(coded)


def column_means(X: Matrix) -> Floats:
    """The mean of each column over the cells that it has, or 0 if it has none."""
    gaps = np.bincount(entries_where(X, np.isnan)[1], minlength=X.shape[1])
    sums = np.ravel(filled(X, np.zeros(X.shape[1])).sum(axis=0))
    return sums / np.maximum(X.shape[0] - gaps, 1)


def filled(X: Matrix, means: Sequence[float] | Floats) -> Matrix:
    """A copy of X with each NaN replaced by its column's mean, or X itself if it has none."""
    rows, columns = entries_where(X, np.isnan)
    if len(rows):
        X = X.copy()
        X[rows, columns] = np.asarray(means)[columns]
    return X
