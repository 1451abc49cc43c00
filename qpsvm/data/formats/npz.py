"""NumPy files: an archive of a matrix and its labels, or a single array."""

import io
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.data.formats.limits import check_size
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
)


def read(content: bytes) -> Table:
    """X and y by name or, if there are no such names, a lone matrix and a lone vector."""
    with _loading(), np.load(io.BytesIO(content), allow_pickle=False) as archive:
        names = archive.files
        used = [name for name in names if name in ("X", "y")] if "X" in names else names
        arrays = {name: np.asarray(archive[name]) for name in used}
    if "X" not in arrays and sorted(a.ndim for a in arrays.values()) in ([2], [1, 2]):
        arrays = {"X" if array.ndim == 2 else "y": array for array in arrays.values()}
    if "X" not in arrays:
        raise InputError(f"it holds {listing(names)}. Write it with numpy.savez(path, X=X, y=y).")
    X, y = _as_matrix(arrays["X"]), arrays.get("y")
    if y is not None and y.shape not in ((len(X),), (len(X), 1)):
        raise InputError(f"X has {len(X):,} rows, but y has shape {y.shape}. Save one label a row.")
    others = [name for name in names if name not in ("X", "y")] if "X" in names else []
    return Table(
        "npz",
        X,
        labels=None if y is None else y.ravel(),
        labels_apart=True,
        typed=True,
        notes=[f"Left out: the arrays {listing(others)}."] if others else [],
    )


def read_array(content: bytes) -> Table:
    with _loading():
        array = np.load(io.BytesIO(content), allow_pickle=False)
    return Table("npy", _as_matrix(array[:, None] if array.ndim == 1 else array))


@contextmanager
def _loading() -> Iterator[None]:
    try:
        yield
    except DAMAGE as error:
        raise InputError(
            f"its arrays cannot be read ({error}). Python objects are never loaded. Save it again, "
            "with text labels as numpy.asarray(y, dtype=str)."
        ) from error


def _as_matrix(X: NDArray[Any]) -> Floats:
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError(
            f"the array has shape {X.shape} and type {X.dtype}. Save a matrix of real numbers, "
            "rows by features."
        )
    check_size(8 * X.size)
    return np.ascontiguousarray(X, dtype=np.float64)
