"""What our adapters add to a careful hand-written cvxopt or cvxpy call, on 1,000 rows of Spambase.

    python benchmarks/adapters.py [BACKEND ...]

Both sides use the same solver settings. Ours counts `Problem`, building, solving and reading the
answer; polishing and verifying, which the hand-written call lacks, are left out.
"""

import sys
import time
from functools import partial

import cvxopt
import cvxpy as cp
import numpy as np
import scipy.sparse as sp
from sklearn.metrics.pairwise import rbf_kernel

import qpsvm

X, y = qpsvm.load_spambase(n=1000, seed=0, scale="standard")
# Centring brings back the zeros that scaling filled in, which would flatter us. Noise prevents it.
X = X + np.random.default_rng(0).normal(0, 0.1, X.shape)
n, d = X.shape
C, GAMMA = 1.0, 0.02


def cvxpy_primal(options):
    w, b, xi = cp.Variable(d), cp.Variable(), cp.Variable(n, nonneg=True)
    margins = cp.multiply(y, X @ w + b) >= 1 - xi
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * cp.sum(xi)), [margins]).solve(**options)


def cvxpy_hinge(options):
    w, b = cp.Variable(d), cp.Variable()
    loss = cp.sum(cp.pos(1 - cp.multiply(y, X @ w + b)))
    cp.Problem(cp.Minimize(cp.sum_squares(w) / 2 + C * loss)).solve(**options)


def cvxpy_dual(options, rbf=False):
    alpha = cp.Variable(n)
    if rbf:
        square = cp.quad_form(alpha, cp.psd_wrap(rbf_kernel(X, gamma=GAMMA) * np.outer(y, y)))
    else:
        square = cp.sum_squares((X.T * y) @ alpha)
    constraints = [alpha >= 0, alpha <= C, y @ alpha == 0]
    cp.Problem(cp.Minimize(square / 2 - cp.sum(alpha)), constraints).solve(**options)


def sparse(matrix):
    matrix = sp.csc_array(matrix).tocoo()
    return cvxopt.spmatrix(matrix.data, matrix.row.tolist(), matrix.col.tolist(), matrix.shape)


def cvxopt_primal(options):
    P = sparse(sp.diags_array(np.r_[np.ones(d), np.zeros(n + 1)]))
    margins = sp.csc_array(-y[:, None] * np.c_[X, np.ones(n)])
    G = sparse(sp.block_array([[margins, -sp.eye_array(n)], [None, -sp.eye_array(n)]]))
    q, h = np.r_[np.zeros(d + 1), np.full(n, C)], np.r_[-np.ones(n), np.zeros(n)]
    options = options | {"show_progress": False}
    cvxopt.solvers.qp(P, cvxopt.matrix(q), G, cvxopt.matrix(h), options=options)


def cvxopt_dual(options, rbf=False):
    K = rbf_kernel(X, gamma=GAMMA) if rbf else X @ X.T
    P, q, h, A, b = map(
        cvxopt.matrix,
        [K * np.outer(y, y), -np.ones(n), np.r_[np.zeros(n), np.full(n, C)], y[None] * 1.0, 0.0],
    )
    G = sparse(sp.vstack([-sp.eye_array(n), sp.eye_array(n)]))
    cvxopt.solvers.qp(P, q, G, h, A, b, options=options | {"show_progress": False})


def through_qpsvm(backend, kernel):
    began = time.perf_counter()
    solution = qpsvm.solve(qpsvm.Problem(X, y, C, kernel), backend)
    seconds = time.perf_counter() - began - solution.timings.polish - solution.timings.verify
    return seconds, dict(solution.options)


RACES = [
    ("cvxpy-primal", qpsvm.Linear(), cvxpy_primal),
    ("cvxpy-hinge", qpsvm.Linear(), cvxpy_hinge),
    ("cvxpy-dual", qpsvm.Linear(), cvxpy_dual),
    ("cvxpy-dual", qpsvm.RBF(GAMMA), partial(cvxpy_dual, rbf=True)),
    ("cvxopt-primal", qpsvm.Linear(), cvxopt_primal),
    ("cvxopt-dual", qpsvm.Linear(), cvxopt_dual),
    ("cvxopt-dual", qpsvm.RBF(GAMMA), partial(cvxopt_dual, rbf=True)),
]

if __name__ == "__main__":
    print(f"{'backend':15}{'kernel':8}{'qpsvm':>9}{'by hand':>9}{'ratio':>7}")
    for backend, kernel, by_hand in RACES:
        if sys.argv[1:] and backend not in sys.argv:
            continue
        times = []
        for _ in range(3):
            ours, options = through_qpsvm(backend, kernel)
            began = time.perf_counter()
            by_hand(options)
            times.append((ours, time.perf_counter() - began))
        ours, theirs = np.min(times, axis=0)
        print(f"{backend:15}{kernel.name:8}{ours:8.3f}s{theirs:8.3f}s{ours / theirs:7.2f}")
