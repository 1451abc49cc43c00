"""K @ v in double-double arithmetic (about 32 digits), for problems that float64 cannot judge.

A number is a pair (high, low) of vectors whose sum is its value. The error-free sum is Knuth's,
and the error-free product uses a fused multiply-add.
"""

import math
from decimal import Context, Decimal
from fractions import Fraction
from typing import Annotated, Any, NamedTuple

import numpy as np
import scipy.sparse as sp

from qpsvm.base.arrays import Floats, Matrix
from qpsvm.kernels.kinds import Kernel, Linear, parameters_of
from qpsvm.kernels.layout import function_of
from qpsvm.kernels.points import Points, without_empty_columns
from qpsvm.kernels.tiles import EXPONENTIAL, POWER, TANH, Rows, pack_sparse, release_slots
from qpsvm.machine.exponential import exp2
from qpsvm.machine.jit import compiled, subroutine
from qpsvm.machine.signatures import (
    DOUBLE,
    DoubleMatrix,
    DoubleMatrixOut,
    Doubles,
    DoublesOut,
    IntsOut,
    Longs,
)
from qpsvm.machine.simd import (
    element,
    fused,
    lanes,
    largest,
    load,
    maximum,
    splat,
    store,
    wide_lanes,
)
from qpsvm.machine.threads import map_shared
from qpsvm.machine.vector import NARROW_BYTES, padded


def _split(value: Fraction) -> tuple[float, float]:
    return float(value), float(value - Fraction(float(value)))


_LN2_HIGH, _LN2_LOW = _split(Fraction(Decimal(2).ln(Context(prec=40))))
# On |x| <= ln(2) / 2, the series of e^x has 32 digits after these 22 terms.
_TAYLOR = np.array([_split(Fraction(1, math.factorial(k))) for k in range(21, -1, -1)])
_N_PLAIN_TERMS = 8  # The highest terms are below 1e-17, so plain float64 is enough for them.
_LOG2_E = 1 / math.log(2)
_ROUNDER = 1.5 * 2**52  # Adding and subtracting this rounds to a whole number.
_LEAST_EXPONENT = -300.0  # e^-300 is as good as 0, and keeps the low parts normal.
_LARGEST_LOW_PART = 1e-9  # Only an exponent that has been cut off has a larger one.


@subroutine
def _two_sum(a: Any, b: Any) -> Any:
    """Return the rounded sum of two plain numbers, and what that rounding lost."""
    high = a + b
    taken = high - a
    return high, (a - (high - taken)) + (b - taken)


@subroutine
def _add(a: Any, b: Any) -> Any:
    high, lost = _two_sum(a[0], b[0])
    low = lost + (a[1] + b[1])
    whole = high + low
    return whole, low - (whole - high)


@subroutine
def _multiply(a: Any, b: Any) -> Any:
    high = a[0] * b[0]
    return high, fused(a[0], b[0], 0 - high) + (a[0] * b[1] + a[1] * b[0])


@subroutine
def _add_product(total: Any, x: Any, z: Any) -> Any:
    """Add the product of two plain numbers. The low part is left to grow until the next `_add`."""
    product = x * z
    high, lost = _two_sum(total[0], product)
    return high, total[1] + (lost + fused(x, z, 0 - product))


@subroutine
def _pair(like: Any, high: float, low: float) -> Any:
    return splat(like, high), splat(like, low)


@subroutine
def _clip(x: Any, limit: float) -> Any:
    return maximum(0 - maximum(0 - x, -limit), -limit)


@subroutine
def _exp(like: Any, x: Any) -> Any:
    x = maximum(x[0], _LEAST_EXPONENT), _clip(x[1], _LARGEST_LOW_PART)
    twos = (x[0] * _LOG2_E + _ROUNDER) - _ROUNDER
    rest = _add(x, _multiply((twos, twos * 0), _pair(like, -_LN2_HIGH, -_LN2_LOW)))
    tail = splat(like, 0)
    for k in range(_N_PLAIN_TERMS):
        tail = fused(tail, rest[0], _TAYLOR[k, 0])
    series = tail, splat(like, 0)
    for k in range(_N_PLAIN_TERMS, len(_TAYLOR)):
        series = _add(_multiply(series, rest), _pair(like, _TAYLOR[k, 0], _TAYLOR[k, 1]))
    scale = exp2(twos)
    return series[0] * scale, series[1] * scale


@subroutine
def _tanh_from(growth: Any, like: Any) -> Any:
    """Return (growth - 1) / (growth + 1), by a division and one correction."""
    above, below = _add(growth, _pair(like, -1.0, 0.0)), _add(growth, _pair(like, 1.0, 0.0))
    first, zero = above[0] / below[0], splat(like, 0)
    remainder = _add(above, _multiply(below, (0 - first, zero)))
    return _add((first, zero), (remainder[0] / below[0], zero))


@compiled
def _square_rows(X: Annotated[Rows, DOUBLE], out: DoubleMatrixOut) -> None:
    """Write each row's |x|^2 as a pair. Only vectors have `fused`, so all lanes do the same."""
    for row in range(len(out)):
        square = splat(out, 0), splat(out, 0)
        for entry in range(X.starts[row], X.starts[row + 1]):
            x = splat(out, X.values[entry])
            square = _add_product(square, x, x)
        out[row, 0], out[row, 1] = largest(square[0]), largest(square[1])


@compiled
def _multiply_panel(
    function: int,
    gamma: float,
    coef0: float,
    degree: int,
    targets: Annotated[Rows, DOUBLE],
    rows: Longs,
    sources: Annotated[Rows, DOUBLE],
    source_squares: DoubleMatrix,
    coefficients: Doubles,
    panel: DoublesOut,
    slots: IntsOut,
    out: DoubleMatrixOut,
) -> None:
    """For a narrow vector of rows, and coefficients c: out[0] + out[1] = K c, out[2] = |K||c|."""
    n_lines = pack_sparse(panel, slots, targets.values, targets.columns, targets.starts, rows)
    width, zero, gaussian = lanes(panel), splat(panel, 0), function == EXPONENTIAL
    row_square = result = zero, zero
    size = zero
    for line in range(n_lines):
        x = load(panel, line * wide_lanes(panel))
        row_square = _add_product(row_square, x, x)
    for j in range(len(coefficients)):
        value = zero, zero
        for entry in range(sources.starts[j], sources.starts[j + 1]):
            x = load(panel, element(slots, element(sources.columns, entry)))
            value = _add_product(value, x, element(sources.values, entry))
        if gaussian:  # |x - z|^2 = |x|^2 + |z|^2 - 2 x.z
            squares = _add(row_square, _pair(panel, source_squares[j, 0], source_squares[j, 1]))
            value = _add(squares, (value[0] * -2, value[1] * -2))
        else:  # Adding 0 makes the low part small again, as `_multiply` needs it.
            value = _add(value, (zero, zero))
        value = _multiply(value, _pair(panel, -gamma if gaussian else gamma, 0.0))
        value = base = _add(value, _pair(panel, coef0, 0.0))
        if function == TANH:
            value = _clip(value[0] * 2, -_LEAST_EXPONENT), value[1] * 2
        if function != POWER:
            value = _exp(panel, value)
        if function == TANH:
            value = _tanh_from(value, panel)
        for _ in range(degree - 1):
            value = _multiply(value, base)
        value = _multiply(value, _pair(panel, element(coefficients, j), 0.0))
        result, size = _add(result, value), size + maximum(value[0], 0 - value[0])
    store(out, 0, result[0])
    store(out, width, result[1])
    store(out, 2 * width, size)
    release_slots(slots, targets.columns, targets.starts, rows)


class Extended(NamedTuple):
    high: Floats  # the result, rounded once
    low: Floats  # what that rounding lost
    size: Floats  # the sum of the terms' absolute values


def extended_product(kernel: Kernel, A: Matrix, B: Matrix, coefficients: Floats) -> Extended:
    """Return K(A, B) @ coefficients. The kernel's gamma must be a number."""
    function = function_of(kernel)
    gamma, coef0, degree = parameters_of(kernel)
    both = without_empty_columns(sp.vstack([sp.csr_array(A), sp.csr_array(B)], format="csr"))[0]
    targets, sources = Points.of(both[: A.shape[0]]), Points.of(both[A.shape[0] :])
    target_rows = Rows(*targets.arrays, targets.squares, targets.longest_row)
    source_rows = Rows(*sources.arrays, sources.squares, sources.longest_row)
    source_squares = np.empty((sources.n_rows, 2))
    if function == EXPONENTIAL:
        _square_rows(source_rows, source_squares)
    width = NARROW_BYTES // 8
    panel_size = padded(1, float) * (1 + min(targets.n_features, width * targets.longest_row))

    def multiply_from(top: int) -> Floats:
        rows, out = np.arange(top, min(top + width, targets.n_rows)), np.empty((3, width))
        panel, slots = np.empty(panel_size), np.zeros(targets.n_features, np.int32)
        _multiply_panel(
            function,
            gamma,
            coef0,
            degree,
            target_rows,
            rows,
            source_rows,
            source_squares,
            coefficients,
            panel,
            slots,
            out,
        )
        return out[:, : len(rows)]

    panels = map_shared(multiply_from, range(0, targets.n_rows, width))
    return Extended(*np.hstack([np.zeros((3, 0)), *panels]))


def extended_dot(A: Matrix, vector: Floats) -> Extended:
    """Return A @ vector."""
    high, low, _ = extended_product(Linear(), A, vector[None], np.ones(1))
    return Extended(high, low, abs(A) @ abs(vector))
