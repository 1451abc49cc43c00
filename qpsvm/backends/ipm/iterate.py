"""The interior-point method's current point.

Rows that have settled far from the margin are fixed on their bounds and leave the system. Their
margins are still watched, and they return if they cross.
"""

import math

import numpy as np

from qpsvm.backends.ipm import rows as R
from qpsvm.backends.ipm.design import Design
from qpsvm.base.arrays import Floats, Indices

_SETTLED = 0.25  # a row may leave when its alpha is this near to a bound, as a share of its size
_WORTH_SETTLING = 300_000
_MOST_RECALLS = 15  # after so many no more rows leave, and after as many again the bet is lost


class Iterate:
    """`state` has the lines that `rows` names, for the active rows. z is (w, b)."""

    def __init__(self, design: Design, bounds: Floats, z: Floats, mu: float) -> None:
        self.everything = self.design = design
        self.bounds, self.z, self.soft = bounds, z, float(bounds[0] < math.inf)
        # Weights make merged rows follow the path of their copies. Very light ones would jam it.
        self.weights = np.maximum(bounds, bounds.mean() / 4) if self.soft else np.ones(len(bounds))
        self.active: Indices = np.arange(len(bounds))
        self.side = np.zeros(len(bounds))  # +1 for a row fixed at 0, and -1 at its bound
        self.fixed_alpha, self.fixed_pull = np.zeros(len(bounds)), np.zeros(design.width)
        self.recalls_left, self.mu_to_beat = _MOST_RECALLS, math.inf
        self._hold(self._centred(design.A @ z, mu))

    def _centred(self, margins: Floats, mu: float) -> Floats:
        """The point of the path that has these margins, or for a hard margin a point near it."""
        weights, lead = self.weights, margins - 1
        if not self.soft:
            surplus = np.maximum(lead, 0) + max(-lead.min(), 0.01)
            return np.array([mu / surplus, weights, surplus, 0 * weights, margins, weights])
        own_mu = mu * weights / self.bounds
        lesser = 2 * own_mu / (abs(lead) + 2 * own_mu + np.sqrt(lead**2 + 4 * own_mu**2))
        share, rest = np.where(lead > 0, lesser, 1 - lesser), np.where(lead > 0, 1 - lesser, lesser)
        alpha, room = share * self.bounds, rest * self.bounds
        return np.array([alpha, room, own_mu / share, own_mu / rest, margins, weights])

    def _hold(self, kept: Floats) -> None:
        self.state = np.zeros((R.LINES, kept.shape[1]))
        self.state[: R.KEPT] = kept
        self.total_weight = (1 + self.soft) * kept[R.WEIGHT].sum()
        self.fixed_total = self.fixed_alpha.sum()
        self.advance(0 * self.z, self.state[R.RATIO], 0.0)

    def advance(self, dz: Floats, dm: Floats, length: float) -> None:
        self.z = self.z + length * dz
        sums = R.advance(self.state, dm, length, self.soft)
        self.products, self.true_products, loss, total, square = map(np.float64, sums)
        self.typical_alpha, self.total_alpha = square / total, total + self.fixed_total
        self.w_square = self.z[:-1] @ self.z[:-1]
        fixed_loss = max(0, self.fixed_total - self.fixed_pull @ self.z)
        self.primal = self.w_square / 2 + loss + fixed_loss

    def refresh(self) -> None:
        """Compute the margins afresh; they gather rounding from every step."""
        self.state[R.MARGIN] = self.design.A @ self.z
        self.advance(self.z, self.state[R.RATIO], 0.0)

    @property
    def thrashing(self) -> bool:
        return self.recalls_left < -_MOST_RECALLS

    @property
    def mu(self) -> float:
        return self.products / self.total_weight

    @property
    def least_mu(self) -> float:
        """Until a hard margin holds, w is still growing, and mu must keep up with its size."""
        if self.soft:
            return 0.0
        shortfall = min(1.0, max(0.0, 1 - self.state[R.MARGIN].min()))
        return 0.01 * shortfall * self.w_square / self.total_weight

    @property
    def alpha(self) -> Floats:
        alpha = self.fixed_alpha.copy()
        alpha[self.active] = np.minimum(self.state[R.ALPHA], self.bounds[self.active])
        return alpha

    def residual(self, multipliers: Floats) -> Floats:
        """Return (v - w, y.alpha), with these multipliers on the active rows."""
        residual = self.design.transposed @ multipliers + self.fixed_pull
        residual[:-1] -= self.z[:-1]
        return residual

    @property
    def _undecided(self) -> float:
        """A row this near to the margin could go either way."""
        return self.products / (4 * self.design.n_rows * self.typical_alpha * _SETTLED)

    def settle(self, predicted_dm: Floats) -> None:
        state, design = self.state, self.design
        if self.recalls_left <= 0 or design.work + 200 * design.n_rows < _WORTH_SETTLING:
            return
        settled = np.empty(design.n_rows)
        R.find_settled(
            state, predicted_dm, self._undecided, _SETTLED, self.typical_alpha, self.soft, settled
        )
        staying = np.flatnonzero(settled == 0)
        if not design.width + 8 < len(staying) < 0.75 * design.n_rows:
            return
        self.side[self.active] = settled
        self.fixed_alpha[self.active] = reached = np.where(settled < 0, self.bounds[self.active], 0)
        self.fixed_pull += design.transposed @ reached
        self.active, self.design = self.active[staying], design.part(staying)
        self._hold(state[: R.KEPT].take(staying, axis=1))

    def recall(self) -> bool:
        """Bring back the rows that have crossed the margin, and say whether there were any."""
        if self.design is self.everything:
            return False
        margins = self.everything.A @ self.z
        clearance = self.side * (margins - 1)
        if not clearance.min() < 0:
            return False
        self.recalls_left -= 1
        if self.mu < self.mu_to_beat:  # Recalls are no harm while the gap keeps falling.
            self.mu_to_beat, self.recalls_left = self.mu / 4, max(self.recalls_left, 0)
        back = np.flatnonzero((clearance < self._undecided / 4) & (self.side != 0))
        weights, was_zero = self.weights[back], self.side[back] > 0
        near = 0.2 * np.minimum(self.bounds[back], self.typical_alpha)
        alpha = np.where(was_zero, near, self.bounds[back] - near)
        room = np.where(was_zero, self.bounds[back] - near, near) if self.soft else weights
        product = np.maximum(self.mu * weights, 0.3 * abs(margins[back] - 1) * alpha)
        joining = [alpha, room, product / alpha, self.soft * product / room, margins[back], weights]
        self.side[back] = self.fixed_alpha[back] = 0
        self.fixed_pull = self.everything.transposed @ self.fixed_alpha
        self.active = np.concatenate([self.active, back])
        self.design = self.everything.part(self.active)
        self._hold(np.hstack([self.state[: R.KEPT], joining]))
        return True
