"""The Cholesky factorisation, from SciPy's LAPACK, for compiled code and for Python."""

import numpy as np
import scipy.linalg.cython_lapack  # noqa: F401  (the module that holds the address)
from llvmlite import binding
from numba import types
from numba.extending import get_cython_function_address

from qpsvm.machine.intrinsics import address
from qpsvm.machine.jit import compiled_with
from qpsvm.machine.signatures import DoubleMatrixOut

binding.add_symbol(
    "qpsvm.dpotrf", get_cython_function_address("scipy.linalg.cython_lapack", "dpotrf")
)
_dpotrf = types.ExternalFunction("qpsvm.dpotrf", types.void(*[types.int64] * 5))
_LOWER = ord("L")  # LAPACK reads a C-ordered matrix as its transpose.
_RIDGE_GROWTH = 30.0  # Few tries then span the range from rounding to the diagonal's own size.


@compiled_with(allocating=True)
def cholesky(U: DoubleMatrixOut, size: int, ridge: float) -> float:
    """Factor the symmetric A in the first `size` lines and columns as U^T U, in place.

    A is read from the lower triangle, which is kept; U takes the diagonal and the upper triangle.
    The diagonal is multiplied by 1 + ridge, and the ridge grows until A is definite. Return the
    ridge that it took, or infinity if none is enough.
    """
    diagonal, integers = np.empty(size), np.empty(4, np.int32)
    for i in range(size):
        diagonal[i] = U[i, i]
    while ridge < size + 1:
        for top in range(0, size, 16):  # Strips keep the transposition within the cache.
            for j in range(top + 1, size):
                for i in range(top, min(top + 16, j)):
                    U[i, j] = U[j, i]
        for i in range(size):
            U[i, i] = diagonal[i] * (1 + ridge)
        integers[0], integers[1], integers[2] = _LOWER, size, U.shape[1]
        at = address(integers)
        _dpotrf(at, at + 4, address(U), at + 8, at + 12)
        if integers[3] == 0:
            return ridge
        ridge *= _RIDGE_GROWTH
    return np.inf
