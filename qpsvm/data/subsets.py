"""Seeded subsets of rows. For one seed, a smaller subset lies within a larger one."""

from numbers import Integral
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Indices
from qpsvm.base.errors import InputError


def random_rows(n_rows: int, n: int | None = None, seed: int = 0) -> Indices:
    """n row numbers (from 0, ascending), or all of them without n."""
    _check(n_rows, n, seed, least=2)
    return np.arange(n_rows) if n is None else np.sort(_shuffled(n_rows, seed)[:n])


def stratified_rows(y: NDArray[Any], n: int | None = None, seed: int = 0) -> Indices:
    """As `random_rows`, but with every class, each in its proportion."""
    if n is None:
        return random_rows(len(y), n, seed)
    _, codes, sizes = np.unique(y, return_inverse=True, return_counts=True)
    _check(len(y), n, seed, least=max(len(sizes), 2))
    shuffled = _shuffled(len(y), seed)
    by_class = shuffled[np.argsort(codes[shuffled], kind="stable")]
    ranks = np.arange(len(y)) - np.repeat(np.cumsum(sizes) - sizes, sizes)  # within the class
    return np.sort(by_class[ranks < np.repeat(_shares(sizes, ranks, n), sizes)])


def _shares(sizes: Indices, ranks: Indices, n: int) -> Indices:
    """Divide n rows among the classes by Sainte-Laguë's method, with one for each to start."""
    if len(sizes) == 2:  # The method comes to rounding here. Python's breaks a tie to the even.
        n_second = min(max(round(n * (sizes[1] / sizes.sum())), 1), n - 1)
        return np.array([n - n_second, n_second])
    classes = np.repeat(np.arange(len(sizes)), sizes)
    turns = np.where(ranks == 0, 0, (ranks + 0.5) / sizes[classes])
    return np.bincount(classes[np.argsort(turns, kind="stable")[:n]])


def _shuffled(n_rows: int, seed: int) -> Indices:
    return np.random.default_rng(seed).permutation(n_rows)


def _check(n_rows: int, n: int | None, seed: int, least: int) -> None:
    if not _is_whole(seed) or seed < 0:
        raise InputError(f"`seed` is {seed!r}. Give a whole number, 0 or more.")
    if n is not None and not (_is_whole(n) and least <= n <= n_rows):
        raise InputError(
            f"`n` is {n!r}, and the data has {n_rows:,} rows. Give a whole number from {least} to "
            f"{n_rows}, or leave `n` out to use every row."
        )


def _is_whole(value: object) -> bool:
    return isinstance(value, Integral) and not isinstance(value, bool)
