"""MATLAB's .mat files, up to version 7."""

import io
import math
from typing import Any

import numpy as np
from scipy import sparse

from qpsvm.base.errors import InputError
from qpsvm.data.formats import npz
from qpsvm.data.formats.limits import check_cells
from qpsvm.data.table import Table

_BYTE_ORDER = slice(126, 128)  # The header ends with IM or MI.


def recognises(content: bytes) -> bool:
    return content.startswith(b"MATLAB ") and content[_BYTE_ORDER] in (b"IM", b"MI")


def read(content: bytes) -> Table:
    """A matrix and its labels or, in a file of one matrix, a table with the label as a column."""
    from scipy.io import loadmat, matlab, whosmat

    try:
        for _, shape, kind in whosmat(io.BytesIO(content)):
            if kind != "sparse":
                check_cells(0, math.prod(shape))
        stored = loadmat(io.BytesIO(content))
    except InputError:
        raise
    except (*npz.DAMAGE, TypeError, LookupError, matlab.MatReadError) as error:
        raise InputError(
            f"this MATLAB file cannot be read ({error}). Save it again with -v7."
        ) from error
    arrays = {name: array for name, array in stored.items() if not name.startswith("__")}
    if len(arrays) == 1 and "X" not in arrays:
        return Table("MATLAB", npz.as_features(*arrays.values()))
    return npz.table_of(
        "MATLAB", {name: a if name == "X" else _flattened(a) for name, a in arrays.items()}
    )


def _flattened(array: Any) -> Any:
    """MATLAB has no vectors. They come as one row or one column, and words as a cell array."""
    if array.ndim != 2 or 1 not in array.shape:
        return array
    vector = (array.toarray() if sparse.issparse(array) else array).ravel()
    if vector.dtype.kind == "O":
        return np.array(["".join(map(str, np.ravel(cell))) for cell in vector], dtype=object)
    return vector
