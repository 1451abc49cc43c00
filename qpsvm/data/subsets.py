"""Seeded subsets that keep the proportions of two classes."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Indices
from qpsvm.base.errors import InputError
from qpsvm.data.wording import listing


def stratified_rows(y: NDArray[Any], n: int | None = None, seed: int = 0) -> Indices:
    """n row numbers (from 0, ascending) with both classes among them; all rows without n.

    For one seed, a smaller subset lies within a larger one.
    """
    classes = np.unique(y)
    if len(classes) != 2:
        remedy = "Set one against the rest with --positive LABEL, or choose"
        raise InputError(
            f"An SVM needs two classes, but the labels have {len(classes):,}: "
            f"{listing(classes.tolist())}. {remedy if len(classes) > 2 else 'Choose'} "
            "another label column with --label COLUMN."
        )
    if not _is_whole(seed) or seed < 0:
        raise InputError(f"seed is {seed!r}. Give a whole number, 0 or more.")
    if n is None:
        return np.arange(len(y))
    if not _is_whole(n) or not 2 <= n <= len(y):
        raise InputError(
            f"n is {n!r}, and the data has {len(y):,} rows. Give a whole number from 2 to "
            f"{len(y)}, or leave n out to use every row."
        )
    shuffled = np.random.default_rng(seed).permutation(len(y))
    is_positive = y[shuffled] == classes[1]
    n_positive = min(max(round(n * is_positive.mean()), 1), n - 1)
    chosen = shuffled[is_positive][:n_positive], shuffled[~is_positive][: n - n_positive]
    return np.sort(np.concatenate(chosen))


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
