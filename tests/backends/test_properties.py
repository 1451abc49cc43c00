"""On random problems of each model, every library's own bounds hold the one optimum."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

import qpsvm
from qpsvm.solving.pipeline import attempt
from tests.samples import clouds

MODELS = [
    lambda X, y, **more: qpsvm.Problem(X, y, 3, **more),
    lambda X, y, **more: qpsvm.NuProblem(X + 3 * y[:, None], y, 0.2, **more),
    lambda X, y, **more: qpsvm.RegressionProblem(X, 100 + y + X[:, 0], 2, 0.3, **more),
    lambda X, y, **more: qpsvm.NuRegressionProblem(X, y + X[:, 0], 0.5, 0.3, **more),
    lambda X, y, **more: qpsvm.OneClassProblem(X + 8, 0.4, **more),
]
BACKENDS = "piqp-primal", "piqp-dual", "clarabel-primal", "daqp-dual", "cvxpy-hinge", "libsvm"


@settings(max_examples=80, derandomize=True, deadline=None)
@given(
    build=st.sampled_from(MODELS),
    kernel=st.sampled_from([qpsvm.Linear(), qpsvm.RBF(0.5)]),
    backend=st.sampled_from(BACKENDS),
    presolve=st.booleans(),
    seed=st.integers(0, 10_000),
)
def test_a_librarys_own_answer_is_near_the_optimum(build, kernel, backend, presolve, seed):
    weights = np.random.default_rng(seed).integers(0, 4, 30).astype(float)
    weights[:2] = 3
    problem = build(*clouds(30, 3, seed), kernel=kernel, sample_weight=weights)
    own = attempt(problem, backend, polish=False, presolve=presolve).certificate
    optimum = qpsvm.solve(problem, tol=1e-10).objective
    assert own.dual - 1e-9 * abs(optimum) <= optimum <= own.primal + 1e-9 * abs(optimum)
    assert own.gap < 1e-3
    assert not own.alpha[weights == 0].any()
