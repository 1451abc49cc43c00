"""Optimality conditions, and the certificate that is made of them."""

from dataclasses import dataclass, field, replace

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.base.text import html_block

_ROWS_NAMED = 5


def largest_rows(values: Floats, above: float = 0) -> tuple[int, ...]:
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
        return () if self.by_row is None else largest_rows(self.by_row)

    def __str__(self) -> str:
        line = f"  {self.name:<20}{self.residual:>9.1e}{self.limit:>9.1e}"
        line += f"  {'ok  ' if self.ok else 'FAIL'}  {self.formula}"
        if not self.ok and self.rows:
            line += f"; rows {', '.join(map(str, self.rows))}"
        return line


@dataclass(frozen=True, eq=False, repr=False)
class Certificate:
    """What a verifier found out about one answer. Each kind of problem adds its own details.

    Attributes
    ----------
    primal, dual : float
        The two objective values.
    gap : float
        Their distance, relative to the objective.
    tol : float
        The tolerance that the answer was held to.
    conditions : dict of str to Condition
        Every optimality condition by name. `ok` is true if all of them hold.
    notes : tuple of str
        What was only tested and not proved, or what else limits the meaning of `ok`.
    """

    primal: float
    dual: float
    gap: float
    tol: float
    conditions: dict[str, Condition]
    notes: tuple[str, ...] = field(default=(), kw_only=True)

    @property
    def ok(self) -> bool:
        return not self.failures

    @property
    def failures(self) -> list[Condition]:
        return [condition for condition in self.conditions.values() if not condition.ok]

    @property
    def kkt_residual(self) -> float:
        """The largest residual of the KKT conditions; the gap and the error of w are none."""
        others = "gap", "w error"
        return max(c.residual for name, c in self.conditions.items() if name not in others)

    def summary(self) -> "Certificate":
        """Return the verdict and its figures, without anything that grows with the problem."""
        conditions = {name: replace(c, by_row=None) for name, c in self.conditions.items()}
        return Certificate(self.primal, self.dual, self.gap, self.tol, conditions, notes=self.notes)

    def __repr__(self) -> str:
        return f"Certificate(ok={self.ok}, gap={self.gap:.1e}, primal={self.primal:.12g})"

    def __str__(self) -> str:
        failed = ", ".join(condition.name for condition in self.failures)
        lines = [
            f"NOT optimal at tol {self.tol:g}. Failed: {failed}." if failed else "Optimal.",
            f"  primal {self.primal:.12g}, dual {self.dual:.12g}, gap {self.gap:.1e}",
            f"  {'condition':<20}{'residual':>9}{'limit':>9}",
            *map(str, self.conditions.values()),
            *(f"  Note: {note}" for note in self.notes),
        ]
        return "\n".join(lines)

    def _repr_html_(self) -> str:
        return html_block(str(self))
