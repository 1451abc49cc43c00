"""How far apart two answers to a QP are, and whether the optimum leaves room for that.

The objective and Px are the same at every optimum. x is free along feasible directions in which
the objective is flat, and the multipliers are free where the active constraints are dependent.
"""

from collections.abc import Mapping

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.comparison.checking import largest_error
from qpsvm.comparison.differences import Difference, Pair, ratio
from qpsvm.qp.certificate import QPCertificate
from qpsvm.qp.problem import QP


def _largest(*vectors: Floats) -> float:
    return float(abs(np.concatenate(vectors)).max(initial=0))


class QPPair(Pair[QPCertificate]):
    """Each difference is relative. A size below 1 counts as 1, since any of them can be zero."""

    def __init__(self, qp: QP, answers: Mapping[str, QPCertificate], tol: float) -> None:
        super().__init__(answers, tol)
        self.qp = qp

    def differences(self) -> list[Difference]:
        qp, better, worse = self.qp, self.better, self.worse
        with np.errstate(all="ignore"):  # A wild answer overflows, and then disagrees.
            objective = self._distance(np.array([better.primal]), np.array([worse.primal]))
            Px = self._distance(qp.P @ better.x, qp.P @ worse.x, least=_largest(qp.q))
            x = self._distance(better.x, worse.x)
            multipliers = self._distance(*(np.r_[c.y, c.z, c.z_box] for c in (better, worse)))
            # Between two nearly optimal points, a flat step stays among the optima.
            both_near = worse.ok or max(objective, Px, largest_error(worse)) <= self.tol
            free_x = self._why_x_is_free() if both_near else ""
            free_multipliers = self._why_multipliers_are_free() if both_near else ""
        return [
            self.judged("objective", objective),
            self.judged("Px", Px),
            self.judged("x", x, free_x),
            self.judged("multipliers", multipliers, free_multipliers),
        ]

    @staticmethod
    def _distance(first: Floats, second: Floats, least: float = 0.0) -> float:
        return ratio(_largest(first - second), max(1.0, least, _largest(first, second)))

    def _why_x_is_free(self) -> str:
        P, step = self.qp.P, self.worse.x - self.better.x
        # Without cancellation, P would map the step to about this size.
        scale = _largest(abs(P) @ np.full(len(step), _largest(step)))
        if _largest(P @ step) > self.tol * scale:
            return ""
        return "the objective is flat between the two x"

    def _why_multipliers_are_free(self) -> str:
        qp, better, worse = self.qp, self.better, self.worse
        y, z, z_box = worse.y - better.y, worse.z - better.z, worse.z_box - better.z_box
        net_force = qp.A.T @ y + qp.G.T @ z + z_box
        scale = _largest(abs(qp.A.T) @ abs(y), abs(qp.G.T) @ abs(z), z_box)
        # The multiplier of a row of zeros has no effect at all.
        if scale and _largest(net_force) > self.tol * max(scale, _largest(y, z)):
            return ""
        return "the active constraints are dependent, so they can share their multipliers"
