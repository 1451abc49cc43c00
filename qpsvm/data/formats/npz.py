"""NumPy files: an archive of a matrix and its labels, or a single array."""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Matrix
from qpsvm.base.errors import InputError
from qpsvm.data.formats.limits import check_cells, check_sparse_width
from qpsvm.data.table import Table
from qpsvm.data.wording import listing

# What numpy.load raises on a damaged file.
DAMAGE = (
    ValueError,
    EOFError,
    OSError,
    RuntimeError,
    zipfile.BadZipFile,
    zlib.error,
    tokenize.TokenError,
    MemoryError,  # a header that claims a huge array
)


def read(content: bytes) -> Table:
    with _loading(), np.load(io.BytesIO(content), allow_pickle=False) as archive:
        names = archive.files
        # Beside X and y, other arrays are not loaded: they may hold Python objects.
        used = ("X", "y") if {"X", "y"} <= set(names) else names
        arrays = {name: np.asarray(archive[name] if name in used else 0) for name in names}
    return table_of("npz", arrays)


def table_of(format: str, arrays: Mapping[str, Any]) -> Table:
    """X and y by name or, where a name is lacking, the only matrix and the only vector to match."""

    def choose(usual: str, candidates: list[str]) -> str | None:
        named = [name for name in arrays if name.lower() == usual.lower()]
        if usual in arrays:
            return usual
        if len(named or candidates) > 1:
            raise InputError(f"it holds {listing(list(arrays))}. Save the data as X and y.")
        return next(iter(named or candidates), None)

    matrices = [name for name, array in arrays.items() if array.ndim == 2]
    X_name = choose("X", [name for name in matrices if arrays[name].shape[1] > 1] or matrices)
    if X_name is None:
        raise InputError(f"it holds {listing(list(arrays))}. Save the data as X and y.")
    X = as_features(arrays[X_name])
    n_rows = X.shape[0]
    one_a_row = ((n_rows,), (n_rows, 1))
    vectors = [name for name, a in arrays.items() if name != X_name and a.shape in one_a_row]
    y_name = choose("y", vectors)
    y = None if y_name is None else arrays[y_name]
    if y is not None and y.shape not in one_a_row:
        raise InputError(f"X has {n_rows:,} rows, but y has shape {y.shape}. Save one label a row.")

    labels = None if y is None else y.ravel()
    table = Table(format, X, labels=labels, labels_apart=True, typed=True)
    if y_name not in (None, "y"):
        table.notes.append(f"The labels are the array {y_name}.")
    if others := [name for name in arrays if name not in (X_name, y_name)]:
        table.notes.append(f"Left out: the arrays {listing(others)}.")
    return table


def read_array(content: bytes) -> Table:
    with _loading():
        array = np.load(io.BytesIO(content), allow_pickle=False)
    return Table("npy", as_features(array[:, None] if array.ndim == 1 else array))


@contextmanager
def _loading() -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(
            f"its arrays cannot be read ({error}). Python objects are never loaded. Save it again, "
            "with text labels as numpy.asarray(y, dtype=str)."
        ) from error


def as_features(X: Any) -> Matrix:
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError(
            f"the array has shape {X.shape} and type {X.dtype}. Save a matrix of real numbers, "
            "rows by features."
        )
    check_cells(X.shape[0], X.size)
    if sparse.issparse(X):
        check_sparse_width(X.shape[1], X.nnz)
        return sparse.csr_array(X, dtype=np.float64)
    return np.ascontiguousarray(X, dtype=np.float64)
