"""Rows in the form that makes a kernel's tiles cheapest.

Dense rows that mostly repeat one value in each column (a zero before standardising, a background
colour) are sparse about those values, and are stored so. Sparse rows that are mostly full are
stored dense.
"""

import math
from copy import copy

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix, dense
from qpsvm.base.lazy import cached_property
from qpsvm.kernels.kinds import RBF, Kernel, Sigmoid, parameters_of
from qpsvm.kernels.points import Points, sample_of, sparse_about, without_empty_columns
from qpsvm.kernels.tiles import EXPONENTIAL, POWER, TANH, Formula, Rows
from qpsvm.machine import workspace
from qpsvm.machine.settings import settings
from qpsvm.machine.signatures import NO_LONGS

_MULADDS_PER_WORK = 50  # float64 multiply-adds in a nanosecond, with AVX-512
_FUNCTION_MULADDS = 16  # what the kernel's function costs, such as the exponential
_SPARSE_MULADDS = 2  # for each stored value, which must be loaded with its column
_FULLEST_SPARSE = 1 / _SPARSE_MULADDS
_LEAST_SPARSE_ROWS, _LEAST_SPARSE_FEATURES = 200, 12  # Below these, converting does not pay.
_DENSE_COPIES = 4  # Sparse rows are made dense only if so many copies fit the memory budget.
_MOST_LEADING = 64  # columns, such as timestamps, that every sparse row stores even where it is 0
_MOST_DISTANCE_FEATURES = 24  # Up to here, exact distances cost little more than inner products.
# A Gaussian's exponent loses about gamma |x|^2 roundings when it is formed from inner products.
_MOST_MEAN_LOSS, _MOST_LOSS = 20, 2000
_MOST_LENIENCY = 50  # times those losses, which leaves float64 eleven digits


def function_of(kernel: Kernel) -> int:
    if isinstance(kernel, RBF):
        return EXPONENTIAL
    return TANH if isinstance(kernel, Sigmoid) else POWER


class Layout:
    """The rows of one kernel, as `sweep` reads them."""

    def __init__(self, points: Points, kernel: Kernel) -> None:
        self.gamma, self.gaussian = parameters_of(kernel)[0], isinstance(kernel, RBF)
        self.usual: Floats | None = None  # Dense rows are stored sparse about these values.
        self.columns: Indices | None = None  # Of very wide rows, only these are stored.
        self.leading: Indices = NO_LONGS  # Sparse columns so large that they count by distance.
        self.points = points = self._cheapest(points)
        by_distance = (
            self.gaussian
            and not points.sparse
            and (points.n_features <= _MOST_DISTANCE_FEATURES or not self._expands_well(points))
        )
        self._set_kernel(kernel, by_distance)

    def with_kernel(self, kernel: Kernel) -> "Layout":
        """Return rows that are stored as these are, for another kernel of the same kind."""
        other = copy(self)
        vars(other).pop("single", None)
        other._set_kernel(kernel, self.formula.by_distance)
        return other

    def _set_kernel(self, kernel: Kernel, by_distance: bool) -> None:
        self.gamma, self.coef0, degree = parameters_of(kernel)
        points, scale = self.points, self.gamma
        if self.gaussian:
            scale = self.gamma / math.log(2) * (-1 if by_distance else 2)
        per_row = len(points.values) / max(1, points.n_rows)
        muladds = _FUNCTION_MULADDS + per_row * (_SPARSE_MULADDS if points.sparse else 1)
        self.formula = Formula(
            function_of(kernel),
            degree,
            scale,
            by_distance,
            points.sparse,
            len(self.leading),
            points.n_features,
            muladds / _MULADDS_PER_WORK,
        )
        self.double = self._rows(points)

    def _expands_well(self, points: Points, leniency: float = 1.0) -> bool:
        """Whether |x|^2 + |z|^2 - 2 x.z keeps enough digits for this kernel."""
        if not self.gaussian:
            return True
        losses = self.gamma / leniency * points.squares
        return bool(losses.sum() < _MOST_MEAN_LOSS * len(losses) and losses.max() < _MOST_LOSS)

    def _cheapest(self, points: Points) -> Points:
        if points.sparse:
            entries = points.n_rows * points.n_features
            if len(points.values) > _FULLEST_SPARSE * entries:
                return Points.of(points.X.toarray())
            given, (X, self.columns) = points, without_empty_columns(points.X)
            points = points if self.columns is None else Points.of(X)
            if not self._expands_well(points):
                largest = self.gamma * dense(abs(X).max(axis=0)) ** 2
                leading = np.argsort(-largest)[
                    : min(_MOST_LEADING, np.count_nonzero(largest > _MOST_MEAN_LOSS))
                ]
                self.leading = np.sort(leading)
                points = points.with_leading(self.leading)
            # Exact distances need dense rows. The dearer those are, the more digits may be lost.
            slowdown = entries / (_SPARSE_MULADDS * max(1, len(points.values)))
            if (
                not self._expands_well(points, min(slowdown, _MOST_LENIENCY))
                and _DENSE_COPIES * 8 * entries < settings().memory_bytes
            ):
                self.columns, self.leading = None, NO_LONGS
                return Points.of(given.X.toarray())
            return points
        if points.n_rows >= _LEAST_SPARSE_ROWS and points.n_features >= _LEAST_SPARSE_FEATURES:
            sample = sample_of(points.X, np.arange(points.n_rows))
            n_unusual = np.count_nonzero(sample != points.usual_values)
            if n_unusual < _FULLEST_SPARSE * sample.size and self._expands_well(
                points.about_usual_values
            ):
                self.usual = points.usual_values
                return points.about_usual_values
        return points

    def _rows(self, points: Points) -> Rows:
        if self.formula.by_distance:
            offsets = np.zeros(points.n_rows)
        elif self.gaussian:
            offsets = points.squares * (-self.formula.scale / 2)
        else:
            offsets = np.full(points.n_rows, self.coef0 / 2)
            if self.usual is not None and self.usual.any():
                offsets += self.gamma * (points.X @ self.usual + self.usual @ self.usual / 2)
        return Rows(*points.arrays, offsets, points.longest_row)

    @cached_property
    def single(self) -> Rows:
        values, offsets = (
            workspace.copy(self.double.values, np.float32),
            workspace.copy(self.double.offsets, np.float32),
        )
        return self.double._replace(values=values, offsets=offsets)

    def alike(self, Z: Matrix) -> tuple[Rows, Floats]:
        """Return other rows, stored as these are, and their squared norms as stored."""
        if self.usual is not None:
            points = sparse_about(dense(Z), self.usual)
        else:
            points = Points.of(sp.csr_array(Z) if self.points.sparse else dense(Z))
        if self.columns is not None:  # The other columns add to a norm, but to no inner product.
            points = self._on_own_columns(points)
        if len(self.leading):
            points = points.with_leading(self.leading)
        return self._rows(points), points.squares

    def _on_own_columns(self, points: Points) -> Points:
        """Send the entries of unknown columns to the spare last column, where no source has any."""
        assert self.columns is not None
        places = np.searchsorted(self.columns, points.columns)
        known = np.append(self.columns, -1)[places] == points.columns
        columns = np.where(known, places, len(self.columns)).astype(np.int32)
        return Points(self.points.n_features, points.values, columns, points.starts)
