"""Follow the central path from a cold or a warm start, until the gap is within the tolerance."""

import math
from collections.abc import Callable

import numpy as np

from qpsvm.base.arrays import EPS, Floats, Matrix
from qpsvm.dual.ipm import rows as R
from qpsvm.dual.ipm.design import Design
from qpsvm.dual.ipm.iterate import Iterate
from qpsvm.dual.ipm.settings import SETTINGS
from qpsvm.dual.levels import best_levels
from qpsvm.dual.outcome import CONVERGED, RUNNING, STALLED, STEP_LIMIT, STOPPED, Result
from qpsvm.dual.presolve import Presolved
from qpsvm.dual.problem import KernelDual
from qpsvm.kernels.points import Points
from qpsvm.machine.team import Team
from qpsvm.machine.threads import raise_if_cancelled


class CentralPath:
    """One solve. `report` gets the result so far after each step."""

    def __init__(
        self,
        team: Team,
        dual: KernelDual,
        features: Matrix,
        tol: float,
        most_steps: float,
        stop: Callable[[], bool],
        report: Callable[[Result], None] | None,
    ) -> None:
        self.tol, self.most_steps, self.stop, self.report = tol, most_steps, stop, report
        self.presolved, self.gives_w = Presolved(dual), features is dual.gram.X
        given = self.presolved.variables
        self.mean_diagonal = float(dual.gram.diagonal[given.rows].mean()) or 1.0
        # Dividing the targets, the bounds and the totals by one number divides the answer by it.
        terms_size = abs(given.totals).sum() * self.mean_diagonal
        size = float(abs(given.target).mean() or SETTINGS.lead_per_size * terms_size or 1)
        self.unit = unit = 2.0 ** round(math.log2(size))
        self.dual = given
        if unit != 1:
            self.dual = given._replace(
                target=given.target / unit, bounds=given.bounds / unit, totals=given.totals / unit
            )
        points = dual.gram.points if self.gives_w else Points.of(features)
        self.design = Design(team, points, self.dual, np.arange(len(given.rows)))
        self.steps = 0

    def run(self, start: Floats | None) -> Result:
        """A warm start and shrinking can make the path stall. It then starts again without them."""
        is_warm = start is not None and start.any()
        point = (
            self._warm(abs(self.presolved.summed(start)) / self.unit)
            if start is not None and is_warm
            else self._cold()
        )
        result, error = self._follow(point)
        if result.outcome == STALLED and (is_warm or point.design is not self.design):
            point = self._cold()
            point.forbid_shrinking()
            second, second_error = self._follow(point)
            if second.outcome in (STOPPED, STEP_LIMIT) or second_error <= error:
                result = second
        return result._replace(steps=self.steps)

    def _cold(self) -> Iterate:
        mu = SETTINGS.hard_start_mu / self.mean_diagonal if math.isinf(self.dual.bounds[0]) else 1.0
        return Iterate(self.design, self.dual, np.zeros(self.design.width), mu)

    def _warm(self, alpha: Floats) -> Iterate:
        """Start from this alpha's w, at the mu that its gap suggests."""
        dual, n_groups = self.dual, len(self.dual.totals)
        z = self.design.transposed_times(alpha)
        z[-n_groups:] = 0
        z[-n_groups:] = best_levels(dual, dual.sign * self.design.times(z), None)
        lead = self.design.times(z) - dual.sign * dual.target
        if math.isinf(dual.bounds[0]):
            return Iterate(
                self.design, dual, z, alpha.max() * max(-lead.min(), SETTINGS.least_start_surplus)
            )
        gap = alpha @ np.maximum(lead, 0) + (dual.bounds - alpha) @ np.maximum(-lead, 0)
        mu = max(gap, SETTINGS.least_warm_gap * alpha.sum()) / dual.bounds.sum()
        return Iterate(self.design, dual, z, mu) if mu < 1 else self._cold()

    def _result(self, point: Iterate, outcome: int) -> Result:
        beta = self.presolved.shared_out(self.dual.sign * point.alpha * self.unit)
        if not self.gives_w:
            return Result(beta, outcome, self.steps)
        z = point.z * self.unit
        return Result(beta, outcome, self.steps, z[: point.n_features], z[point.n_features :])

    def _follow(self, point: Iterate) -> tuple[Result, float]:
        """Return the best result on the way, and its error."""
        best, least_error, fruitless = None, math.inf, 0
        while fruitless < SETTINGS.most_fruitless_steps and not point.shrinking_has_failed:
            # 1. Stop at a limit.
            raise_if_cancelled()
            if self.stop():
                return self._result(point, STOPPED), least_error
            if self.steps >= self.most_steps:
                return self._result(point, STEP_LIMIT), least_error

            # 2. Take a predictor-corrector step.
            if not point.take_step():
                break
            self.steps += 1
            if self.report:
                self.report(self._result(point, RUNNING))

            # 3. Bring back shrunk variables that have crossed their margin, or shrink more.
            if point.unshrink():
                continue
            point.shrink()

            # 4. Near the end, measure the true error. A w that vanishes has no relative error.
            w_vanishes = (
                self.dual.homogeneous
                and point.scale < EPS * point.total_alpha**2 * self.mean_diagonal
            )
            if point.products < SETTINGS.nearly_there * point.scale or w_vanishes:
                error = _error(point)
                if error <= SETTINGS.tol_share * self.tol or (
                    w_vanishes and point.products < EPS * point.total_alpha**2 * self.mean_diagonal
                ):
                    return self._result(point, CONVERGED), error
                fruitless += bool(point.products < SETTINGS.lost_gap * error * point.scale)
                if error < least_error:
                    best, least_error = point.snapshot(), error
        return self._result(best or point, STALLED), least_error


def _error(point: Iterate) -> float:
    """The relative gap, with what else the certificate and an accurate w demand."""
    point.refresh()
    residual = point.residual(point.state[R.ALPHA])
    mismatch, excess = residual[: point.n_features], residual[point.n_features :]
    gap = point.true_products + mismatch @ mismatch / 2
    w_square = max(point.w_square, SETTINGS.least_w_square * point.scale)
    return max(
        float(gap / point.scale + abs(excess).sum() / point.total_alpha),
        float(SETTINGS.w_gap_share * gap / w_square),
        0 if point.soft else -float(point.state[R.LEAD].min()),
    )
