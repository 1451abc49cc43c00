"""The kernel matrix K of one set of rows, as an operator. Nothing here stores all of K."""

from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.arrays import Floats, Indices, Matrix
from qpsvm.kernels import tiles
from qpsvm.kernels.kinds import RBF, Kernel, Linear, Polynomial, Precomputed
from qpsvm.kernels.points import Points, find_origin, shifted
from qpsvm.machine.simd import padded
from qpsvm.machine.threads import share

_NO_SUMS = np.zeros(0)
# Work is counted in multiply-adds.
_KERNEL_FUNCTION_WORK = 16
_WORK_PER_THREAD = 4_000_000  # less than this is done before a helper would wake
_WORK_PER_CALL = 10_000_000_000  # Ctrl-C is heard between calls


class Gram:
    """K of the rows of X. `rows` (by default all) are those that decide the origin.

    The linear and RBF problems do not change when X is shifted, so they work on X - origin.
    """

    def __init__(
        self, X: Matrix, kernel: Kernel, rows: Indices | None = None, centre: bool = True
    ) -> None:
        self.kernel = kernel
        self.all_rows = np.arange(X.shape[0])
        self.origin: Floats = np.zeros(X.shape[1])
        if centre and isinstance(kernel, Linear | RBF):
            self.origin = find_origin(X, self.all_rows if rows is None else rows)
        self.X = shifted(X, self.origin)
        self.points = Points(self.X)
        # K = exp(-gamma |x - z|^2) for RBF, and otherwise (gamma x.z + coef0)^degree.
        self.gamma = float(getattr(kernel, "gamma", 1.0))
        self.coef0 = float(getattr(kernel, "coef0", 0.0))
        self.degree: int = getattr(kernel, "degree", 1)

    @cached_property
    def diagonal(self) -> Floats:
        if isinstance(self.kernel, RBF):
            return np.ones(len(self.all_rows))
        if isinstance(self.kernel, Precomputed):
            return abs(self.X.diagonal())
        with np.errstate(over="ignore"):
            return (self.gamma * self.points.squares + self.coef0) ** self.degree

    @cached_property
    def lengths(self) -> Floats:
        """|phi(x)| of each row."""
        return np.sqrt(self.diagonal)

    @cached_property
    def _form(self) -> int:
        if not isinstance(self.kernel, RBF):
            return tiles.POWER
        # |x|^2 + |z|^2 - 2 x.z takes half the instructions, and cancels when the norms are large.
        tame = self.points.n_features > 64 and self.gamma * self.points.squares.max() < 30
        return tiles.GAUSSIAN_EXPANDED if tame or self.points.sparse else tiles.GAUSSIAN_DIRECT

    @cached_property
    def rounding_scale(self) -> Floats:
        """K[i, j] is computed to about eps * rounding_scale[i] * lengths[j]."""
        if self._form == tiles.GAUSSIAN_EXPANDED:
            return 1 + 2 * self.gamma * self.points.squares
        return self.degree * self.lengths

    @cached_property
    def typical_rounding_scale(self) -> float:
        return float(self.rounding_scale.mean())

    @cached_property
    def fits_single(self) -> bool:
        """Whether float32 has the range for these values, and digits left for an exponent."""
        sizes = self.gamma, float(self.points.squares.max()), float(self.diagonal.max())
        cancels = self._form == tiles.GAUSSIAN_EXPANDED and sizes[0] * sizes[1] > 1e5
        return all(1e-20 < size < 1e20 for size in sizes) and not cancels

    def rounding(self, coefficients: Floats) -> Floats:
        """For each row, an upper estimate of the float64 error in K @ coefficients."""
        return np.finfo(float).eps * (abs(coefficients) @ self.lengths) * self.rounding_scale

    def combine(self, coefficients: Floats) -> Floats:
        """Return the sum of coefficients[i] * (x_i - origin)."""
        return self.X.T @ coefficients

    def product(self, coefficients: Floats) -> Floats:
        """Return K @ coefficients in float64. Equal rows are evaluated once."""
        if isinstance(self.kernel, Linear):
            return self.X @ self.combine(coefficients)
        first = self.points.first_copy
        merged = np.bincount(first, coefficients, len(first))
        sources, rows = np.flatnonzero(merged), np.flatnonzero(first == self.all_rows)
        values = np.empty(len(first))
        values[rows] = self.times(rows, sources, merged[sources])
        return values[first]

    def times(
        self, rows: Indices, sources: Indices, coefficients: Floats, dtype: Any = np.float64
    ) -> Floats:
        """Return K[rows, sources] @ coefficients, computed in at least the given precision."""
        if isinstance(self.kernel, Linear):
            return self.product(np.bincount(sources, coefficients, len(self.all_rows)))[rows]
        sums = np.zeros(len(rows))
        self._sweep(self.points, rows, sources, coefficients, sums, np.zeros((0, 0), dtype))
        return sums

    def padded_block(self, rows: Indices, sources: Indices, dtype: Any = np.float64) -> Floats:
        """Return K[sources, rows], each line padded to whole vectors with finite values."""
        shape = len(sources), padded(len(rows), dtype)
        block = tiles.aligned_empty(shape[0] * shape[1], dtype).reshape(shape)
        self._sweep(self.points, rows, sources, _NO_SUMS, _NO_SUMS, block)
        return block

    def matrix(self) -> Floats:
        """Return all of K, for the solvers that need it."""
        return self.padded_block(self.all_rows, self.all_rows)[:, : len(self.all_rows)]

    def across(self, Z: Matrix, coefficients: Floats) -> Floats:
        """Return K(Z, X) @ coefficients for new rows Z, with the RBF or a polynomial kernel."""
        assert isinstance(self.kernel, RBF | Polynomial)
        n_rows, n_features = Z.shape
        sums, no_block = np.zeros(n_rows), np.zeros((0, 0))
        step = max(64, (1 << 22) // n_features) if not self.points.sparse else 1 << 16
        for top in range(0, n_rows, step):
            part = Z if n_rows <= step else Z[top : top + step]
            if sp.issparse(part) != self.points.sparse:
                part = sp.csr_array(part) if self.points.sparse else part.toarray()
            points = Points(shifted(part, self.origin))
            rows = np.arange(points.n_rows)
            self._sweep(points, rows, self.all_rows, coefficients, sums[top : top + step], no_block)
        return sums

    @cached_property
    def entry_work(self) -> int:
        """Roughly how many multiply-adds one entry of K costs."""
        per_row = len(self.points.values) // self.points.n_rows
        return _KERNEL_FUNCTION_WORK + per_row * (2 if self.points.sparse else 1)

    def _sweep(
        self,
        targets: Points,
        rows: Indices,
        sources: Indices,
        coefficients: Floats,
        sums: Floats,
        block: Floats,
    ) -> None:
        if isinstance(self.kernel, Precomputed):
            tiles.gather(self.X, rows, sources, coefficients, sums, block)
            return
        dtype, n_features = block.dtype, self.points.n_features
        width = padded(1, dtype)
        lines = tiles.TILE_SOURCES + 3 + min(n_features, width * targets.longest_row)
        n_slots = n_features if self.points.sparse else 0
        sweep = partial(
            tiles.sweep,
            *(self._form, self.gamma, self.coef0, self.degree, n_features),
            *(*targets.arrays(dtype), rows, *self.points.arrays(dtype)),
        )

        def work(part: slice, next_panel: Indices) -> None:
            workspace, slots = np.zeros(lines * width, dtype), np.zeros(n_slots, np.int32)
            sweep(
                sources[part], coefficients[part], sums, block[part], next_panel, workspace, slots
            )

        source_work = max(1, len(rows)) * self.entry_work
        step = max(tiles.TILE_SOURCES, _WORK_PER_CALL // source_work)
        threads = 1 + source_work * len(sources) * dtype.itemsize // 4 // _WORK_PER_THREAD
        for first in range(0, len(sources), step):
            share(partial(work, slice(first, first + step), np.zeros(1, np.int64)), threads)
