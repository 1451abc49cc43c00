"""How far apart two answers to an SVM are, and whether the optimum leaves room for that.

The objective and w are unique. b is free where no row is held on the margin, and alpha is free
along the null space of the rows (phi, 1) that are on it. For regression the margin is the edge of
the tube, and for a one-class model the boundary.
"""

import math
from collections.abc import Mapping

import numpy as np

from qpsvm.base.arrays import Floats, Indices, dense
from qpsvm.base.lazy import cached_property
from qpsvm.comparison.differences import Difference, Pair, ratio
from qpsvm.kernels.factor import factor
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.points import restricted
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.problem import SVMProblem

# Rows are dependent if a singular value is this small beside the spread of the data. Moving alpha
# along such a direction changes the dual by its square, which no certificate resolves.
_DEPENDENT = 1e-4
_ZERO_ALPHA = 1e-8  # beside its natural size; it then moves f by less than any usual tolerance


class SVMPair(Pair[SVMCertificate]):
    def __init__(
        self, problem: SVMProblem, answers: Mapping[str, SVMCertificate], tol: float
    ) -> None:
        super().__init__(answers, tol)
        self.problem = problem
        self.used = np.flatnonzero(problem.bounds)
        self.step = problem.coefficients(self.worse.alpha - self.better.alpha)
        self.unit = self.better.unit  # the size of f, in which b and f are compared

    def differences(self) -> list[Difference]:
        better, worse, tol = self.better, self.worse, self.tol
        with np.errstate(all="ignore"):  # A wild answer overflows, and then disagrees.
            shift = (worse.centred_b - better.centred_b) / self.unit
            moves = (worse.values - better.values)[self.used] / self.unit
            objective = self._relative(better.primal, worse.primal)
            w_step = None if better.w is None or worse.w is None else worse.w - better.w
            w = ratio(self._v_distance if w_step is None else math.hypot(*w_step), self._w_size)
            alpha = ratio(float(abs(self.step).max()), self._alpha_size)
            free_b = self._why_b_is_free() if w <= tol else ""
            only_b = free_b if abs(moves - shift).max() <= tol else ""
            free_alpha = self._why_alpha_is_free() if alpha > tol else ""
        return [
            self.judged("objective", objective),
            self.judged("w", w),
            self.judged("b", abs(shift), free_b),
            self.judged("alpha", alpha, free_alpha),
            self.judged("decision", float(abs(moves).max()), only_b),
        ]

    def _relative(self, first: float, second: float) -> float:
        """The relative difference of two objectives."""
        if first == second:
            return 0.0
        return ratio(
            abs(first - second), max(abs(first), abs(second), self.unit * self._least_alpha)
        )

    @cached_property
    def _largest_alpha(self) -> float:
        return float(max(abs(self.better.alpha).max(), abs(self.worse.alpha).max()))

    @cached_property
    def _least_alpha(self) -> float:
        """Zero, unless both alpha are zero up to rounding, as when the tube holds every row.

        Differences are then measured against the alpha that would move f by one unit.
        """
        moves_f = self.unit / self._spread**2 if self._spread else math.inf
        natural = min(moves_f, float(self.problem.bounds.max()))
        is_zero = self._largest_alpha < _ZERO_ALPHA * natural < math.inf
        return natural if is_zero else 0.0

    @property
    def _alpha_size(self) -> float:
        return max(self._largest_alpha, self._least_alpha)

    @cached_property
    def _spread(self) -> float:
        """The root mean square distance in feature space from one row to the others."""
        gram, first = self.problem.gram, self.used[:1]
        products = gram.times(self.used, first, np.ones(1))
        squares = gram.diagonal[self.used] + gram.diagonal[first] - 2 * products
        return math.sqrt(max(0.0, squares.mean()))

    @cached_property
    def _w_size(self) -> float:
        """|w|, unless w is zero: too small to move a margin, and cancelled out of its terms."""
        size = max(self.better.w_norm, self.worse.w_norm)
        if not self._spread:  # All rows are one point, so w means nothing.
            return math.inf
        if not math.isfinite(self.better.w_norm + self.worse.w_norm):  # It overflowed.
            return 0.0
        total = max(float(abs(self.better.alpha).sum()), self._least_alpha)
        natural = min(self.unit / self._spread, total * self._spread)
        return natural if size < self.tol * natural else size

    @cached_property
    def _v_distance(self) -> float:
        """The distance between the two sums of alpha y phi."""
        gram, step = self.problem.gram, self.step
        if self.problem.linear:
            return math.hypot(*gram.combine(step))
        if abs(step) @ gram.rounding(step) <= (0.01 * self.tol * self._w_size) ** 2:
            return math.sqrt(abs(step @ gram.product(step)))
        return math.sqrt(abs(step @ gram.extended_product(step, gram.all_rows)[0]))

    def _why_b_is_free(self) -> str:
        low, high = self.better.b_interval
        offsets = 0, self.worse.centred_b - self.better.centred_b
        room = self.unit * self.tol / 2
        inside = all(low - room <= self.better.b + offset <= high + room for offset in offsets)
        if self.problem.hard_margin or not inside:
            return ""
        return f"every b in [{low:.6g}, {high:.6g}] is optimal"

    def _why_alpha_is_free(self) -> str:
        """Show that the step from one alpha to the other stays among the optima."""
        limit = self.tol * self._alpha_size
        feasible = all(
            answer.conditions[name].residual <= self.tol
            for answer in (self.better, self.worse)
            for name in ("box", "balance")
        )
        on_margin = (abs(self.better.margins - 1) <= self.tol) & (self.problem.bounds > 0)
        if not (
            feasible
            and self._relative(self.better.dual, self.worse.dual) <= self.tol
            and abs(self.step[~on_margin]).max(initial=0) <= limit
            and self._v_distance <= self.tol * self._w_size
        ):
            return ""
        rows = np.flatnonzero(on_margin & (abs(self.step) > 1e-3 * limit))
        copies = self.problem.gram.first_copy[rows]
        if abs(np.bincount(copies, self.step[rows])).max() <= limit:
            return "equal rows on the margin share their alpha in any way"
        basis = self._row_space(rows)
        if abs(basis @ (basis.T @ self.step[rows])).max() > limit:
            return ""
        return f"{len(rows)} rows on the margin are dependent, of rank {basis.shape[1]}"

    def _row_space(self, rows: Indices) -> Floats:
        """An orthonormal basis of the moves of these rows' alpha that change v or its sum."""
        X, kernel = self.problem.gram.X, self.problem.kernel
        features = factor(Gram(restricted(X, kernel, rows), kernel))
        assert features is not None
        features = dense(features)
        vectors, values, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
        level = np.full(len(rows), 1 / math.sqrt(len(rows)))
        return np.column_stack([level, vectors[:, values > _DEPENDENT * self._spread]])
