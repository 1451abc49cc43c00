"""The primal and the dual as standard quadratic programmes, and the way back from each.

    minimise x.P x / 2 + q.x   subject to   G x <= h,   A x = 0,   lower <= x <= upper

Multipliers have the signs of the Lagrangian  x.P x / 2 + q.x + z.(G x - h) + nu.(A x),  z >= 0.
"""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix, dense
from qpsvm.dual.feasibility import best_intercepts
from qpsvm.kernels.factor import explicit_width, factor
from qpsvm.svm.classification import Problem


class Point(NamedTuple):
    """An answer in the SVM's terms."""

    alpha: Floats
    b: float | None
    w: Floats | None


def features(problem: Problem) -> Matrix:
    """Rows phi(x), or any others with the same inner products."""
    return problem.gram.X if problem.linear else factor(problem.gram)


def feature_count(problem: Problem) -> int:
    """An upper bound on the columns of `features`, known without computing them."""
    width = explicit_width(problem.gram)
    return int(width if problem.linear else min(width, problem.n_rows))


def feature_entries(problem: Problem) -> int:
    """An upper bound on the entries that `features` stores."""
    return problem.X.size if problem.linear else problem.n_rows * feature_count(problem)


class Primal:
    """x = (w, b, xi): minimise |w|^2/2 + C.xi with y (w.phi + b) >= 1 - xi and xi >= 0.

    The hard margin has no xi. The multipliers of G are alpha.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem, self.features = problem, features(problem)
        y, (n_rows, self.width) = problem.y, self.features.shape
        costs = np.zeros(0) if problem.hard_margin else problem.bounds
        self.q = np.r_[np.zeros(self.width + 1), costs]
        self.P = sp.diags_array((np.arange(len(self.q)) < self.width).astype(float), format="csc")
        blocks = self.features * -y[:, None], -y[:, None], -sp.eye_array(n_rows, len(costs))
        self.G = sp.hstack([sp.csc_array(block) for block in blocks], format="csc")
        self.h = -np.ones(n_rows)
        self.A = np.zeros((0, len(self.q)))
        self.lower = np.r_[np.full(self.width + 1, -math.inf), np.zeros(len(costs))]
        self.upper = np.full(len(self.q), math.inf)

    def start(self, alpha: Floats) -> Floats:
        """The x that goes with this alpha."""
        y = self.problem.y
        w = self.features.T @ (y * alpha)
        scores = self.features @ w
        b = sum(best_intercepts(scores, y, self.problem.bounds)) / 2
        return np.r_[w, b, np.maximum(0, 1 - y * (scores + b))][: len(self.q)]

    def read(self, x: Floats, z: Floats | None = None, nu: Floats | None = None) -> Point:
        alpha = np.zeros(self.problem.n_rows) if z is None else z
        return Point(alpha, float(x[self.width]), x[: self.width] if self.problem.linear else None)


class Dual:
    """x = alpha: minimise |sum alpha y phi|^2/2 - sum alpha with y.alpha = 0 and 0 <= alpha <= C.

    The multiplier of A is b.
    """

    def __init__(self, problem: Problem) -> None:
        self.problem = problem
        self.q = -np.ones(problem.n_rows)
        self.G, self.h = sp.csc_array((0, problem.n_rows)), np.zeros(0)
        self.A = problem.y[None]
        self.lower, self.upper = np.zeros(problem.n_rows), problem.bounds

    @cached_property
    def P(self) -> Floats:
        y = self.problem.y
        P = self.problem.gram.matrix() * y
        P *= y[:, None]
        return P

    @cached_property
    def root(self) -> Matrix:
        """R with P = R^T R, for solvers that gain from a low rank."""
        return (features(self.problem) * self.problem.y[:, None]).T

    def start(self, alpha: Floats) -> Floats:
        return alpha

    def read(self, x: Floats, z: Floats | None = None, nu: Floats | None = None) -> Point:
        return Point(x, None if nu is None else float(nu[0]), None)


Form = Primal | Dual


def alpha_from_kkt(phi: Matrix, y: Floats, bounds: Floats, w: Floats, b: float) -> Floats:
    """Return the multipliers that go with a primal optimum which came without them.

    alpha is C inside the margin and 0 outside. On the margin it solves sum alpha y (phi, 1) =
    (w, 0) within the box. How near counts as on depends on the solver's accuracy, so several
    distances are tried, and the one that leaves the least gap is kept.
    """
    from scipy.optimize import lsq_linear

    surplus = y * (phi @ w + b) - 1
    best, least, tried = np.zeros(len(y)), math.inf, -1
    for near in np.logspace(-9, -1, 5):
        rows = np.flatnonzero(abs(surplus) <= near)
        if len(rows) == tried:
            continue
        tried, alpha = len(rows), np.where(surplus < -near, bounds, 0)
        missing = np.r_[w - phi.T @ (y * alpha), -y @ alpha]
        if len(rows):
            system = np.vstack([dense(phi[rows]).T, np.ones(len(rows))]) * y[rows]
            size = max(abs(missing).max(), math.ulp(1) * bounds.max())  # BVLS has absolute tests
            box = 0, bounds[rows] / size
            found = size * lsq_linear(system, missing / size, box, "bvls", tol=1e-14).x
            alpha[rows], missing = np.clip(found, 0, bounds[rows]), missing - system @ found
        slackness = alpha @ np.maximum(surplus, 0) + (bounds - alpha) @ np.maximum(-surplus, 0)
        gap = missing[:-1] @ missing[:-1] / 2 + abs(missing[-1]) + slackness
        if gap < least:
            best, least = alpha, gap
        if gap <= 1e-10 * alpha.sum():
            break
    return best
