"""The MATLAB layout of qpbenchmark: minimise x.Px/2 + q.x + r, subject to l <= Ax <= u."""

import io

import numpy as np
import scipy.io
import scipy.sparse as sp

from qpsvm.base.arrays import dense
from qpsvm.base.errors import InputError
from qpsvm.qp.conversion import from_ranges
from qpsvm.qp.problem import QP, Names

_NEEDED = ("P", "q", "A", "l", "u")
# These files write infinity as 1e20, and some have since subtracted a row's constant from it.
_INFINITE = 9e19


def parse(content: bytes) -> QP:
    try:
        arrays = scipy.io.loadmat(io.BytesIO(content), variable_names=[*_NEEDED, "r"])
    except Exception as error:  # SciPy raises many kinds of error on a damaged file.
        raise InputError(
            f"This is not a MATLAB file of version 7 or earlier ({error}). Save it with -v7."
        ) from error
    if missing := [name for name in _NEEDED if name not in arrays]:
        raise InputError(
            f"A QP in a MATLAB file needs {', '.join(_NEEDED)}, with l <= Ax <= u, but this file "
            f"lacks {', '.join(missing)}."
        )
    for name in _NEEDED:
        if arrays[name].dtype.kind not in "biuf":
            raise InputError(f"{name} must hold real numbers.")
    q, low, high = (dense(arrays[name]).astype(float).ravel() for name in "qlu")
    rows, n = sp.csr_matrix(arrays["A"], dtype=float), len(q)
    if rows.shape != (len(low), n) or len(high) != len(low):
        raise InputError(
            f"A has the shape {rows.shape}, but l, u and q have {len(low)}, {len(high)} and {n} "
            "entries."
        )
    if np.isnan(low).any() or np.isnan(high).any():
        raise InputError("l or u holds NaN. Write -Inf or Inf where a row has no limit.")
    low[low < -_INFINITE], high[high > _INFINITE] = -np.inf, np.inf
    m, lb, ub = len(low), None, None
    if m >= n and not (rows[-n:] != sp.identity(n)).nnz:  # The last n rows are the bounds.
        m -= n
        lb, ub = low[m:], high[m:]
    P, constant = arrays["P"], arrays.get("r", 0.0)
    return from_ranges(P, q, rows[:m], low[:m], high[:m], Names(), lb=lb, ub=ub, constant=constant)
