import numpy as np
import pytest
import scipy.sparse as sp

import qpsvm
from qpsvm.base.arrays import dense
from qpsvm.formulations import Dual, FactoredDual, Primal

KERNELS = [qpsvm.Linear(), qpsvm.Polynomial(2, 0.5, 1), qpsvm.RBF(0.5)]
MODELS = {
    "c-svc": lambda X, f, **more: qpsvm.Problem(X, f > 3.3, 2.0, **more),
    "nu-svc": lambda X, f, **more: qpsvm.NuProblem(X, f > 3.3, 0.7, **more),
    "epsilon-svr": lambda X, f, **more: qpsvm.RegressionProblem(X, f, 2.0, 0.3, **more),
    "nu-svr": lambda X, f, **more: qpsvm.NuRegressionProblem(X, f, 2.0, 0.4, **more),
    "one-class": lambda X, f, **more: qpsvm.OneClassProblem(X, 0.3, **more),
}


def solved(model, kernel, store=np.asarray):
    rng = np.random.default_rng(0)
    X = rng.normal(3, size=(30, 3))
    f, weights = X[:, 0] + rng.normal(size=30) / 2, rng.uniform(1, 2, 30) * (np.arange(30) != 4)
    return qpsvm.solve(MODELS[model](store(X), f, kernel=kernel, sample_weight=weights), tol=1e-11)


@pytest.mark.parametrize("store", [np.asarray, sp.csr_array])
@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("model", MODELS)
def test_the_optimum_is_feasible_and_has_the_same_value_in_each_form(model, kernel, store):
    solution = solved(model, kernel, store)
    for form, sign in (Primal, 1), (Dual, -1):
        qp = form(solution.problem)
        x = qp.start(solution.alpha)
        assert x @ qp.P @ x / 2 + qp.q @ x == pytest.approx(sign * solution.objective, rel=1e-8)
        assert (qp.G @ x <= qp.h + 1e-9).all()
        assert np.allclose(qp.A @ x, qp.b)
        assert ((qp.lower <= x) & (x <= qp.upper * (1 + 1e-12))).all()


@pytest.mark.parametrize("form", [Primal, Dual, FactoredDual])
@pytest.mark.parametrize("model", MODELS)
def test_the_answer_to_a_form_reads_back_as_the_svms_on_rows_that_are_off_centre(model, form):
    problem = solved(model, qpsvm.Linear()).problem
    qp = form(problem)
    found = qpsvm.solve(qp.as_qp(), tol=1e-10)
    assert qpsvm.verify(problem, *qp.read(found.x, found.z, found.y), tol=1e-7).ok


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
def test_the_root_gives_the_dual_matrix(kernel):
    qp = Dual(solved("nu-svr", kernel).problem)
    assert np.allclose(dense(qp.root.T @ qp.root), qp.P, atol=1e-9)
