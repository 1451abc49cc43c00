"""The five models on generated hazards, and their gap in 80 digits, sharing no code with qpsvm."""

from decimal import Decimal, localcontext

import numpy as np

import qpsvm
from qpsvm.base.arrays import dense
from tests.hazards import exact, exact_kernel, hazardous_problem

OTHER_KINDS = "nu-svc", "epsilon-svr", "nu-svr", "one-class"


def build(kind, X, y, targets, C, nu, epsilon, kernel, weights=None):
    if kind == "c-svc":
        return qpsvm.Problem(X, y, C, kernel, weights)
    if kind == "nu-svc":
        return qpsvm.NuProblem(X, y, nu, kernel, weights)
    if kind == "epsilon-svr":
        return qpsvm.RegressionProblem(X, targets, C, epsilon, kernel, weights)
    if kind == "nu-svr":
        return qpsvm.NuRegressionProblem(X, targets, C, nu, kernel, weights)
    return qpsvm.OneClassProblem(X, nu, kernel, weights)


def hazardous(kind, seed, most_rows):
    """The hazards of a classification problem, with targets in odd units and at an offset."""
    base, rng = hazardous_problem(seed, most_rows)[0], np.random.default_rng([seed, 1])
    weights, unit = base.sample_weight, rng.choice([1e-6, 1, 1, 1e9])
    targets = base.y + rng.choice([0, 0.3, 2]) * rng.normal(size=base.n_rows)
    targets = unit * (targets + rng.choice([0, 0, 1e7]))
    share = min(weights[base.y > 0].sum(), weights[base.y < 0].sum()) / weights.sum()
    nu = rng.choice([0.03, 0.3, 0.8, 1]) * (2 * share if kind == "nu-svc" else 1)
    C = unit * 10.0 ** rng.uniform(-6, 6) / (base.gram.diagonal.mean() or 1)
    epsilon = unit * rng.choice([0, 0.1, 1, 30])
    return build(kind, base.X, base.y, targets, C, nu, epsilon, base.kernel, weights)


def exact_values(solution):
    """Return the primal value of w and b, with the best rho or epsilon, and alpha's dual value."""
    problem, kind = solution.problem, solution.problem.kind
    with localcontext(prec=80):
        X, y, weights = exact(dense(problem.X)), exact(problem.y), exact(problem.sample_weight)
        C, nu, epsilon = (Decimal(problem.parameters.get(n, 1)) for n in ("C", "nu", "epsilon"))
        beta = exact(solution.alpha) * (y if kind == "nu-svc" else 1)
        # Rounding leaves a sum off by an ulp, which an offset would magnify.
        total = nu * weights.sum() if kind == "one-class" else 0
        beta[abs(beta).argmax()] += total - beta.sum()
        if problem.linear:
            w, v = exact(solution.w), beta @ X
            scores, w_square, v_square = X @ w, w @ w, v @ v
        else:
            scores = exact_kernel(problem.kernel, X, np.arange(len(y))) @ beta
            w_square = v_square = beta @ scores

        def least(kinks, slope):
            """The least over t of slope t + the weighted sum of max(0, kink - t)."""
            return min(slope * t + weights @ np.maximum(0, kinks - t) for t in kinks)

        if kind == "one-class":
            loss, gain = least(-scores, total), 0
        elif kind == "epsilon-svr":
            kinks = np.r_[y - scores - epsilon, y - scores + epsilon]
            loss = C * min(weights @ np.maximum(0, abs(y - scores - b) - epsilon) for b in kinks)
            gain = y @ beta - epsilon * abs(beta).sum()
        elif kind == "nu-svr":
            half = nu * weights.sum() / 2
            loss, gain = C * (least(y - scores, half) + least(scores - y, half)), y @ beta
        else:
            half, every, loss, gain = nu * weights.sum() / 2, weights, 0, 0
            for label in -1, 1:
                weights = every[y == label]
                loss += least(-label * scores[y == label], half)
        return w_square / 2 + loss, gain - v_square / 2
