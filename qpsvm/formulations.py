"""An SVM as a standard quadratic programme, in its primal or its dual form, and the way back.

    minimise x.P x / 2 + q.x   subject to   G x <= h,   A x = b,   lower <= x <= upper

Multipliers have the signs of the Lagrangian  x.P x / 2 + q.x + z.(G x - h) + nu.(A x - b), z >= 0.

Both forms are written from the signed dual, `problem.dual`, so they serve all five models. Each of
its variables has a sign: beta = sign * a with 0 <= a <= bound. For classification the sign is the
label and a is alpha. Regression has two variables for each row, one of either sign.
"""

import math
from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.lazy import cached_property
from qpsvm.dual.levels import best_levels
from qpsvm.kernels.factor import check_has_factor, explicit_width, factor
from qpsvm.qp.problem import QP
from qpsvm.svm.problem import SVMProblem

# A primal with this share of entries in G, as a kernel's factor gives it, is stored dense. A solver
# that has both a dense and a sparse method would otherwise take the far slower one.
_DENSE_SHARE = 0.2


class Point(NamedTuple):
    """An answer in the SVM's terms."""

    alpha: Floats
    b: float | None
    w: Floats | None


class Size(NamedTuple):
    """How large a QP is. It can be known before the QP is built."""

    variables: int
    constraints: int
    entries: int


def feature_count(problem: SVMProblem) -> int:
    """Return an upper bound on the columns of a form's features, without computing them."""
    width = explicit_width(problem.gram)
    return int(width if problem.linear else min(width, problem.n_rows))


def feature_entries(problem: SVMProblem) -> int:
    """Return an upper bound on the entries that a form's features store."""
    per_row = problem.X.size / problem.n_rows if problem.linear else feature_count(problem)
    return int(per_row * len(problem.dual.rows))


class Form(ABC):
    """What the forms share: the signed dual's variables, and the arrays of a QP."""

    P: Matrix
    q: Floats
    G: Matrix
    h: Floats
    A: Matrix
    b: Floats
    lower: Floats
    upper: Floats

    def __init__(self, problem: SVMProblem) -> None:
        if problem.linear and problem.gram.origin.any():  # b must be about zero, not the origin.
            gram = problem.gram.changed(problem.X, problem.kernel)
            rest = problem.sample_weight, problem.parameters, problem.classes
            problem = problem.on_gram(gram, problem.y, *rest)
        self.problem, self.dual = problem, problem.dual
        self.signs, self.bounds = self.dual.sign, self.dual.bounds
        # One line for each group of variables, holding their signs.
        in_group = self.dual.group == np.arange(len(self.dual.totals))[:, None]
        self.group_signs = np.where(in_group, self.signs, 0.0)

    @cached_property
    def features(self) -> Matrix:
        """phi(x) of each variable's row. With a kernel, phi is a factor of K."""
        gram = self.dual.gram
        check_has_factor(gram)
        phi: Matrix = gram.X if self.problem.linear else factor(gram)
        return phi[self.dual.rows]

    @cached_property
    def signed_features(self) -> Matrix:
        return sp.diags_array(self.signs) @ self.features

    def as_qp(self) -> QP:
        """Return the form as a `QP`, which any QP backend takes."""
        return QP.unchecked(self.P, self.q, self.G, self.h, self.A, self.b, self.lower, self.upper)

    def point(self, a: Floats, intercepts: Floats | None, w: Floats | None = None) -> Point:
        """Return the SVM's answer, from the unsigned variables and one intercept for each group."""
        problem = self.problem
        b = None if intercepts is None else float(problem.intercept_of(intercepts))
        return Point(problem.alpha_of(self.signs * a), b, w if problem.linear else None)

    @staticmethod
    @abstractmethod
    def size(problem: SVMProblem) -> Size:
        """Return how large the QP would be, without building it."""

    @abstractmethod
    def start(self, alpha: Floats) -> Floats:
        """Return the x that goes with this alpha."""

    @abstractmethod
    def read(self, x: Floats, z: Floats | None = None, nu: Floats | None = None) -> Point:
        """Return alpha, b and w, from x and the multipliers z of G and nu of A."""


class Primal(Form):
    """The primal QP, with x = (w, b, xi).

    For classification it minimises |w|^2/2 + C.xi with y (w.phi + b) >= 1 - xi and xi >= 0. The
    hard margin has no xi, and the nu models have two intercepts. The multipliers of G are alpha.

    Parameters
    ----------
    problem : any of the five SVM problems

    Examples
    --------
    >>> import qpsvm
    >>> form = Primal(qpsvm.Problem([[0.0], [2.0]], [-1, 1]))
    >>> solution = qpsvm.solve(form.as_qp())
    >>> form.read(solution.x, solution.z).alpha.round(6)
    array([0.5, 0.5])
    """

    def __init__(self, problem: SVMProblem) -> None:
        super().__init__(problem)
        n_constraints, self.width = self.signed_features.shape
        costs = np.zeros(0) if problem.hard_margin else self.bounds
        self.q = np.r_[np.zeros(self.width), self.dual.totals, costs]
        n, self.n_free = len(self.q), len(self.q) - len(costs)
        self.P = sp.diags_array((np.arange(n) < self.width).astype(float), format="csc")
        blocks = self.signed_features, self.group_signs.T, sp.eye_array(n_constraints, len(costs))
        self.G = -sp.hstack([sp.csc_array(block) for block in blocks], format="csc")
        self.h = -self.signs * self.dual.target
        self.A, self.b = np.zeros((0, n)), np.zeros(0)
        self.lower = np.r_[np.full(self.n_free, -math.inf), np.zeros(len(costs))]
        self.upper = np.full(n, math.inf)

    @staticmethod
    def size(problem: SVMProblem) -> Size:
        n = len(problem.dual.rows)
        return Size(feature_count(problem) + 2 + n, n, feature_entries(problem) + 2 * n)

    def as_qp(self) -> QP:
        if self.G.nnz < _DENSE_SHARE * math.prod(self.G.shape):
            return super().as_qp()
        P, G = self.P.toarray(), self.G.toarray()
        return QP.unchecked(P, self.q, G, self.h, lb=self.lower, ub=self.upper)

    def start(self, alpha: Floats) -> Floats:
        w = self.features.T @ self.problem.beta_of(alpha)
        scores = self.features @ w
        intercepts = best_levels(self.dual.variables, scores, None)
        losses = self.signs * (self.dual.target - scores - intercepts[self.dual.group])
        slacks = np.maximum(0, losses)
        return np.r_[w, intercepts, slacks][: len(self.q)]

    def read(self, x: Floats, z: Floats | None = None, nu: Floats | None = None) -> Point:
        a = np.zeros(len(self.h)) if z is None else z
        return self.point(a, x[self.width : self.n_free], x[: self.width])


class Dual(Form):
    """The dual QP, with one variable for each row, or two for regression.

    For classification x is alpha, and it minimises |sum alpha y phi|^2/2 - sum alpha with
    y.alpha = 0 and 0 <= alpha <= C. The multiplier of A is b. The nu models have two rows in A.

    Parameters
    ----------
    problem : any of the five SVM problems

    Examples
    --------
    >>> import qpsvm
    >>> form = Dual(qpsvm.Problem([[0.0], [2.0]], [-1, 1]))
    >>> solution = qpsvm.solve(form.as_qp())
    >>> form.read(solution.x, nu=solution.y).alpha.round(6)
    array([0.5, 0.5])
    """

    def __init__(self, problem: SVMProblem) -> None:
        super().__init__(problem)
        n = len(self.signs)
        self.q = -self.signs * self.dual.target
        self.G, self.h = np.zeros((0, n)), np.zeros(0)
        self.A, self.b = self.group_signs, np.array(self.dual.totals, float)
        self.lower, self.upper = np.zeros(n), self.bounds

    @staticmethod
    def size(problem: SVMProblem) -> Size:
        n = len(problem.dual.rows)
        return Size(n, len(problem.dual.totals), n * n)

    @cached_property
    def P(self) -> Floats:
        K, rows = self.dual.gram.matrix(), self.dual.rows
        if not np.array_equal(rows, np.arange(len(K))):
            K = K[np.ix_(rows, rows)]
        P = K * self.signs
        P *= self.signs[:, None]
        return P

    @property
    def root(self) -> Matrix:
        """R with P = R^T R, for solvers that gain from a low rank."""
        return self.signed_features.T

    def start(self, alpha: Floats) -> Floats:
        return self.signs * self.problem.beta_of(alpha)

    def read(self, x: Floats, z: Floats | None = None, nu: Floats | None = None) -> Point:
        return self.point(x[: len(self.signs)], None if nu is None else nu[: len(self.b)])


class FactoredDual(Dual):
    """The dual as `sum_squares(R @ x)` states it in a modelling language, where R is thin.

    The variables v = R x are added, and |v|^2 takes the place of x.P x, so P is never formed.
    """

    @staticmethod
    def _is_thin(problem: SVMProblem) -> bool:
        return 2 * feature_entries(problem) < len(problem.dual.rows) ** 2

    @staticmethod
    def size(problem: SVMProblem) -> Size:
        size, rank = Dual.size(problem), feature_count(problem)
        if not FactoredDual._is_thin(problem):
            return size
        return Size(size.variables + rank, size.constraints + rank, feature_entries(problem))

    def as_qp(self) -> QP:
        if not self._is_thin(self.problem):
            return super().as_qp()
        rank, n = self.root.shape
        zeros, infinities = np.zeros(rank), np.full(rank, math.inf)
        blocks = [[sp.csc_array(self.A), None], [sp.csc_array(self.root), -sp.eye_array(rank)]]
        return QP.unchecked(
            sp.diags_array(np.r_[np.zeros(n), np.ones(rank)]),
            np.r_[self.q, zeros],
            A=sp.block_array(blocks, format="csc"),
            b=np.r_[self.b, zeros],
            lb=np.r_[self.lower, -infinities],
            ub=np.r_[self.upper, infinities],
        )
