"""Checks of the data, with the messages and warnings that scikit-learn's users expect.

Plain arrays skip scikit-learn's own checks, which take longer than a small fit.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_vector
from qpsvm.kernels import Kernel
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.validity import checked_gram


def as_column(y: Any, n_rows: int) -> NDArray[Any]:
    """Return y as an array with one entry for each row."""
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    if type(y) is not np.ndarray or y.ndim != 1:
        y = column_or_1d(y, warn=True)
    if len(y) != n_rows:
        raise InputError(f"X has {n_rows} rows, but y has {len(y)} values.")
    return y


def as_class_labels(y: Any, n_rows: int) -> NDArray[Any]:
    """Return y as an array of labels. Numbers with fractions are refused as regression targets."""
    y = as_column(y, n_rows)
    whole = y.dtype.kind == "f" and np.isfinite(y).all() and (y == y.round()).all()
    if y.dtype.kind not in "iubU" and not whole:
        try:
            check_classification_targets(y)
        except TypeError:
            raise InputError(
                "y has a missing label (None or NaN), or mixes text with numbers. "
                "Give every row a label of one kind."
            ) from None
    return y


def as_sample_weight(sample_weight: Any, n_rows: int) -> Floats:
    if sample_weight is None:
        return np.ones(n_rows)
    weights = as_vector(sample_weight, "sample_weight", n_rows)
    if weights.min() < 0:
        raise InputError(f"sample_weight is negative in row {weights.argmin()}. Use 0 to drop it.")
    if not weights.any():
        raise InputError("Every sample_weight is zero. Give some rows a weight above zero.")
    return weights


def gram_of(X: Matrix, kernel: Kernel, sample_weight: Floats) -> Gram:
    """Return K of the checked rows. Unlike a `Problem`, an estimator takes an indefinite kernel."""
    if isinstance(X, np.ndarray):
        X = X.view()  # A problem makes its X read-only, and this one may be the caller's array.
    return checked_gram(X, kernel, sample_weight, indefinite=True)
