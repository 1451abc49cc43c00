"""A hard margin that does not exist is proved not to, and one that barely exists is found."""

import math
from importlib.util import find_spec

import numpy as np
import pytest
import scipy.sparse as sp
from scipy.optimize import linprog

import qpsvm
from tests.samples import OWN_BACKENDS, clouds, plain_kernel, solve_quietly

X, Y = clouds(40, 2, apart=0.3)
TWINS = np.vstack([X, X[7]]), np.r_[Y, -Y[7]]
OVERLAPPING = {
    "linear": (X, Y, qpsvm.Linear()),
    "sparse": (sp.csr_array(X * (X > 0)), Y, qpsvm.Linear()),
    "poly": (X, Y, qpsvm.Polynomial(2, 1.0, 1.0)),
    "precomputed": (X @ X.T, Y, qpsvm.Precomputed()),
    "rbf": (*TWINS, qpsvm.RBF(1.0)),
}
BACKENDS = [name for name in qpsvm.backend_names() if name != "onedal" or find_spec("sklearnex")]


def hard(X, y, kernel=None, **more):
    return qpsvm.Problem(X, y, math.inf, kernel, **more)


def assert_proved_infeasible(solution):
    problem, weights = solution.problem, solution.witness.weights
    assert solution.status == "infeasible"
    assert weights.min() >= 0
    assert [weights[problem.y == sign].sum() for sign in (-1, 1)] == pytest.approx([1, 1])
    K, signed = plain_kernel(problem), weights * problem.y
    assert abs(K @ signed).max() <= 1e-9 * K.max()
    assert qpsvm.verify_witness(problem, weights).ok


@pytest.mark.parametrize(
    ("backend", "name"),
    [(b, name) for b in BACKENDS for name in OVERLAPPING if (b, name) != ("onedal", "precomputed")],
)
def test_every_backend_and_kernel_gives_a_witness(backend, name):
    solution = solve_quietly(hard(*OVERLAPPING[name]), backend)
    assert_proved_infeasible(solution)
    assert f" {solution.witness.positive_rows[0]}" in solution.message
    assert "finite C" in solution.message
    certificate = qpsvm.verify(solution.problem, solution.alpha)
    assert certificate.witness.ok and not certificate.ok
    with pytest.raises(qpsvm.NoModelError, match="infeasible"):
        solution.predict(solution.problem.X)


@pytest.mark.parametrize("backend", OWN_BACKENDS)
@pytest.mark.parametrize(("n", "d", "density"), [(3000, 5, 1), (900, 300, 1), (1200, 300, 0.05)])
@pytest.mark.filterwarnings("error")
def test_large_and_wide_data_get_a_witness(backend, n, d, density):
    X, y = clouds(n, d, apart=0, density=density)
    assert_proved_infeasible(
        solve_quietly(hard(X if density == 1 else sp.csr_array(X), y), backend)
    )


def test_rows_are_named_in_the_callers_numbers_and_those_without_weight_do_not_count():
    X, y = [[5], [0], [3], [1], [3]], [0, 0, 1, 0, 0]
    solution = solve_quietly(hard(X, y, qpsvm.RBF(1.0), sample_weight=[0, 0, 1, 1, 1]))
    assert "row 2 and row 4 are the same point" in solution.message
    assert qpsvm.solve(hard(X, y, sample_weight=[0, 1, 1, 1, 0])).w == pytest.approx([1])


@pytest.mark.parametrize(
    ("weights", "ok"),
    [
        ([1, 2, 1, 0], True),
        ([5e-9, 7, 5e-9, 0], True),
        ([1, 2, 1.001, 0], False),
        ([1, 0, 1, 0], False),
        ([0, 0, 0, 0], False),
        ([0, 1, 1.5, -0.5], False),
    ],
)
def test_only_a_common_point_of_the_hulls_is_a_witness(weights, ok):
    assert qpsvm.verify_witness(hard([[0], [1], [2], [4]], [0, 1, 0, 0]), weights).ok == ok


def test_under_rbf_distinct_rows_are_never_called_infeasible():
    problem = hard([[0], [1e-9], [1]], [0, 1, 1], qpsvm.RBF(1.0))
    assert not qpsvm.verify_witness(problem, [1, 1, 0]).ok
    assert solve_quietly(problem).status in ("optimal", "inaccurate")


@pytest.mark.parametrize("backend", OWN_BACKENDS)
def test_a_narrow_margin_is_a_margin(backend):
    solution = qpsvm.solve(hard([[-1], [0], [1e-5], [1]], [0, 0, 1, 1]), backend)
    assert solution.status == "optimal"
    assert solution.w == pytest.approx([2e5], rel=1e-6)


@pytest.mark.parametrize("scale", ["standard", "none"])
def test_spambase_on_the_edge_of_separability_is_decided_as_a_linear_programme_decides(scale):
    statuses = set()
    for seed in range(12):
        X, y = qpsvm.load_spambase(n=300, seed=seed, scale=scale)
        signed = y[:, None] * np.c_[X, np.ones(300)]
        separable = linprog(np.zeros(58), -signed, -np.ones(300), bounds=(None, None)).success
        solution = solve_quietly(hard(X, y))
        assert solution.status == ("optimal" if separable else "infeasible"), seed
        if separable:
            assert (signed @ np.r_[solution.w, solution.b]).min() == pytest.approx(1, abs=1e-6)
        statuses.add(solution.status)
    assert len(statuses) == 2
