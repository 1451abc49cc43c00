"""The duality gap of an answer, computed by scikit-learn and NumPy and not by qpsvm's verifier."""

import math

import numpy as np
from sklearn.metrics.pairwise import pairwise_kernels

from benchmarks.race.cases import COEF0, DEGREE, Instance
from benchmarks.race.solvers import Answer

FEASIBILITY = 1e-9  # relative; what rounding may leave of the bounds and of sum(alpha y) = 0
BLOCK_ENTRIES = 2_000_000  # of the kernel matrix at a time


def relative_gap(problem: Instance, answer: Answer) -> float:
    """(primal - dual) / primal, or infinity if alpha is not feasible and so bounds nothing."""
    X, y, alpha = problem.X, problem.y, answer.alpha
    in_box = alpha.min() >= 0 and alpha.max() <= problem.C * (1 + FEASIBILITY)
    if not in_box or abs(alpha @ y) > FEASIBILITY * alpha.sum():
        return math.inf

    if problem.kernel == "linear":
        implied_w = X.T @ (alpha * y)
        w = implied_w if answer.w is None else answer.w
        scores, primal_square, dual_square = X @ w, w @ w, implied_w @ implied_w
    else:
        scores = _kernel_scores(problem, alpha * y)
        primal_square = dual_square = (alpha * y) @ scores
    primal = primal_square / 2 + problem.C * np.maximum(0, 1 - y * (scores + answer.b)).sum()
    dual = alpha.sum() - dual_square / 2
    return float((primal - dual) / primal)


def _kernel_scores(problem: Instance, coefficients: np.ndarray) -> np.ndarray:
    support = np.flatnonzero(coefficients)
    vectors, step = problem.X[support], BLOCK_ENTRIES // len(support)
    kernel = {"metric": problem.kernel, "gamma": problem.gamma, "degree": DEGREE, "coef0": COEF0}
    blocks = (problem.X[start : start + step] for start in range(0, len(problem.y), step))
    return np.concatenate(
        [
            pairwise_kernels(block, vectors, filter_params=True, **kernel) @ coefficients[support]
            for block in blocks
        ]
    )
