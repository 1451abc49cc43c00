"""A factor F with K = F F^T, which turns a kernel problem into a linear one."""

import math
from collections import Counter
from collections.abc import Callable
from itertools import combinations_with_replacement

import numpy as np

from qpsvm.base.arrays import EPS, Floats, Matrix, dense
from qpsvm.base.errors import InputError
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.kinds import Linear, Polynomial
from qpsvm.machine.settings import settings

_CANDIDATES = 64  # pivots whose lines of K are computed together, one panel's worth
_LEAST_PIVOT = 0.01  # of the largest remaining diagonal entry; smaller ones would lose digits
_NOISE = 8 * EPS  # of a diagonal entry, after the rounding of K and of one elimination


def explicit_width(gram: Gram) -> float:
    """How many coordinates phi(x) has, written out."""
    d = gram.X.shape[1]
    if isinstance(gram.kernel, Linear):
        return d
    if type(gram.kernel) is Polynomial:
        return math.comb(d + (gram.coef0 > 0) + gram.degree - 1, gram.degree)
    return math.inf


def affordable_rank(gram: Gram) -> int:
    """The most columns that a factor can have within the memory budget, or within X's own size."""
    entries = max(settings().memory_bytes // 8, gram.X.size)
    return min(entries // len(gram.all_rows), len(gram.all_rows))


def factor(
    gram: Gram, most_columns: int | None = None, stop: Callable[[], bool] = bool
) -> Matrix | None:
    """Return F, or None if there is none within `most_columns`, or `stop()` turns true.

    F is phi(X) itself where that has no more columns than rows, since that loses no digits.
    Otherwise it comes from pivoted Cholesky, which stops at the numerical rank of K.
    """
    n_rows = len(gram.all_rows)
    limit = n_rows if most_columns is None else min(most_columns, n_rows)
    if explicit_width(gram) <= limit:
        return gram.X if isinstance(gram.kernel, Linear) else _monomials(gram)
    if not gram.semidefinite:
        return None
    return _pivoted_cholesky(gram, limit, stop)


def check_has_factor(gram: Gram) -> None:
    if not gram.semidefinite:
        raise InputError(
            "This backend needs a positive semidefinite kernel, and this one has a negative "
            "eigenvalue. Use the backend auto or smo, or a backend on the dual."
        )


def _monomials(gram: Gram) -> Floats:
    base = math.sqrt(gram.gamma) * dense(gram.X)
    if gram.coef0:
        base = np.column_stack([base, np.full(len(base), math.sqrt(gram.coef0))])
    columns = []
    for chosen in combinations_with_replacement(range(base.shape[1]), gram.degree):
        ways = math.factorial(gram.degree) // math.prod(
            map(math.factorial, Counter(chosen).values())
        )
        columns.append(math.sqrt(ways) * base[:, chosen].prod(axis=1))
    return np.column_stack(columns)


def _pivoted_cholesky(gram: Gram, limit: int, stop: Callable[[], bool]) -> Floats | None:
    """Takes its pivots in batches, so that K is read by tiles and never held whole."""
    n_rows = len(gram.all_rows)
    lines = np.zeros((limit, n_rows))  # F^T; pages that stay untouched cost nothing
    left, rank = gram.diagonal.copy(), 0
    noise = _NOISE * gram.rounding_scale * gram.lengths
    while True:
        left[left <= noise * math.sqrt(rank + 1)] = 0
        if not left.any():
            return np.ascontiguousarray(lines[: max(rank, 1)].T)
        if rank == limit or stop():
            return None
        batch, start = np.argsort(-left, kind="stable")[:_CANDIDATES], rank
        block = gram.block(batch, gram.all_rows)[:, :n_rows]
        block -= lines[:rank, batch].T @ lines[:rank]
        while rank < limit:
            best = int(left[batch].argmax())
            pivot = batch[best]
            if left[pivot] <= max(_LEAST_PIVOT * left.max(), noise[pivot] * math.sqrt(rank + 1)):
                break
            line = block[best] - lines[start:rank, pivot] @ lines[start:rank]
            lines[rank] = line / math.sqrt(left[pivot])
            left -= lines[rank] ** 2
            left[pivot], rank = 0, rank + 1
