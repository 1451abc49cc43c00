"""Rays: the proofs that a QP has no feasible point, or no finite optimum.

A solver's ray is only approximate. It is cleaned of noise and refined here, and accepted only if
it is exact for a QP whose entries differ from the given ones in the thirteenth digit.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Mask, Matrix
from qpsvm.certificate.status import Status
from qpsvm.qp.point import FullPoint, Point
from qpsvm.qp.problem import QP
from qpsvm.qp.residuals import Residuals, largest
from qpsvm.qp.saddle import SaddleSystem, identity_like, stack_rows

# Each sum that must vanish may be this share of its terms.
_BACKWARD_ERROR = 1e-13
# The sum that must be negative has to reach this share of its terms, which no such error explains.
_LEAST_MARGIN = 100 * _BACKWARD_ERROR
# Real data hold many a -1e-16 that stands for zero, and so make x >= 0 and x = -1e-16 conflict. A
# ray counts only if the certificate would see its violation, or its slope, as at least this large.
_NOISE_IN_SIDES, _NOISE_IN_SLOPES = 1e-10, 1e-13
# Entries below these shares of the largest are taken for a solver's noise, one share after another.
_NOISE_LEVELS = (1e-5, 1e-8, 1e-12, 0)
_REFINEMENTS = 12
_VANISHED = 1e-6  # An entry that a refinement shrinks by this factor is zero in the exact ray.
_FEASIBLE = 1e-9  # the relative violation allowed at the start of a ray, whatever the user's tol
_NAMES_SHOWN = 8


@dataclass(frozen=True, eq=False)
class Ray:
    """A checked proof that a QP is infeasible or unbounded.

    Attributes
    ----------
    status : Status
        `infeasible` or `unbounded`.
    point : FullPoint
        If infeasible, its multipliers have A'y + G'z + z_box = 0 and a negative
        b.y + h.z + bounds.z_box (Farkas's lemma). If unbounded, its `x` is feasible.
    direction : array or None
        If unbounded, x + t * direction is feasible for all t > 0, and its objective has no limit.
    names : tuple of str
        The constraints that conflict, or the variables that run away, the fastest first.
    """

    status: Status
    point: FullPoint
    direction: Floats | None
    names: tuple[str, ...]

    def __str__(self) -> str:
        shown = ", ".join(self.names[:_NAMES_SHOWN])
        if len(self.names) > _NAMES_SHOWN:
            shown += f", and {len(self.names) - _NAMES_SHOWN} more"
        if self.status is Status.UNBOUNDED:
            return (
                "Unbounded: the objective improves without limit along a feasible direction, in "
                f"which {shown}."
            )
        return f"Infeasible: no point satisfies all of these constraints: {shown}."


def conflicting_weights(qp: QP, y: Floats, z: Floats) -> FullPoint | None:
    """Return the exact proof of infeasibility that these weights are near, if there is one."""
    rows, sides = stack_rows(qp.A, qp.G), np.concatenate([qp.b, qp.h])
    weights = np.concatenate([y, np.maximum(z, 0)])

    def bounds_for(combined: Floats) -> Floats:
        """A variable can stay in the combined row only if it has a bound on the helpful side."""
        return np.where(combined > 0, qp.lb, np.where(combined < 0, qp.ub, 0.0))

    for exact in _exact_versions(weights, rows.T, sides, lambda row: np.isinf(bounds_for(row))):
        combined = _without_rounding(rows.T, exact)
        if _is_negative(np.append(sides * exact, -bounds_for(combined) * combined)):
            y, z = np.split(exact, [qp.n_equalities])
            return FullPoint(np.zeros(qp.n_variables), y, z, -combined)
    return None


def infeasible_ray(qp: QP, weights: FullPoint) -> Ray | None:
    """Name the constraints that `conflicting_weights` combine, unless they conflict by noise."""
    _, y, z, z_box = weights
    scales = _scales(qp)
    conflict = -(qp.b @ y + qp.h @ z + z_box @ np.select([z_box > 0, z_box < 0], [qp.ub, qp.lb]))
    if not conflict > _NOISE_IN_SIDES * (abs(y) @ scales.A_scale + z @ scales.G_scale):
        return None
    names = [qp.name_of(int(i)) for i in np.flatnonzero(np.concatenate([y, z]))]
    for j in np.flatnonzero(z_box):
        bound = f"<= {qp.ub[j]:g}" if z_box[j] > 0 else f">= {qp.lb[j]:g}"
        names.append(f"{qp.names.variable(j)} {bound}")
    return Ray(Status.INFEASIBLE, weights, None, tuple(names))


def is_feasible(qp: QP, x: Floats) -> bool:
    """Whether x can be the start of an unbounded ray."""
    found = Residuals(qp, Point(x).with_zeros(qp))
    return largest(found.equalities, found.inequalities, found.bounds) <= _FEASIBLE


def improving_direction(qp: QP, direction: Floats) -> Floats | None:
    """Return the exact direction of unbounded descent that this one is near, if there is one."""
    rows = stack_rows(qp.P, qp.A, qp.G)
    is_equality = np.arange(rows.shape[0]) < qp.n_variables + qp.n_equalities

    def is_wrong(change: Floats) -> Mask:
        return np.where(is_equality, change != 0, change > 0)

    inside = np.clip(direction, *recession_bounds(qp, np.inf))
    candidates = _exact_versions(inside, rows, qp.q, is_wrong)
    return next((exact for exact in candidates if _is_negative(qp.q * exact)), None)


def unbounded_ray(qp: QP, x: Floats, direction: Floats) -> Ray | None:
    """Join an x that `is_feasible` and an `improving_direction`, unless it improves by noise."""
    if not -qp.q @ direction > _NOISE_IN_SLOPES * (abs(direction) @ _scales(qp).gradient_scale):
        return None
    names = tuple(
        f"{qp.names.variable(j)} {'rises' if direction[j] > 0 else 'falls'}"
        for j in np.argsort(-abs(direction), kind="stable")[: np.count_nonzero(direction)]
    )
    return Ray(Status.UNBOUNDED, Point(x).with_zeros(qp), direction / largest(direction), names)


def recession_bounds(qp: QP, size: float) -> tuple[Floats, Floats]:
    """The box of the directions, up to `size` in each entry, that no bound ever stops."""
    return np.where(np.isinf(qp.lb), -size, 0.0), np.where(np.isinf(qp.ub), size, 0.0)


def _scales(qp: QP) -> Residuals:
    """Return the certificate's scales for rows and slopes, at the box's point nearest to zero."""
    return Residuals(qp, Point(np.clip(0.0, qp.lb, qp.ub)).with_zeros(qp))


def _exact_versions(
    vector: Floats, matrix: Matrix, costs: Floats, is_wrong: Callable[[Floats], Mask]
) -> Iterator[Floats]:
    """Yield vectors near this one, with its signs, whose product has no entry that `is_wrong`."""
    sizes = abs(matrix).T @ np.ones(matrix.shape[0])
    shares = abs(vector * np.where(sizes > 0, sizes, costs))
    if not np.isfinite(shares).all() or not shares.any():
        return
    vector, shares = vector / largest(vector), shares / shares.max()
    for count in sorted({np.count_nonzero(shares > noise) for noise in _NOISE_LEVELS}):
        candidate = np.where(shares >= np.sort(shares)[-count], vector, 0.0)
        must_vanish = np.zeros(matrix.shape[0], bool)
        for _ in range(_REFINEMENTS):
            wrong = is_wrong(_without_rounding(matrix, candidate))
            if not wrong.any():
                yield candidate
                break
            must_vanish |= wrong
            try:
                candidate = _projected(candidate, matrix[must_vanish])
            except np.linalg.LinAlgError:
                break


def _projected(vector: Floats, rows: Matrix) -> Floats:
    """Make rows @ vector zero by the least relative change. An entry may vanish, but not flip."""
    kept = np.flatnonzero(vector)
    terms = rows[:, kept] @ _diagonal_like(rows, vector[kept])
    sizes = abs(terms) @ np.ones(len(kept))
    terms = _diagonal_like(rows, 1 / sizes[sizes > 0]) @ terms[sizes > 0]
    system = SaddleSystem(identity_like(rows, len(kept)), terms)
    change, _ = system.solve(np.zeros(len(kept)), -(terms @ np.ones(len(kept))))
    projected = vector.copy()
    projected[kept] *= np.where(1 + change > _VANISHED, 1 + change, 0.0)
    return projected


def _diagonal_like(matrix: Matrix, diagonal: Floats) -> Matrix:
    return np.diag(diagonal) if isinstance(matrix, np.ndarray) else sp.diags(diagonal)


def _without_rounding(matrix: Matrix, vector: Floats) -> Floats:
    product = matrix @ vector
    return np.where(abs(product) <= _BACKWARD_ERROR * (abs(matrix) @ abs(vector)), 0.0, product)


def _is_negative(terms: Floats) -> bool:
    return bool(np.isfinite(terms).all() and terms.sum() < -_LEAST_MARGIN * abs(terms).sum())
