"""A vector type for Numba, so that hot loops state their vector instructions outright.

LLVM splits a vector into as many registers as the CPU needs, so one source serves AVX-512, AVX2
and NEON. `simd` has the operations.
"""

from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import models, register_model

CPU_FEATURES = config.CPU_FEATURES
if CPU_FEATURES is None:
    CPU_FEATURES = binding.get_host_cpu_features().flatten()

REGISTER_BYTES = 64 if "+avx512f" in CPU_FEATURES else 32
NARROW_BYTES = 256 if REGISTER_BYTES == 64 else 64  # six, and their operands, fill the registers
WIDE_BYTES = 256  # enough registers in flight to hide the latency of a chain of operations


def padded(count: int, dtype: Any) -> int:
    """Round a count of elements up to whole wide vectors."""
    return count + -count % (WIDE_BYTES // np.dtype(dtype).itemsize)


class Vector(types.Type):
    def __init__(self, element: Any, size: int) -> None:
        self.element = element
        self.lanes = size * 8 // element.bitwidth
        scalar = ir.DoubleType() if element.bitwidth == 64 else ir.FloatType()
        self.floats = ir.VectorType(scalar, self.lanes)
        self.integers = ir.VectorType(ir.IntType(element.bitwidth), self.lanes)
        super().__init__(f"Vector({element}x{self.lanes})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: Vector) -> None:
        super().__init__(manager, vector, vector.floats)


def broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, lanes)(None))


def constant(builder: Any, kind: Any, value: float) -> Any:
    return broadcast(builder, kind.element(value), kind.count)


def as_vectors(context: Any, builder: Any, vector: Vector, kinds: Any, values: Any) -> list[Any]:
    return [
        value
        if isinstance(kind, Vector)
        else broadcast(builder, context.cast(builder, value, kind, vector.element), vector.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def call_llvm(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values, **flags)


def larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)
