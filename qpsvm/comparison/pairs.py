"""How far apart two answers are, and whether the optimum leaves room for that.

The objective and w are unique. b is free where no row is held on the margin, and alpha is free
along the null space of the rows (phi, 1) that are on it.
"""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from enum import StrEnum
from functools import cached_property
from itertools import groupby

import numpy as np

from qpsvm.base.arrays import Floats, Indices, dense
from qpsvm.kernels.extended import extended_product
from qpsvm.kernels.factor import factor
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.points import restricted
from qpsvm.svm.certificate import SVMCertificate
from qpsvm.svm.classification import Problem

# Rows are dependent if a singular value is this small beside the spread of the data. Moving alpha
# along such a direction changes the dual by its square, which no certificate resolves.
_DEPENDENT = 1e-4


class Verdict(StrEnum):
    AGREE = "agree"
    NOT_UNIQUE = "not unique"
    DISAGREE = "disagree"

    @property
    def mark(self) -> str:
        """What stands beside a difference in a table."""
        return {Verdict.NOT_UNIQUE: "~", Verdict.DISAGREE: "!"}.get(self, "")

    @classmethod
    def worst(cls, verdicts: Iterable[str]) -> "Verdict":
        return max(map(cls, verdicts), key=list(cls).index)


@dataclass(frozen=True)
class Difference:
    """One quantity of one pair. The objective, w and alpha are relative; the others are in
    margin units."""

    first: str
    second: str
    quantity: str  # objective, w, b, alpha or decision
    difference: float
    verdict: Verdict
    reason: str = ""
    at_fault: str = ""

    @property
    def cell(self) -> str:
        return f"{self.verdict.mark} {self.difference:.1e}".strip()

    @property
    def note(self) -> str:
        """Explains the mark, if there is one."""
        blame = f"{self.at_fault} is at fault" if self.at_fault else self.verdict
        return self.verdict.mark and f"{self.verdict.mark} {blame}: {self.reason}"


def by_pair(differences: Iterable[Difference]) -> dict[str, list[Difference]]:
    pairs = groupby(differences, lambda d: f"{d.first} / {d.second}")
    return {pair: list(found) for pair, found in pairs}


def badness(certificate: SVMCertificate) -> tuple[bool, float]:
    """Orders answers by their gap, counting what the gap is blind to: an infeasible alpha, and
    the b and scale of a hard margin. Stationarity is on another scale, and is in the gap."""
    residuals = [c.residual for name, c in certificate.conditions.items() if name != "stationarity"]
    return not certificate.ok, float(np.nan_to_num(np.max(residuals), nan=math.inf))


def _ratio(difference: float, size: float) -> float:
    if difference == 0:
        return 0.0
    return difference / size if size > 0 and math.isfinite(difference) else math.inf


class Pair:
    """Two named answers to one problem. Any fault is laid on the worse."""

    def __init__(self, problem: Problem, answers: dict[str, SVMCertificate], tol: float) -> None:
        self.problem, self.tol = problem, tol
        self.names = tuple(answers)
        better, self.worse_name = sorted(answers, key=lambda name: badness(answers[name]))
        self.better, self.worse = answers[better], answers[self.worse_name]
        self.used = np.flatnonzero(problem.bounds)
        self.step = problem.y * (self.worse.alpha - self.better.alpha)

    def differences(self) -> list[Difference]:
        better, worse, tol = self.better, self.worse, self.tol
        low, high = sorted([better.primal, worse.primal])
        shift = worse.centred_b - better.centred_b
        moves = (self.problem.y * (worse.margins - better.margins))[self.used]
        with np.errstate(all="ignore"):  # A wild answer overflows, and then disagrees.
            objective = 0.0 if low == high else _ratio(high - low, high)
            w_step = None if better.w is None or worse.w is None else worse.w - better.w
            w = _ratio(self._v_distance if w_step is None else math.hypot(*w_step), self._w_size)
            alpha = _ratio(float(abs(self.step).max()), self._alpha_size)
            free_b = self._why_b_is_free() if w <= tol else ""
            only_b = free_b if abs(moves - shift).max() <= tol else ""
            free_alpha = self._why_alpha_is_free() if alpha > tol else ""
        return [
            self._judged("objective", objective),
            self._judged("w", w),
            self._judged("b", abs(shift), free_b),
            self._judged("alpha", alpha, free_alpha),
            self._judged("decision", float(abs(moves).max()), only_b),
        ]

    def _judged(self, quantity: str, difference: float, freedom: str = "") -> Difference:
        first, second = self.names
        if difference <= self.tol:
            return Difference(first, second, quantity, difference, Verdict.AGREE)
        if freedom:
            return Difference(first, second, quantity, difference, Verdict.NOT_UNIQUE, freedom)
        reason = f"its gap is {self.worse.gap:.1e}"
        if self.worse.ok:
            reason += ", which verifies but is too wide for this problem: solve to a smaller tol"
        elif failed := [c.name for c in self.worse.failures if c.name != "gap"]:
            reason += f", and it fails {', '.join(failed)}"
        return Difference(
            first, second, quantity, difference, Verdict.DISAGREE, reason, self.worse_name
        )

    @cached_property
    def _alpha_size(self) -> float:
        return float(max(abs(self.better.alpha).max(), abs(self.worse.alpha).max()))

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
        natural = min(1 / self._spread, float(abs(self.better.alpha).sum()) * self._spread)
        return natural if size < self.tol * natural else size

    @cached_property
    def _v_distance(self) -> float:
        """The distance between the two sums of alpha y phi."""
        gram, step = self.problem.gram, self.step
        if self.problem.linear:
            return math.hypot(*gram.combine(step))
        if abs(step) @ gram.rounding(step) <= (0.01 * self.tol * self._w_size) ** 2:
            return math.sqrt(abs(step @ gram.product(step)))
        return math.sqrt(abs(step @ extended_product(gram, step, gram.all_rows)[0]))

    def _why_b_is_free(self) -> str:
        low, high = self.better.b_interval
        offsets = 0, self.worse.centred_b - self.better.centred_b
        inside = all(
            low - self.tol / 2 <= self.better.b + o <= high + self.tol / 2 for o in offsets
        )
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
            and abs(self.step[~on_margin]).max(initial=0) <= limit
            and self._v_distance <= self.tol * self._w_size
        ):
            return ""
        rows = np.flatnonzero(on_margin & (abs(self.step) > 1e-3 * limit))
        copies = self.problem.gram.points.first_copy[rows]
        if abs(np.bincount(copies, self.step[rows])).max() <= limit:
            return "equal rows on the margin share their alpha in any way"
        basis = self._row_space(rows)
        if abs(basis @ (basis.T @ self.step[rows])).max() > limit:
            return ""
        return f"{len(rows)} rows on the margin are dependent, of rank {basis.shape[1]}"

    def _row_space(self, rows: Indices) -> Floats:
        """An orthonormal basis of the moves of these rows' alpha that change v or y.alpha."""
        X, kernel = self.problem.gram.X, self.problem.kernel
        features = factor(Gram(restricted(X, kernel, rows), kernel))
        assert features is not None
        features = dense(features)
        vectors, values, _ = np.linalg.svd(features - features.mean(axis=0), full_matrices=False)
        level = np.full(len(rows), 1 / math.sqrt(len(rows)))
        return np.column_stack([level, vectors[:, values > _DEPENDENT * self._spread]])
