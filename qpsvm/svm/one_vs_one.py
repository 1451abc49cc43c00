"""One against one: a decision function for each pair of classes, and their vote.

The pairs come in the order (0, 1), (0, 2), ..., (1, 2), ..., and the later class is positive.
Coefficients have LIBSVM's layout, which stores each support vector once: the vectors are grouped
by class, and each has one coefficient for each of the other classes. For the pair (i, j), those
of class i are in line j - 1, and those of class j are in line i.
"""

from functools import lru_cache

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.machine.jit import compiled
from qpsvm.machine.signatures import DoubleMatrix, DoubleMatrixOut, Longs, LongsOut


@lru_cache(8)
def class_pairs(n_classes: int) -> tuple[Indices, Indices]:
    """Return the earlier and the later class of each pair."""
    earlier, later = np.triu_indices(n_classes, 1)
    earlier.setflags(write=False)
    later.setflags(write=False)
    return earlier, later


def pair_coefficients(coefficients: Floats, n_support: Indices, pair: int) -> Floats:
    """Return one pair's coefficient of every support vector, with zeros for the other classes."""
    earlier, later = (int(side[pair]) for side in class_pairs(len(n_support)))
    vector_class = np.repeat(np.arange(len(n_support)), n_support)
    of_later = np.where(vector_class == later, coefficients[earlier], 0)
    return np.where(vector_class == earlier, coefficients[later - 1], of_later)


@compiled
def _add_pair_sums(
    K: DoubleMatrix, coefficients: DoubleMatrix, vector_class: Longs, sums: DoubleMatrixOut
) -> None:
    n_classes = len(coefficients) + 1
    for vector in range(len(K)):
        own, kernel_values = vector_class[vector], K[vector]
        for line in range(n_classes - 1):
            coefficient = coefficients[line, vector]
            if coefficient == 0:  # With many classes, a vector supports few of its pairs.
                continue
            i, j = (line, own) if line < own else (own, line + 1)
            pair_sums = sums[i * (2 * n_classes - i - 1) // 2 + j - i - 1]
            for row in range(len(pair_sums)):
                pair_sums[row] += coefficient * kernel_values[row]


def pair_sums(K: Floats, coefficients: Floats, n_support: Indices) -> Floats:
    """Return each pair's kernel sum, (pairs, rows), from K of shape (support vectors, rows)."""
    n_classes = len(n_support)
    sums = np.zeros((n_classes * (n_classes - 1) // 2, K.shape[1]))
    vector_class = np.repeat(np.arange(n_classes), n_support)
    _add_pair_sums(np.ascontiguousarray(K), np.ascontiguousarray(coefficients), vector_class, sums)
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
