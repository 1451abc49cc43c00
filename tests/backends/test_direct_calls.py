"""An untuned run is the library's own: it has the iterations and the answer of a direct call."""

import clarabel
import cvxopt
import cvxpy as cp
import daqp
import highspy
import numpy as np
import osqp
import piqp
import pytest
import scipy.sparse as sp
import scs
from scipy.optimize import minimize
from sklearn.svm import SVC

import qpsvm
from qpsvm.solving.pipeline import attempt

X, Y = qpsvm.load_spambase(n=50, seed=1, scale="standard")
N, C = len(Y), 2.0
PROBLEM = qpsvm.Problem(X, Y, C, qpsvm.RBF(0.02))
P = PROBLEM.gram.matrix() * np.outer(Y, Y)
Q, ZEROS, BOUNDS = -np.ones(N), np.zeros(N), np.full(N, C)
LABELS = np.array(Y, float)[None]
AS_QP = qpsvm.QP(P, Q, A=LABELS, b=[0], lb=0, ub=C)


def by_piqp():
    solver = piqp.DenseSolver()
    solver.setup(P, Q, LABELS, np.zeros(1), x_l=ZEROS, x_u=BOUNDS)
    solver.solve()
    return solver.result.x.copy(), solver.result.info.iter


def by_clarabel():
    settings = clarabel.DefaultSettings()
    settings.verbose = False
    rows, sides = sp.csc_matrix(np.vstack([LABELS, -np.eye(N), np.eye(N)])), np.r_[0, ZEROS, BOUNDS]
    cones = [clarabel.ZeroConeT(1), clarabel.NonnegativeConeT(2 * N)]
    result = clarabel.DefaultSolver(sp.csc_matrix(P), Q, rows, sides, cones, settings).solve()
    return result.x, result.iterations


def by_osqp():
    solver, rows = osqp.OSQP(), sp.csc_matrix(np.vstack([LABELS, np.eye(N)]))
    solver.setup(sp.csc_matrix(P), Q, rows, np.r_[0, ZEROS], np.r_[0, BOUNDS], verbose=False)
    result = solver.solve(raise_error=True)
    return result.x, result.info.iter


def by_scs():
    rows = sp.csc_matrix(np.vstack([LABELS, ZEROS, -np.eye(N)]))
    data = {"P": sp.csc_matrix(P), "c": Q, "A": rows, "b": np.r_[0, 1, ZEROS]}
    result = scs.solve(data, {"z": 1, "bl": ZEROS, "bu": BOUNDS}, verbose=False)
    return result["x"], result["info"]["iter"]


def by_highs():
    solver, lower = highspy.Highs(), sp.csc_matrix(np.tril(P))
    solver.silent()
    solver.addVars(N, ZEROS, BOUNDS)
    solver.changeColsCost(N, np.arange(N), Q)
    solver.addRow(0, 0, N, np.arange(N), LABELS[0])
    solver.passHessian(N, lower.nnz, 1, lower.indptr, lower.indices, lower.data)
    solver.run()
    return solver.getSolution().col_value, solver.getInfo().qp_iteration_count


def by_daqp():
    sense = np.r_[ZEROS, 5].astype(np.intc)
    x, _, _, info = daqp.solve(P, Q, LABELS, np.r_[BOUNDS, 0], np.r_[ZEROS, 0], sense)
    return x, info["iterations"]


def by_cvxopt():
    arrays = P, Q, np.vstack([-np.eye(N), np.eye(N)]), np.r_[ZEROS, BOUNDS], LABELS, np.zeros(1)
    result = cvxopt.solvers.qp(*map(cvxopt.matrix, arrays), options={"show_progress": False})
    return np.ravel(result["x"]), result["iterations"]


def by_slsqp():
    result = minimize(
        lambda x: x @ P @ x / 2 + Q @ x,
        ZEROS,
        jac=lambda x: P @ x + Q,
        method="SLSQP",
        bounds=[(0, C)] * N,
        constraints={"type": "eq", "fun": lambda x: LABELS @ x, "jac": lambda x: LABELS},
    )
    return result.x, result.nit


def by_cvxpy():
    x = cp.Variable(N)
    objective = cp.Minimize(cp.quad_form(x, P) / 2 + Q @ x)
    model = cp.Problem(objective, [LABELS @ x == 0, x >= 0, x <= C])
    model.solve("CLARABEL")
    return x.value, model.solver_stats.num_iters


CALLS = by_piqp, by_clarabel, by_osqp, by_scs, by_highs, by_daqp, by_cvxopt, by_slsqp, by_cvxpy


def untuned(problem, backend):
    return attempt(problem, backend, polish=False, presolve=False, options={"tuned": False})


@pytest.mark.parametrize("call", CALLS)
def test_a_qp_library_runs_as_it_does_by_hand(call):
    name, (x, iterations) = call.__name__.removeprefix("by_"), call()
    on_svm, on_qp = untuned(PROBLEM, f"{name}-dual"), untuned(AS_QP, name)
    assert on_svm.iterations == on_qp.iterations == iterations > 1
    assert on_svm.alpha == pytest.approx(x, abs=1e-9)
    assert on_qp.x == pytest.approx(x, abs=1e-9)


@pytest.mark.parametrize("backend", ["libsvm", "onedal"])
def test_an_svm_library_runs_as_it_does_by_hand(backend):
    estimator = SVC if backend == "libsvm" else pytest.importorskip("sklearnex.svm").SVC
    model, ours = estimator(C=C, gamma=0.02).fit(X, Y), untuned(PROBLEM, backend)
    assert ours.iterations == np.max(model.n_iter_)
    assert np.array_equal(ours.alpha[model.support_], abs(model.dual_coef_[0]))
    assert ours.b == model.intercept_[0]
