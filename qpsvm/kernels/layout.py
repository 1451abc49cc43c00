"""Rows in the form that makes a kernel's tiles cheapest, and the calls that sweep over them.

Dense rows that mostly repeat one value in each column (a zero before standardising, a background
colour) are sparse about those values, and are stored so. Sparse rows that are mostly full are
stored dense.
"""

import math
from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.lazy import cached_property
from qpsvm.kernels import tiles
from qpsvm.kernels.points import Points, sample_of
from qpsvm.machine.jit import (
    DoubleMatrix,
    Doubles,
    DoublesOut,
    IntsOut,
    LongsOut,
    ShortMatrixOut,
    compiled,
    compiled_reordering,
)
from qpsvm.machine.settings import settings
from qpsvm.machine.simd import put
from qpsvm.machine.threads import share
from qpsvm.machine.vector import QUICK_PAIRS, padded
from qpsvm.machine.workspace import aligned_empty

_FULLEST_SPARSE = 0.5
_LEAST_THINNED = 200, 12  # rows and columns
_LEAST_EXPANDED = 24  # features
_LEAST_PAIRED = 140  # rows and features
_LONGEST_PAIRED = 32_000  # No feature then overflows 16 bits, nor any product 32.
# Work is counted in multiply-adds.
_KERNEL_FUNCTION_WORK = 16
_WORK_PER_THREAD = 20_000_000  # less than this is done before a helper would wake
_WORK_PER_CALL = 8_000_000_000  # Ctrl-C is heard between calls
_LEAST_MIRRORED_WORK = 2_000_000
_MOST_GROUPS = 32


@compiled
def _thin(
    X: DoubleMatrix, usual: Doubles, values: DoublesOut, columns: IntsOut, starts: LongsOut
) -> None:
    count = 0
    for row in range(len(X)):
        for k in range(len(usual)):
            put(values, count, X[row, k] - usual[k])
            put(columns, count, k)
            count += X[row, k] != usual[k]
        starts[row + 1] = count


def _thinned(X: Floats, usual: Floats) -> tuple[Floats, Indices, Indices]:
    """Return the CSR arrays of X - usual."""
    count = np.count_nonzero(usual != X)
    values, columns = np.empty(count + 1), np.empty(count + 1, np.int32)
    starts = np.zeros(len(X) + 1, np.int64)
    _thin(X, usual, values, columns, starts)
    return values[:count], columns[:count], starts


@compiled_reordering
def _round_to_units(
    X: DoubleMatrix, unit: float, whole: ShortMatrixOut, squares: DoublesOut
) -> None:
    for row in range(len(X)):
        square, whole[row, -1] = 0.0, 0  # An odd feature is paired with zero.
        for k in range(X.shape[1]):
            value = np.rint(X[row, k] * (1 / unit))
            whole[row, k], square = np.int32(value), square + value**2
        squares[row] = square


class _Stored(NamedTuple):
    """The rows in one precision, in the terms of `tiles.sweep`."""

    scale: float
    form: int
    n_features: int
    values: Floats
    columns: Indices
    starts: Indices
    offsets: Floats


def _with_workspace(sweep: Callable[..., None], room: int, dtype: Any, n_slots: int) -> None:
    sweep(np.empty(room, dtype), np.zeros(n_slots, np.int32))


class Layout:
    """K = exp(-gamma |x - z|^2) for a degree of 0, and otherwise (gamma x.z + coef0)^degree."""

    def __init__(self, points: Points, gamma: float, coef0: float, degree: int) -> None:
        self.gamma, self.coef0, self.degree = gamma, coef0, degree
        self.n_features = points.n_features
        self.usual: Floats | None = None  # sparse rows are stored about this; None for dense rows
        self.points = self._cheapest(points)
        expanded = self.points.sparse or (self.n_features > _LEAST_EXPANDED and self._tame(points))
        self.direct = not degree and not expanded
        self.scale = gamma if degree else gamma / math.log(2) * (-1 if self.direct else 2)
        per_row = len(self.points.values) / points.n_rows
        self.entry_work = _KERNEL_FUNCTION_WORK + round(per_row * (1 + self.points.sparse / 2))
        form = tiles.DISTANCES if self.direct else tiles.PRODUCTS
        self._double = _Stored(self.scale, form, self.n_features, *self._arrays(self.points))

    def _tame(self, points: Points) -> bool:
        """Whether |x|^2 + |z|^2 - 2 x.z keeps enough digits for a Gaussian's exponent."""
        squares = self.gamma * points.squares
        return bool(self.degree or (squares.sum() < 20 * len(squares) and squares.max() < 2000))

    def _cheapest(self, points: Points) -> Points:
        entries = points.n_rows * points.n_features
        if points.sparse:
            affordable = 32 * entries < settings().memory_bytes
            if len(points.values) > _FULLEST_SPARSE * entries or (
                affordable and not self._tame(points)
            ):
                return Points.of(points.X.toarray())
            self.usual = np.zeros(points.n_features)
        elif points.n_rows >= _LEAST_THINNED[0] and points.n_features >= _LEAST_THINNED[1]:
            sample = np.sort(sample_of(points.X, np.arange(points.n_rows)), axis=0)
            usual = sample[len(sample) // 2]
            if np.count_nonzero(sample != usual) < _FULLEST_SPARSE * sample.size:
                thin = Points(points.n_features, *_thinned(points.X, usual))
                if self._tame(thin):
                    self.usual = usual
                    return thin
        return points

    def _arrays(self, points: Points) -> tuple[Floats, Indices, Indices, Floats]:
        if not self.degree:
            return *points.arrays, points.squares * (0 if self.direct else -self.scale / 2)
        offsets = np.full(points.n_rows, self.coef0 / 2)
        if self.usual is not None and self.usual.any():
            offsets += self.gamma * (points.X @ self.usual + self.usual @ self.usual / 2)
        return *points.arrays, offsets

    @cached_property
    def _single(self) -> _Stored:
        """Many dense features are rounded to 16 bits, which halves the work again.

        No feature moves by more than 2e-5 of the longest row, and K stays a true kernel matrix.
        """
        points, exact = self.points, self._double
        longest = points.squares.max()
        large = min(points.n_rows, self.n_features) >= _LEAST_PAIRED
        wide = QUICK_PAIRS and large and self.degree != 1
        if not wide or self.direct or points.sparse or not 0 < longest < 10 * points.squares.mean():
            values = exact.values.astype(np.float32)
            return exact._replace(values=values, offsets=exact.offsets.astype(np.float32))
        unit, n_pairs = math.sqrt(longest) / _LONGEST_PAIRED, (self.n_features + 1) // 2
        values, squares = (
            aligned_empty(points.n_rows * n_pairs, np.float32),
            np.empty(points.n_rows),
        )
        _round_to_units(points.X, unit, values.view(np.int16).reshape(points.n_rows, -1), squares)
        offsets = exact.offsets if self.degree else squares * unit**2 * (-self.scale / 2)
        return exact._replace(
            scale=self.scale * unit**2,
            form=tiles.PAIRED_PRODUCTS,
            n_features=n_pairs,
            values=values,
            offsets=offsets.astype(np.float32),
        )

    def alike(self, Z: Matrix) -> Points:
        """Other rows, stored as these are."""
        if sp.issparse(Z) and self.usual is not None and not self.usual.any():
            return Points.of(Z)
        Z = dense(Z)
        if self.usual is None:
            return Points.of(Z)
        return Points(self.n_features, *_thinned(Z, self.usual))

    def sweep(
        self,
        rows: Indices,
        sources: Indices,
        coefficients: Floats,
        sums: Floats,
        block: Floats,
        shared: int = 0,
        targets: Points | None = None,
    ) -> None:
        """Run `tiles.sweep`. `rows` index `targets`, if given; the first `shared` are sources."""
        dtype, width = block.dtype, padded(1, block.dtype)
        own = self._single if dtype == np.float32 else self._double
        theirs = own[3:] if targets is None else self._arrays(targets)
        longest = (targets or self.points).longest_row
        room = width * (tiles.SPARE_LINES + min(self.n_features, width * longest))
        n_slots = self.n_features if self.points.sparse else 0
        panel_work = width * max(1, len(sources)) * self.entry_work * dtype.itemsize // 4
        mirrored = (
            shared - shared % width if shared**2 * self.entry_work > _LEAST_MIRRORED_WORK else 0
        )
        every_top, step = np.arange(0, len(rows), width), max(8, _WORK_PER_CALL // panel_work)
        for first in range(0, len(every_top), step):
            tops, next_group = every_top[first : first + step], np.zeros(1, np.int64)
            summed = mirrored if len(sums) and tops[0] < mirrored else 0
            mirror_sums = np.zeros((min(len(tops), _MOST_GROUPS) if summed else len(tops), summed))
            arguments: tuple[Any, ...] = (
                *(own.scale, self.degree, own.form, own.n_features, *theirs, rows, *own[3:]),
                *(sources, coefficients, sums, block, mirrored, mirror_sums, tops, next_group),
            )

            work = partial(_with_workspace, partial(tiles.sweep, *arguments), room, dtype, n_slots)
            share(work, min(len(tops), 1 + panel_work * len(tops) // _WORK_PER_THREAD))
            if summed:
                sums[:summed] += mirror_sums.sum(axis=0)
