"""`verify` with w and b, and no alpha."""

import math

import numpy as np
import pytest
import scipy.sparse as sp
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from tests.samples import clouds

MODELS = [
    lambda X, y: qpsvm.Problem(X, y, 2),
    lambda X, y: qpsvm.Problem(X + 9 * y[:, None], y, math.inf),
    lambda X, y: qpsvm.Problem(sp.csr_array(X * (X > 0)), y, 1, sample_weight=np.arange(40) % 3),
    lambda X, y: qpsvm.Problem(np.r_[X, X] + 1000, np.r_[y, y], 0.5),
    lambda X, y: qpsvm.NuProblem(X + y[:, None], y, 0.6),
    lambda X, y: qpsvm.RegressionProblem(X, 1e6 * (y + X[:, 0] + 50), 1e6, 1e5),
    lambda X, y: qpsvm.NuRegressionProblem(X, y + X[:, 0]),
    lambda X, y: qpsvm.OneClassProblem(X + 5, 0.33),
]


@pytest.mark.parametrize("build", MODELS)
@settings(max_examples=8, derandomize=True, deadline=None)
@given(seed=st.integers(0, 1000), width=st.integers(1, 6))
def test_the_optimal_w_passes_and_one_that_is_off_does_not(build, seed, width):
    problem = build(*clouds(40, width, seed))
    best = qpsvm.solve(problem, tol=1e-11)
    assert qpsvm.verify(problem, w=best.w, b=best.b).ok
    assert qpsvm.verify(problem, w=best.w).ok
    assert not qpsvm.verify(problem, w=1.01 * best.w + 1e-3).ok


def test_an_inexact_w_gets_nearly_the_right_alpha_and_a_wrong_b_is_named():
    problem = qpsvm.Problem(*clouds(60, 3), 2)
    best = qpsvm.solve(problem, tol=1e-12)
    assert qpsvm.verify(problem, w=best.w + 1e-5).alpha == pytest.approx(best.alpha, abs=1e-3)
    assert "sign of b" in qpsvm.verify(problem, w=best.w, b=-best.b).hints[0]
    assert not qpsvm.verify(problem, w=np.zeros(3), b=0).hints


def test_a_kernel_needs_alpha():
    with pytest.raises(qpsvm.InputError, match="needs `alpha`"):
        qpsvm.verify(qpsvm.Problem(*clouds(10, 2), kernel=qpsvm.RBF()), w=[1, 1], b=0)


def test_the_report_says_that_alpha_was_fitted():
    problem = qpsvm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    assert "qpsvm fitted" in str(qpsvm.verify(problem, w=[0.5, 0.5], b=-2))
    assert "fault in w and b" in str(qpsvm.verify(problem, w=[0.6, 0.6], b=-2))
    assert not qpsvm.verify(problem, [0.25, 0, 0.25], w=[0.6, 0.6]).notes
