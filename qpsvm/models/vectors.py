"""Find a model's support vectors among the training rows."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.base.errors import InputError
from qpsvm.data.labels import find_class
from qpsvm.data.schema import Schema
from qpsvm.data.wording import listing
from qpsvm.svm.decision import DecisionRule

# A pipeline that scaled in float32 made vectors that differ from ours by a few times 1e-7.
_ROUNDING = 1e-6


def holds_vectors(rule: DecisionRule, X: Matrix, y: NDArray[Any] | None) -> bool:
    """Whether the rows that `rule.support` names have the labels and values that the rule keeps."""
    if rule.support.max(initial=-1) >= X.shape[0] or X.shape[1] != rule.n_features:
        return False
    if rule.classes is not None and rule.n_support is not None and y is not None:
        labels = np.repeat(rule.classes, rule.n_support)
        if not np.array_equal(y[rule.support], labels):
            return False
    if rule.vectors is None or not len(rule.support):
        return True
    vectors = sp.csr_array(rule.vectors)
    return abs(sp.csr_array(X[rule.support]) - vectors).max() <= _ROUNDING * abs(vectors).max()


def located_by_number(
    rule: DecisionRule, X: Matrix, y: NDArray[Any] | None, weights: Floats
) -> DecisionRule | None:
    """Return an estimator's rule with `support` numbering all rows, or None if they do not fit.

    scikit-learn numbers its support vectors after leaving out the rows of weight zero.
    """
    for numbering in np.arange(len(weights)), np.flatnonzero(weights):
        if rule.support.max(initial=-1) < len(numbering):
            located = replace(rule, support=numbering[rule.support])
            if weights[located.support].all() and holds_vectors(located, X, y):
                return located
    return None


def located_by_value(
    rule: DecisionRule, X: Matrix, y: NDArray[Any] | None, schema: Schema
) -> DecisionRule:
    """Return a LIBSVM file's rule with `support` numbering the rows, and with y's own labels."""
    if rule.vectors is None and schema.serial_numbers:
        row_of = {number - 1: row for row, number in enumerate(schema.serial_numbers)}
        rule = replace(rule, support=np.array([row_of.get(n, -1) for n in rule.support], int))
    candidates = [rule]
    if rule.classes is not None and y is not None:
        labellings = _labellings(rule.classes, np.unique(y), schema)
        candidates = [replace(rule, classes=labels) for labels in labellings]
    matches = [replace(candidate, support=_rows(candidate, X, y)) for candidate in candidates]
    best = min(matches, key=lambda match: (match.support < 0).sum())
    if len(lost := np.flatnonzero(best.support < 0)):
        same_label = "" if rule.classes is None else " with the same label"
        raise InputError(
            f"{len(lost):,} of the model's {len(rule.support):,} support vectors match no row of "
            f"the data{same_label}. Give the file that LIBSVM was trained on (after svm-scale, "
            "the scaled one)."
        )
    return best


def _labellings(numbers: NDArray[Any], classes: NDArray[Any], schema: Schema) -> list[NDArray[Any]]:
    """The ways in which LIBSVM's labels may stand for the data's classes, the likeliest first."""
    names = schema.decode(classes).tolist()
    if len(names) != len(numbers):
        raise InputError(
            f"The model has the labels {listing(numbers.tolist())}, but the data has "
            f"{listing(names)}. Give the file that LIBSVM was trained on."
        )
    found = [find_class(number, names) for number in numbers.tolist()]
    if set(found) == set(names):
        return [classes[[names.index(name) for name in found]]]
    # The labels were renumbered for LIBSVM, so only the rows can tell which is which.
    in_order = classes[numbers.argsort().argsort()]
    return [in_order, in_order[::-1]] if len(classes) == 2 else [in_order]


def _rows(rule: DecisionRule, X: Matrix, y: NDArray[Any] | None) -> Indices:
    """For each vector, a row of its own with the same label and values; -1 if there is none."""
    n_rows, n_vectors = X.shape[0], len(rule.support)
    row_labels, vector_labels = np.zeros(n_rows), np.zeros(n_vectors)
    if rule.classes is not None and rule.n_support is not None and y is not None:
        row_labels, vector_labels = y, np.repeat(rule.classes, rule.n_support)
    if rule.vectors is None:  # For a precomputed kernel, the file has the rows' numbers.
        rows = rule.support.clip(max=n_rows - 1)
        return np.where((rows == rule.support) & (row_labels[rows] == vector_labels), rows, -1)

    # Among equal rows of a regression, the coefficient rises with the target. So the largest
    # coefficients take their rows first, from the high end if positive and else from the low.
    row_keys = list(_keys(X, row_labels))
    unused = defaultdict(list)
    for row in np.arange(n_rows) if y is None else np.argsort(y, kind="stable"):
        unused[row_keys[row]].append(row)
    vector_keys, coefficients = list(_keys(rule.vectors, vector_labels)), rule.coefficients[0]
    rows = np.full(n_vectors, -1)
    for vector in np.argsort(-abs(coefficients), kind="stable"):
        if equal_rows := unused[vector_keys[vector]]:
            rows[vector] = equal_rows.pop(-1 if coefficients[vector] > 0 else 0)
    return rows


def _keys(X: Matrix, labels: NDArray[Any]) -> Iterator[tuple[Any, bytes, bytes]]:
    """Rows have equal keys if they are equal at the 8 digits that LIBSVM writes."""
    X = sp.csr_array(X, copy=True)
    X.eliminate_zeros()
    distinct, codes = np.unique(X.data, return_inverse=True)
    values = np.array([float(f"{value:.8g}") for value in distinct.tolist()])[codes]
    columns = X.indices.astype(np.int64)
    for label, start, end in zip(labels.tolist(), X.indptr[:-1], X.indptr[1:], strict=True):
        yield label, columns[start:end].tobytes(), values[start:end].tobytes()
