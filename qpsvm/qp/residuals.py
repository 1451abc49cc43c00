"""How far a point is from the KKT conditions of a QP, and what each distance is compared with.

A residual is compared with the smaller of two scales. The first is the usual one: 1 plus the
largest right-hand side, or slope, of all. The second is the size of the terms in its own row or
column, so that a constraint or a variable in small units cannot hide behind the others.
"""

import numpy as np

from qpsvm.base.arrays import Floats
from qpsvm.qp.point import FullPoint
from qpsvm.qp.problem import QP

# Rounding x to float64, and then summing, leaves an error of about this share of the terms' sizes.
ROUNDING = 2 * float(np.finfo(float).eps)
# A huge x or huge multipliers make the rounding error huge too. It is forgiven only up to this
# relative size, which keeps the error of a verified objective below 1e-6.
_MOST_ROUNDING_FORGIVEN = 3e-7
# If the rest of the objective cancels a large constant, as in least squares, the sum cannot be
# known better than this share of the constant.
_CONSTANT_ROUNDING = 16 * ROUNDING


def largest(*arrays: Floats) -> float:
    return float(np.abs(np.concatenate(arrays)).max(initial=0))


def with_right_signs(qp: QP, point: FullPoint) -> FullPoint:
    """Set to zero each negative z, and each z_box whose side has no bound."""
    bounded = np.isfinite(np.where(point.z_box > 0, qp.ub, qp.lb))
    return point._replace(z=np.maximum(point.z, 0), z_box=np.where(bounded, point.z_box, 0.0))


class Units:
    """The sizes that the data suggest, for use where all the terms of a residual are near zero.

    Attributes
    ----------
    length, objective : float
        A size for the variables and one for the objective. Both are 1 unless the data are smaller.
    A_norms, G_norms : arrays
        The sum of absolute values in each row.
    """

    def __init__(self, qp: QP) -> None:
        self.abs_P, self.abs_A, self.abs_G = abs(qp.P), abs(qp.A), abs(qp.G)
        ones = np.ones(qp.n_variables)
        self.A_norms, self.G_norms = self.abs_A @ ones, self.abs_G @ ones
        self.curvature = qp.P.diagonal()
        with np.errstate(all="ignore"):
            ratios = qp.b / self.A_norms, qp.h / self.G_norms, qp.q / self.curvature
        lengths = np.concatenate([*ratios, qp.lb, qp.ub])
        self.length = min(1.0, largest(lengths[np.isfinite(lengths)])) or 1.0
        changes = np.maximum(abs(qp.q) * self.length, self.curvature * self.length**2)
        self.objective = min(1.0, _middle(changes[changes > 0]))


class Residuals:
    """The KKT residuals of one point. Multipliers of the wrong sign count as zero.

    Attributes
    ----------
    equalities, inequalities, bounds, stationarity : arrays
        The relative residual of each row or variable.
    signs : array
        The same, for the rows of G and then the variables.
    complementarity : array
        Multiplier times slack, for the rows of G and then the variables.
    gap_terms : array
        The part of the gap that is due to each row of A, row of G and variable.
    primal, dual : float
        The two objectives of the minimisation.
    given, point : FullPoint
        The point as it came, and with its wrong signs set to zero.
    A_miss, G_miss, gradient : arrays
        Ax - b, Gx - h and Px + q + A'y + G'z + z_box.
    A_terms, G_terms, gradient_terms : arrays
        The same sums over absolute values, which set the size of their rounding errors.
    A_scale, G_scale, gradient_scale : arrays
        Those sums with a floor, so that they are never zero.
    """

    def __init__(self, qp: QP, given: FullPoint) -> None:
        self.qp, self.units, self.given = qp, Units(qp), given
        self.point = with_right_signs(qp, given)
        self._measure_objective()
        self._measure_rows()
        self._measure_variables()
        self._measure_gap()

    def _measure_objective(self) -> None:
        qp, x = self.qp, self.point.x
        self.Px = qp.P @ x
        self.slope_terms = self.units.abs_P @ abs(x) + abs(qp.q)
        varying = float(x @ self.Px / 2 + qp.q @ x)
        self.primal = varying + qp.constant
        # A constant must not hide an error by dwarfing the rest, nor the rest by cancelling it.
        self.objective_size = min(abs(varying), abs(self.primal))
        self.objective_scale = max(self.objective_size, self.units.objective)
        self.objective_terms = float(abs(x) @ self.slope_terms)

    def _measure_rows(self) -> None:
        qp, units, x = self.qp, self.units, self.point.x
        Ax, Gx = qp.A @ x, qp.G @ x
        self.A_miss, self.G_miss = Ax - qp.b, Gx - qp.h
        self.A_terms = units.abs_A @ abs(x) + abs(qp.b)
        self.G_terms = units.abs_G @ abs(x) + abs(qp.h)
        self.A_scale = self.A_terms + _row_floor(units.A_norms, units.length)
        self.G_scale = self.G_terms + _row_floor(units.G_norms, units.length)
        # Neither an x that runs away nor a limit that is never reached sets the scale.
        block = 1 + largest(qp.b, np.minimum(abs(Gx), abs(qp.h)))
        self.equalities = _relative(abs(self.A_miss), self.A_terms, self.A_scale, block)
        self.inequalities = _relative(self.G_miss, self.G_terms, self.G_scale, block)

    def _measure_variables(self) -> None:
        qp, units, (x, y, z, z_box) = self.qp, self.units, self.point
        abs_At, abs_Gt = units.abs_A.T, units.abs_G.T
        # How quickly each variable changes a row, or the objective, relative to its size.
        sensitivity = (
            abs_At @ (1 / self.A_scale)
            + abs_Gt @ (1 / self.G_scale)
            + np.sqrt(units.curvature / self.objective_scale)
            + abs(qp.q) / self.objective_scale
        )
        reach = 1 / np.where(sensitivity > 0, sensitivity, 1.0)
        outside = np.maximum(qp.lb - x, x - qp.ub)
        self.bounds = _relative(outside, abs(x), abs(x) + reach, 1 + abs(x))

        # Multipliers that cancel each other can be as large as they like, so they set no scale.
        self.gradient = (qp.A.T @ y + qp.G.T @ z + z_box) + (self.Px + qp.q)
        self.gradient_terms = self.slope_terms + abs_At @ abs(y) + abs_Gt @ z + abs(z_box)
        # A slope matters if it changes the objective over the distance that the variable can go.
        with np.errstate(divide="ignore"):  # A fixed variable can go nowhere.
            slope_scale = self.objective_scale / np.minimum(reach, qp.ub - qp.lb)
        own, block = self.gradient_terms + slope_scale, 1 + largest(self.Px, qp.q)
        self.gradient_scale = np.minimum(own, block)
        self.stationarity = _relative(abs(self.gradient), self.gradient_terms, own, block)
        wrong = (z - self.given.z) * units.G_norms, abs(z_box - self.given.z_box)
        self.signs = np.concatenate(wrong) / block

    def _measure_gap(self) -> None:
        """Split primal - dual into one term for each row and variable, so that none can cancel.

        primal - dual = x.gradient - y.(Ax - b) - z.(Gx - h) - z_box.(x - bound). Each term is
        also, to first order, what its residual changes in the objective.
        """
        qp, (x, y, z, z_box) = self.qp, self.point
        bound = np.where(z_box > 0, qp.ub, np.where(z_box < 0, qp.lb, x))
        of_A, of_G, of_box = y * self.A_miss, z * self.G_miss, z_box * (x - bound)
        of_gradient = x * self.gradient
        self.dual = self.primal - float(of_gradient.sum() - of_A.sum() - of_G.sum() - of_box.sum())
        self.complementarity = abs(np.concatenate([of_G, of_box]))
        self.gap_terms = abs(np.concatenate([of_A, of_G, abs(of_box) + abs(of_gradient)]))

    def gap_scale(self, tol: float) -> float:
        """Return what the gap is compared with: the objective, unless that is as good as zero."""
        if self.objective_terms <= tol * self.units.objective:
            return self.units.objective
        return max(self.objective_size, min(self.objective_terms, self.units.objective))

    def gap_rounding(self, scale: float) -> float:
        """Return how much of the relative gap float64 cannot resolve."""
        x, y, z, _ = self.point
        sizes = abs(y) @ self.A_terms + z @ self.G_terms + abs(x) @ self.gradient_terms
        most = _MOST_ROUNDING_FORGIVEN + _CONSTANT_ROUNDING * abs(self.qp.constant) / scale
        return float(min(ROUNDING * sizes / scale, most))


def _middle(values: Floats) -> float:
    """Return the upper median, or 1 if there are no values."""
    half = len(values) // 2
    return float(np.partition(values, half)[half]) if len(values) else 1.0


def _row_floor(norms: Floats, length: float) -> Floats:
    return np.where(norms > 0, np.minimum(1.0, norms * length), 1.0)


def _relative(
    error: Floats, terms: Floats, own_scale: Floats, block_scale: Floats | float
) -> Floats:
    scale = np.minimum(own_scale, block_scale)
    forgiven = np.minimum(ROUNDING * terms / scale, _MOST_ROUNDING_FORGIVEN)
    return np.maximum(error / scale - forgiven, 0)
