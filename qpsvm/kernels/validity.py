"""Fix a kernel's parameters from the data, and refuse a K that is indefinite or out of range."""

import math
from dataclasses import replace
from typing import Any

import numpy as np
import scipy.sparse as sp
from scipy.linalg import lapack

from qpsvm.base.arrays import Floats, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.kinds import RBF, Kernel, Polynomial
from qpsvm.machine.threads import serial_blas

# Products of two such numbers, summed over many rows, still fit in float64.
LARGEST, SMALLEST = 1e150, 1e-150


def with_numeric_gamma(kernel: Kernel, X: Matrix, weights: Floats) -> Kernel:
    """Replace gamma = 'auto' by 1 / d, and 'scale' by 1 / (d * the weighted variance of X)."""
    if not isinstance(kernel, RBF | Polynomial) or not isinstance(kernel.gamma, str):
        return kernel
    n_features = X.shape[1]
    if kernel.gamma == "auto":
        return replace(kernel, gamma=1 / n_features)
    shares = weights / weights.sum() / n_features
    with serial_blas(), np.errstate(over="ignore", invalid="ignore"):
        mean = (X.T @ shares).sum()
        if sp.issparse(X):
            stored = np.diff(X.indptr)
            variance = np.repeat(shares, stored) @ (X.data - mean) ** 2
            variance += shares @ (n_features - stored) * mean**2
        else:
            deviations = X - mean
            variance = shares @ np.einsum("ij,ij->i", deviations, deviations)
    if not variance < LARGEST:
        raise InputError("The variance of X overflows float64. Rescale the features.")
    constant = math.sqrt(variance) <= 4 * np.finfo(float).eps * abs(mean)
    return replace(kernel, gamma=1.0 if constant else float(1 / (n_features * variance)))


def check_range(gram: Gram) -> None:
    row = int(gram.diagonal.argmax())
    top = gram.diagonal[row]
    if not (top < LARGEST and gram.gamma * gram.points.squares.max() < LARGEST**2):
        raise InputError(
            f"The {gram.kernel.name} kernel overflows float64: its terms pass {LARGEST:.0e} "
            f"(see row {int(gram.points.squares.argmax())}). Scale the features down"
            + ", or lower gamma or the degree."
            * isinstance(gram.kernel, Polynomial)
        )
    if top < SMALLEST and gram.points.values.any():
        raise InputError(
            f"The {gram.kernel.name} kernel underflows float64: no entry reaches {SMALLEST:.0e}. "
            "Scale the features up."
        )


def checked_gram_matrix(K: Matrix, given: Any) -> Floats:
    """Return K, dense and exactly symmetric. Rounding in the precision of `given` is forgiven."""
    if K.shape[0] != K.shape[1]:
        raise InputError(
            f"A precomputed kernel must be the square Gram matrix of the rows, not {K.shape}."
        )
    K = dense(K)
    eps = np.finfo(np.float32 if getattr(given, "dtype", None) == np.float32 else float).eps
    scale = max(abs(K.diagonal()).max(), SMALLEST)
    difference = K - K.T
    i, j = np.unravel_index(difference.argmax(), K.shape)
    if difference[i, j] > math.sqrt(eps) * 0.01 * scale:
        raise InputError(
            f"The precomputed kernel is not symmetric: K[{i}, {j}] = {K[i, j]:.17g} but "
            f"K[{j}, {i}] = {K[j, i]:.17g}. If that is only rounding, pass (K + K.T) / 2."
        )
    if difference[i, j]:
        K = (K + K.T) / 2
    trial = np.divide(K, scale, out=difference)
    trial.flat[:: len(K) + 1] += len(K) * max(float(eps), 1e-14)
    failed_at = lapack.dpotrf(trial.T, overwrite_a=True, clean=False)[1]
    if failed_at:
        raise InputError(
            f"The precomputed kernel is indefinite (not positive semidefinite): its first "
            f"{failed_at} rows and columns have a negative eigenvalue. The problem is then not "
            "convex and no answer can be proved. Use a true kernel, or set K's negative "
            "eigenvalues to zero."
        )
    return K
