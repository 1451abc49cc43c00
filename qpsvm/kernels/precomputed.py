"""The checks of a precomputed kernel matrix: that it is square, symmetric and convex."""

import math
from contextlib import nullcontext

import numpy as np
from scipy.linalg import lapack

from qpsvm.base.arrays import EPS, Floats, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.kernels.gram import Convexity, Gram
from qpsvm.kernels.kinds import Precomputed
from qpsvm.machine import workspace
from qpsvm.machine.jit import compiled_with
from qpsvm.machine.signatures import NO_MATRIX, DoubleMatrix, DoubleMatrixOut
from qpsvm.machine.simd import element
from qpsvm.machine.threads import map_shared, serial_blas

# Errors of an entry, beside the largest entry. These decide what is accepted.
_EXACT = 64 * EPS  # a kernel that was computed in float64
_CANCELLED = 1e-8  # one whose formula lost digits, as an RBF on data with an offset does
_SHORTENED = 4e-6  # one that has passed through float32, or through text of six digits
_ASYMMETRY = 1e-5  # Two nearly equal numbers can round to neighbouring sixth digits.

_SAMPLE_ROWS = 400  # Their factorisation takes about a millisecond.
_SAMPLE_ENTRIES = 200
_STRIP_ROWS = 128  # One cache line from each of so many rows stays in the first-level cache.


@compiled_with(reordering=True)
def _scan_strip(K: DoubleMatrix, top: int, symmetric: DoubleMatrixOut) -> float:
    """Return the strip's largest asymmetry.

    If `symmetric` is not empty, the strip of (K + K.T) / 2 is written to it.
    """
    n_rows, asymmetry = len(K), 0.0
    end = min(top + _STRIP_ROWS, n_rows)
    for j in range(0 if len(symmetric) else top, n_rows):
        line = K[j, top:end]
        for k in range(len(line)):
            mirrored = element(K, (top + k) * n_rows + j)
            asymmetry = max(asymmetry, abs(line[k] - mirrored))
            if len(symmetric):
                symmetric[j, top + k] = (line[k] + mirrored) / 2
    return asymmetry


def precomputed_gram(K: Matrix, prove_convexity: bool) -> Gram:
    """Check a kernel matrix. Without `prove_convexity`, a sample is tested and any K accepted."""
    if K.shape[0] != K.shape[1]:
        raise InputError(
            f"A precomputed kernel must be the square Gram matrix of the rows, not {K.shape}."
        )
    K = dense(K)
    rows = np.arange(0, len(K), 1 if prove_convexity else -(-len(K) // _SAMPLE_ROWS))
    sample = K if len(rows) == len(K) else K[np.ix_(rows, rows)]
    scale = max(sample.max(), -sample.min(), abs(K.diagonal()).max(), math.ulp(0))
    gram = Gram(_symmetric(K, scale), Precomputed())
    gram.convexity, gram.semidefinite = _convexity(sample, scale)
    if gram.convexity is Convexity.INDEFINITE and prove_convexity:
        raise InputError(
            "The precomputed kernel is indefinite (not positive semidefinite), by more than the "
            "rounding of its entries explains. The problem is then not convex and no answer can "
            "be proved. Use a true kernel, or set K's negative eigenvalues to zero."
        )
    if len(rows) < len(K) and gram.convexity is not Convexity.INDEFINITE:
        gram.convexity = Convexity.SAMPLED
    if not gram.semidefinite:
        gram.measure_rows()
    return gram


def _symmetric(K: Floats, scale: float) -> Floats:
    tops = range(0, len(K), _STRIP_ROWS)
    asymmetry = max(map_shared(lambda top: _scan_strip(K, top, NO_MATRIX), tops))
    if asymmetry <= 4 * EPS * scale:  # Any product with K rounds by as much.
        return K
    if asymmetry > _ASYMMETRY * scale:
        i, j = np.unravel_index((K - K.T).argmax(), K.shape)
        raise InputError(
            f"The precomputed kernel is not symmetric: K[{i}, {j}] = {K[i, j]:.17g} but "
            f"K[{j}, {i}] = {K[j, i]:.17g}. If that is only rounding, pass (K + K.T) / 2."
        )
    symmetric = workspace.empty(K.shape)
    map_shared(lambda top: _scan_strip(K, top, symmetric), tops)
    return symmetric


def _convexity(K: Floats, scale: float) -> tuple[Convexity, bool]:
    """Return how convex K is, and whether it is semidefinite.

    Every step of an SVM's dual sums to zero, so it is enough that K is so with its means removed.
    """
    n_rows = len(K)
    # Errors of e in the entries move an eigenvalue by n e at most, and by 2 sqrt(n) e if random.
    if _is_definite(K / scale, n_rows * _EXACT):
        return Convexity.PROVED, True
    rounding = 2 * math.sqrt(n_rows) * _entry_error(K)
    is_semidefinite = _is_definite(K / scale, rounding)
    means = (K.mean(axis=0) + K.mean(axis=1)) / 2
    centred = (K - means - (means - means.mean())[:, None]) / scale
    if _is_definite(centred.copy(), n_rows * _EXACT):
        return Convexity.PROVED, is_semidefinite
    if is_semidefinite or _is_definite(centred, rounding):
        return Convexity.ROUNDED, is_semidefinite
    return Convexity.INDEFINITE, False


def _is_definite(K: Floats, ridge: float) -> bool:
    """K is overwritten."""
    K.flat[:: len(K) + 1] += ridge
    with serial_blas() if len(K) <= _SAMPLE_ROWS else nullcontext():
        return not lapack.dpotrf(K.T, overwrite_a=True, clean=False)[1]


def _entry_error(K: Floats) -> float:
    """The entries show whether they were shortened: they then fit float32, or eleven digits."""
    sample = K.ravel()[:: 1 + K.size // _SAMPLE_ENTRIES].tolist()
    with np.errstate(over="ignore"):
        is_single = np.array_equal(np.float32(sample), sample)
    is_text = all(float(f"{value:.11g}") == value for value in sample)
    return _SHORTENED if is_single or is_text else _CANCELLED
