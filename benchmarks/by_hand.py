"""The careful cvxpy and cvxopt calls that a user would write, for labels of -1 and +1."""

from typing import Any

import cvxopt
import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel

from qpsvm.base.arrays import Floats, Matrix

C, GAMMA = 1.0, 0.02
Options = dict[str, Any]


def cvxpy_primal(X: Floats, y: Floats, options: Options) -> None:
    n, d = X.shape
    w, b, xi = cp.Variable(d), cp.Variable(), cp.Variable(n, nonneg=True)
    margins = cp.multiply(y, X @ w + b) >= 1 - xi
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), [margins]).solve(**options)


def cvxpy_hinge(X: Floats, y: Floats, options: Options) -> None:
    w, b = cp.Variable(X.shape[1]), cp.Variable()
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss)).solve(**options)


def cvxpy_dual(X: Floats, y: Floats, options: Options, rbf: bool = False) -> None:
    alpha = cp.Variable(len(y))
    if rbf:
        square = cp.quad_form(alpha, cp.psd_wrap(rbf_kernel(X, gamma=GAMMA) * np.outer(y, y)))
    else:
        square = cp.sum_squares((X.T * y) @ alpha)
    constraints = [alpha >= 0, alpha <= C, y @ alpha == 0]
    cp.Problem(cp.Minimize(square / 2 - cp.sum(alpha)), constraints).solve(**options)


def sparse(matrix: Matrix) -> Any:
    matrix = sp.csc_array(matrix).tocoo()
    return cvxopt.spmatrix(matrix.data, matrix.row.tolist(), matrix.col.tolist(), matrix.shape)


def cvxopt_primal(X: Floats, y: Floats, options: Options) -> None:
    n, d = X.shape
    P = sparse(sp.diags_array(np.r_[np.ones(d), np.zeros(n + 1)]))
    margins = sp.csc_array(-y[:, None] * np.c_[X, np.ones(n)])
    G = sparse(sp.block_array([[margins, -sp.eye_array(n)], [None, -sp.eye_array(n)]]))
    q, h = np.r_[np.zeros(d + 1), np.full(n, C)], np.r_[-np.ones(n), np.zeros(n)]
    options = options | {"show_progress": False}
    cvxopt.solvers.qp(P, cvxopt.matrix(q), G, cvxopt.matrix(h), options=options)


def cvxopt_dual(X: Floats, y: Floats, options: Options, rbf: bool = False) -> None:
    n = len(y)
    K = rbf_kernel(X, gamma=GAMMA) if rbf else X @ X.T
    P, q, h, A, b = map(
        cvxopt.matrix,
        [K * np.outer(y, y), -np.ones(n), np.r_[np.zeros(n), np.full(n, C)], y[None], 0.0],
    )
    G = sparse(sp.vstack([-sp.eye_array(n), sp.eye_array(n)]))
    cvxopt.solvers.qp(P, q, G, h, A, b, options=options | {"show_progress": False})
