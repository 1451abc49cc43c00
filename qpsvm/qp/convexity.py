"""Refuse a P that is clearly not positive semidefinite."""

from collections.abc import Callable

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from qpsvm.base.arrays import Matrix, dense
from qpsvm.base.errors import InputError

# With its diagonal scaled to 1, P may have eigenvalues down to minus this share of its norm.
# Rounding the entries of a singular P to float32 moves them by about half as much.
_NEGATIVE_ALLOWED = 1e-7
# A dense factorisation is the quicker one up to this size, or above this share of nonzeros.
_SMALL, _DENSE_SHARE = 300, 0.1


def check_convex(P: Matrix, name_of: Callable[[int], str]) -> None:
    """Raise `InputError` unless P is positive semidefinite, up to the rounding of its entries."""
    diagonal, sizes = P.diagonal(), abs(P)
    row_sums = sizes @ np.ones(len(diagonal))
    if (2 * diagonal >= row_sums).all():  # Diagonal dominance proves it (Gershgorin).
        return
    # A diagonal entry is raised to the rounding error of the largest, since it may be noise.
    noise = len(diagonal) * np.finfo(float).eps * abs(diagonal).max()
    for j in np.flatnonzero(diagonal < -noise)[:1]:
        raise _not_convex(f"its diagonal is {diagonal[j]:g} at {name_of(j)}")
    for j in np.flatnonzero((diagonal <= 0) & (row_sums > np.sqrt(noise * diagonal.max())))[:1]:
        raise _not_convex(f"its diagonal is 0 at {name_of(j)}, but the rest of that row is not")
    used = np.flatnonzero(diagonal > 0)
    diagonal = np.maximum(diagonal, noise / _NEGATIVE_ALLOWED)
    norm = ((sizes @ diagonal**-0.5) * diagonal**-0.5).max()
    if not _is_definite(P[:, used][used], _NEGATIVE_ALLOWED * norm * diagonal[used]):
        raise _not_convex("it has a negative eigenvalue that rounding does not explain")


def _is_definite(P: Matrix, shift: Matrix) -> bool:
    """Whether P + diag(shift) has a Cholesky factor. P is overwritten."""
    n = len(shift)
    if n <= _SMALL or P.size > _DENSE_SHARE * n * n:
        P = dense(P)
        P[np.diag_indices(n)] += shift
        return bool(lapack.dpotrf(P if P.flags.f_contiguous else P.T, overwrite_a=True)[1] == 0)

    from cvxopt import cholmod, matrix, spmatrix

    lower = sp.tril(P + sp.diags(shift), format="coo")
    shifted = spmatrix(
        matrix(lower.data), matrix(lower.row.astype(int)), matrix(lower.col.astype(int))
    )
    try:
        cholmod.numeric(shifted, cholmod.symbolic(shifted))
    except ArithmeticError:
        return False
    return True


def _not_convex(reason: str) -> InputError:
    return InputError(
        f"The objective is not convex, because P is not positive semidefinite: {reason}. "
        "To maximise a concave function, minimise its negative."
    )
