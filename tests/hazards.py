"""Generated problems that mix the hazards on which solvers fail, and an exact check of answers."""

import math
from decimal import Decimal, localcontext

import numpy as np
import scipy.sparse as sp

import qpsvm

exact = np.vectorize(Decimal, otypes=[object])


def hazardous_problem(seed, most_rows=2000):
    """Return the problem and the names of its hazards."""
    rng = np.random.default_rng(seed)
    n = round(math.exp(rng.uniform(math.log(2), math.log(most_rows))))
    d = round(math.exp(rng.uniform(0, math.log(80))))
    X = rng.normal(size=(n, d))
    names = [
        "lattice",
        "duplicates",
        "collinear",
        "columns",
        "units",
        "offset",
        "weights",
        "sparse",
    ]
    hazards = [name for name in names if rng.random() < 0.2]
    if "lattice" in hazards:
        X = X.round()
    if "sparse" in hazards:
        X *= rng.random((n, d)) < 0.3
    if "duplicates" in hazards:
        X = X[rng.integers(0, max(2, n // 2), n)]
    if "collinear" in hazards:
        X = np.hstack([X, X[:, :1], X @ rng.integers(-2, 3, (d, 2))])
    score = X @ rng.normal(size=X.shape[1])
    score += rng.choice([0, 0.3, 3]) * score.std() * rng.normal(size=n)
    y = np.where(score > np.quantile(score, rng.choice([0.5, 0.9])), 1, -1)
    y[[score.argmin(), score.argmax() or n - 1]] = -1, 1
    y[0] = -y[1] if len(set(y)) == 1 else y[0]
    if "columns" in hazards:
        X = X * 10.0 ** rng.uniform(-3, 3, X.shape[1])
    if "units" in hazards:
        X = X * rng.choice([1e-6, 1e5])
    kind = rng.choice(["linear", "linear", "rbf", "poly", "precomputed"])
    if "offset" in hazards and kind in ("linear", "rbf") and "sparse" not in hazards:
        X = X + 1e9 * abs(X).mean()
    weights = None
    if "weights" in hazards:
        weights = 10.0 ** rng.uniform(-4, 4, n) * (rng.random(n) > 0.1)
        weights[[y.argmin(), y.argmax()]] = 1
    gamma = 10.0 ** rng.uniform(-4, 2) / (X.var(axis=0).sum() or 1)
    kernel = {
        "linear": qpsvm.Linear(),
        "rbf": qpsvm.RBF(gamma),
        "poly": qpsvm.Polynomial(int(rng.integers(2, 5)), gamma, float(rng.integers(0, 2))),
        "precomputed": qpsvm.Precomputed(),
    }[kind]
    if kind == "precomputed":
        X = X @ X.T
    elif "sparse" in hazards:
        X = sp.csr_array(X)
    C = math.inf if rng.random() < 0.15 else 10.0 ** rng.uniform(-8, 10)
    return qpsvm.Problem(X, y, C, kernel, weights), hazards


def exact_gap(solution):
    """The relative duality gap in 80-digit arithmetic, sharing no code with the verifier."""
    problem, kernel = solution.problem, solution.problem.kernel
    with localcontext(prec=80):
        used = problem.bounds > 0
        X = exact(problem.X.toarray() if sp.issparse(problem.X) else problem.X)
        X = X[np.ix_(used, used)] if kernel.name == "precomputed" else X[used]
        y, given = exact(problem.y[used]), exact(solution.alpha[used])
        alpha = _balanced(given, y, exact(problem.bounds[used]))
        if problem.linear:
            w, v = exact(solution.w), (alpha * y) @ X
            scores, w_square, v_square = X @ w, w @ w, v @ v
        else:
            support = np.flatnonzero(solution.alpha[used])
            K = exact_kernel(kernel, X, support)
            scores, signed = K @ (given * y)[support], (alpha * y)[support]
            w_square, v_square = (given * y) @ scores, signed @ K[support] @ signed
        if problem.hard_margin:
            width = (scores[y > 0].min() - scores[y < 0].max()) / 2
            primal = w_square / (2 * width**2) if width > 0 else Decimal("NaN")
        else:
            b = Decimal(solution.certificate.centred_b)
            b -= exact(problem.gram.origin) @ w if problem.linear else 0
            slacks = np.maximum(0, 1 - y * (scores + b))
            primal = w_square / 2 + exact(problem.bounds[used]) @ slacks
        return float((primal - alpha.sum() + v_square / 2) / primal)


def _balanced(alpha, y, bounds):
    excess, room = y @ alpha, np.minimum(alpha, bounds - alpha)
    if room.sum() > abs(excess):
        return alpha - y * room * (excess / room.sum())
    heavier = y * excess > 0
    return (
        np.where(heavier, alpha * (1 - abs(excess) / alpha[heavier].sum()), alpha)
        if excess
        else alpha
    )


def exact_kernel(kernel, X, support):
    if kernel.name == "precomputed":
        return X[:, support]
    with localcontext(prec=80):
        products, gamma = X @ X[support].T, Decimal(kernel.gamma)
        if kernel.name == "poly":
            return (gamma * products + Decimal(kernel.coef0)) ** kernel.degree
        squares = (X * X).sum(axis=1)
        return np.exp(gamma * (2 * products - squares[:, None] - squares[support]))
