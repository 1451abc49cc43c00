"""The certificate: what `verify` found out about an answer, and how it reads."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Floats, Indices, Mask
from qpsvm.base.lazy import cached_property
from qpsvm.certificate.categories import Category
from qpsvm.certificate.conditions import Certificate, largest_rows
from qpsvm.dual.examination import Findings
from qpsvm.dual.feasibility import alpha_scale, on_bounds
from qpsvm.dual.levels import level_intervals
from qpsvm.dual.problem import Variables
from qpsvm.svm.rows import plot_rows, row_table
from qpsvm.svm.terms import Terms
from qpsvm.svm.witness import Witness

_ON_PLANE = 0.01  # times sqrt(tol), in units of the margin
_OFF_MARGIN = 0.01  # in margins; a solver at its default tolerance comes nearer than this
_AT_BOUND = 1e-8  # Platt's SMO counts an alpha this near to 0 or C as being there.
_LARGEST_NEAR_ZERO = 0.01  # of the largest alpha; more is no near-zero, however rough the answer


@dataclass(frozen=True, eq=False, repr=False)
class SVMCertificate(Certificate):
    """The optimum lies between `dual` and `primal`; `ok` says that the answer attains it.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.Problem([[3, 3], [4, 3], [1, 1]], [1, 1, -1])
    >>> qpsvm.verify(problem, [0.25, 0, 0.25]).to_frame()["margin"].round(6).tolist()
    [1.0, 1.5, 1.0]
    """

    allowance: float  # added to tol where float64 cannot hold a better answer
    extended_precision: bool
    alpha: Floats
    w: Floats | None
    b: float
    centred_b: float  # the intercept about the problem's origin, which an offset does not blur
    w_norm: float
    margins: Floats  # 1 plus how far each row is beyond its margin, in units; y f(x) for C-SVC
    values: Floats  # f(x) of each row
    unit: float  # the natural size of f: the margin, or else the spread of the targets or of f
    y: Floats
    bounds: Floats
    terms: Terms
    variables: Variables
    findings: Findings
    rho: float | None = None  # for nu-SVC, the value of f on the margin
    epsilon: float | None = None  # for nu-SVR, half the width of the tube
    witness: Witness | None = None  # set if alpha proves that no hard margin exists
    hints: tuple[str, ...] = ()  # the slips that would explain a failure, from `verify`

    @property
    def degenerate(self) -> bool:
        """Whether the optimum of a nu-SVC or a one-class model has w = 0."""
        return bool(self.findings.figures.degenerate)

    @property
    def violation(self) -> float:
        """LIBSVM's stopping measure: the KKT violation of the worst pair of rows."""
        return self.findings.figures.violation

    @property
    def slacks(self) -> Floats:
        """How far each row is on the wrong side of its margin, in the units of f."""
        return self.unit * np.maximum(0, 1 - self.margins)

    @property
    def geometric_margin(self) -> float:
        """The distance from a classifier's separating plane to either margin; inf if w = 0."""
        return self.unit / self.w_norm if self.w_norm and not self.degenerate else math.inf

    @property
    def w_error(self) -> float:
        """A proven bound on |w - w*| / |w|."""
        if self.findings.measured_w_error is not None:
            return self.findings.measured_w_error
        distance = math.sqrt(2 * max(0.0, self.primal - self.dual))
        return distance / self.w_norm if self.w_norm else math.inf

    @cached_property
    def b_interval(self) -> tuple[float, float]:
        """Every b that is best for this w."""
        intervals = level_intervals(self.variables, self.findings.scores)
        low, high = (intervals - self.findings.levels[:, None]).mean(axis=0).tolist()
        return self.b + low, self.b + high

    @cached_property
    def violations(self) -> Floats:
        """How far each row is from the margin that its alpha demands, in margin units."""
        size, leads = self._sizes, self.margins - 1
        small = math.sqrt(self.tol) * alpha_scale(size, self.bounds)
        too_far = np.where(size > small, leads, 0)
        return np.maximum(too_far, np.where(self.bounds - size > small, np.maximum(-leads, 0), 0))

    @property
    def kkt_epsilon(self) -> float:
        """The least epsilon at which every row passes the KKT test of a textbook's SMO.

        That test wants y f(x) >= 1 - epsilon where alpha < C, and y f(x) <= 1 + epsilon where
        alpha > 0.
        """
        size, leads = self._sizes, self.unit * (self.margins - 1)
        small = _AT_BOUND * alpha_scale(size, self.bounds)
        too_far, too_near = leads[size > small], -leads[self.bounds - size > small]
        return float(max(too_far.max(initial=0), too_near.max(initial=0)))

    def to_frame(self) -> Any:
        """Return a pandas data frame with each row's alpha, f, slack, violation and category."""
        return row_table(self)

    def plot(self, ax: Any = None) -> Any:
        """Draw each row's alpha against its margin on a Matplotlib axes, and return that."""
        return plot_rows(self, ax)

    @property
    def _sizes(self) -> Floats:
        return abs(self.alpha) if self.terms.task == "regression" else self.alpha

    @property
    def worst_rows(self) -> tuple[int, ...]:
        return largest_rows(self.violations, above=self.tol)

    @cached_property
    def on_bounds(self) -> tuple[Mask, Mask]:
        """Which alpha count as 0, and which as being at their bound.

        An interior-point answer misses a bound by up to about the root of its gap, on rows whose
        margins put them at that bound. An alpha that is further off counts as what it is.
        """
        size, room = self._sizes, self.bounds - self._sizes
        share = min(_LARGEST_NEAR_ZERO, math.sqrt(max(self.tol, self.gap)))
        tiny = share * alpha_scale(size, self.bounds)
        if self.degenerate:  # With w = 0 the margins are rounding noise.
            return size <= tiny, (size > tiny) & (room <= tiny)
        at_zero, at_bound = on_bounds(size, self.bounds, self.margins - 1)
        return at_zero & (size <= tiny), at_bound & (room <= tiny)

    def _category_tests(self) -> dict[Category, Any]:
        """A row belongs to the first category whose test it passes."""
        at_zero, at_bound = self.on_bounds
        near, (beyond, on, within) = math.sqrt(self.tol), self.terms.places
        tests = {Category.UNWEIGHTED: self.bounds == 0}
        if self.terms.task == "classification":
            tests[Category.ON_PLANE] = abs(self.margins) <= _ON_PLANE * near
            tests[Category.MISCLASSIFIED] = self.margins < 0
            is_within = at_zero | at_bound
        else:  # A row at its bound that lies on the tube or the boundary is no outlier.
            is_within = (at_zero | at_bound) & (self.margins < 1 - _ON_PLANE * near)
        # In a wrong answer, a free alpha does not mean that its row is on the margin.
        is_off = abs(self.margins - 1) > max(near, _OFF_MARGIN)
        return tests | {
            beyond: (at_zero | is_off) & (self.margins > 1 - near),
            within: is_within | is_off,
            on: np.ones(len(at_zero), bool),
        }

    @cached_property
    def categories(self) -> NDArray[Any]:
        """Each row's `Category`."""
        tests = self._category_tests()
        if self.degenerate:  # f is 0 on every row.
            place = Category.ON_PLANE if Category.ON_PLANE in tests else self.terms.places[1]
            tests = {Category.UNWEIGHTED: self.bounds == 0, place: self.bounds > 0}
        return np.array(list(tests), dtype=object)[np.argmax(list(tests.values()), axis=0)]

    @property
    def category_counts(self) -> dict[Category, int]:
        """The number of rows in each of the model's categories."""
        own = self._category_tests()
        return {kind: int((self.categories == kind).sum()) for kind in Category if kind in own}

    @property
    def support(self) -> Indices:
        """The support vectors' rows. An interior-point solver's near-zeros are left out."""
        return np.flatnonzero(~self.on_bounds[0])

    def _width(self) -> str:
        if self.epsilon is not None:
            return f"epsilon = {self.epsilon:.6g}; "
        if self.terms.task != "classification":
            return ""
        rho = "" if self.rho is None else f"rho = {self.rho:.6g}; "
        return f"{rho}geometric margin {self.geometric_margin:.6g}; "

    def _details(self) -> list[str]:
        if self.degenerate:
            return ["  w = 0, so there is no boundary and no margin"]
        low, high = self.b_interval
        counts = (f"{count} {name}" for name, count in self.category_counts.items() if count)
        lines = [
            f"  b = {self.b:.8g}; the best b for this w lie in [{low:.8g}, {high:.8g}]",
            f"  {self._width()}relative error of w at most {self.w_error:.1e}",
            f"  rows: {', '.join(counts)}",
        ]
        if not self.ok and self.worst_rows:
            worst = (f"{row} ({self.violations[row]:.2g})" for row in self.worst_rows)
            lines.append(f"  worst rows (from 0), in margin units: {', '.join(worst)}")
        return lines

    def __str__(self) -> str:
        if self.witness:
            return str(self.witness)
        lines = [super().__str__(), *self._details()]
        if self.extended_precision:
            lines.append(
                f"  computed in extended precision; {self.allowance:.1e} is allowed for rounding"
            )
        return "\n".join([*lines, *(f"Hint: {hint}" for hint in self.hints)])
