"""The kernel matrix K of one set of rows, as an operator."""

import math
from collections.abc import Iterator
from enum import Enum
from typing import Any, Self

import numpy as np

from qpsvm.base.arrays import EPS, Floats, Indices, Mask, Matrix
from qpsvm.base.lazy import cached_property
from qpsvm.kernels.extended import Extended, extended_dot, extended_product
from qpsvm.kernels.kinds import (
    RBF,
    IndefinitePolynomial,
    Kernel,
    Linear,
    Precomputed,
    Sigmoid,
    parameters_of,
)
from qpsvm.kernels.layout import Layout
from qpsvm.kernels.operator import (
    Operator,
    fill_block,
    multiply,
    multiply_own,
    product_scratch,
)
from qpsvm.kernels.points import Points, find_origin, sample_of, shifted
from qpsvm.kernels.product_table import ProductTable
from qpsvm.kernels.stored import BREAK_EVEN_WORK, CHUNK, NOTHING_STORED, READ_WORK, Stored
from qpsvm.kernels.sweep import Sweep, sweep
from qpsvm.kernels.tiles import POWER, Formula, Rows
from qpsvm.machine import workspace
from qpsvm.machine.settings import settings
from qpsvm.machine.signatures import NO_DOUBLES, NO_INTS, NO_LONGS, NO_MATRIX
from qpsvm.machine.team import new_team
from qpsvm.machine.vector import padded

_NO_SINGLES = np.zeros(0, np.float32)
_NO_SINGLE_ROWS = Rows(_NO_SINGLES, NO_INTS, NO_LONGS, _NO_SINGLES, 0)
_NO_DOUBLE_ROWS = Rows(NO_DOUBLES, NO_INTS, NO_LONGS, NO_DOUBLES, 0)

_ENTRIES_PER_PART = 1 << 21  # of new rows that are copied at a time
_LEAST_DEAR_WORK = 2 * BREAK_EVEN_WORK  # From here on, reading beats even float32.
# Squares and quotients of values in this range stay well within float32.
_SINGLE_RANGE = 1e-12, 1e12
_MOST_SINGLE_LOSS = 1e5  # roundings; it leaves a float32 exponent two digits
_MOST_UNCENTRED_LOSS = 4.0  # roundings. Up to here, centring would not save one digit.
_PREDICTION_ERROR = 1e-8  # in units of f; the default tolerance of a certificate


class Convexity(Enum):
    """What is known of K on the directions that keep a sum fixed. Each value is its caveat."""

    PROVED = ""
    ROUNDED = "The kernel matrix is convex only up to the rounding of its entries."
    SAMPLED = "The convexity of the kernel matrix was tested on a sample of rows, not proved."
    INDEFINITE = "The kernel is indefinite: this is a KKT point, and no global optimum is proved."


class Gram:
    """K of the rows of X. `rows` (by default all) are those that decide the origin.

    RBF does not change when X is shifted, and a linear model changes in a known way. So with
    `centre`, both work on X - origin, which spares them the rounding of a large offset.
    """

    table: ProductTable | None = None  # if other kernels on these rows are to share its products

    def __init__(
        self, X: Matrix, kernel: Kernel, rows: Indices | None = None, centre: bool = True
    ) -> None:
        self.all_rows = np.arange(X.shape[0])
        self.given_X = self.X = X
        self.origin: Floats = np.zeros(X.shape[1])
        self._set_kernel(kernel)
        if centre and (self.linear or (isinstance(kernel, RBF) and self._loses_digits())):
            self.origin = find_origin(sample_of(X, self.all_rows if rows is None else rows))
            self.X = shifted(X, self.origin)
            if self.X is not X:
                vars(self).pop("points", None)

    def _loses_digits(self) -> bool:
        """A Gaussian's exponent loses about gamma |x|^2 roundings."""
        with np.errstate(over="ignore"):
            loss = self.gamma * float(self.points.squares.sum())
        return loss > _MOST_UNCENTRED_LOSS * len(self.all_rows)

    def _set_kernel(self, kernel: Kernel) -> None:
        self.kernel = kernel
        self.gamma, self.coef0, self.degree = parameters_of(kernel)
        self.linear, self.precomputed = isinstance(kernel, Linear), isinstance(kernel, Precomputed)
        indefinite = isinstance(kernel, Sigmoid | IndefinitePolynomial)
        self.convexity = Convexity.INDEFINITE if indefinite else Convexity.PROVED
        self.semidefinite = not indefinite  # Only then is K a matrix of inner products.

    def changed(self, X: Matrix, kernel: Kernel, origin: Floats | None = None) -> "Gram":
        """Return K of some of these rows, perhaps shifted or scaled. It is as convex as this K."""
        other = Gram(X, kernel, centre=False)
        if origin is not None:
            other.origin, other.X = origin, shifted(X, origin)
        other.convexity, other.semidefinite = self.convexity, self.semidefinite
        if self.precomputed and not self.semidefinite:
            other.measure_rows()
        return other

    def with_kernel(self, kernel: Kernel) -> "Gram":
        """Return K of the same rows and layout, for a kernel that the table serves."""
        other = Gram(self.X, kernel, centre=False)
        other.given_X, other.origin, other.table = self.given_X, self.origin, self.table
        other.points, other._layout = self.points, self._layout.with_kernel(kernel)
        return other

    def measure_rows(self) -> None:
        """The diagonal of a precomputed K such as minus the distance says nothing of its size."""
        self.diagonal = np.maximum(self.X.max(axis=1), -self.X.min(axis=1))
        self.lengths = np.sqrt(self.diagonal)

    def for_solver(self, cached: bool, single: bool = True, order: Indices | None = None) -> Self:
        """Return a copy that keeps its lines if `cached`, and can work in float32 if `single`.

        `order` lists all rows, with those that are read together side by side.
        """
        other, operator = object.__new__(type(self)), self.operator
        vars(other).update(vars(self))
        if self.precomputed:
            return other
        if single and self.fits_single:
            operator = operator._replace(single=self._layout.single)
        if cached:
            n_rows = len(self.all_rows)
            lines = workspace.scratch((n_rows, padded(n_rows, float)))
            slots, owners, columns = np.full((3, n_rows), -1)
            order = self.all_rows if order is None else order
            columns[order] = self.all_rows
            count, dear = np.zeros(1, np.int64), self.entry_work >= _LEAST_DEAR_WORK
            operator = operator._replace(
                stored=Stored(lines, lines, slots, owners, count, order, columns, dear)
            )
        other.operator = operator
        return other

    def __getstate__(self) -> dict[str, Any]:
        left_out = "operator", "_layout", "table"
        return {name: value for name, value in vars(self).items() if name not in left_out}

    # What is known of the rows.

    @cached_property
    def points(self) -> Points:
        return Points.of(self.X)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.points, self.kernel)

    @cached_property
    def operator(self) -> Operator:
        if not self.precomputed:
            formula, double = self._layout.formula, self._layout.double
            return Operator(
                formula, self.linear, double, _NO_SINGLE_ROWS, _NO_SINGLES, NOTHING_STORED
            )
        rows = self.all_rows
        lines = self.X if len(rows) >= CHUNK else np.pad(self.X, ((0, 0), (0, CHUNK)))
        stored = Stored(
            lines, NO_MATRIX, rows.copy(), NO_LONGS, np.array([len(rows)]), rows, rows, True
        )
        formula = Formula(POWER, 1, 1.0, False, False, 0, len(rows), READ_WORK)
        return Operator(formula, False, _NO_DOUBLE_ROWS, _NO_SINGLE_ROWS, _NO_SINGLES, stored)

    @property
    def entry_work(self) -> float:
        """About how many nanoseconds one float64 entry of K takes to evaluate."""
        return self.operator.formula.entry_work

    @property
    def can_cache(self) -> bool:
        """Whether K is not in memory yet, and fits the memory budget."""
        n_rows = len(self.all_rows)
        fits = 8 * n_rows * padded(n_rows, float) <= settings().memory_bytes
        return fits and not self.precomputed

    @cached_property
    def first_copy(self) -> Indices:
        """For each row, the first that is known to have the same line of K."""
        return self.all_rows if self.precomputed else self.points.first_copy

    @cached_property
    def diagonal(self) -> Floats:
        """K's diagonal or, if K is not positive semidefinite, a d with K[i, j]^2 <= d[i] d[j]."""
        if isinstance(self.kernel, RBF | Sigmoid):
            return np.ones(len(self.all_rows))
        if self.precomputed:
            return abs(self.X.diagonal())
        if self.linear:
            return self.points.squares
        with np.errstate(over="ignore"):
            return (self.gamma * self.points.squares + abs(self.coef0)) ** self.degree

    @cached_property
    def lengths(self) -> Floats:
        """|phi(x)| of each row."""
        return self.diagonal if isinstance(self.kernel, RBF) else np.sqrt(self.diagonal)

    @cached_property
    def rounding_scale(self) -> Floats:
        """K[i, j] is computed to about EPS * rounding_scale[i] * lengths[j]."""
        if self.linear:
            return self.lengths
        if isinstance(self.kernel, RBF):
            is_exact = self._layout.formula.by_distance
            return (
                self.lengths if is_exact else self._rounding_scale_of(self._layout.points.squares)
            )
        if isinstance(self.kernel, Sigmoid):
            return self._rounding_scale_of(self.points.squares)
        return self.degree * self.lengths

    def _rounding_scale_of(self, squares: Floats) -> Floats:
        if isinstance(self.kernel, Sigmoid):
            return 1 + self.gamma * np.sqrt(squares * self.points.squares.mean())
        if not isinstance(self.kernel, RBF):
            return self.degree * (self.gamma * squares + abs(self.coef0)) ** (self.degree / 2)
        return 1 + squares * (0 if self._layout.formula.by_distance else 2 * self.gamma)

    @cached_property
    def fits_single(self) -> bool:
        """Whether float32 has the range for these values, and digits left for an exponent."""
        low, high = _SINGLE_RANGE
        if not low < self.diagonal.max() < high:
            return False
        if self.precomputed:
            return True
        cancels = isinstance(self.kernel, RBF) and self.rounding_scale.max() > _MOST_SINGLE_LOSS
        return not cancels and all(
            low**2 < x < high**2 for x in (self.gamma, self.points.squares.max())
        )

    # Products and blocks, in float64.

    def rounding(self, coefficients: Floats) -> Floats:
        """For each row, an upper estimate of the float64 error in K @ coefficients."""
        return EPS * (abs(coefficients) @ self.lengths) * self.rounding_scale

    def combine(self, coefficients: Floats) -> Floats:
        """Return the sum of coefficients[i] * (x_i - origin)."""
        return self.X.T @ coefficients

    def per_row(self, rows: Indices, values: Floats) -> Floats:
        """Return each row's sum of the values that name it."""
        return np.bincount(rows, values, len(self.all_rows)).astype(float, copy=False)

    def product(self, coefficients: Floats) -> Floats:
        """Return K @ coefficients. Equal rows are evaluated once."""
        if self.linear:
            return self.X @ self.combine(coefficients)
        return self.own_product(self.all_rows, coefficients)

    def own_product(self, rows: Indices, coefficients: Floats) -> Floats:
        """Return K[rows, rows] @ coefficients, where rows may repeat."""
        values, scratch = (
            workspace.empty(rows.shape),
            product_scratch(len(self.all_rows), len(rows)),
        )
        with new_team() as team:
            multiply_own(team, self.operator, self.first_copy, rows, coefficients, values, scratch)
        return values

    def times(
        self, rows: Indices, sources: Indices, coefficients: Floats, n_symmetric: int = 0
    ) -> Floats:
        """Return K[rows, sources] @ coefficients, where the first `n_symmetric` of both agree."""
        sums = np.empty(len(rows))
        with new_team() as team:
            multiply(team, self.operator, rows, sources, coefficients, sums, n_symmetric, False)
        return sums

    def block(self, sources: Indices, rows: Indices) -> Floats:
        """Return K[sources, rows], each line padded to whole vectors with finite values."""
        block, K = (
            workspace.empty((len(sources), padded(len(rows), float)), aligned=True),
            self.operator,
        )
        n_symmetric = len(rows) if rows is sources else 0
        with new_team() as team:
            fill_block(team, K.formula, K.double, K.stored, sources, rows, n_symmetric, block)
        return block

    def matrix(self) -> Floats:
        """Return all of K, for the solvers that need it."""
        return self.block(self.all_rows, self.all_rows)[:, : len(self.all_rows)]

    def extended_product(self, coefficients: Floats, rows: Indices) -> Extended:
        """Return K[rows] @ coefficients with about 32 digits."""
        if self.precomputed:
            return extended_dot(self.X[rows], coefficients)
        sources = np.flatnonzero(coefficients)
        return extended_product(self.kernel, self.X[rows], self.X[sources], coefficients[sources])

    # K between these rows and new ones, for predictions.

    def across(self, Z: Matrix, coefficients: Floats, unit: float = 1.0) -> Floats:
        """Return K(Z, X) @ coefficients, in extended precision on the rows that need it.

        `unit` is the natural size of the result, against which its rounding is judged.
        """
        sums = np.zeros(Z.shape[0])
        for top, part in self._parts(Z):
            (targets, squares), out = self._layout.alike(part), sums[top : top + part.shape[0]]
            self._sweep_across(targets, NO_MATRIX, coefficients, out)
            if len(rows := self._imprecise(squares, coefficients, unit).nonzero()[0]):
                out[rows] = extended_product(self.kernel, part[rows], self.X, coefficients).high
        return sums

    def against(self, Z: Matrix) -> Floats:
        """Return K(X, Z) for a few new rows Z."""
        block = workspace.empty((len(self.all_rows), padded(Z.shape[0], float)))
        self._sweep_across(
            self._layout.alike(shifted(Z, self.origin))[0], block, NO_DOUBLES, NO_DOUBLES
        )
        return block[:, : Z.shape[0]]

    def imprecise(self, Z: Matrix, coefficients: Floats, unit: float = 1.0) -> Mask:
        """Return which rows of Z `across` would compute in extended precision."""
        squares = np.concatenate([self._layout.alike(part)[1] for _, part in self._parts(Z)])
        return self._imprecise(squares, coefficients, unit)

    def _imprecise(self, squares: Floats, coefficients: Floats, unit: float) -> Mask:
        # Independent roundings add up as a root of squares.
        size = math.sqrt(np.square(coefficients) @ self.diagonal)
        with np.errstate(over="ignore", invalid="ignore"):
            return EPS * size * self._rounding_scale_of(squares) > _PREDICTION_ERROR * unit

    def _sweep_across(
        self, targets: Rows, block: Floats, coefficients: Floats, sums: Floats
    ) -> None:
        rows, own, storing = (
            np.arange(len(targets.offsets)),
            self._layout.double,
            block is not NO_MATRIX,
        )
        job = Sweep(targets, rows, own, self.all_rows, 0, storing, block, coefficients, sums)
        with new_team() as team:
            sweep(team, self._layout.formula, job)

    def _parts(self, Z: Matrix) -> Iterator[tuple[int, Matrix]]:
        """Yield Z - origin in pieces small enough to copy, even if they must be made dense."""
        n_rows, width = Z.shape
        if self._layout.points.sparse and self._layout.usual is None:
            width = 1 + Z.size // max(1, n_rows)
        step = max(64, _ENTRIES_PER_PART // width)
        for top in range(0, max(1, n_rows), step):
            yield top, shifted(Z if n_rows <= step else Z[top : top + step], self.origin)
