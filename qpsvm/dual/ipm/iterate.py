"""The interior-point method's current point, with shrinking.

Variables that are far from their margin are fixed on their bounds and leave the system. Their
leads are still watched, and they return if they cross.
"""

import math
from copy import copy

import numpy as np

from qpsvm.base.arrays import Floats, Indices
from qpsvm.dual.ipm import rows as R
from qpsvm.dual.ipm.design import Design
from qpsvm.dual.ipm.settings import SETTINGS
from qpsvm.dual.ipm.step import System, find_residual, find_step, new_step
from qpsvm.dual.problem import Variables
from qpsvm.machine import workspace
from qpsvm.machine.vector import padded

_PRODUCT_RANGE = 1e-250, 1e250  # Beyond it, the next step would underflow or overflow.


class Iterate:
    """`state` has the lines that `rows` names, for the active variables. z is (w, levels)."""

    def __init__(self, design: Design, dual: Variables, z: Floats, mu: float) -> None:
        self.everything = self.design = design
        self.bounds, self.totals, self.z = dual.bounds, dual.totals, z
        self.group = dual.group
        self.margins = dual.sign * dual.target  # A z must reach these for a lead of 0.
        self.soft, self.n_features = float(dual.bounds[0] < math.inf), len(z) - len(dual.totals)
        size = len(dual.bounds)
        # Weights make merged variables follow the path of their copies.
        least_weight = SETTINGS.least_weight * dual.bounds.mean()
        self.weights = np.maximum(dual.bounds, least_weight) if self.soft else np.ones(size)
        self.active: Indices = np.arange(size)
        # +1 for a variable fixed at 0, and -1 for one at its bound; and the alpha that this means
        self.side, self.fixed_alpha = workspace.full((2, size), 0)
        self.fixed_pull: Floats = np.zeros(design.width)
        self.returns_left, self.mu_to_beat = SETTINGS.most_returns, math.inf
        self._step, self._all_leads = new_step(design.A), workspace.empty((padded(size, float),))
        self._centre(mu)

    def _centre(self, mu: float) -> None:
        """Go to the point of the path that has these leads, or for a hard margin to one near it."""
        state = workspace.empty((R.LINES, len(self.active)))
        state[R.WEIGHT] = self.weights
        lead = np.subtract(self.design.times(self.z), self.margins, out=state[R.LEAD])
        if self.soft:
            R.centre(state, self.bounds, mu)
        else:
            surplus = np.maximum(lead, 0) + max(-lead.min(), SETTINGS.least_start_surplus)
            state[R.ALPHA], state[R.ROOM], state[R.SURPLUS], state[R.SLACK] = (
                mu / surplus,
                1,
                surplus,
                0,
            )
        self._hold(state)

    def _hold(self, state: Floats) -> None:
        """Take a state of the variables that are now active. The lines before KEPT must be set."""
        self.state = state
        state[R.KEPT : R.D] = state[R.RATIO] = 0
        self.total_weight = (1 + self.soft) * state[R.WEIGHT].sum()
        self.fixed_total, self.fixed_gain = self.fixed_alpha.sum(), self.fixed_alpha @ self.margins
        self._measure()

    def _measure(self) -> None:
        """Compute the sums and the next predictor's terms, by a step of length zero."""
        self._advance(self.state[R.RATIO], 0.0)

    def forbid_shrinking(self) -> None:
        self.returns_left = 0

    @property
    def _system(self) -> System:
        return System(self.design.A, self.state, self.soft, self.z, self.totals, self.fixed_pull)

    def take_step(self) -> bool:
        """Return False, and stay, if rounding forbids a step."""
        if not _PRODUCT_RANGE[0] < self.products < _PRODUCT_RANGE[1]:
            return False
        team, step = self.design.team, self._step
        length = find_step(team, self._system, self.products, self.mu, self.least_mu, step)
        if math.isnan(length):
            return False
        self.z = self.z + length * step.dz
        self._advance(step.dm[: self.design.n_rows], length)
        return True

    def _advance(self, dm: Floats, length: float) -> None:
        sums = R.advance(self.state, dm, length, self.soft)
        self.products, self.true_products, loss, total, square = map(np.float64, sums)
        self.typical_alpha, self.total_alpha = square / total, total + self.fixed_total
        w, levels = self.z[: self.n_features], self.z[self.n_features :]
        self.w_square = w @ w
        fixed_loss = max(0, self.fixed_gain - self.fixed_pull @ self.z)
        primal = self.w_square / 2 + loss + fixed_loss + levels @ self.totals
        self.scale = max(abs(primal), self.w_square / 2)  # what the gap is compared with

    def snapshot(self) -> "Iterate":
        """Return a copy whose alpha and z later steps leave alone."""
        other = copy(self)
        other.state, other.fixed_alpha = self.state[:1].copy(), workspace.copy(self.fixed_alpha)
        return other

    def refresh(self) -> None:
        """Compute the leads afresh; they gather rounding from every step."""
        self.state[R.LEAD] = self.design.times(self.z) - self.margins[self.active]
        self._measure()

    @property
    def shrinking_has_failed(self) -> bool:
        return self.returns_left < -SETTINGS.most_returns

    @property
    def mu(self) -> float:
        return self.products / self.total_weight

    @property
    def least_mu(self) -> float:
        """Until a hard margin holds, w is still growing, and mu must keep up with its size."""
        if self.soft:
            return 0.0
        shortfall = min(1.0, max(0.0, -self.state[R.LEAD].min()))
        return SETTINGS.hard_mu_floor * shortfall * self.w_square / self.total_weight

    @property
    def alpha(self) -> Floats:
        alpha = self.fixed_alpha.copy()
        alpha[self.active] = np.minimum(self.state[R.ALPHA], self.bounds[self.active])
        return alpha

    def residual(self, multipliers: Floats) -> Floats:
        residual = np.empty(len(self.z))
        find_residual(self.design.team, self._system, multipliers, residual)
        return residual

    @property
    def _undecided(self) -> float:
        """A variable with a smaller lead could end on either bound."""
        mean_product = self.products / (2 * self.design.n_rows)
        return mean_product / (2 * SETTINGS.near_bound * self.typical_alpha)

    def shrink(self) -> None:
        """Fix the variables that are all but on a bound, if enough are."""
        state, design = self.state, self.design
        step_work = design.work + SETTINGS.variable_work * design.n_rows
        if self.returns_left <= 0 or step_work < SETTINGS.least_shrinking_work:
            return
        side = np.empty(design.n_rows)
        R.find_shrinkable(
            state,
            self._step.predicted_dm,
            self._undecided,
            SETTINGS.near_bound,
            self.typical_alpha,
            self.soft,
            side,
        )
        staying = np.flatnonzero(side == 0)
        if (
            not design.width + SETTINGS.spare_staying
            < len(staying)
            < SETTINGS.most_staying * design.n_rows
        ):
            return
        if len(self.totals) == 2 and np.ptp(self.group[self.active[staying]]) == 0:
            return  # A group without an active variable would leave its level undetermined.
        self.side[self.active] = side
        self.fixed_alpha[self.active] = reached = np.where(side < 0, self.bounds[self.active], 0)
        self.fixed_pull += design.transposed_times(reached)
        self.active = self.active[staying]
        self.design = design.of_variables(self.active)
        kept = workspace.empty((R.LINES, len(staying)))
        state[: R.KEPT].take(staying, axis=1, out=kept[: R.KEPT], mode="clip")
        self._hold(kept)

    def unshrink(self) -> bool:
        """Bring back the variables that have crossed their margin. Return whether any had."""
        if self.design is self.everything:
            return False
        leads = self.everything.times(self.z, self._all_leads)
        if not R.count_crossed(leads, self.margins, self.side):
            return False
        self.returns_left -= 1
        if self.mu < self.mu_to_beat:
            self.mu_to_beat = self.mu / SETTINGS.progress_between_returns
            self.returns_left = max(self.returns_left, 0)
        is_near = leads * self.side < SETTINGS.returning_distance * self._undecided
        back = np.flatnonzero(is_near & (self.side != 0))
        weights, bounds, was_zero = self.weights[back], self.bounds[back], self.side[back] > 0
        near = SETTINGS.returning_alpha * np.minimum(bounds, self.typical_alpha)
        alpha = np.where(was_zero, near, bounds - near)
        room = np.where(was_zero, bounds - near, near) if self.soft else weights
        product = np.maximum(
            self.mu * weights, SETTINGS.returning_product * abs(leads[back]) * alpha
        )
        joining = [alpha, room, product / alpha, self.soft * product / room, leads[back], weights]
        self.side[back] = self.fixed_alpha[back] = 0
        self.fixed_pull = self.everything.transposed_times(self.fixed_alpha)
        self.active = np.concatenate([self.active, back])
        self.design = self.design.of_variables(self.active)
        kept = workspace.empty((R.LINES, len(self.active)))
        np.concatenate([self.state[: R.KEPT], joining], axis=1, out=kept[: R.KEPT])
        self._hold(kept)
        return True
