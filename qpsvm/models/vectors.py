"""Find a model's support vectors among a problem's rows."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.kernels import Precomputed
from qpsvm.svm.classification import Problem


def holds_vectors(problem: Problem, rows: Indices, vectors: Matrix | None) -> bool:
    """Are these rows the model's vectors, up to rounding? True if the model keeps none."""
    if vectors is None or isinstance(problem.kernel, Precomputed) or not len(rows):
        return True
    if vectors.shape != (len(rows), problem.n_features):
        return False
    vectors = sparse.csr_array(vectors)
    return abs(sparse.csr_array(problem.X[rows]) - vectors).max() <= 1e-12 * abs(vectors).max()


def match_vectors(problem: Problem, vectors: Matrix, y: Floats) -> Indices:
    """For each vector, a row of its own with the same label and values; -1 if there is none.

    Values are compared at the 8 digits that LIBSVM writes.
    """
    unused: dict[tuple[float, bytes, bytes], list[int]] = {}
    for row, key in reversed(list(enumerate(_keys(problem.X, problem.y)))):
        unused.setdefault(key, []).append(row)
    return np.array([(unused.get(key) or [-1]).pop() for key in _keys(vectors, y)], dtype=int)


def _keys(X: Matrix, y: Floats) -> Iterator[tuple[float, bytes, bytes]]:
    X = sparse.csr_array(X, copy=True)
    X.eliminate_zeros()
    distinct, codes = np.unique(X.data, return_inverse=True)
    values = np.array([float(f"{value:.8g}") for value in distinct.tolist()])[codes]
    columns = X.indices.astype(np.int64)
    for label, start, end in zip(y.tolist(), X.indptr[:-1], X.indptr[1:], strict=True):
        yield label, columns[start:end].tobytes(), values[start:end].tobytes()
