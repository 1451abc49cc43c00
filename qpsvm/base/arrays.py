"""The array types that the package passes around."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.floating[Any]]
Indices: TypeAlias = NDArray[np.integer[Any]]
Mask: TypeAlias = NDArray[np.bool_]
# A C-ordered float64 array or a SciPy CSR array; SciPy ships no types for the latter.
Matrix: TypeAlias = Any

EPS = float(np.finfo(np.float64).eps)


def dense(matrix: Matrix) -> Floats:
    return matrix.toarray() if hasattr(matrix, "toarray") else matrix
