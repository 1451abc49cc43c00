"""Polish an answer: guess the active constraints, and solve the KKT equations on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qpsvm.base.arrays import Mask
from qpsvm.qp.certificate import QPCertificate
from qpsvm.qp.point import FullPoint
from qpsvm.qp.problem import QP
from qpsvm.qp.residuals import ROUNDING, Residuals
from qpsvm.qp.saddle import SaddleSystem, stack_rows
from qpsvm.qp.verification import certificate_of

# A near answer needs few corrections to its active set. More would make this a solver.
_MOST_ROUNDS = 8


class ActiveSet(NamedTuple):
    """The rows of G, and the bounds, that are held as equalities."""

    rows: Mask
    lower: Mask
    upper: Mask


def polished_qp(
    qp: QP, certificate: QPCertificate, expired: Callable[[], bool] = lambda: False
) -> QPCertificate:
    """Return the certificate of a polished point if that verifies better, or else the same one."""
    if certificate.ray or not np.isfinite(certificate.excess):
        return certificate
    best = certificate
    with np.errstate(all="ignore"):  # What overflows fails its check, and is not kept.
        start = found = Residuals(qp, certificate.point)
        active = _guess_active(start)
        for _ in range(_MOST_ROUNDS):
            if expired():
                break
            try:
                found = Residuals(qp, _solve_on(qp, active, start.point))
            except np.linalg.LinAlgError:
                break
            candidate = certificate_of(Residuals(qp, found.point), certificate.tol)
            if candidate.excess < best.excess:
                best = candidate
            corrected = _corrected(active, found)
            if candidate.ok or all(map(np.array_equal, active, corrected)):
                break
            active = corrected
    return best


def _guess_active(found: Residuals) -> ActiveSet:
    """A constraint is active if its multiplier is larger than its slack, each in its own scale."""
    qp, (x, _, z, z_box) = found.qp, found.point
    row_force = z * (found.units.abs_G @ (1 / found.gradient_scale))
    box_force, box_scale = z_box / found.gradient_scale, abs(x) + found.reach
    lower = (-box_force >= (x - qp.lb) / box_scale) | (qp.lb == qp.ub)
    upper = ~lower & (box_force >= (qp.ub - x) / box_scale)
    return ActiveSet(row_force >= -found.G_miss / found.G_scale, lower, upper)


def _solve_on(qp: QP, active: ActiveSet, start: FullPoint) -> FullPoint:
    """Step from `start`, so that whatever the equations leave open keeps the solver's value."""
    free = ~(active.lower | active.upper)
    x = np.where(active.lower, qp.lb, np.where(active.upper, qp.ub, start.x))
    rows = stack_rows(qp.A, qp.G[active.rows])
    sides = np.concatenate([qp.b, qp.h[active.rows]])
    multipliers = np.concatenate([start.y, start.z[active.rows]])
    if free.any():
        system = SaddleSystem(qp.P[:, free][free], rows[:, free])
        for _ in range(2):
            gradient = qp.P @ x + qp.q + rows.T @ multipliers
            step, multiplier_step = system.solve(-gradient[free], sides - rows @ x)
            x[free] += step
            multipliers += multiplier_step
    z = np.zeros(qp.n_inequalities)
    y, z[active.rows] = np.split(multipliers, [qp.n_equalities])
    z_box = np.where(free, 0.0, -(qp.P @ x + qp.q + rows.T @ multipliers))
    return FullPoint(x, y, z, z_box)


def _corrected(active: ActiveSet, found: Residuals) -> ActiveSet:
    """Add the constraints that are violated, and drop those whose multiplier has the wrong sign."""
    qp, (x, _, z, z_box) = found.qp, found.given
    noise = ROUNDING * found.gradient_scale
    return ActiveSet(
        np.where(active.rows, z >= 0, found.inequalities > 0),
        np.where(active.lower, z_box <= noise, x < qp.lb) | (qp.lb == qp.ub),
        np.where(active.upper, z_box >= -noise, x > qp.ub) & (qp.lb < qp.ub),
    )
