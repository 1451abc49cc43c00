"""The certificate: what `verify` found out about an answer, and how it reads."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices
from qpsvm.base.lazy import cached_property
from qpsvm.certificate.categories import Category
from qpsvm.certificate.conditions import Certificate, largest_rows
from qpsvm.dual.feasibility import alpha_scale, best_intercepts, on_bounds
from qpsvm.svm.witness import Witness


@dataclass(frozen=True, eq=False, repr=False)
class SVMCertificate(Certificate):
    """The optimum lies between `dual` and `primal`; `ok` says that the answer attains it."""

    allowance: float  # added to tol where float64 cannot hold a better answer
    extended_precision: bool
    alpha: Floats
    w: Floats | None
    b: float
    centred_b: float  # the intercept about the problem's origin, which an offset does not blur
    w_norm: float
    margins: Floats  # y f(x)
    y: Floats
    bounds: Floats
    witness: Witness | None = None  # set if alpha proves that no hard margin exists
    hints: tuple[str, ...] = ()  # the slips that would explain a failure, from `verify`

    @property
    def slacks(self) -> Floats:
        return np.maximum(0, 1 - self.margins)

    @property
    def geometric_margin(self) -> float:
        """1 / |w|: the distance from the separating plane to either margin."""
        return 1 / self.w_norm if self.w_norm else math.inf

    @property
    def w_error(self) -> float:
        """A proven bound on |w - w*| / |w|."""
        distance = math.sqrt(2 * max(0.0, self.primal - self.dual))
        return distance / self.w_norm if self.w_norm else math.inf

    @cached_property
    def b_interval(self) -> tuple[float, float]:
        """Every b that is best for this w."""
        low, high = best_intercepts(self.y * self.margins, self.y, self.bounds)
        return self.b + low, self.b + high

    @cached_property
    def violations(self) -> Floats:
        """How far each row is from the margin that its alpha demands, in margin units."""
        small = math.sqrt(self.tol) * alpha_scale(self.alpha, self.bounds)
        too_far = np.where(self.alpha > small, self.margins - 1, 0)
        return np.maximum(too_far, np.where(self.bounds - self.alpha > small, self.slacks, 0))

    @property
    def worst_rows(self) -> tuple[int, ...]:
        return largest_rows(self.violations, above=self.tol)

    @cached_property
    def categories(self) -> NDArray[Any]:
        """Each row's `Category`."""
        at_zero, at_bound = on_bounds(self.alpha, self.bounds, self.margins)
        near = math.sqrt(self.tol) * 0.01
        tests = {
            Category.UNWEIGHTED: self.bounds == 0,
            Category.ON_PLANE: abs(self.margins) <= near,
            Category.MISCLASSIFIED: self.margins < 0,
            Category.OUTSIDE: at_zero & (self.margins > 1 - math.sqrt(self.tol)),
            Category.INSIDE: at_zero | at_bound,
            Category.ON_MARGIN: np.ones(len(at_zero), bool),
        }
        return np.array(list(tests), dtype=object)[np.argmax(list(tests.values()), axis=0)]

    @property
    def category_counts(self) -> dict[Category, int]:
        return {category: int((self.categories == category).sum()) for category in Category}

    @property
    def support(self) -> Indices:
        """The support vectors' rows. An interior-point solver's near-zeros are left out."""
        return np.flatnonzero(~on_bounds(self.alpha, self.bounds, self.margins)[0])

    def __str__(self) -> str:
        if self.witness:
            return str(self.witness)
        low, high = self.b_interval
        counts = (f"{count} {name}" for name, count in self.category_counts.items() if count)
        lines = [
            super().__str__(),
            f"  b = {self.b:.8g}; the best b for this w lie in [{low:.8g}, {high:.8g}]",
            f"  geometric margin {self.geometric_margin:.6g}; "
            f"relative error of w at most {self.w_error:.1e}",
            f"  rows: {', '.join(counts)}",
        ]
        if not self.ok and self.worst_rows:
            worst = (f"{row} ({self.violations[row]:.2g})" for row in self.worst_rows)
            lines.append(f"  worst rows (from 0), in margin units: {', '.join(worst)}")
        if self.extended_precision:
            lines.append(
                f"  computed in extended precision; {self.allowance:.1e} is allowed for rounding"
            )
        return "\n".join([*lines, *(f"Hint: {hint}" for hint in self.hints)])
