"""Polish an answer: guess the active constraints, and solve the KKT equations on them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from qpsvm.base.arrays import Floats, Mask
from qpsvm.qp.certificate import QPCertificate
from qpsvm.qp.point import FullPoint
from qpsvm.qp.problem import QP
from qpsvm.qp.residuals import ROUNDING, Residuals
from qpsvm.qp.saddle import SaddleSystem, stack_rows
from qpsvm.qp.verification import certificate_of

# A near answer needs few corrections to its active set. More would make this a solver.
_MOST_ROUNDS = 8
# One constraint that is missing from the set lets the step violate hundreds of innocent ones. So a
# round adds only those that the step meets within this factor of the distance to the first.
_MET_TOGETHER = 100
_NEGLIGIBLE_VIOLATION = 1e-13  # relative; the KKT equations are solved no better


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
            corrected = _corrected(active, start, found)
            if candidate.ok or all(map(np.array_equal, active, corrected)):
                break
            active = corrected
    return best


def _guess_active(found: Residuals) -> ActiveSet:
    """A constraint is active if its multiplier is larger than its slack, each in its own scale."""
    qp, (x, _, z, z_box) = found.qp, found.point
    force_scale = found.gradient_terms + found.units.objective / found.units.length
    row_force = z * (found.units.abs_G @ (1 / force_scale))
    box_force, box_scale = z_box / force_scale, abs(x) + found.units.length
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
        for _ in range(SaddleSystem.PASSES):
            gradient = qp.P @ x + qp.q + rows.T @ multipliers
            step, multiplier_step = system.solve(-gradient[free], sides - rows @ x)
            x[free] += step
            multipliers += multiplier_step
    z = np.zeros(qp.n_inequalities)
    y, z[active.rows] = np.split(multipliers, [qp.n_equalities])
    z_box = np.where(free, 0.0, -(qp.P @ x + qp.q + rows.T @ multipliers))
    return FullPoint(x, y, z, z_box)


def _corrected(active: ActiveSet, start: Residuals, found: Residuals) -> ActiveSet:
    """Add the constraints that blocked the step, and drop those with a multiplier of wrong sign."""
    qp, (_, _, z, z_box) = found.qp, found.given
    held = np.concatenate(active)
    noise = ROUNDING * found.gradient_scale
    wrong_sign = held & np.concatenate([z < 0, (z_box > noise) & (qp.lb < qp.ub), z_box < -noise])
    before, after = abs(_slacks(start)), _slacks(found)
    residuals = np.concatenate([found.inequalities, found.bounds, found.bounds])
    violated = ~held & (after < 0) & (residuals > _NEGLIGIBLE_VIOLATION)
    share_of_step = np.where(violated, before / (before - after), np.inf)
    blocking = violated & (share_of_step <= _MET_TOGETHER * share_of_step.min())
    held |= blocking
    # The signs mean little after a step that went far beyond its first blocking constraint.
    if np.array_equal(blocking, violated):
        held &= ~wrong_sign
    return ActiveSet(*np.split(held, [qp.n_inequalities, qp.n_inequalities + qp.n_variables]))


def _slacks(found: Residuals) -> Floats:
    x = found.point.x
    return np.concatenate([-found.G_miss, x - found.qp.lb, found.qp.ub - x])
