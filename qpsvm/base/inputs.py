"""Turn what callers pass into checked float64 arrays, or say what is wrong with it."""

import math
from numbers import Integral, Real
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError


def _as_floats(values: Any, name: str, copy: bool) -> Floats:
    if np.ma.is_masked(values):
        raise InputError(f"{name} has masked (missing) values. Fill them in or drop their rows.")
    try:
        array = np.asarray(values)
        if array.dtype.kind in "cmM":
            raise TypeError(f"it has the type {array.dtype}")
        return array.astype(float, order="C", copy=copy)
    except (TypeError, ValueError, OverflowError) as error:
        raise InputError(f"{name} must be an array of real numbers, but: {error}.") from None


def _refuse_non_finite(array: Floats, name: str) -> None:
    with np.errstate(all="ignore"):  # A finite sum shows, without a copy, that all is finite.
        suspect = not math.isfinite(array.sum())
    if suspect and not np.isfinite(array).all():
        place = np.argwhere(~np.isfinite(array))[0]
        _refuse_value(name, array[tuple(place)], *place)


def _refuse_value(name: str, value: float, *place: Any) -> None:
    where = ", column ".join(map(str, place))
    raise InputError(
        f"{name} has {'NaN' if math.isnan(value) else 'infinity'} in row {where} (counting from "
        "0). Replace the value or drop the row."
    )


def as_matrix(X: Any, copy: bool = False) -> Matrix:
    """Return X as a finite float64 array in C order, or as a canonical CSR array."""
    matrix = X if sp.issparse(X) else _as_floats(X, "X", copy)
    if matrix.ndim != 2 or not matrix.shape[1]:
        raise InputError(
            f"X must have rows and at least one column, but its shape is {matrix.shape}. "
            "Use X.reshape(-1, 1) for a single feature, or X.reshape(1, -1) for a single row."
        )
    if not sp.issparse(X):
        _refuse_non_finite(matrix, "X")
        return matrix
    matrix = _as_csr(X)
    matrix.data = _as_floats(matrix.data, "X", copy=False)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    for entry in np.flatnonzero(~np.isfinite(matrix.data))[:1]:
        row = np.searchsorted(matrix.indptr, entry, side="right") - 1
        _refuse_value("X", matrix.data[entry], row, matrix.indices[entry])
    return matrix


def _as_csr(X: Any) -> Matrix:
    """SciPy's conversions, like our loops, trust the indices, so they are checked first."""
    try:
        if X.format in ("csr", "csc", "bsr"):
            X = type(X)((X.data, X.indices, X.indptr), shape=X.shape, copy=True)
            X.check_format(full_check=True)
        else:
            entries = X.tocoo()
            X = sp.coo_array((entries.data, entries.coords), shape=X.shape)
    except (ValueError, TypeError) as error:
        raise InputError(f"X is not a valid sparse matrix: {error}. Build it again.") from None
    if X.shape[1] > np.iinfo(np.int32).max:
        raise InputError(f"X has {X.shape[1]:,} columns, and the limit is 2,147,483,647.")
    return sp.csr_array(X)


def _one_per(array: NDArray[Any], name: str, length: int, per: str) -> NDArray[Any]:
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (length,):
        found = f"length is {len(array)}" if array.ndim == 1 else f"shape is {array.shape}"
        raise InputError(f"{name} needs one value for each of the {length} {per}, but its {found}.")
    return array


def as_vector(
    values: Any, name: str, length: int, per: str = "rows of X", flatten: bool = False
) -> Floats:
    """Return a finite float64 copy with exactly `length` entries, of any shape if `flatten`."""
    array = _as_floats(values, name, copy=True)
    vector = _one_per(array.ravel() if flatten else array, name, length, per)
    _refuse_non_finite(vector, name)
    return vector


def as_weights(sample_weight: Any, n_rows: int) -> Floats:
    """Return one weight of 0 or more for each row, not all of them 0. None stands for all 1."""
    if not n_rows:
        raise InputError("X has no rows.")
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_vector(sample_weight, "sample_weight", n_rows)
    row = int(weights.argmin())
    if weights[row] < 0:
        raise InputError(
            f"sample_weight is negative ({weights[row]:g}) in row {row}. Weights must be 0 or more."
        )
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some rows a weight above zero.")
    return weights


def _distinct(labels: NDArray[Any]) -> NDArray[Any]:
    """`np.unique`, which is slow to find that there are only two numbers."""
    if labels.dtype.kind in "biuf" and len(labels):
        low, high = labels.min(), labels.max()
        if ((labels == low) ^ (labels == high)).all():
            return np.array([low, high])
    return np.unique(labels)


def as_labels(y: Any, n_rows: int) -> tuple[NDArray[Any], Floats]:
    """Return the two labels in sorted order, and y as -1 for the first and +1 for the second."""
    try:
        labels = np.asarray(y)
    except ValueError:
        raise InputError("y is ragged. Give one label for each row of X.") from None
    labels = _one_per(labels, "y", n_rows, "rows of X")
    if labels.dtype.kind == "f":
        _refuse_non_finite(labels, "y")
    try:
        classes = _distinct(labels)
        if labels.dtype.kind == "O" and any(label is None or label != label for label in classes):
            raise TypeError
    except (TypeError, ValueError):
        raise InputError(
            "y has a missing label (None or NaN), or mixes text with numbers. "
            "Give every row a label of one kind."
        ) from None
    if len(classes) != 2:
        shown = ", ".join(
            [*map(repr, classes[:5].tolist()), *(["..."] if len(classes) > 5 else [])]
        )
        count = "only one class" if len(classes) == 1 else f"{len(classes)} classes"
        remedy = " Set one class against the rest, or use qpsvm.SVC." if len(classes) > 2 else ""
        raise InputError(f"y must have exactly two classes, but has {count} ({shown}).{remedy}")
    return classes, 2.0 * (labels == classes[1]) - 1


def as_positive(value: Any, name: str, remedy: str = "") -> float:
    """Return a number above zero; infinity counts."""
    if isinstance(value, Integral) and int(value).bit_length() > 1000:
        raise InputError(f"{name} is too large for float64.{remedy}")
    if not isinstance(value, Real) or not float(value) > 0:
        raise InputError(f"{name} must be a positive number, not {value!r}.{remedy}")
    return float(value)


def as_tolerance(tol: Any) -> float:
    if as_positive(tol, "tol") >= 1:
        raise InputError(f"tol is a relative error, so it must be below 1, not {tol!r}.")
    return float(tol)


def column_names(X: Any) -> tuple[str, ...] | None:
    """The names of a data frame's columns, if they are all text."""
    names = tuple(getattr(X, "columns", ()))
    return names if names and all(isinstance(name, str) for name in names) else None
