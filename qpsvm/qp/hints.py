"""Guess which of the usual slips made an answer fail, by undoing each and checking again."""

import copy
from collections.abc import Callable, Iterator

import numpy as np

from qpsvm.qp.certificate import QPCertificate
from qpsvm.qp.point import FullPoint, Point
from qpsvm.qp.problem import QP

Certify = Callable[[QP, Point | FullPoint, float], QPCertificate]

# A slip explains a failure if undoing it brings the answer within this tolerance, which most
# solvers reach by default, and improves it by this factor.
_NEARLY_OPTIMAL = 1e-4
_CLEAR_GAIN = 100


def hints_for(qp: QP, point: Point, failed: QPCertificate, certify: Certify) -> tuple[str, ...]:
    """Return a sentence for the first slip that explains the failure, if any does."""
    residual = failed.excess * failed.tol
    enough = max(failed.tol, min(_NEARLY_OPTIMAL, residual / _CLEAR_GAIN))
    for hint, other_qp, other_point in _slips(qp, point, failed):
        # The test of feasibility is cheap, and spares most searches for multipliers.
        feasible = certify(other_qp, other_point.with_zeros(qp), enough).feasible
        if feasible and certify(other_qp, other_point, enough).ok:
            return (hint,)
    if residual <= _NEARLY_OPTIMAL:
        loose = 10 ** np.ceil(np.log10(residual))
        return (f"This is near the optimum, to about {loose:g}. Tighten the solver's tolerance.",)
    return ()


def _slips(qp: QP, point: Point, failed: QPCertificate) -> Iterator[tuple[str, QP, Point]]:
    """Yield each slip, with the QP and the point that would verify if it had been made."""
    given = [name for name in ("y", "z", "z_box") if np.any(getattr(point, name))]
    flips = [[name] for name in given]
    if len(given) > 1:
        flips.append(given)
    for names in flips:
        hint = (
            f"The answer fits once the sign of {' and '.join(names)} is reversed. The convention "
            "here is Px + q + A'y + G'z + z_box = 0, with z >= 0, and z_box > 0 at an upper bound."
        )
        yield hint, qp, point._replace(**{name: -getattr(point, name) for name in names})

    alone = Point(point.x)
    if given:
        hint = "x is optimal, but its multipliers are not. Leave them out to have them found."
        yield hint, qp, alone
    if qp.n_inequalities:
        hint = "x is the optimum for Gx >= h. The constraints here are Gx <= h."
        yield hint, _changed(qp, G=-qp.G, h=-qp.h), alone
    if not qp.is_lp:
        hint = "x is the optimum of x.Px + q.x. The objective here is x.Px/2 + q.x, with a half."
        yield hint, _changed(qp, P=2 * qp.P), alone
        hint = "x is the optimum for P/2. The solver adds the half itself, so pass it P as it is."
        yield hint, _changed(qp, P=qp.P / 2), alone
    hint = "x is the optimum for -q. The objective here is minimised, and q.x is added."
    yield hint, _changed(qp, q=-qp.q), alone


def _changed(qp: QP, **arrays: object) -> QP:
    other = copy.copy(qp)
    vars(other).update(arrays)
    return other
