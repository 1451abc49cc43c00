"""Rays: the proofs that a QP has no feasible point, or no finite optimum.

A solver's ray is only approximate. It is cleaned of noise and refined here, and accepted only if
it is exact for a QP whose entries differ from the given ones in the thirteenth digit.
"""

from collections.abc import Callable, Iterator
from contextlib import suppress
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
# Entries below these shares of the largest are taken for a solver's noise, one share after another.
_NOISE_LEVELS = (1e-5, 1e-8, 1e-12)
# A sum below this share of its terms is taken to be zero in the exact ray.
_NEARLY_ZERO = 1e-6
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
    abs_rows = abs(rows)
    row_sizes = abs_rows @ np.ones(qp.n_variables)
    row_sizes = np.where(row_sizes > 0, row_sizes, abs(sides))

    def must_vanish(weights: Floats) -> Mask:
        """A variable can stay in the combined row only if it has a bound on the helpful side."""
        combined, terms = rows.T @ weights, abs_rows.T @ abs(weights)
        one_sided = np.isinf(qp.lb) | np.isinf(qp.ub)
        unsure = one_sided & (abs(combined) <= _NEARLY_ZERO * terms)
        return unsure | np.isinf(np.where(combined > 0, qp.lb, qp.ub))

    for candidate in _cleaned(weights, row_sizes, rows.T, must_vanish):
        y, z = np.split(candidate, [qp.n_equalities])
        combined = _without_rounding(rows.T, candidate)
        bound = np.where(combined > 0, qp.lb, np.where(combined < 0, qp.ub, 0.0))
        if (z >= 0).all() and _is_negative(np.append(sides * candidate, -bound * combined)):
            return FullPoint(np.zeros(qp.n_variables), y, z, -combined)
    return None


def infeasible_ray(qp: QP, weights: FullPoint) -> Ray:
    """Name the constraints that `conflicting_weights` combine: the rows, and then the bounds."""
    names = [qp.name_of(int(i)) for i in np.flatnonzero(np.concatenate([weights.y, weights.z]))]
    for j in np.flatnonzero(weights.z_box):
        bound = f"<= {qp.ub[j]:g}" if weights.z_box[j] > 0 else f">= {qp.lb[j]:g}"
        names.append(f"{qp.names.variable(j)} {bound}")
    return Ray(Status.INFEASIBLE, weights, None, tuple(names))


def is_feasible(qp: QP, x: Floats) -> bool:
    """Whether x can be the start of an unbounded ray."""
    found = Residuals(qp, Point(x).with_zeros(qp))
    return largest(found.equalities, found.inequalities, found.bounds) <= _FEASIBLE


def improving_direction(qp: QP, direction: Floats) -> Floats | None:
    """Return the exact direction of unbounded descent that this one is near, if there is one."""
    low, high = recession_bounds(qp, np.inf)
    rows = stack_rows(qp.P, qp.A, qp.G)
    abs_rows = abs(rows)
    column_sizes = abs_rows.T @ np.ones(rows.shape[0])
    column_sizes = np.where(column_sizes > 0, column_sizes, abs(qp.q))
    is_equality = np.arange(rows.shape[0]) < qp.n_variables + qp.n_equalities

    def must_vanish(direction: Floats) -> Mask:
        return is_equality | (rows @ direction >= -_NEARLY_ZERO * (abs_rows @ abs(direction)))

    for candidate in _cleaned(np.clip(direction, low, high), column_sizes, rows, must_vanish):
        change = _without_rounding(rows, candidate)
        in_box = ((low <= candidate) & (candidate <= high)).all()
        in_rows = not change[is_equality].any() and (change <= 0).all()
        if in_box and in_rows and _is_negative(qp.q * candidate):
            return candidate
    return None


def unbounded_ray(qp: QP, x: Floats, direction: Floats) -> Ray:
    """Join an x that `is_feasible` and an `improving_direction` into a proof."""
    names = tuple(
        f"{qp.names.variable(j)} {'rises' if direction[j] > 0 else 'falls'}"
        for j in np.argsort(-abs(direction), kind="stable")[: np.count_nonzero(direction)]
    )
    return Ray(Status.UNBOUNDED, Point(x).with_zeros(qp), direction / largest(direction), names)


def recession_bounds(qp: QP, size: float) -> tuple[Floats, Floats]:
    """The box of the directions, up to `size` in each entry, that no bound ever stops."""
    return np.where(np.isinf(qp.lb), -size, 0.0), np.where(np.isinf(qp.ub), size, 0.0)


def _cleaned(
    vector: Floats, sizes: Floats, matrix: Matrix, must_vanish: Callable[[Floats], Mask]
) -> Iterator[Floats]:
    """Yield `vector` without its noise, and refined so that entries of its product vanish."""
    if not np.isfinite(vector).all() or not (vector * sizes).any():
        return
    vector = vector / largest(vector * sizes)
    for noise in _NOISE_LEVELS:
        candidate = np.where(abs(vector * sizes) > noise, vector, 0.0)
        yield candidate
        kept = np.flatnonzero(candidate)
        # The change is sought relative to each entry, so that small entries keep their signs.
        relative = matrix[must_vanish(candidate)][:, kept] @ _diagonal_like(matrix, candidate[kept])
        with suppress(np.linalg.LinAlgError):
            system = SaddleSystem(identity_like(matrix, len(kept)), relative)
            change, _ = system.solve(np.zeros(len(kept)), -(relative @ np.ones(len(kept))))
            refined = candidate.copy()
            refined[kept] *= np.where(1 + change > _NEARLY_ZERO, 1 + change, 0.0)
            yield refined


def _diagonal_like(matrix: Matrix, diagonal: Floats) -> Matrix:
    return np.diag(diagonal) if isinstance(matrix, np.ndarray) else sp.diags(diagonal)


def _without_rounding(matrix: Matrix, vector: Floats) -> Floats:
    product = matrix @ vector
    return np.where(abs(product) <= _BACKWARD_ERROR * (abs(matrix) @ abs(vector)), 0.0, product)


def _is_negative(terms: Floats) -> bool:
    return bool(np.isfinite(terms).all() and terms.sum() < -_LEAST_MARGIN * abs(terms).sum())
