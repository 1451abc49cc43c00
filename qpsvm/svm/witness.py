"""The proof that no hard margin exists: a point that lies in both classes' convex hulls."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats, Indices, dense
from qpsvm.base.inputs import as_vector
from qpsvm.dual.feasibility import EPS
from qpsvm.kernels import RBF, Precomputed
from qpsvm.kernels.extended import extended_dot, extended_product
from qpsvm.svm.classification import Problem

# The hulls meet if their distance is this small beside the size of the rows involved.
HULL_TOLERANCE = 1e-12
_ROWS_NAMED = 8


@dataclass(frozen=True, eq=False)
class Witness:
    """Two convex combinations, one of each class, that are the same point if `ok`."""

    ok: bool
    weights: Floats  # sums to 1 over each class
    margin_bound: float  # no hard margin is wider than this
    positive_rows: Indices  # heaviest first
    negative_rows: Indices

    def __str__(self) -> str:
        if not self.ok:
            return "These weights do not show that the classes overlap."
        sides = _listed(self.positive_rows), _listed(self.negative_rows)
        single = len(self.positive_rows) == len(self.negative_rows) == 1
        reason = (
            f"{sides[0]} and {sides[1]} are the same point with opposite labels"
            if single
            else f"a mixture of {sides[0]} (positive) equals one of {sides[1]} (negative)"
        )
        bound = f", to within {self.margin_bound:.1e}" if self.margin_bound else ""
        return (
            f"No hard margin exists: {reason}{bound} (rows count from 0). "
            "Use a finite C, which allows overlap."
        )


def _listed(rows: Indices) -> str:
    more = f" and {len(rows) - _ROWS_NAMED} more" if len(rows) > _ROWS_NAMED else ""
    return f"row{'s' * (len(rows) > 1)} {', '.join(map(str, rows[:_ROWS_NAMED]))}{more}"


def verify_witness(problem: Problem, weights: Any) -> Witness:
    """Check, from the data, that these weights (in any scale) show the classes to overlap."""
    weights = as_vector(weights, "weights", problem.n_rows)
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 0)]
    sides = order[problem.y[order] > 0], order[problem.y[order] < 0]
    if weights.min() < 0 or weights[problem.bounds == 0].any() or not all(map(len, sides)):
        return Witness(False, weights, math.inf, *sides)
    for rows in sides:
        weights[rows] /= math.fsum(weights[rows])
    ok, distance = _hulls_meet(problem, problem.y * weights, order)
    return Witness(ok, weights, distance / 2, *sides)


def _hulls_meet(problem: Problem, signed: Floats, rows: Indices) -> tuple[bool, float]:
    gram = problem.gram
    if problem.linear:
        # Column by column, so that a feature in small units can still separate.
        difference, _, sizes = extended_dot(gram.X[rows].T, signed[rows])
        reach = abs(gram.X[rows]).max(axis=0)
        reach = dense(reach)
        meet = abs(difference) <= HULL_TOLERANCE * np.maximum(sizes, reach)
        return bool(meet.all()), math.sqrt(difference @ difference)
    if isinstance(problem.kernel, RBF):
        # Distinct rows are independent under RBF, so equal rows must cancel each other.
        distance = float(abs(np.bincount(gram.points.first_copy, signed)).sum())
        return distance <= HULL_TOLERANCE, distance
    scores, _, sizes = extended_product(gram, signed, rows)
    square, size = abs(math.fsum(signed[rows] * scores)), float(abs(signed[rows]) @ sizes)
    # A precomputed K was rounded before it came here.
    tolerance = 8 * EPS if isinstance(problem.kernel, Precomputed) else HULL_TOLERANCE**2
    return square <= tolerance * size, math.sqrt(square)
