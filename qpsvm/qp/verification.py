"""Check an answer to a QP against the KKT conditions."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_tolerance, as_vector
from qpsvm.certificate import Condition
from qpsvm.certificate.status import Status
from qpsvm.qp.certificate import QPCertificate, QPCondition
from qpsvm.qp.hints import hints_for
from qpsvm.qp.multipliers import completions
from qpsvm.qp.point import FullPoint, Point
from qpsvm.qp.problem import QP
from qpsvm.qp.rays import Ray
from qpsvm.qp.residuals import Residuals


def verify_qp(
    qp: QP,
    x: Any,
    y: Any = None,
    z: Any = None,
    z_box: Any = None,
    tol: float = 1e-8,
    solve: Callable[[QP], Point] | None = None,
) -> QPCertificate:
    """Check a user's answer, and name the usual slips that would explain a failure.

    Parameters
    ----------
    qp : QP
    x : array of shape (n,)
    y, z, z_box : arrays, optional
        The multipliers of Ax = b, of Gx <= h and of the bounds. Those left out are found.
    tol : float
        The limit on each relative residual.
    solve : callable, optional
        Solves a QP. It is the last resort for an `x` that comes alone: the multipliers of one
        optimum suit every optimum.

    Returns
    -------
    QPCertificate

    Examples
    --------
    >>> verify_qp(QP([[2.0]], [-4.0], ub=1), x=[1.0]).z_box
    array([2.])
    """
    if x is None:
        raise InputError("An answer to a QP needs `x`. The multipliers are optional.")
    point = Point(
        as_vector(x, "x", qp.n_variables, "variables"),
        _multiplier(y, "y", qp.n_equalities, "rows of A"),
        _multiplier(z, "z", qp.n_inequalities, "rows of G"),
        _multiplier(z_box, "z_box", qp.n_variables, "variables"),
    )
    certificate = certify_qp(qp, point, as_tolerance(tol))
    is_alone = all(multiplier is None for multiplier in point[1:])
    if solve and is_alone and certificate.feasible and not certificate.ok:
        other = certify_qp(qp, solve(qp)._replace(x=point.x), tol)
        certificate = min(certificate, other, key=lambda found: found.excess)
    if certificate.ok:
        return certificate
    return replace(certificate, hints=hints_for(qp, point, certificate, certify_qp))


def certify_qp(qp: QP, point: Point | FullPoint, tol: float) -> QPCertificate:
    """Check arrays of the right shapes. Multipliers that are None are found."""
    best = None
    with np.errstate(all="ignore"):  # What overflows fails its check.
        for full in completions(qp, Point(*point)):
            certificate = certificate_of(Residuals(qp, full), tol)
            if best is None or certificate.excess < best.excess:
                best = certificate
            if best.ok:
                break
    assert best is not None
    return best


def certify_ray(qp: QP, ray: Ray, tol: float) -> QPCertificate:
    """Return the certificate of a QP that has no optimum. Its objective is infinite."""
    minimum = np.inf if ray.status is Status.INFEASIBLE else -np.inf
    optimum = -minimum if qp.maximise else minimum
    at_point = certify_qp(qp, ray.point, tol)
    return replace(at_point, primal=optimum, dual=optimum, gap=np.inf, ray=ray)


def certificate_of(found: Residuals, tol: float) -> QPCertificate:
    qp, scale = found.qp, found.gap_scale(tol)
    limit = tol + found.gap_rounding(scale)

    def worst(name: str, formula: str, by_row: Floats, name_of: Callable[[int], str]) -> Condition:
        return QPCondition(name, formula, float(by_row.max(initial=0)), tol, by_row, name_of)

    def total(name: str, formula: str, by_row: Floats, name_of: Callable[[int], str]) -> Condition:
        return QPCondition(
            name, formula, float(by_row.sum() / scale), limit, by_row / scale, name_of
        )

    after_A = partial(qp.name_of, skip=qp.n_equalities)
    conditions = [
        worst("equalities", "Ax = b", found.equalities, qp.names.equality),
        worst("inequalities", "Gx <= h", found.inequalities, qp.names.inequality),
        worst("bounds", "lb <= x <= ub", found.bounds, qp.names.variable),
        worst(
            "stationarity", "Px + q + A'y + G'z + z_box = 0", found.stationarity, qp.names.variable
        ),
        worst("signs", "z >= 0, and z_box points at a bound", found.signs, after_A),
        total("complementarity", "multiplier * slack = 0", found.complementarity, after_A),
        total("gap", "primal = dual, term by term", found.gap_terms, qp.name_of),
    ]
    sign = -1 if qp.maximise else 1
    by_name = {condition.name: condition for condition in conditions}
    gap = by_name["gap"].residual
    return QPCertificate(sign * found.primal, sign * found.dual, gap, tol, by_name, *found.given)


def _multiplier(values: Any, name: str, length: int, per: str) -> Floats | None:
    """qpsolvers gives an empty array for a multiplier that it does not have."""
    if values is None or not np.size(values):
        return None
    return as_vector(values, name, length, per)
