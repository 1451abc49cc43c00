"""The search for a witness that no hard margin exists."""

from collections.abc import Callable

import numpy as np
from scipy.linalg import qr_delete, qr_insert, solve_triangular

from qpsvm.base.arrays import EPS, Floats, Indices, Matrix, dense
from qpsvm.kernels import RBF
from qpsvm.kernels.factor import affordable_rank, factor
from qpsvm.kernels.points import sample_of
from qpsvm.svm.problem import SVMProblem

QUICK_RANK = 256  # Up to here the search costs less than a solve.
_CANDIDATES = 100  # rows that are priced at each step; all rows only when none of them helps
_STEPS_PER_COLUMN = 30  # Lawson and Hanson's method mostly needs one or two.
_NEARLY_MEETING = 1e-6  # A smaller residual is worth refining; a smaller share of a weight is 0.
_REFINEMENTS = 4  # The first may only drop a stray weight, and the next mend what that leaves.
_FAIR_GAIN = 0.1  # of the squared residual. If no candidate gains so much, all rows are priced.
_NOISE = 50 * EPS  # of a residual or a weight, when all columns have length 1


def overlap_weights(
    problem: SVMProblem, most_rank: int | None, stop: Callable[[], bool]
) -> Floats | None:
    """Return a candidate for `verify_witness`, if one is found. Every row must have weight."""
    first = problem.gram.points.first_copy
    if len(contradicting := np.flatnonzero(problem.y != problem.y[first])):
        weights = np.zeros(problem.n_rows)
        weights[[contradicting[0], first[contradicting[0]]]] = 1
        return weights
    if isinstance(problem.kernel, RBF):
        return None
    features = factor(problem.gram, most_rank or affordable_rank(problem.gram), stop)
    return None if features is None else _NearestHulls(features, problem.y).solve(stop)


class _NearestHulls:
    """Minimise |sum weight y phi|^2 + |y.weight|^2 + (1 - sum weight)^2 over weights >= 0.

    This is the active-set method for non-negative least squares of Lawson and Hanson, on a QR
    factorisation. SciPy's cannot be stopped at a deadline. At most rank + 2 rows get a weight.
    """

    def __init__(self, features: Matrix, y: Floats) -> None:
        # Separability depends neither on a column's unit nor on the scale of a row's weight. The
        # unit is a typical value, so that one far row does not make all others look alike.
        sample = np.sort(abs(dense(sample_of(features, np.arange(len(y))))), axis=0)
        n_nonzero, reach = np.count_nonzero(sample, axis=0), dense(abs(features).max(axis=0))
        typical = sample[-1 - n_nonzero // 2, np.arange(len(reach))]
        self.units = 1 / np.where(typical > 0, typical, np.where(reach > 0, reach, 1))
        self.features, self.y = features, y
        self.lengths = np.sqrt((features * features) @ self.units**2 + 2)
        self.Q, self.R = np.eye(len(reach) + 2, order="F"), np.zeros((len(reach) + 2, 0), order="F")
        self.members: list[int] = []
        self.weights = np.zeros(0)

    def solve(self, stop: Callable[[], bool]) -> Floats | None:
        candidates: Indices = np.zeros(0, int)
        columns: Floats = np.zeros((0, len(self.Q)))
        for _ in range(_STEPS_PER_COLUMN * len(self.Q)):
            count = len(self.members)
            residual = self.Q[:, count:] @ self.Q[-1, count:]  # The target is (0, ..., 0, 1).
            size = float(np.linalg.norm(residual))
            if size <= _NOISE:
                return self._row_weights()
            gains = columns @ residual
            if not gains.max(initial=0) > max(_NOISE * size, _FAIR_GAIN * size**2):
                candidates = self._best_rows(residual)
                columns = self._columns(candidates)
                gains = columns @ residual
            if stop() or not gains.max() > _NOISE * size:
                return self._row_weights()  # It may still be near enough for the verifier.
            best = int(gains.argmax())
            self._admit(int(candidates[best]), columns[best])
            columns[best] = 0
        return None

    def _best_rows(self, residual: Floats) -> Indices:
        gains = (
            self.y * (self.features @ (self.units * residual[:-2]) + residual[-2]) + residual[-1]
        )
        gains[self.members] = -np.inf
        count = min(_CANDIDATES, len(gains))
        return np.argpartition(-gains / self.lengths, count - 1)[:count]

    def _columns(self, rows: Indices) -> Floats:
        y = self.y[rows, None]
        columns = np.hstack([dense(self.features[rows]) * self.units * y, y, np.ones_like(y)])
        columns[np.isin(rows, self.members)] = 0
        return columns / self.lengths[rows, None]

    def _admit(self, row: int, column: Floats) -> None:
        """Add a row, and go towards the members' optimum, dropping those whose weight reaches 0."""
        options = {"which": "col", "check_finite": False}
        self.Q, self.R = qr_insert(
            self.Q, self.R, column.copy(), len(self.members), overwrite_qru=True, **options
        )
        self.members, self.weights = [*self.members, row], np.append(self.weights, 0)
        while self.members:
            count = len(self.members)
            best = solve_triangular(self.R[:count], self.Q[-1, :count], check_finite=False)
            if best.min() > 0:
                self.weights = best
                return
            reach = np.where(
                best <= 0, self.weights / np.maximum(self.weights - best, 1e-300), np.inf
            )
            blocker = int(reach.argmin())
            self.weights = np.delete(self.weights + reach[blocker] * (best - self.weights), blocker)
            self.Q, self.R = qr_delete(self.Q, self.R, blocker, overwrite_qr=True, **options)
            del self.members[blocker]

    def _row_weights(self) -> Floats:
        """Drop the weights that are only rounding, and make the others right to their own size."""
        weights = np.zeros(len(self.y))
        rows = np.array(self.members, int)[self.weights > _NOISE]
        weights[rows] = self.weights[self.weights > _NOISE] / self.lengths[rows]
        if np.linalg.norm(self.Q[-1, len(self.members) :]) < _NEARLY_MEETING:
            for _ in range(_REFINEMENTS):
                _refine(self.features, self.y, weights)
        return weights


def _refine(features: Matrix, y: Floats, weights: Floats) -> None:
    """Change each weight by a share of itself, so that the terms of every column cancel.

    As in `verify_witness`, the rows are taken about the heaviest one, which keeps its weight.
    """
    rows = np.argsort(-weights)[: np.count_nonzero(weights)]
    X = dense(features[rows])
    terms = np.column_stack([X - X[0], np.ones(len(rows))]).T * (y * weights)[rows]
    sizes = abs(terms).sum(axis=1)
    terms = terms[sizes > 0] / sizes[sizes > 0, None]
    if abs(terms.sum(axis=1)).max() > _NOISE:
        kept = 1 - np.linalg.lstsq(terms[:, 1:], terms.sum(axis=1))[0]
        weights[rows[1:]] *= np.where(kept > _NEARLY_MEETING, kept, 0)
