"""Dot products of 16-bit integers, which travel in pairs through float32 arrays."""

from typing import Any

from llvmlite import ir
from numba.extending import intrinsic

from qpsvm.machine.vector import as_vectors


@intrinsic
def pair_muladd(typing: Any, vector: Any, scalar: Any, addend: Any) -> Any:
    """Read each float32 as two int16, and add their dot product to `addend`, read as int32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if vector.element.bitwidth == 64:  # It is compiled for float64 too, but never run.
            return values[2]
        count = 2 * vector.lanes
        halves, wholes = (ir.VectorType(ir.IntType(bits), count) for bits in (16, 32))
        factors = as_vectors(context, builder, vector, signature.args[:2], values[:2])
        products = builder.mul(*(builder.sext(builder.bitcast(f, halves), wholes) for f in factors))
        masks = (vector.integers([*range(first, count, 2)]) for first in (0, 1))
        sums = builder.add(*(builder.shuffle_vector(products, products, mask) for mask in masks))
        so_far = builder.bitcast(values[2], vector.integers)
        return builder.bitcast(builder.add(so_far, sums), vector.floats)

    return vector(vector, scalar, addend), emit


@intrinsic
def pair_sums(typing: Any, vector: Any) -> Any:
    """What `pair_muladd` has added up, as floats."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.sitofp(builder.bitcast(values[0], vector.integers), vector.floats)

    return vector(vector), emit
