"""K @ v in double-double arithmetic (about 32 digits), for problems that float64 cannot judge.

A number is a pair (high, low) of vectors whose sum is its value. The error-free sum is Knuth's,
and the error-free product uses a fused multiply-add.
"""

import math
from decimal import Context, Decimal
from fractions import Fraction
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Indices, Matrix
from qpsvm.kernels.gram import Gram
from qpsvm.kernels.kinds import RBF, Precomputed
from qpsvm.kernels.points import Points
from qpsvm.kernels.tiles import pack_sparse, release_slots
from qpsvm.machine.exponential import exp2
from qpsvm.machine.jit import (
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    Ints,
    IntsOut,
    Longs,
    compiled,
    subroutine,
)
from qpsvm.machine.simd import element, fused, lanes, load, maximum, splat, store, wide_lanes
from qpsvm.machine.threads import map_shared
from qpsvm.machine.vector import NARROW_BYTES, padded


def _split(value: Fraction) -> tuple[float, float]:
    return float(value), float(value - Fraction(float(value)))


_LN2_HIGH, _LN2_LOW = _split(Fraction(Decimal(2).ln(Context(prec=40))))
_TAYLOR = np.array([_split(Fraction(1, math.factorial(k))) for k in range(21, -1, -1)])
_LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2**52
_WORK_PER_CALL = 200_000_000


@subroutine
def _add(a: Any, b: Any) -> Any:
    high = a[0] + b[0]
    taken = high - a[0]
    low = (a[0] - (high - taken)) + (b[0] - taken) + (a[1] + b[1])
    whole = high + low
    return whole, low - (whole - high)


@subroutine
def _multiply(a: Any, b: Any) -> Any:
    high = a[0] * b[0]
    return high, fused(a[0], b[0], 0 - high) + (a[0] * b[1] + a[1] * b[0])


@subroutine
def _pair(like: Any, high: float, low: float) -> Any:
    return splat(like, high), splat(like, low)


@subroutine
def _exp(like: Any, x: Any) -> Any:
    x = maximum(x[0], -300.0), maximum(0 - maximum(0 - x[1], -1e-9), -1e-9)
    twos = (x[0] * _LOG2_E + _ROUNDER) - _ROUNDER
    rest = _add(x, _multiply((twos, twos * 0), _pair(like, -_LN2_HIGH, -_LN2_LOW)))
    series = _pair(like, 0.0, 0.0)
    for k in range(len(_TAYLOR)):
        series = _add(_multiply(series, rest), _pair(like, _TAYLOR[k, 0], _TAYLOR[k, 1]))
    scale = exp2(twos)
    return series[0] * scale, series[1] * scale


@compiled
def _sweep(
    gaussian: bool,
    gamma: float,
    coef0: float,
    degree: int,
    row_values: Doubles,
    row_columns: Ints,
    row_starts: Longs,
    values: Doubles,
    columns: Ints,
    starts: Longs,
    coefficients: Doubles,
    rows: Longs,
    panel: DoublesOut,
    slots: IntsOut,
    out: DoubleMatrixOut,
) -> None:
    """For a narrow vector of rows, and coefficients c: out[0] + out[1] = K c, out[2] = |K||c|."""
    pack_sparse(panel, slots, row_values, row_columns, row_starts, rows)
    width, zero = lanes(panel), splat(panel, 0)
    row_square = result = zero, zero
    size, last_line = zero, 0
    for slot in slots:
        last_line = max(last_line, slot)
    for line in range(0, last_line + 1, wide_lanes(panel)):
        x = load(panel, line), zero
        row_square = _add(row_square, _multiply(x, x))
    for j in range(len(coefficients)):
        value = row_square if gaussian else (zero, zero)
        for entry in range(starts[j], starts[j + 1]):
            x, z = (load(panel, slots[columns[entry]]), zero), _pair(panel, values[entry], 0.0)
            if gaussian:  # |x - z|^2 = |x|^2 + z.(z - 2 x)
                x = _add(z, (x[0] * -2, zero))
            value = _add(value, _multiply(x, z))
        value = _multiply(value, _pair(panel, -gamma if gaussian else gamma, 0.0))
        value = base = _add(value, _pair(panel, coef0, 0.0))
        if gaussian:
            value = _exp(panel, value)
        for _ in range(degree - 1):
            value = _multiply(value, base)
        value = _multiply(value, _pair(panel, element(coefficients, j), 0.0))
        result, size = _add(result, value), size + maximum(value[0], 0 - value[0])
    store(out, 0, result[0])
    store(out, width, result[1])
    store(out, 2 * width, size)
    release_slots(slots, row_columns, row_starts, rows)


def _product(
    form: tuple[bool, float, float, int], A: Matrix, B: Matrix, coefficients: Floats
) -> Floats:
    """Return the three lines that `_sweep` gives, for all of K(A, B)."""
    targets, sources = Points.of(sp.csr_array(A)), Points.of(sp.csr_array(B))
    width = NARROW_BYTES // 8
    sweep = partial(_sweep, *form, *targets.arrays, *sources.arrays)

    def panel_from(top: int) -> Floats:
        rows = np.arange(top, min(top + width, targets.n_rows))
        panel = np.empty(
            padded(1, float) * (1 + min(targets.n_features, width * targets.longest_row))
        )
        out = np.empty((3, width))
        sweep(coefficients, rows, panel, np.zeros(targets.n_features, np.int32), out)
        return out[:, : len(rows)]

    tops = range(0, targets.n_rows, width)
    step = 2 + _WORK_PER_CALL // (width * (len(sources.values) + 30 * sources.n_rows + 1))
    parts = [map_shared(panel_from, tops[k : k + step]) for k in range(0, len(tops), step)]
    return np.hstack([np.zeros((3, 0)), *(panel for part in parts for panel in part)])


class Extended(NamedTuple):
    high: Floats  # the result, rounded once
    low: Floats  # what that rounding lost
    size: Floats  # the sum of the terms' absolute values


def extended_dot(A: Matrix, vector: Floats) -> Extended:
    """Return A @ vector."""
    high, low, _ = _product((False, 1.0, 0.0, 1), A, vector[None], np.ones(1))
    return Extended(high, low, abs(A) @ abs(vector))


def extended_product(gram: Gram, coefficients: Floats, rows: Indices) -> Extended:
    """Return K[rows] @ coefficients."""
    if isinstance(gram.kernel, Precomputed):
        return extended_dot(gram.X[rows], coefficients)
    sources = np.flatnonzero(coefficients)
    form = isinstance(gram.kernel, RBF), gram.gamma, gram.coef0, gram.degree
    return Extended(*_product(form, gram.X[rows], gram.X[sources], coefficients[sources]))
