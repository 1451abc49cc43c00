"""The certificate: what `verify` found out about an answer, and how it reads."""

import math
from dataclasses import dataclass, field
from enum import StrEnum
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.arrays import Floats, Indices
from qpsvm.duality import alpha_scale, best_intercepts, on_bounds
from qpsvm.output import html_block
from qpsvm.witness import Witness

_ROWS_NAMED = 5


class Category(StrEnum):
    OUTSIDE = "outside the margin"
    ON_MARGIN = "on the margin"
    INSIDE = "inside the margin"
    ON_PLANE = "on the separating plane"
    MISCLASSIFIED = "misclassified"
    UNWEIGHTED = "of weight zero"


def _largest_rows(values: Floats, above: float = 0) -> tuple[int, ...]:
    largest = np.argsort(-values, kind="stable")[:_ROWS_NAMED]
    return tuple(largest[values[largest] > above].tolist())


@dataclass(frozen=True, eq=False)
class Condition:
    """One optimality condition: it holds if `residual` is at most `limit`."""

    name: str
    formula: str
    residual: float
    limit: float
    by_row: Floats | None = field(default=None, repr=False)

    @property
    def ok(self) -> bool:
        return bool(self.residual <= self.limit)

    @property
    def rows(self) -> tuple[int, ...]:
        """The rows that add most to the residual, worst first, counting from 0."""
        return () if self.by_row is None else _largest_rows(self.by_row)


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """The optimum lies between `dual` and `primal`; `ok` says that the answer attains it."""

    primal: float
    dual: float
    gap: float  # (primal - dual) / primal
    tol: float
    allowance: float  # added to tol where float64 cannot hold a better answer
    extended_precision: bool
    conditions: dict[str, Condition]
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

    @cached_property
    def ok(self) -> bool:
        return all(condition.ok for condition in self.conditions.values())

    @property
    def failures(self) -> list[Condition]:
        return [condition for condition in self.conditions.values() if not condition.ok]

    @property
    def kkt_residual(self) -> float:
        """The largest residual of the KKT conditions; the gap is not one of them."""
        return max(c.residual for name, c in self.conditions.items() if name != "gap")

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
        return _largest_rows(self.violations, above=self.tol)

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

    def __repr__(self) -> str:
        return f"Certificate(ok={self.ok}, gap={self.gap:.1e}, primal={self.primal:.12g})"

    def __str__(self) -> str:
        if self.witness:
            return str(self.witness)
        failed = ", ".join(condition.name for condition in self.failures)
        low, high = self.b_interval
        counts = (f"{count} {name}" for name, count in self.category_counts.items() if count)
        lines = [
            f"NOT optimal at tol {self.tol:g}. Failed: {failed}." if failed else "Optimal.",
            f"  primal {self.primal:.12g}, dual {self.dual:.12g}, gap {self.gap:.1e}",
            f"  {'condition':<20}{'residual':>9}{'limit':>9}",
            *map(_condition_line, self.conditions.values()),
            f"  b = {self.b:.8g}; the best b for this w lie in [{low:.8g}, {high:.8g}]",
            f"  geometric margin {self.geometric_margin:.6g}; "
            f"relative error of w at most {self.w_error:.1e}",
            f"  rows: {', '.join(counts)}",
        ]
        if failed and self.worst_rows:
            worst = (f"{row} ({self.violations[row]:.2g})" for row in self.worst_rows)
            lines.append(f"  worst rows (from 0), in margin units: {', '.join(worst)}")
        if self.extended_precision:
            lines.append(
                f"  computed in extended precision; {self.allowance:.1e} is allowed for rounding"
            )
        return "\n".join([*lines, *(f"Hint: {hint}" for hint in self.hints)])

    def _repr_html_(self) -> str:
        return html_block(str(self))


def _condition_line(condition: Condition) -> str:
    line = f"  {condition.name:<20}{condition.residual:>9.1e}{condition.limit:>9.1e}"
    line += f"  {'ok  ' if condition.ok else 'FAIL'}  {condition.formula}"
    if not condition.ok and condition.rows:
        line += f"; rows {', '.join(map(str, condition.rows))}"
    return line
