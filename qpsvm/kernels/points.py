"""Rows of data, dense or sparse, in the layout that the compiled loops read."""

from functools import lru_cache
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.base.lazy import cached_property
from qpsvm.kernels.kinds import Kernel, Precomputed
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled, compiled_with
from qpsvm.machine.signatures import (
    NO_DOUBLES,
    NO_INTS,
    NO_LONGS,
    DoubleMatrix,
    Doubles,
    DoublesOut,
    Ints,
    IntsOut,
    Longs,
    LongsOut,
)
from qpsvm.machine.simd import element, put

_SAMPLE_ROWS = 32  # enough to find a column's quartiles roughly
_LEAST_OFFSET = 4  # interquartile ranges; a column whose median is further from 0 is centred
_LEAST_WIDE = 1000  # columns; below this, a table with an entry for each costs nothing
_LONGEST_PROBE = 64  # places that are tried in the hash table of rows


def take_rows(X: Matrix, rows: Indices) -> Matrix:
    if not isinstance(X, np.ndarray):
        return X[rows]
    out = workspace.empty((len(rows), X.shape[1]), X.dtype)
    return X.take(rows, axis=0, out=out, mode="wrap")  # The default mode would copy twice.


def restricted(X: Matrix, kernel: Kernel, rows: Indices) -> Matrix:
    """Return the X of the problem that has only these rising rows: X itself, if they are all."""
    if len(rows) == X.shape[0]:
        return X
    return X[np.ix_(rows, rows)] if isinstance(kernel, Precomputed) else take_rows(X, rows)


def without_empty_columns(X: Matrix) -> tuple[Matrix, Indices | None]:
    """Drop the empty columns of a very wide CSR array. Return it, and the columns that it kept.

    One empty column is added at the end. Any other array is returned as it is, with None.
    """
    if X.shape[1] <= max(X.nnz, _LEAST_WIDE):
        return X, None
    kept, columns = np.unique(X.indices, return_inverse=True)
    return sp.csr_array((X.data, columns, X.indptr), (X.shape[0], len(kept) + 1)), kept


def sample_of(X: Matrix, rows: Indices) -> Matrix:
    return X[rows[:: -(-len(rows) // _SAMPLE_ROWS)]]


def find_origin(sample: Matrix) -> Floats:
    """Return the median of each column whose offset dwarfs its spread, and 0 for the others.

    The median is one of the data's own values, so subtracting it is exact for the values near it.
    """
    origin, count = np.zeros(sample.shape[1]), sample.shape[0]
    columns: Any = slice(None)
    if sp.issparse(sample):
        used, uses = np.unique(sample.indices, return_counts=True)
        columns = used[2 * uses > count]
        sample = sample[:, columns].toarray()
    ordered = np.sort(sample, axis=0)
    low, median, high = ordered[count // 4], ordered[count // 2], ordered[3 * count // 4]
    origin[columns] = np.where(_LEAST_OFFSET * (high - low) < abs(median), median, 0)
    return origin


def shifted(X: Matrix, origin: Floats) -> Matrix:
    """Return X - origin, sparse if X is."""
    if not origin.any():
        return X
    if sp.issparse(X):
        columns, n_rows = origin.nonzero()[0].astype(X.indices.dtype), X.shape[0]
        # A needlessly wide type here would widen all the indices of X.
        index_type = sp.get_index_dtype(maxval=len(columns) * n_rows)
        starts = len(columns) * np.arange(n_rows + 1, dtype=index_type)
        copies = np.tile(origin[columns], n_rows), np.tile(columns, n_rows), starts
        X = X - sp.csr_array(copies, X.shape)
        X.sort_indices()  # SciPy would do it later, in place, when the array may be read-only.
        return X
    return np.subtract(X, origin, out=workspace.empty(X.shape))


@lru_cache(4)
def _probe(n_features: int) -> Floats:
    """Different rows are unlikely to have the same inner product with this."""
    return np.sqrt(np.arange(n_features) + np.pi)


@compiled_with(reordering=True)
def _summarise(
    values: Doubles,
    columns: Ints,
    starts: Longs,
    probe: Doubles,
    squares: DoublesOut,
    fingerprints: DoublesOut,
) -> None:
    for row in range(len(squares)):
        square = fingerprint = 0.0
        if len(starts):
            for entry in range(starts[row], starts[row + 1]):
                square += element(values, entry) ** 2
                fingerprint += element(values, entry) * np.sqrt(element(columns, entry) + np.pi)
        else:
            line = values[row * len(probe) : (row + 1) * len(probe)]
            for k in range(len(line)):
                square += line[k] ** 2
                fingerprint += line[k] * probe[k]
        squares[row], fingerprints[row] = square, fingerprint


@compiled_with(reordering=True)
def _find_first_copies(
    values: Doubles, columns: Ints, starts: Longs, keys: Longs, table: IntsOut, first: LongsOut
) -> None:
    """Hash rows by `keys`, and compare them in full. `table` holds row + 1."""
    n_features, last_place = len(values) // len(keys), len(table) - 1
    for row in range(len(keys)):
        place = ((keys[row] ^ (keys[row] >> 29)) * 0x5851F42D4C957F2D >> 32) & last_place
        first[row] = row
        # A row in a crowd of equal keys is left as its own first copy, which is always safe.
        for _ in range(_LONGEST_PROBE):
            other = table[place] - 1
            if other < 0:
                table[place] = row + 1
                break
            same = keys[other] == keys[row]
            if same:
                here, there, length = row * n_features, other * n_features, n_features
                if len(starts):
                    here, there, length = starts[row], starts[other], starts[row + 1] - starts[row]
                    same = length == starts[other + 1] - there
                for k in range(length if same else 0):
                    same &= values[here + k] == values[there + k]
                    same &= not len(starts) or columns[here + k] == columns[there + k]
            if same:
                first[row] = other
                break
            place = (place + 1) & last_place


class Points:
    """Rows with their squared norms. Dense rows are a flat array, with no columns or starts."""

    def __init__(self, n_features: int, values: Floats, columns: Indices, starts: Indices) -> None:
        self.n_features = n_features
        self.values, self.columns, self.starts = values, columns, starts
        self.sparse = len(starts) > 0
        self.n_rows = len(starts) - 1 if self.sparse else len(values) // n_features
        self.squares, self.fingerprints = workspace.empty((2, self.n_rows))
        probe = NO_DOUBLES if self.sparse else _probe(n_features)
        _summarise(values, columns, starts, probe, self.squares, self.fingerprints)

    @classmethod
    def of(cls, X: Matrix) -> "Points":
        if isinstance(X, np.ndarray):
            return cls(X.shape[1], X.reshape(-1), NO_INTS, NO_LONGS)
        columns = X.indices.astype(np.int32, copy=False)
        return cls(X.shape[1], X.data, columns, X.indptr.astype(np.int64))

    @property
    def X(self) -> Matrix:
        shape = self.n_rows, self.n_features
        return sp.csr_array(self.arrays, shape) if self.sparse else self.values.reshape(shape)

    @property
    def arrays(self) -> tuple[Floats, Indices, Indices]:
        return self.values, self.columns, self.starts

    @cached_property
    def longest_row(self) -> int:
        """The most values that one row stores."""
        return int(np.diff(self.starts).max(initial=0)) if self.sparse else self.n_features

    def with_leading(self, leading: Indices) -> "Points":
        """Return sparse rows that each begin with these columns. Their squares leave those out."""
        is_leading, places = (
            np.isin(self.columns, leading),
            np.repeat(self.starts[:-1], len(leading)),
        )
        rest = Points(
            self.n_features, np.where(is_leading, 0, self.values), self.columns, self.starts
        )
        kept = np.insert(~is_leading, places, True)
        values = np.insert(self.values, places, self.X[:, leading].toarray().ravel())[kept]
        columns = np.insert(self.columns, places, np.tile(leading, self.n_rows))[kept]
        starts = np.append(0, kept.cumsum())[
            self.starts + len(leading) * np.arange(self.n_rows + 1)
        ]
        points = Points(self.n_features, values, columns, starts)
        points.squares = rest.squares
        return points

    @cached_property
    def usual_values(self) -> Floats:
        """Each dense column's median, which is its most common value if one fills half of it."""
        sample = np.sort(sample_of(self.X, np.arange(self.n_rows)), axis=0)
        return sample[len(sample) // 2]

    @cached_property
    def about_usual_values(self) -> "Points":
        return sparse_about(self.X, self.usual_values)

    @cached_property
    def first_copy(self) -> Indices:
        """For each row, the first row that has the same features."""
        first = workspace.empty((self.n_rows,), np.int64)
        table = workspace.full((2 << self.n_rows.bit_length(),), 0, np.int32)
        keys = self.fingerprints.view(np.int64)
        _find_first_copies(self.values, self.columns, self.starts, keys, table, first)
        return first


@compiled
def _store_differences(
    X: DoubleMatrix, usual: Doubles, values: DoublesOut, columns: IntsOut, starts: LongsOut
) -> None:
    count = starts[0] = 0
    for row in range(len(X)):
        for k in range(len(usual)):  # Writing every entry, and keeping some, needs no branch.
            put(values, count, X[row, k] - usual[k])
            put(columns, count, k)
            count += X[row, k] != usual[k]
        starts[row + 1] = count


def sparse_about(X: Floats, usual: Floats) -> Points:
    """Return the dense X minus one row of usual values, as sparse rows."""
    values, columns = workspace.empty((X.size + 1,)), workspace.empty((X.size + 1,), np.int32)
    starts = np.empty(len(X) + 1, np.int64)
    _store_differences(X, usual, values, columns, starts)
    return Points(len(usual), values[: starts[-1]], columns[: starts[-1]], starts)
