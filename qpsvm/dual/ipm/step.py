"""One step of Mehrotra's predictor-corrector method, on the normal equations of the primal.

With K = F F^T, A = sign (F, indicator of the group), z = (w, levels), and E the identity on w and
0 on the levels, a step solves

    (E + A^T D A) dz = A^T (alpha + D h) - (w, totals)

twice with one factor; `rows` gives D and h. See Mehrotra, "On the implementation of a primal-dual
interior point method" (SIAM Journal on Optimization, 1992).
"""

import math
from typing import Any, NamedTuple

import numpy as np

from qpsvm.base.arrays import EPS
from qpsvm.dual.ipm import rows as R
from qpsvm.dual.ipm.products import (
    SQUARE_MARGIN,
    DesignMatrix,
    multiply,
    multiply_transposed,
    weighted_square,
)
from qpsvm.dual.ipm.settings import SETTINGS
from qpsvm.dual.triangular import solve_transposed, solve_upper
from qpsvm.machine import workspace
from qpsvm.machine.intrinsics import as_matrix
from qpsvm.machine.jit import compiled, compiled_with, subroutine
from qpsvm.machine.lapack import cholesky
from qpsvm.machine.signatures import DoubleMatrix, DoubleMatrixOut, Doubles, DoublesOut, record
from qpsvm.machine.simd import lanes, largest, load, maximum, splat
from qpsvm.machine.team import Team
from qpsvm.machine.vector import padded


@record
class System(NamedTuple):
    """What the equations are made of. A and `state` have the active variables alone."""

    A: DesignMatrix
    state: DoubleMatrixOut
    soft: float
    z: Doubles
    totals: Doubles
    fixed_pull: Doubles  # A^T alpha of the other variables


@record
class Step(NamedTuple):
    """A direction, and the memory for finding it. Lines by variable are padded to whole vectors."""

    dz: DoublesOut
    dm: DoublesOut
    predicted_dm: DoublesOut
    weights: DoublesOut
    right_side: DoublesOut
    squares: DoubleMatrixOut


def new_step(A: DesignMatrix) -> Step:
    """Reserve enough for A, and so for any choice of its rows."""
    dz, right_side = np.empty((2, A.width))
    dm, predicted_dm, weights = workspace.empty((3, padded(A.n_rows, float)), aligned=True)
    squares = workspace.empty((A.square_pieces, (A.width + SQUARE_MARGIN) ** 2))
    return Step(dz, dm, predicted_dm, weights, right_side, squares)


@compiled
def find_residual(team: Team, system: System, multipliers: Doubles, out: DoublesOut) -> None:
    """Write v - w and each group's excess, with these multipliers on the active variables."""
    multiply_transposed(team, system.A, multipliers, out)
    n_features = len(out) - len(system.totals)
    for k in range(len(out)):
        wanted = system.z[k] if k < n_features else system.totals[k - n_features]
        out[k] = out[k] + system.fixed_pull[k] - wanted


@compiled
def find_step(
    team: Team, system: System, products: float, mu: float, least_mu: float, step: Step
) -> float:
    """Write the direction to `step`. Return how far to go, or NaN if rounding forbids a step.

    `products` is the sum of the complementary products, and `mu` their weighted mean.
    """
    width, state = system.A.width, system.state
    weighted_square(team, system.A, state[R.D], step.weights, step.squares)
    upper = as_matrix(step.squares[0], width, width + SQUARE_MARGIN)
    for k in range(width - len(system.totals)):
        upper[k, k] += 1
    if not cholesky(upper, width, 4 * EPS) < 1:
        return np.nan

    reach, second_order = _find_direction(team, system, upper, step, step.predicted_dm)
    reach = min(1.0, reach)
    gap_left = 1 - reach + reach**2 * second_order / products
    mu = max(min(1.0, max(SETTINGS.least_centring_base, gap_left)) ** 3 * mu, least_mu)
    R.correct(state, mu, min(1.0, SETTINGS.second_order_trust * reach), system.soft)
    reach, second_order = _find_direction(team, system, upper, step, step.dm)
    return min(1.0, SETTINGS.boundary_fraction * reach) if math.isfinite(second_order) else np.nan


@compiled_with(internal=True)
def _find_direction(
    team: Team, system: System, upper: DoubleMatrix, step: Step, dm: DoublesOut
) -> tuple[float, float]:
    """Write dz and dm. Return the longest step along them, and the products' second-order term."""
    find_residual(team, system, system.state[R.PULL], step.right_side)
    solve_transposed(upper, step.right_side)
    solve_upper(upper, step.right_side, step.dz)
    multiply(team, system.A, step.dz, dm)
    second_order = R.direct(system.state, dm[: system.A.n_rows], system.soft)
    return 1 / _largest_of(system.state[R.RATIO], EPS), second_order


@subroutine
def _largest_of(values: Any, least: float) -> float:
    in_vectors, best = len(values) - len(values) % lanes(values), splat(values, least)
    for k in range(0, in_vectors, lanes(values)):
        best = maximum(load(values, k), best)
    result = largest(best)
    for value in values[in_vectors:]:
        result = max(result, value)
    return result
