"""The kernel matrix K of one set of rows, as an operator. Nothing here stores all of K."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from qpsvm.base.arrays import Floats, Indices, Mask, Matrix
from qpsvm.base.lazy import cached_property
from qpsvm.kernels.kinds import RBF, Kernel, Linear, Precomputed
from qpsvm.kernels.layout import Layout
from qpsvm.kernels.points import Points, find_origin, shifted
from qpsvm.kernels.stored import gather
from qpsvm.machine.threads import map_shared
from qpsvm.machine.vector import padded
from qpsvm.machine.workspace import aligned_empty

_NO_SUMS = np.zeros(0)
_NO_BLOCK = {dtype: np.zeros((0, 0), dtype) for dtype in (np.float32, np.float64)}
_ENTRIES_PER_PART = 1 << 21
_LOOKUP_WORK = 30
_STRIP, _STRIP_SOURCES = 160, 1200  # a block that stays in cache until it is multiplied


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
        self.points = Points.of(self.X)
        # K = exp(-gamma |x - z|^2) for RBF, and otherwise (gamma x.z + coef0)^degree.
        self.gamma = float(getattr(kernel, "gamma", 1.0))
        self.coef0 = float(getattr(kernel, "coef0", 0.0))
        self.degree: int = getattr(kernel, "degree", 1)
        self._gaussian, self._stored = isinstance(kernel, RBF), isinstance(kernel, Precomputed)

    @cached_property
    def _layout(self) -> Layout:
        return Layout(self.points, self.gamma, self.coef0, 0 if self._gaussian else self.degree)

    @cached_property
    def diagonal(self) -> Floats:
        if self._gaussian:
            return np.ones(len(self.all_rows))
        if self._stored:
            return abs(self.X.diagonal())
        with np.errstate(over="ignore"):
            return (self.gamma * self.points.squares + self.coef0) ** self.degree

    @cached_property
    def lengths(self) -> Floats:
        """|phi(x)| of each row."""
        return np.sqrt(self.diagonal)

    @cached_property
    def rounding_scale(self) -> Floats:
        """K[i, j] is computed to about eps * rounding_scale[i] * lengths[j]."""
        if self._gaussian and not self._layout.direct:
            return 1 + 2 * self.gamma * self._layout.points.squares
        return self.degree * self.lengths

    @cached_property
    def typical_rounding_scale(self) -> float:
        return float(self.rounding_scale.sum()) / len(self.all_rows)

    @cached_property
    def fits_single(self) -> bool:
        """Whether float32 has the range for these values, and digits left for an exponent."""
        sizes = self.gamma, float(self.points.squares.max()), float(self.diagonal.max())
        cancels = self._gaussian and self.rounding_scale.max() > 1e5
        return all(1e-20 < size < 1e20 for size in sizes) and not (cancels or self._stored)

    @cached_property
    def entry_work(self) -> int:
        """Roughly how many multiply-adds one entry of K costs."""
        return _LOOKUP_WORK if self._stored else self._layout.entry_work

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
        merged, values = self._gathered(first, coefficients), np.empty(len(first))
        rows, sources = self._distinct(merged != 0)
        values[rows] = self.times(rows, sources, merged[sources], shared=len(sources))
        return values[first]

    def products(self, coefficients: Floats) -> Floats:
        """Return `product` of each line. Every entry of K is computed once for them all."""
        first = self.points.first_copy
        merged = np.array([self._gathered(first, line) for line in coefficients])
        rows, sources = self._distinct(abs(merged).sum(axis=0) != 0)
        weights, values = merged.T[sources], np.empty_like(merged)

        def fill_strip(top: int) -> None:
            strip, room = rows[top : top + _STRIP], _empty_block(_STRIP_SOURCES, _STRIP, np.float64)
            sums = np.zeros((len(merged), len(strip)))
            for left in range(0, len(sources), _STRIP_SOURCES):
                part = sources[left : left + _STRIP_SOURCES]
                self.fill(room[: len(part)], strip, part)
                sums += weights[left : left + len(part)].T @ room[: len(part), : len(strip)]
            values[:, strip] = sums

        map_shared(fill_strip, range(0, len(rows), _STRIP))
        return values.take(first, axis=1)

    def _gathered(self, rows: Indices, values: Floats) -> Floats:
        """Return each row's sum of the values that name it."""
        return np.bincount(rows, values, len(self.all_rows)).astype(float, copy=False)

    def _distinct(self, is_source: Mask) -> tuple[Indices, Indices]:
        """Return the first copy of each row, the sources first, and the sources."""
        sources, is_first = is_source.nonzero()[0], self.points.first_copy == self.all_rows
        return np.concatenate([sources, (is_first & ~is_source).nonzero()[0]]), sources

    def times(
        self,
        rows: Indices,
        sources: Indices,
        coefficients: Floats,
        dtype: Any = np.float64,
        shared: int = 0,
    ) -> Floats:
        """Return K[rows, sources] @ coefficients. float32 asks for a quick, rough result.

        If rows and sources begin with `shared` equal entries, symmetry saves half of their work.
        """
        if isinstance(self.kernel, Linear):
            return self.product(self._gathered(sources, coefficients))[rows]
        sums = np.zeros(len(rows))
        self._sweep(rows, sources, coefficients, sums, _NO_BLOCK[dtype], shared)
        return sums

    def padded_block(self, rows: Indices, sources: Indices, dtype: Any = np.float64) -> Floats:
        """Return K[sources, rows], each line padded to whole vectors with finite values."""
        block = _empty_block(len(sources), len(rows), dtype)
        self.fill(block, rows, sources, len(rows) if rows is sources else 0)
        return block

    def fill(self, block: Floats, rows: Indices, sources: Indices, shared: int = 0) -> None:
        """Write K[sources, rows] into the block's first columns. `shared` is as in `times`."""
        self._sweep(rows, sources, _NO_SUMS, _NO_SUMS, block, shared)

    def _sweep(
        self,
        rows: Indices,
        sources: Indices,
        coefficients: Floats,
        sums: Floats,
        block: Floats,
        shared: int,
    ) -> None:
        if self._stored:
            gather(self.X, rows, sources, coefficients, sums, block)
        else:
            self._layout.sweep(rows, sources, coefficients, sums, block, shared)

    def matrix(self) -> Floats:
        """Return all of K, for the solvers that need it."""
        rows = self.all_rows
        return self.padded_block(rows, rows)[:, : len(rows)]

    def across(self, Z: Matrix, coefficients: Floats) -> Floats:
        """Return K(Z, X) @ coefficients for new rows Z."""
        sums = np.zeros(Z.shape[0])
        for top, part in self._parts(Z):
            rows, out = np.arange(part.n_rows), sums[top : top + part.n_rows]
            self._layout.sweep(
                rows, self.all_rows, coefficients, out, _NO_BLOCK[np.float64], 0, part
            )
        return sums

    def against(self, Z: Matrix) -> Floats:
        """Return K(X, Z) for a few new rows Z."""
        part = self._layout.alike(shifted(Z, self.origin))
        block = _empty_block(len(self.all_rows), part.n_rows, np.float64)
        self._layout.sweep(
            np.arange(part.n_rows), self.all_rows, _NO_SUMS, _NO_SUMS, block, 0, part
        )
        return block[:, : part.n_rows]

    def _parts(self, Z: Matrix) -> Iterator[tuple[int, Points]]:
        """Z in pieces small enough to copy, even if they must be made dense."""
        n_rows, n_features = Z.shape
        stays_sparse = (
            self.points.sparse and self._layout.points.sparse and not isinstance(Z, np.ndarray)
        )
        step = 1 << 16 if stays_sparse else max(64, _ENTRIES_PER_PART // n_features)
        for top in range(0, n_rows, step):
            part = Z if n_rows <= step else Z[top : top + step]
            yield top, self._layout.alike(shifted(part, self.origin))


def _empty_block(n_lines: int, length: int, dtype: Any) -> Floats:
    line = padded(length, dtype)
    return aligned_empty(n_lines * line, dtype).reshape(n_lines, line)
