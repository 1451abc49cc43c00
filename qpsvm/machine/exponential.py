"""The exponential function on vectors, as a polynomial that is built into its loop."""

import math
from typing import Any

import numpy as np
from numba.extending import intrinsic
from numpy.polynomial import Chebyshev, Polynomial

from qpsvm.machine.vector import (
    call_llvm,
    constant,
    larger,
)


def _exp2_coefficients(degree: int) -> list[float]:
    """Taylor's series of 2^x on [-1/2, 1/2], its tail folded in by Chebyshev economisation."""
    taylor = np.array([math.log(2) ** k / math.factorial(k) for k in range(degree + 5)])
    tail = Polynomial(np.where(np.arange(len(taylor)) > degree, taylor, 0))
    folded = tail.convert(kind=Chebyshev, domain=[-0.5, 0.5]).cutdeg(degree)
    return (taylor[: degree + 1] + folded.convert(kind=Polynomial).coef).tolist()


@intrinsic
def exp2(typing: Any, vector: Any) -> Any:
    """2^x for x up to 60, to a rounding or two, and exact for a whole number in float64.

    Results stop at 2^-500 (2^-60 in float32), so that no product with them is subnormal and slow.
    """
    fraction_bits, degree, least = (52, 10, -500) if vector.element.bitwidth == 64 else (23, 5, -60)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats, integers = vector.floats, vector.integers
        x = larger(builder, values[0], constant(builder, floats, least))
        # Adding this rounds x to a whole number, which lands in the lowest bits.
        shifter = constant(builder, floats, 1.5 * 2**fraction_bits)
        shifted = builder.fadd(x, shifter)
        rest = builder.fsub(x, builder.fsub(shifted, shifter))
        *lower, power = (constant(builder, floats, c) for c in _exp2_coefficients(degree))
        for coefficient in reversed(lower):
            power = call_llvm(builder, "fmuladd", floats, power, rest, coefficient)
        shift = constant(builder, integers, fraction_bits)
        exponent = builder.shl(builder.bitcast(shifted, integers), shift)
        return builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), floats)

    return vector(vector), emit
