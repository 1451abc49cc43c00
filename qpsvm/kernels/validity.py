"""Fix a kernel's parameters from the data, and refuse a K that is indefinite or out of range."""

import math
from dataclasses import replace

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import EPS, Floats, Matrix
from qpsvm.base.errors import InputError
from qpsvm.kernels.gram import Convexity, Gram
from qpsvm.kernels.kinds import Kernel, Linear, Polynomial, Precomputed
from qpsvm.kernels.precomputed import precomputed_gram
from qpsvm.machine.threads import serial_blas

# Products of two such numbers, summed over many rows, still fit in float64.
LARGEST, SMALLEST = 1e150, 1e-150


def checked_gram(X: Matrix, kernel: Kernel, weights: Floats, indefinite: bool = False) -> Gram:
    """Return the Gram of checked rows, with a number for gamma.

    With `indefinite`, a kernel need not be convex, and no O(n^3) is spent on proving that it is.
    """
    if not isinstance(kernel, Kernel):
        raise InputError(
            "kernel must be qpsvm.Linear(), Polynomial(...), RBF(...) or Precomputed(), "
            f"not {kernel!r}."
        )
    if isinstance(kernel, Precomputed):
        gram = precomputed_gram(X, prove_convexity=not indefinite)
    else:
        gram = Gram(X, with_numeric_gamma(kernel, X, weights), weights.nonzero()[0])
    if gram.convexity is Convexity.INDEFINITE and not indefinite:
        raise InputError(f"{kernel} is indefinite, so no answer can be proved. Use qpsvm.RBF().")
    check_range(gram)
    return gram


def with_numeric_gamma(kernel: Kernel, X: Matrix, weights: Floats) -> Kernel:
    """Replace gamma = 'auto' by 1 / d, and 'scale' by 1 / (d * the weighted variance of X)."""
    if isinstance(kernel, Linear | Precomputed) or not isinstance(kernel.gamma, str):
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
    constant = math.sqrt(variance) <= 4 * EPS * abs(mean)
    return replace(kernel, gamma=1.0 if constant else float(1 / (n_features * variance)))


def check_range(gram: Gram) -> None:
    top = gram.diagonal.max()
    sizes = gram.diagonal if gram.precomputed else gram.points.squares
    if not (top < LARGEST and gram.gamma * sizes.max() < LARGEST**2):
        remedy = "Scale the features down"
        if isinstance(gram.kernel, Polynomial):
            remedy += ", or lower gamma or the degree"
        raise InputError(
            f"The {gram.kernel.name} kernel overflows float64: its terms pass {LARGEST:.0e} "
            f"(see row {int(sizes.argmax())}). {remedy}."
        )
    if top < SMALLEST and gram.points.values.any():
        raise InputError(
            f"The {gram.kernel.name} kernel underflows float64: no entry reaches {SMALLEST:.0e}. "
            "Scale the features up."
        )
