"""One against one: a decision function for each pair of classes, and their vote.

The pairs come in the order (0, 1), (0, 2), ..., (1, 2), ..., and the later class is positive.
Coefficients have LIBSVM's layout, which stores each support vector once: the vectors are grouped
by class, and each has one coefficient for each of the other classes. For the pair (i, j), those
of class i are in line j - 1, and those of class j are in line i.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled
from qpsvm.machine.signatures import (
    DoubleMatrix,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Longs,
    LongsOut,
)


@lru_cache(8)
def class_pairs(n_classes: int) -> tuple[Indices, Indices]:
    """Return the earlier and the later class of each pair."""
    earlier, later = np.triu_indices(n_classes, 1)
    earlier.setflags(write=False)
    later.setflags(write=False)
    return earlier, later


class PairRows(NamedTuple):
    """The rising rows of each pair, end to end: pair k has those from starts[k] to the next."""

    starts: Indices
    rows: Indices
    y: Floats
    lines: Indices  # the line of LIBSVM's layout that holds each one's coefficient


def rows_of_pairs(labels: Indices, earlier: Indices, later: Indices) -> PairRows:
    """`labels` are the rows' classes, counting from 0."""
    if labels.max() == 1:
        size = len(labels)
        return PairRows(np.array([0, size]), np.arange(size), 2.0 * labels - 1, np.zeros(size, int))
    sizes = np.bincount(labels)
    class_starts = np.append(0, sizes.cumsum())
    starts = np.append(0, (sizes[earlier] + sizes[later]).cumsum())
    rows, lines = workspace.empty((2, starts[-1]), np.int64)
    y = workspace.empty(rows.shape)
    _merge_classes(labels.argsort(kind="stable"), class_starts, earlier, later, rows, y, lines)
    return PairRows(starts, rows, y, lines)


@compiled
def _merge_classes(
    by_class: Longs,
    class_starts: Longs,
    earlier: Longs,
    later: Longs,
    rows: LongsOut,
    y: DoublesOut,
    lines: LongsOut,
) -> None:
    place, beyond = 0, len(by_class)
    for pair in range(len(earlier)):
        i, end_i = class_starts[earlier[pair]], class_starts[earlier[pair] + 1]
        j, end_j = class_starts[later[pair]], class_starts[later[pair] + 1]
        for _ in range(end_i - i + end_j - j):
            of_earlier = by_class[i] if i < end_i else beyond
            of_later = by_class[j] if j < end_j else beyond
            is_later = of_later < of_earlier
            rows[place], y[place] = min(of_earlier, of_later), 2.0 * is_later - 1
            lines[place] = earlier[pair] if is_later else later[pair] - 1
            i, j, place = i + (not is_later), j + is_later, place + 1


def by_pair(coefficients: Floats, n_support: Indices) -> Matrix:
    """Return the coefficients as a CSC array of shape (pairs, support vectors).

    With many classes a vector supports few of its pairs, so most of LIBSVM's layout is zeros.
    """
    n_classes = len(n_support)
    lines, vectors = coefficients.nonzero()
    own = np.repeat(np.arange(n_classes), n_support)[vectors]
    other = np.where(lines < own, lines, lines + 1)
    earlier, later = class_pairs(n_classes)
    place = np.zeros((n_classes, n_classes), np.int64)
    place[earlier, later] = place[later, earlier] = np.arange(len(earlier))
    shape = len(earlier), coefficients.shape[1]
    return sp.csc_array((coefficients[lines, vectors], (place[own, other], vectors)), shape)


@compiled
def _add_pair_sums(
    K: DoubleMatrix, starts: Longs, pairs: Longs, coefficients: Doubles, sums: DoubleMatrixOut
) -> None:
    for vector in range(len(K)):
        kernel_values = K[vector]
        for entry in range(starts[vector], starts[vector + 1]):
            coefficient, line = coefficients[entry], sums[pairs[entry]]
            for row in range(len(line)):
                line[row] += coefficient * kernel_values[row]


def pair_sums(coefficients: Matrix, K: Floats) -> Floats:
    """Return coefficients @ K, for the result of `by_pair`. SciPy's product is not vectorised."""
    sums = np.zeros((coefficients.shape[0], K.shape[1]))
    starts, pairs = (np.asarray(a, np.int64) for a in (coefficients.indptr, coefficients.indices))
    _add_pair_sums(np.ascontiguousarray(K), starts, pairs, coefficients.data, sums)
    return sums


@compiled
def _count_votes(values: DoubleMatrix, earlier: Longs, later: Longs, votes: LongsOut) -> None:
    n_rows = values.shape[1]
    for pair in range(len(values)):
        line = values[pair]
        for_earlier, for_later = votes[earlier[pair] * n_rows :], votes[later[pair] * n_rows :]
        for row in range(n_rows):
            for_earlier[row] += line[row] < 0
        for row in range(n_rows):
            for_later[row] += line[row] >= 0


def votes(values: Floats, n_classes: int) -> Indices:
    """Count the pairs that each class wins, (rows, classes), from values of shape (rows, pairs).

    A value of 0 goes to the later class, as in LIBSVM.
    """
    counts = np.zeros(n_classes * len(values), np.int64)
    _count_votes(np.ascontiguousarray(values.T), *class_pairs(n_classes), counts)
    return counts.reshape(n_classes, len(values)).T


def winners(values: Floats, n_classes: int) -> Indices:
    """Return the first class with the most votes, for each row."""
    if n_classes == 2:
        return (values.ravel() >= 0).astype(np.intp)
    return votes(values, n_classes).argmax(axis=1)


def class_scores(values: Floats, n_classes: int) -> Floats:
    """Return scikit-learn's "ovr" values: the votes, plus less than a third for the confidence.

    Here scikit-learn gives a value of 0 to the earlier class, unlike in its predictions.
    """
    confidence = np.zeros((len(values), n_classes))
    start = 0
    for earlier in range(n_classes - 1):
        against_later = values[:, start : start + n_classes - 1 - earlier]
        confidence[:, earlier] -= against_later.sum(axis=1)
        confidence[:, earlier + 1 :] += against_later
        start += against_later.shape[1]
    wins = n_classes - 1 - votes(-values, n_classes)
    return wins + confidence / (3 * (abs(confidence) + 1))
