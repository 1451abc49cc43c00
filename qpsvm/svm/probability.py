"""Class probabilities from decision values: Platt's sigmoid for each pair, and their coupling."""

import numpy as np
from scipy.special import expit

from qpsvm.base.arrays import Floats
from qpsvm.svm.one_vs_one import class_pairs

# No pair is ever certain, which keeps the coupling's equations regular. LIBSVM has the same floor.
_LEAST_PROBABILITY = 1e-7


def class_probabilities(values: Floats, sigmoids: Floats, n_classes: int) -> Floats:
    """Return probabilities of shape (rows, classes) from values of shape (rows, pairs).

    A pair's line (A, B) of `sigmoids` gives its later class the probability 1 / (1 + exp(A f + B)).
    """
    of_later = expit(-(values * sigmoids[:, 0] + sigmoids[:, 1]))
    of_later = of_later.clip(_LEAST_PROBABILITY, 1 - _LEAST_PROBABILITY)
    if n_classes == 2:
        return np.hstack([1 - of_later, of_later])
    return _coupled(of_later, n_classes)


def _coupled(of_later: Floats, n_classes: int) -> Floats:
    """The second method of Wu, Lin and Weng (2004), "Probability estimates for multi-class
    classification by pairwise coupling".

    With r[i, j] the probability of i within the pair, p minimises the sum of
    (r[j, i] p[i] - r[i, j] p[j])^2, which is p.Qp, subject to sum(p) = 1. So Qp is a multiple of
    the ones, and p is a multiple of the solution of (Q + ones) p = 1, whose matrix is definite.
    """
    earlier, later = class_pairs(n_classes)
    r = np.zeros((len(of_later), n_classes, n_classes))
    r[:, later, earlier], r[:, earlier, later] = of_later, 1 - of_later
    Q = -r * r.transpose(0, 2, 1)
    diagonal = np.arange(n_classes)
    Q[:, diagonal, diagonal] = np.einsum("nji,nji->ni", r, r)
    p = np.linalg.solve(Q + 1, np.ones(n_classes))
    p = np.maximum(p, np.finfo(float).eps)  # The exact p is positive, but rounding may hide that.
    return p / p.sum(axis=1, keepdims=True)
