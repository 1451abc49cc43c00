"""Search for the proof that a QP is infeasible or unbounded. No solver's word is taken for it."""

import time
from collections.abc import Callable, Iterator
from itertools import product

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
_SIMPLEX_SECONDS = 10.0  # Its iterations have no useful bound, and the other library may succeed.
_LP_TOL = 1e-8  # The adapters ask their solvers for a hundredth of this, or less.


def find_ray(qp: QP, request: Request, answer: Answer | None = None) -> Ray | None:
    """Return a checked ray, or None if none is found. `answer` may hold a solver's own ray."""
    with np.errstate(all="ignore"):  # What overflows fails its check.
        search = _Search(qp, request)
        ray, feasible = search.conflict_or_feasible_point()
        if ray:
            return ray
        if feasible is None:
            return own_conflict(qp, answer) if answer else None
        direction = None
        if answer and answer.claims is Status.UNBOUNDED and answer.x is not None:
            direction = rays.improving_direction(qp, answer.x)
        if direction is None:
            direction = search.improving_direction()
        return None if direction is None else rays.unbounded_ray(qp, feasible, direction)


def own_conflict(qp: QP, answer: Answer) -> Ray | None:
    """Check the ray of a solver that says that the QP is infeasible."""
    if answer.claims is not Status.INFEASIBLE:
        return None
    _, y, z, _ = Point(None, answer.y, answer.z).with_zeros(qp)
    with np.errstate(all="ignore"):
        weights = rays.conflicting_weights(qp, y, z)
        return None if weights is None else rays.infeasible_ray(qp, weights)


class _Search:
    """Solves auxiliary linear programmes, with each library and in two sets of units."""

    def __init__(self, qp: QP, request: Request) -> None:
        self.qp, self.request = qp, request
        # A ray that holds in other units holds in the given ones, since rescaling rounds nothing.
        self.versions = Rescaled(qp), Rescaled(qp, keep_units=True)
        self.libraries = [Highs(), Clarabel()]
        if qp.n_variables + qp.n_equalities + qp.n_inequalities > _LARGEST_FOR_SIMPLEX:
            self.libraries.reverse()

    def conflict_or_feasible_point(self) -> tuple[Ray | None, Floats | None]:
        qp = self.qp
        for version, found in self._solutions(_least_violation_lp):
            above, below, z = np.split(found.z, [qp.n_equalities, 2 * qp.n_equalities])
            weights = rays.conflicting_weights(version.qp, above - below, z)
            if weights and (ray := rays.infeasible_ray(qp, version.restored(weights))):
                return ray, None
            x = np.clip(found.x[:-1] * version.columns, qp.lb, qp.ub)
            if rays.is_feasible(qp, x):
                return None, x
        return None, None

    def improving_direction(self) -> Floats | None:
        for version, found in self._solutions(_steepest_direction_lp):
            if version.qp.q @ found.x > -_LP_TOL and version is self.versions[-1]:
                break  # In neither set of units is there a direction that looks like one.
            direction = rays.improving_direction(version.qp, found.x)
            if direction is not None:
                return direction * version.columns
        return None

    def _solutions(self, lp_of: Callable[[QP], QP]) -> Iterator[tuple[Rescaled, FullPoint]]:
        for library, version in product(self.libraries, self.versions):
            if self.request.expired():
                return
            deadline = self.request.deadline
            if isinstance(library, Highs):
                deadline = min(deadline, time.monotonic() + _SIMPLEX_SECONDS)
            lp = lp_of(version.qp)
            answer = library.solve(lp, Request(_LP_TOL, deadline=deadline, has_optimum=True))
            yield version, Point(answer.x, answer.y, answer.z, answer.z_box).with_zeros(lp)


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
