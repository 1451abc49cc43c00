"""Find the multipliers that suit a given x, for an answer that comes without them."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats
from qpsvm.qp.point import FullPoint, Point
from qpsvm.qp.problem import QP
from qpsvm.qp.residuals import Residuals
from qpsvm.qp.saddle import SaddleSystem

# For the first guess, a constraint is active if its slack is below this share of its terms.
_ACTIVE_SLACK = 1e-7
_LP_TOLERANCE = 1e-10  # the least that HiGHS accepts
# The second guess is made up to this many variables and rows, and for at most this long.
_LARGEST_FOR_LP, _LP_SECONDS = 8000, 5.0


def completions(qp: QP, point: Point) -> Iterator[FullPoint]:
    """Yield the point with guesses for its missing multipliers, the cheapest guess first."""
    known = point.with_zeros(qp)
    lacks_any = any(given is None and len(part) for given, part in zip(point, known, strict=True))
    if not lacks_any or not np.isfinite(np.concatenate(known)).all():
        yield known
        return
    search = _Search(qp, point, known)
    yield search.by_least_squares()
    is_small = qp.n_variables + qp.n_equalities + qp.n_inequalities <= _LARGEST_FOR_LP
    if is_small and (found := search.by_linear_programme()) is not None:
        yield found


class _Search:
    """The missing multipliers are one vector v, which should make gradient + rows'v zero.

    `rows` holds the normals of A, G, the upper bounds and the lower bounds, in that order.
    """

    def __init__(self, qp: QP, point: Point, known: FullPoint) -> None:
        self.known, self.found = known, Residuals(qp, known)
        found, x, n = self.found, known.x, qp.n_variables
        identity = sp.identity(n, format="csr")
        blocks = sp.csr_matrix(qp.A), sp.csr_matrix(qp.G), identity, -identity
        self.rows = sp.vstack(blocks, format="csr")
        lengths = [qp.n_equalities, qp.n_inequalities, n, n]
        self.ends = np.cumsum(lengths)[:-1]
        self.signed = np.repeat([False, True, True, True], lengths)
        slacks = [np.zeros(qp.n_equalities), -found.G_miss, qp.ub - x, x - qp.lb]
        self.slack = np.maximum(np.concatenate(slacks), 0)
        box_scale = abs(x) + found.units.length
        self.scale = np.concatenate([found.A_scale, found.G_scale, box_scale, box_scale])
        missing = [given is None for given in (point.y, point.z, point.z_box, point.z_box)]
        self.unknown = np.repeat(missing, lengths) & np.isfinite(self.slack)

    def by_least_squares(self) -> FullPoint:
        """This is enough wherever the active constraints are plain to see and independent."""
        active = self.unknown & (self.slack <= _ACTIVE_SLACK * self.scale)
        values = np.zeros(len(active))
        with suppress(np.linalg.LinAlgError):
            rows = self.rows[active]
            system = SaddleSystem(sp.identity(rows.shape[1]), rows)
            for _ in range(SaddleSystem.PASSES):
                gradient = self.found.gradient + rows.T @ values[active]
                values[active] += system.solve(-gradient, np.zeros(rows.shape[0]))[1]
        return self._point(values)

    def by_linear_programme(self) -> FullPoint | None:
        """Minimise the sum of the relative residuals of complementarity and stationarity."""
        from scipy.optimize import linprog

        found, n = self.found, self.rows.shape[1]
        # Each equation is weighed as the certificate weighs it, and each column is scaled to 1.
        per_variable = 1 / found.gradient_scale + abs(self.known.x) / found.objective_scale
        columns = sp.diags(per_variable) @ self.rows[self.unknown].T
        sizes = abs(columns).T @ np.ones(n)
        per_row = 1 / np.where(sizes > 0, sizes, 1.0)
        slack_cost = per_row * self.slack[self.unknown] / found.objective_scale
        if not np.isfinite([slack_cost.sum(), per_variable @ found.gradient, sizes.sum()]).all():
            return None
        low = np.append(np.where(self.signed[self.unknown], 0, -np.inf), np.zeros(2 * n))
        result = linprog(
            np.append(slack_cost, np.ones(2 * n)),
            A_eq=sp.hstack([columns @ sp.diags(per_row), sp.identity(n), -sp.identity(n)]),
            b_eq=-per_variable * found.gradient,
            bounds=np.column_stack([low, np.full(len(low), np.inf)]),
            options={
                "primal_feasibility_tolerance": _LP_TOLERANCE,
                "dual_feasibility_tolerance": _LP_TOLERANCE,
                "time_limit": _LP_SECONDS,
            },
        )
        if not result.success:
            return None
        values = np.zeros(len(self.unknown))
        values[self.unknown] = per_row * result.x[: len(per_row)]
        return self._point(values)

    def _point(self, values: Floats) -> FullPoint:
        y, z, upper, lower = np.split(values, self.ends)
        _, _, has_upper, has_lower = np.split(self.unknown, self.ends)
        known = self.known
        # The two bounds of a fixed variable share one multiplier, so they are netted first.
        z_box = upper - lower
        z_box[np.where(z_box > 0, ~has_upper, ~has_lower)] = 0
        return FullPoint(known.x, known.y + y, known.z + np.maximum(z, 0), known.z_box + z_box)
