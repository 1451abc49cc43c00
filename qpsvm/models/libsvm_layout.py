"""A decision rule from the arrays that LIBSVM keeps, in its files and inside scikit-learn.

LIBSVM computes f(x) = sum of coefficient K(x, vector) - rho, and in each pair of classes the
earlier one is positive. In a `DecisionRule` the later one is.
"""

from typing import Any

import numpy as np
import scipy.sparse as sp
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.data.settings import CLASSIFIERS, REGRESSORS
from qpsvm.kernels import Kernel, Linear
from qpsvm.svm.decision import DecisionRule, Task
from qpsvm.svm.decision_arrays import checked
from qpsvm.svm.one_vs_one import class_pairs


def task_of(kind: str) -> Task:
    if kind in CLASSIFIERS:
        return "classification"
    return "regression" if kind in REGRESSORS else "one-class"


def rule_from_libsvm_layout(
    kind: str,
    kernel: Kernel,
    *,
    n_features: int,
    support: Indices,
    vectors: Matrix | None,
    coefficients: Floats,
    rho: Floats,
    classes: NDArray[Any] | None,
    n_support: Indices | None,
    platt: tuple[Floats, Floats] | None,
) -> DecisionRule:
    """`platt` is LIBSVM's probA and probB. Raise `ValueError` if the arrays do not fit."""
    sign = 1.0 if classes is None else -1.0
    coefficients = sign * coefficients
    w = None
    if isinstance(kernel, Linear):
        w = coefficients_by_function(coefficients, n_support) @ vectors
    rule = DecisionRule(
        task=task_of(kind),
        kernel=kernel,
        n_features=n_features,
        support=support,
        coefficients=coefficients,
        intercepts=-sign * rho,
        classes=classes,
        n_support=n_support,
        vectors=vectors,
        w=w,
        sigmoids=None if platt is None else np.column_stack([platt[0], -platt[1]]),
    )
    return checked(rule)


def coefficients_by_function(coefficients: Floats, n_support: Indices | None) -> Matrix:
    """Spread LIBSVM's layout into a sparse matrix with one line for each decision function."""
    if n_support is None or len(coefficients) == 1:
        return sp.csr_array(coefficients)
    n_classes = len(n_support)
    earlier, later = class_pairs(n_classes)
    pair_of = np.zeros((n_classes, n_classes), int)
    pair_of[earlier, later] = pair_of[later, earlier] = np.arange(len(earlier))
    lines, vectors = coefficients.nonzero()
    own = np.repeat(np.arange(n_classes), n_support)[vectors]
    other = np.where(lines < own, lines, lines + 1)  # A vector has no line for its own class.
    entries = coefficients[lines, vectors], (pair_of[own, other], vectors)
    return sp.csr_array(entries, shape=(len(earlier), coefficients.shape[1]))
