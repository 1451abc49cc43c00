"""Search for the proof that a QP is infeasible or unbounded. No solver's word is taken for it."""

from collections.abc import Iterator

import numpy as np
import scipy.sparse as sp

from qpsvm.backends.libraries.clarabel import Clarabel
from qpsvm.backends.libraries.highs import Highs
from qpsvm.backends.protocol import Answer, Request
from qpsvm.base.arrays import Floats
from qpsvm.certificate.status import Status
from qpsvm.qp import rays
from qpsvm.qp.point import FullPoint, Point
from qpsvm.qp.problem import QP
from qpsvm.qp.rays import Ray
from qpsvm.qp.scaling import Rescaled

# The simplex method ends at a vertex, whose ray names the fewest constraints. Above this many rows
# and variables it can take minutes, so the interior-point method goes first.
_LARGEST_FOR_SIMPLEX = 20_000
_LP_TOL = 1e-8  # The adapters ask their solvers for a hundredth of this, or less.


def find_ray(qp: QP, request: Request, answer: Answer | None = None) -> Ray | None:
    """Return a checked ray, or None if none is found. `answer` may hold a solver's own ray."""
    own = (Point(answer.x, answer.y, answer.z) if answer else Point(None)).with_zeros(qp)
    claim = answer.claims if answer else None
    with np.errstate(all="ignore"):  # What overflows fails its check.
        # A ray that holds in these units holds in the given ones, since rescaling rounds nothing.
        scaled = Rescaled(qp)
        weights, feasible = _conflict_or_feasible_point(qp, scaled, request)
        if weights is None and claim is Status.INFEASIBLE:
            weights = rays.conflicting_weights(qp, own.y, own.z)
        if weights is not None:
            return rays.infeasible_ray(qp, weights)
        if feasible is None:
            return None
        direction = _improving_direction(scaled, request)
        if direction is None and claim is Status.UNBOUNDED:
            direction = rays.improving_direction(qp, own.x)
        return None if direction is None else rays.unbounded_ray(qp, feasible, direction)


def _conflict_or_feasible_point(
    qp: QP, scaled: Rescaled, request: Request
) -> tuple[FullPoint | None, Floats | None]:
    for found in _solutions(_least_violation_lp(scaled.qp), request):
        above, below, z = np.split(found.z, [qp.n_equalities, 2 * qp.n_equalities])
        if weights := rays.conflicting_weights(scaled.qp, above - below, z):
            return scaled.restored(weights), None
        x = np.clip(found.x[:-1] * scaled.columns, qp.lb, qp.ub)
        if rays.is_feasible(qp, x):
            return None, x
    return None, None


def _improving_direction(scaled: Rescaled, request: Request) -> Floats | None:
    for found in _solutions(_steepest_direction_lp(scaled.qp), request):
        if not scaled.qp.q @ found.x < 0:
            break
        direction = rays.improving_direction(scaled.qp, found.x)
        if direction is not None:
            return direction * scaled.columns
    return None


def _least_violation_lp(qp: QP) -> QP:
    """Minimise the largest violation t of a row, over the box.

    If t is positive, the multipliers are a ray. Those of a vertex pick out a set of constraints
    that conflict, none of which can be left out (Gleeson and Ryan, 1990).
    """
    A, G = sp.csr_matrix(qp.A), sp.csr_matrix(qp.G)
    sides = np.concatenate([qp.b, -qp.b, qp.h])
    rows = sp.hstack([sp.vstack([A, -A, G]), sp.csr_matrix(-np.ones((len(sides), 1)))])
    cost = np.append(np.zeros(qp.n_variables), 1.0)
    return QP.unchecked(
        None, cost, rows, sides, lb=np.append(qp.lb, 0), ub=np.append(qp.ub, np.inf)
    )


def _steepest_direction_lp(qp: QP) -> QP:
    """Minimise q.d over the directions in the unit box that have Pd = 0 and never leave the set."""
    flat = sp.vstack([sp.csr_matrix(qp.P), sp.csr_matrix(qp.A)], format="csr")
    flat = flat[flat.getnnz(axis=1) > 0]
    zeros = np.zeros(qp.n_inequalities), np.zeros(flat.shape[0])
    return QP.unchecked(None, qp.q, qp.G, zeros[0], flat, zeros[1], *rays.recession_bounds(qp, 1))


def _solutions(lp: QP, request: Request) -> Iterator[FullPoint]:
    """Yield each library's answer to a linear programme that is known to have an optimum."""
    libraries = [Highs(), Clarabel()]
    if lp.n_variables + lp.n_equalities + lp.n_inequalities > _LARGEST_FOR_SIMPLEX:
        libraries.reverse()
    for library in libraries:
        if request.expired():
            return
        answer = library.solve(lp, Request(_LP_TOL, deadline=request.deadline, has_optimum=True))
        yield Point(answer.x, answer.y, answer.z, answer.z_box).with_zeros(lp)
