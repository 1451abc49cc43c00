"""NumPy archives that hold a matrix `X` and labels `y`."""

import io
import zipfile
import zlib

import numpy as np

from qpsvm.data.formats.limits import check_size
from qpsvm.data.table import Table
from qpsvm.data.wording import listing
from qpsvm.errors import InputError

_HOW_TO_SAVE = "Write it with numpy.savez(path, X=X, y=y)"


def read(content: bytes) -> Table:
    try:
        with np.load(io.BytesIO(content), allow_pickle=False) as archive:
            names = archive.files
            X, y = archive.get("X"), archive.get("y")
    except (ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(
            f"its arrays cannot be read ({error}). Python objects are never loaded. "
            f"{_HOW_TO_SAVE}, with numbers in X, and numbers or y.astype(str) in y."
        ) from error
    if X is None:
        raise InputError(f"it holds {listing(names)}, but no X. {_HOW_TO_SAVE}.")
    if X.ndim != 2 or X.dtype.kind not in "biuf":
        raise InputError(
            f"X has shape {X.shape} and type {X.dtype}. Save a matrix of real numbers, "
            "rows by features."
        )
    if y is not None and y.shape not in ((len(X),), (len(X), 1)):
        raise InputError(f"X has {len(X):,} rows, but y has shape {y.shape}. Save one label a row.")
    check_size(8 * X.size)
    others = [name for name in names if name not in ("X", "y")]
    return Table(
        "npz",
        np.ascontiguousarray(X, dtype=np.float64),
        labels=None if y is None else y.ravel(),
        labels_apart=True,
        typed=True,
        notes=[f"Left out: the arrays {listing(others)}."] if others else [],
    )
