"""The proof that no hard margin exists: a point that lies in both classes' convex hulls."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import EPS, Floats, Indices, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.base.inputs import as_vector
from qpsvm.kernels import RBF, Polynomial
from qpsvm.kernels.extended import Extended, extended_dot, extended_product
from qpsvm.kernels.points import shifted
from qpsvm.svm.problem import SVMProblem, check_is_problem

# The hulls meet if their distance is this small beside the weighted size of the rows involved.
HULL_TOLERANCE = 1e-12
_PRECOMPUTED_ROUNDING = 8 * EPS
_MOST_FILL = 10_000_000  # entries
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
    return f"{'rows' if len(rows) > 1 else 'row'} {', '.join(map(str, rows[:_ROWS_NAMED]))}{more}"


def verify_witness(problem: SVMProblem, weights: Any) -> Witness:
    """Check, from the data, that some weights show two classes to overlap.

    Parameters
    ----------
    problem : Problem
    weights : array of shape (n_rows,)
        They must not be negative. Each class's are scaled to sum to 1.

    Returns
    -------
    Witness
        It is `ok` if the two weighted means are the same point, so that no hard margin exists.

    Examples
    --------
    >>> import qpsvm
    >>> problem = qpsvm.Problem([[0], [1], [2]], ["no", "yes", "no"], C=float("inf"))
    >>> qpsvm.verify_witness(problem, [1, 1, 1]).ok
    True
    """
    check_is_problem(problem)
    if problem.classes is None:
        raise InputError(f"Only the classes of a classifier can overlap, and {problem} has none.")
    weights = as_vector(weights, "weights", problem.n_rows)
    order = np.argsort(-weights, kind="stable")[: np.count_nonzero(weights > 0)]
    sides = order[problem.y[order] > 0], order[problem.y[order] < 0]
    if weights.min() < 0 or weights[problem.bounds == 0].any() or not all(map(len, sides)):
        return Witness(False, weights, math.inf, *sides)
    for rows in sides:
        weights[rows] /= math.fsum(weights[rows])
    ok, distance = _hulls_meet(problem, problem.y * weights, order)
    return Witness(ok, weights, distance / 2, *sides)


def _hulls_meet(problem: SVMProblem, signed: Floats, rows: Indices) -> tuple[bool, float]:
    """Return whether the two mixtures are the same point, and their distance.

    A row counts with its weight, so that a far row of little weight excuses nothing.
    """
    gram, kernel = problem.gram, problem.kernel
    if isinstance(kernel, RBF):
        # Distinct rows are independent under RBF, so equal rows must cancel each other.
        distance = float(abs(np.bincount(gram.first_copy, signed)).sum())
        return distance <= HULL_TOLERANCE, distance
    if gram.linear:
        # Column by column, so that a feature in small units can still separate.
        difference, _, sizes = extended_dot(_about_first(gram.X[rows]).T, signed[rows])
        return bool((abs(difference) <= HULL_TOLERANCE * sizes).all()), math.hypot(*difference)
    square, size = _square(gram.extended_product(signed, rows), signed[rows])
    if not isinstance(kernel, Polynomial):  # A precomputed K was rounded before it came here.
        return square <= _PRECOMPUTED_ROUNDING * size, math.sqrt(square)
    # Which polynomials separate depends on no unit, nor, with a constant term, on the origin. So
    # the test is made in units in which no term can hide another.
    X = _about_first(gram.X[rows]) if kernel.coef0 else gram.X[rows]
    reach = dense(abs(sp.diags_array(abs(signed[rows]) ** (1 / kernel.degree)) @ X).max(axis=0))
    X = X @ sp.diags_array(1 / np.where(reach > 0, reach, 1))
    plain = Polynomial(
        kernel.degree, 1 / max(1, int(np.count_nonzero(reach))), float(kernel.coef0 > 0)
    )
    plain_square, size = _square(extended_product(plain, X, X, signed[rows]), signed[rows])
    return plain_square <= HULL_TOLERANCE**2 * size, math.sqrt(square)


def _square(product: Extended, signed: Floats) -> tuple[float, float]:
    """Return signed.K signed, and the sum of the absolute values of its terms."""
    return abs(math.fsum(signed * product.high)), float(abs(signed) @ product.size)


def _about_first(X: Matrix) -> Matrix:
    """Shift the rows by the first one, unless that would fill a large sparse array."""
    first = dense(X[:1])[0]
    return (
        shifted(X, first) if X.shape[0] * np.count_nonzero(first) <= max(X.size, _MOST_FILL) else X
    )
