import numpy as np
import pytest
import scipy.sparse as sp

import qpsvm
from qpsvm.backends.hinge import multipliers_from_kkt
from qpsvm.base.arrays import dense
from qpsvm.formulations import Dual, Primal

KERNELS = [qpsvm.Linear(), qpsvm.Polynomial(2, 0.5, 1), qpsvm.RBF(0.5)]


def solved(kernel, store=np.asarray):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(30, 3))
    y = X[:, 0] + rng.normal(size=30) > 0.3
    return qpsvm.solve(qpsvm.Problem(store(X), y, 2.0, kernel, rng.uniform(1, 2, 30)), tol=1e-12)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize(("form", "sign"), [(Primal, 1), (Dual, -1)])
def test_the_optimum_is_feasible_and_has_the_same_value_in_each_form(form, sign, kernel, store):
    solution = solved(kernel, store)
    qp = form(solution.problem)
    x = qp.start(solution.alpha)
    assert x @ qp.P @ x / 2 + qp.q @ x == pytest.approx(sign * solution.objective, rel=1e-10)
    assert (qp.G @ x <= qp.h + 1e-10).all()
    assert np.allclose(qp.A @ x, 0)
    assert ((qp.lower <= x) & (x <= qp.upper)).all()


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_root_gives_the_dual_matrix(kernel):
    qp = Dual(solved(kernel).problem)
    assert np.allclose(dense(qp.root.T @ qp.root), qp.P, atol=1e-12)


@pytest.mark.parametrize("error", [0, 1e-8, 1e-5])
def test_alpha_follows_from_an_inexact_w(error):
    solution = solved(qpsvm.Linear())
    problem = solution.problem
    alpha = multipliers_from_kkt(
        Primal(problem), problem.bounds, np.r_[solution.w + error, solution.b]
    )
    assert alpha == pytest.approx(solution.alpha, abs=1e-9 + 100 * error)
