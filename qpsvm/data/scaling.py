"""The feature scalings: fitted on some rows, then applied to any."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.machine.settings import settings

SCALINGS = ("none", "standard", "minmax", "log")
_AFFINE = ("standard", "minmax")


@dataclass(frozen=True, eq=False)
class Scaling:
    """A scaling of the features: none, log(1 + x), or (x - origin - mean) / deviation.

    `standard` takes the mean and the standard deviation of each column. `minmax` takes the middle
    and half the range, and so maps the column to [-1, 1], as LIBSVM's svm-scale does. Both map a
    constant column to 0.

    The three arrays have shape (d,) for these two, and are None otherwise. The centre is kept in
    two parts because one float64 near 1e9 cannot hold a mean to better than 1e-7.
    """

    name: str = "none"
    origin: Floats | None = None
    mean: Floats | None = None
    deviation: Floats | None = None

    def __post_init__(self) -> None:
        if self.name not in SCALINGS:
            raise InputError(f"Unknown scaling {self.name!r}. Use one of: {', '.join(SCALINGS)}.")
        if self.name not in _AFFINE:
            return
        for field in ("origin", "mean", "deviation"):
            array = np.array(getattr(self, field), dtype=np.float64)
            if array.ndim != 1 or array.shape != np.asarray(self.origin).shape:
                raise InputError(
                    f"A {self.name} scaling needs one {field} for each feature. Use Scaling.fit."
                )
            array.flags.writeable = False
            object.__setattr__(self, field, array)

    @classmethod
    def fit(cls, name: str, X: Matrix) -> Self:
        """Find the statistics of the scaling `name` on the rows of X."""
        if name not in _AFFINE:
            return cls(name)
        X = _densify(_as_float(X))
        if len(X) == 0:
            raise InputError(f"A {name} scaling cannot be fitted on no rows. Pass at least one.")
        if name == "minmax":
            lowest = X.min(axis=0)
            half_range = X.max(axis=0) / 2 - lowest / 2  # Halving first cannot overflow.
            return cls(name, lowest, half_range, np.where(half_range == 0, 1.0, half_range))
        centred = X - X[0]  # exactly 0 in a constant column
        mean = centred.mean(axis=0)
        centred -= mean
        # Dividing by the largest entry keeps the squares from overflowing or vanishing.
        extent = np.abs(centred).max(axis=0)
        centred /= np.where(extent == 0, 1.0, extent)
        deviation = extent * np.sqrt(np.einsum("ij,ij->j", centred, centred) / len(X))
        return cls(name, X[0], mean, np.where(deviation == 0, 1.0, deviation))

    def apply(self, X: Matrix) -> Matrix:
        """The scaled X, in float64. X is left as it was; `none` may return X itself."""
        X = _as_float(X)
        self.check(X)
        if self.name == "log":
            return X.log1p() if sparse.issparse(X) else np.log1p(X)
        if self.origin is None or self.mean is None or self.deviation is None:
            return X
        if sparse.issparse(X) and not (self.origin.any() or self.mean.any()):
            values = X.data / self.deviation[X.indices]
            return sparse.csr_array((values, X.indices, X.indptr), X.shape)
        scaled = _densify(X) - self.origin
        scaled -= self.mean
        scaled /= self.deviation
        return scaled

    def check(self, X: Matrix) -> None:
        """Refuse an X on which this scaling is not defined."""
        if self.origin is not None and X.shape[1] != len(self.origin):
            raise InputError(
                f"The scaling was fitted on {len(self.origin)} features, but X has {X.shape[1]}. "
                "Pass the same features."
            )
        if self.name == "log" and X.size and X.min() <= -1:
            rows, columns = (X <= -1).nonzero()
            raise InputError(
                f"The log scaling needs values above -1, but row {rows[0] + 1}, feature "
                f"{columns[0] + 1} (counting from 1) is {X[rows[0], columns[0]]:g}. "
                "Choose another with `scale`."
            )


def _as_float(X: Matrix) -> Matrix:
    if np.ndim(X) != 2:
        raise InputError(f"X has {np.ndim(X)} dimensions. Pass a matrix of rows by features.")
    if sparse.issparse(X):
        return sparse.csr_array(X, dtype=np.float64)
    return np.ascontiguousarray(X, dtype=np.float64)


def _densify(X: Matrix) -> Floats:
    if not sparse.issparse(X):
        return X
    size = 8 * X.shape[0] * X.shape[1]
    if size > settings().memory_bytes:
        raise InputError(
            f"This scaling would turn this sparse {X.shape[0]:,} × {X.shape[1]:,} matrix "
            f"into {size >> 20:,} MB of dense values; the budget is {settings().memory_mb} MB. "
            "Use the scaling log or none, which keep it sparse, or raise QPSVM_MEMORY_MB."
        )
    return X.toarray()
