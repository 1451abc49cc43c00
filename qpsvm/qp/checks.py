"""Turn the arguments of `QP` into float64 copies, or say what is wrong with them."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix, dense
from qpsvm.base.errors import InputError

# MPS files and most solvers write infinity as 1e20 or more.
INFINITE_BOUND = 1e20
# P may differ from its transpose by this share of its largest entry, as it does when a product
# was formed in float32. The mean of the two is then used, which has the same objective.
_ASYMMETRY_ALLOWED = 1e-6


def linear_term(q: Any) -> Floats:
    vector = _finite(_vector(q, "q"), "q")
    if not len(vector):
        raise InputError("q is empty, but a QP needs at least one variable.")
    return vector


def constant_term(constant: Any) -> float:
    return float(_finite(_vector(constant, "constant", 1, "objectives"), "constant")[0])


def quadratic_term(P: Any, n: int) -> Matrix | None:
    if P is None:
        return None
    P = _matrix(P, "P")
    if P.shape != (n, n):
        raise InputError(f"P must have the shape {(n, n)}, as q has {n} entries, not {P.shape}.")
    return P if _is_symmetric(P) else _symmetrised(P)


def equalities(A: Any, b: Any, n: int) -> tuple[Matrix | None, Floats | None]:
    A, b = _rows(A, b, n, "A", "b")
    return A, None if b is None else _finite(b, "b")


def inequalities(G: Any, h: Any, n: int) -> tuple[Matrix | None, Floats | None]:
    G, h = _rows(G, h, n, "G", "h")
    if G is None or h is None:
        return None, None
    unbounded = h >= INFINITE_BOUND
    if unbounded.any():  # Such a row becomes 0 <= 1, which every solver takes.
        G, h = sp.diags(np.where(unbounded, 0.0, 1.0)) @ G, np.where(unbounded, 1.0, h)
    return G, _finite(h, "h")


def bounds(lb: Any, ub: Any, n: int, name_of: Callable[[int], str]) -> tuple[Floats, Floats]:
    lb, ub = _bound(lb, "lb", n, -np.inf), _bound(ub, "ub", n, np.inf)
    for j in np.flatnonzero((lb > ub) | (lb == np.inf) | (ub == -np.inf))[:1]:
        raise InputError(
            f"The bounds of {name_of(j)} cross: no number lies between lb = {lb[j]:.15g} and "
            f"ub = {ub[j]:.15g}."
        )
    return lb, ub


def _bound(values: Any, name: str, n: int, missing: float) -> Floats:
    if values is None:
        return np.full(n, missing)
    vector = _vector(np.full(n, values) if np.ndim(values) == 0 else values, name, n, "variables")
    for j in np.flatnonzero(np.isnan(vector))[:1]:
        raise InputError(f"{name}[{j}] is NaN or None. Write {missing} where there is no bound.")
    vector[np.sign(missing) * vector >= INFINITE_BOUND] = missing
    return vector


def _rows(matrix: Any, side: Any, n: int, name: str, side_name: str) -> tuple[Any, Any]:
    if (matrix is None) != (side is None):
        given, missing = (side_name, name) if matrix is None else (name, side_name)
        raise InputError(f"{given} is given without {missing}. Pass both or neither.")
    if matrix is None:
        return None, None
    matrix = _matrix(matrix, name)
    if 0 in matrix.shape and not np.size(side):
        return None, None
    if matrix.shape[1] != n:
        raise InputError(
            f"{name} needs one column for each of the {n} variables, but its shape is "
            f"{matrix.shape}."
        )
    return matrix, _vector(side, side_name, matrix.shape[0], f"rows of {name}")


def _floats(values: Any, name: str) -> Floats:
    try:
        if np.iscomplexobj(values) or np.ma.is_masked(values):
            raise TypeError("it has complex or masked values")
        return np.array(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be an array of real numbers, but: {error}.") from None


def _vector(values: Any, name: str, length: int | None = None, per: str = "") -> Floats:
    array = _floats(dense(values), name)
    if array.size != max(array.shape, default=1) and array.size:
        raise InputError(f"{name} must be a vector, but its shape is {array.shape}.")
    if length is not None and array.size != length:
        raise InputError(
            f"{name} needs one value for each of the {length} {per}, but it has {array.size}."
        )
    return array.ravel()


def _matrix(values: Any, name: str) -> Matrix:
    if not sp.issparse(values):
        array = np.atleast_2d(_floats(values, name))
        if array.ndim != 2:
            raise InputError(f"{name} must be a matrix, but its shape is {array.shape}.")
        return _finite(array, name)
    matrix = sp.csc_matrix(values if values.ndim == 2 else values.reshape(1, -1), copy=True)
    matrix.data = _floats(matrix.data, name)
    matrix.sum_duplicates()
    matrix.eliminate_zeros()
    if not np.isfinite(matrix.data).all():
        entries = matrix.tocoo()
        k = np.argmin(np.isfinite(entries.data))
        raise _not_finite(name, entries.data[k], (entries.row[k], entries.col[k]))
    return matrix


def _finite(array: Floats, name: str) -> Floats:
    if not np.isfinite(array).all():
        place = tuple(np.argwhere(~np.isfinite(array))[0])
        raise _not_finite(name, array[place], place)
    return array


def _not_finite(name: str, value: float, place: tuple[Any, ...]) -> InputError:
    what = "NaN" if np.isnan(value) else "infinite"
    return InputError(
        f"{name}[{', '.join(map(str, place))}] is {what}. It must be a finite number."
    )


def _is_symmetric(P: Matrix) -> bool:
    if not sp.issparse(P):
        return np.array_equal(P, P.T)
    by_rows = P.tocsr()
    parts = ("indptr", "indices", "data")
    return all(np.array_equal(getattr(P, part), getattr(by_rows, part)) for part in parts)


def _symmetrised(P: Matrix) -> Matrix:
    difference = abs(P - P.T)
    if difference.max() <= _ASYMMETRY_ALLOWED * abs(P).max():
        return (P + P.T) / 2
    if not sp.tril(P, -1).count_nonzero() or not sp.triu(P, 1).count_nonzero():
        raise InputError(
            "P is triangular, but it must be the whole symmetric matrix. If it holds one "
            "triangle of that matrix, as OSQP takes it, pass P + P.T - diag(P)."
        )
    i, j = np.unravel_index(difference.argmax(), P.shape)
    raise InputError(
        f"P is not symmetric: P[{i}, {j}] = {P[i, j]:g}, but P[{j}, {i}] = {P[j, i]:g}. "
        "(P + P.T) / 2 is symmetric and gives the same objective."
    )
