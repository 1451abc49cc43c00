"""Generated problems, and checks of answers that share no code with qpsvm."""

import warnings
from contextlib import contextmanager

import numpy as np
import pytest
import scipy.sparse as sp
from sklearn.metrics.pairwise import pairwise_kernels

import qpsvm

OWN_BACKENDS = "auto", "smo", "ipm"


def clouds(n, d, seed=0, apart=1.0, density=1.0):
    """Two classes whose centres are 2 * apart from each other. Rows have a length near 2."""
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.where(np.arange(n) % 5 < 2, 1, -1))
    y[:2] = 1, -1
    X = (2 * rng.normal(0.2, size=(n, d)) + apart * y[:, None]) / np.sqrt(d * density)
    return X * (rng.random((n, d)) < density), y


def plain_kernel(problem, X=None):
    """K(X, the problem's rows)."""
    X = problem.X if X is None else X
    if problem.kernel.name == "precomputed":
        return X
    K = pairwise_kernels(X, problem.X, problem.kernel.name, **vars(problem.kernel))
    return K.toarray() if sp.issparse(K) else K


def assert_optimal(solution, tol=1e-8):
    """For a soft margin on well-scaled data, where plain float64 can judge."""
    assert solution.status == "optimal", solution.message
    problem, alpha = solution.problem, solution.alpha
    signed = problem.y * alpha
    scores = plain_kernel(problem) @ signed
    dual, w_square = alpha.sum() - signed @ scores / 2, signed @ scores
    if problem.linear:
        scores, w_square = problem.X @ solution.w, solution.w @ solution.w
    primal = w_square / 2 + problem.bounds @ np.maximum(0, 1 - problem.y * (scores + solution.b))
    assert alpha.min() >= 0 and (alpha <= problem.bounds * (1 + 1e-12)).all()
    assert abs(signed.sum()) <= tol * alpha.sum()
    assert solution.objective == pytest.approx(primal, rel=1e-10)
    assert primal - dual <= (tol + 1e-11) * primal


def assert_same_optimum(first, second):
    assert first.status == second.status == "optimal"
    assert first.objective == pytest.approx(second.objective, rel=2e-8, abs=0)
    # b may lie anywhere in its interval, so decision values are compared up to a constant.
    X = first.problem.X
    assert np.ptp(first.decision_function(X) - second.decision_function(X)) <= 1e-3


def solve_quietly(*arguments, **keywords):
    with warnings.catch_warnings(action="ignore", category=qpsvm.NotOptimalWarning):
        return qpsvm.solve(*arguments, **keywords)


@contextmanager
def configured(**settings):
    before = qpsvm.configure(**settings)
    try:
        yield
    finally:
        qpsvm.configure(**vars(before))


class Canned:
    """A backend that gives a fixed answer, or raises a fixed error."""

    name, capabilities = "canned", qpsvm.Capabilities()

    def __init__(self, answer):
        self.answer = answer

    def solve(self, problem, request):
        if isinstance(self.answer, BaseException):
            raise self.answer
        return self.answer
