"""Operations on vectors, for compiled code.

Vectors support `+ - * /` and `maximum`, with each other and with scalars, rounded as IEEE says.
Offsets count elements from the start of a C-ordered array, and nothing checks bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, type_callable

from qpsvm.machine.vector import (
    NARROW_BYTES,
    REGISTER_BYTES,
    WIDE_BYTES,
    Vector,
    as_vectors,
    broadcast,
    call_llvm,
    constant,
    larger,
)
from qpsvm.machine.workspace import CACHE_LINE_BYTES

# `tagged` holds indices below this. It leaves a float32 ten bits, enough to rank candidates.
TAG_LIMIT = 1 << 14


def _define_binary(operation: Any, emit: Callable[..., Any]) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda left, right: next((v for v in (left, right) if isinstance(v, Vector)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        return emit(builder, *as_vectors(context, builder, vector, signature.args, values))

    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(operation, *kinds)(lower)


def maximum(left: Any, right: Any) -> Any:
    """The larger of the two, lane by lane."""
    return np.maximum(left, right)


_define_binary(operator.add, ir.IRBuilder.fadd)
_define_binary(operator.sub, ir.IRBuilder.fsub)
_define_binary(operator.mul, ir.IRBuilder.fmul)
_define_binary(operator.truediv, ir.IRBuilder.fdiv)
_define_binary(maximum, larger)


def address_of(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Point at element `values[1]` of the array `values[0]`."""
    data = context.make_array(signature.args[0])(context, builder, values[0]).data
    return builder.gep(data, [context.cast(builder, values[1], signature.args[1], types.intp)])


def _makers(size: int) -> tuple[Any, Any, Any]:
    @intrinsic
    def lanes(typing: Any, array: Any) -> Any:
        """How many of the array's elements one vector holds."""
        count = Vector(array.dtype, size).lanes
        return types.intp(array), lambda context, *_: context.get_constant(types.intp, count)

    @intrinsic
    def splat(typing: Any, array: Any, scalar: Any) -> Any:
        """A vector of the array's element type, with `scalar` in every lane."""
        vector = Vector(array.dtype, size)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            return as_vectors(context, builder, vector, signature.args[1:], values[1:])[0]

        return vector(array, scalar), emit

    @intrinsic
    def load(typing: Any, array: Any, offset: Any) -> Any:
        vector = Vector(array.dtype, size)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = address_of(context, builder, signature, values)
            return builder.load(builder.bitcast(address, vector.floats.as_pointer()), align=4)

        return vector(array, offset), emit

    return lanes, splat, load


# A narrow vector is the most that lets six sums stay in registers; a wide one hides latency.
lanes, splat, load = _makers(NARROW_BYTES)
wide_lanes, wide_splat, wide_load = _makers(WIDE_BYTES)
square_side = _makers(REGISTER_BYTES)[0]
line_load = _makers(CACHE_LINE_BYTES)[2]  # It loads one cache line.


@intrinsic
def element(typing: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that `array[offset]` makes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(address_of(context, builder, signature, values))

    return array.dtype(array, offset), emit


@intrinsic
def put(typing: Any, array: Any, offset: Any, scalar: Any) -> Any:
    """Write one element, as `element` reads one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = context.cast(builder, values[2], scalar, array.dtype)
        builder.store(value, address_of(context, builder, signature, values))

    return types.void(array, offset, scalar), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = address_of(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, vector.floats.as_pointer()), align=4)

    return types.void(array, offset, vector), emit


@intrinsic
def prefetch(typing: Any, array: Any, offset: Any) -> Any:
    """Begin to fetch an element's cache line into the second-level cache. Any offset is safe."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = builder.bitcast(
            address_of(context, builder, signature, values), cgutils.voidptr_t
        )
        kind = ir.FunctionType(ir.VoidType(), [cgutils.voidptr_t] + 3 * [cgutils.int32_t])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        is_write, locality, is_data = map(cgutils.int32_t, (0, 2, 1))
        builder.call(function, [address, is_write, locality, is_data])

    return types.void(array, offset), emit


def _multiply_add(instruction: str) -> Any:
    @intrinsic
    def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
        vector = next(kind for kind in (left, right, addend) if isinstance(kind, Vector))

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = as_vectors(context, builder, vector, signature.args, values)
            return call_llvm(builder, instruction, vector.floats, *operands)

        return vector(left, right, addend), emit

    return multiply_add


muladd = _multiply_add("fmuladd")  # left * right + addend, as fast as the CPU can
fused = _multiply_add("fma")  # the same, rounded once on every CPU


@intrinsic
def total(typing: Any, vector: Any) -> Any:
    """The sum of the lanes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(_fold(builder, values[0], ir.IRBuilder.fadd), _FIRST)

    return vector.element(vector), emit


@intrinsic
def largest(typing: Any, vector: Any) -> Any:
    """The largest lane."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.extract_element(_fold(builder, values[0], larger), _FIRST)

    return vector.element(vector), emit


_FIRST = cgutils.int32_t(0)


def _fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    while (half := value.type.count // 2) > 0:
        masks = (ir.VectorType(cgutils.int32_t, half)([*range(k, k + half)]) for k in (0, half))
        value = combine(builder, *(builder.shuffle_vector(value, value, mask) for mask in masks))
    return value


@intrinsic
def rough_inverse_root(typing: Any, vector: Any) -> Any:
    """1 / sqrt(x) to within 4%, for a normal x > 0. Halving a float's bits halves its logarithm."""
    # One and a half times the bits of 1.0, less a little, which centres the error.
    bias = 0x5FE6EB50C7B537A9 if vector.element.bitwidth == 64 else 0x5F3759DF

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = vector.integers
        half = builder.lshr(builder.bitcast(values[0], integers), constant(builder, integers, 1))
        return builder.bitcast(builder.sub(constant(builder, integers, bias), half), vector.floats)

    return vector(vector), emit


@intrinsic
def tagged(typing: Any, vector: Any, offset: Any) -> Any:
    """Overwrite each lane's lowest bits with offset + lane, so a maximum is also an arg-max."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = vector.integers
        start = broadcast(builder, builder.trunc(values[1], integers.element), vector.lanes)
        index = builder.or_(start, integers([*range(vector.lanes)]))
        kept = builder.and_(
            builder.bitcast(values[0], integers), constant(builder, integers, -TAG_LIMIT)
        )
        return builder.bitcast(builder.or_(kept, index), vector.floats)

    return vector(vector, types.int64), emit


@intrinsic
def tag_of(typing: Any, scalar: Any) -> Any:
    """The index that `tagged` left in a value."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        bits = builder.bitcast(values[0], ir.IntType(scalar.bitwidth))
        return builder.zext(builder.and_(bits, bits.type(TAG_LIMIT - 1)), ir.IntType(64))

    return types.int64(scalar), emit


@intrinsic
def aligned_start(typing: Any, array: Any) -> Any:
    """The first index (below 16) at which the array meets a cache line."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        long = ir.IntType(64)
        address = builder.ptrtoint(
            context.make_array(array)(context, builder, values[0]).data, long
        )
        ahead = builder.and_(builder.neg(address), long(63))
        return builder.udiv(ahead, long(array.dtype.bitwidth // 8))

    return types.int64(array), emit
