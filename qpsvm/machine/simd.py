"""A vector type for Numba, so that hot loops state their vector instructions outright.

LLVM splits a vector into as many registers as the CPU needs, so one source serves AVX-512, AVX2
and NEON. Vectors support `+ - * /` and `max`, with each other and with scalars, rounded as IEEE
says. Offsets count elements from the start of a C-ordered array, and nothing checks bounds.
"""

import math
import operator
from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import binding, ir
from numba import config, types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.polynomial import Chebyshev, Polynomial

_FEATURES = config.CPU_FEATURES
if _FEATURES is None:
    _FEATURES = binding.get_host_cpu_features().flatten()

QUICK_PAIRS = "+avx2" in _FEATURES  # whether `pair_muladd` is as quick as `muladd`
REGISTER_BYTES = 64 if "+avx512f" in _FEATURES else 32
NARROW_BYTES = 256 if REGISTER_BYTES == 64 else 64  # six, and their operands, fill the registers
WIDE_BYTES = 256  # enough registers in flight to hide the latency of a chain of operations
TAG_LIMIT = 1 << 14  # `tagged` holds indices below this.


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


def _broadcast(builder: Any, scalar: Any, lanes: int) -> Any:
    empty = ir.Constant(ir.VectorType(scalar.type, lanes), ir.Undefined)
    first = builder.insert_element(empty, scalar, cgutils.int32_t(0))
    return builder.shuffle_vector(first, empty, ir.VectorType(cgutils.int32_t, lanes)(None))


def _constant(builder: Any, kind: Any, value: float) -> Any:
    return _broadcast(builder, kind.element(value), kind.count)


def _as_vectors(context: Any, builder: Any, vector: Vector, kinds: Any, values: Any) -> list[Any]:
    return [
        value
        if isinstance(kind, Vector)
        else _broadcast(builder, context.cast(builder, value, kind, vector.element), vector.lanes)
        for kind, value in zip(kinds, values, strict=True)
    ]


def _call(builder: Any, name: str, result: Any, *values: Any, **flags: Any) -> Any:
    kind = values[0].type
    suffix = f"v{kind.count}{kind.element.intrinsic_name}"
    signature = ir.FunctionType(result, [value.type for value in values])
    function = cgutils.get_or_insert_function(builder.module, signature, f"llvm.{name}.{suffix}")
    return builder.call(function, values, **flags)


def _larger(builder: Any, left: Any, right: Any) -> Any:
    return builder.select(builder.fcmp_ordered(">", left, right), left, right)


def _define_binary(operation: Any, emit: Callable[..., Any]) -> None:
    @type_callable(operation)
    def typing(context: Any) -> Any:
        return lambda left, right: next((v for v in (left, right) if isinstance(v, Vector)), None)

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = signature.return_type
        return emit(builder, *_as_vectors(context, builder, vector, signature.args, values))

    for kinds in (Vector, Vector), (Vector, types.Number), (types.Number, Vector):
        lower_builtin(operation, *kinds)(lower)


def maximum(left: Any, right: Any) -> Any:
    """The larger of the two, lane by lane."""
    return np.maximum(left, right)


_define_binary(operator.add, ir.IRBuilder.fadd)
_define_binary(operator.sub, ir.IRBuilder.fsub)
_define_binary(operator.mul, ir.IRBuilder.fmul)
_define_binary(operator.truediv, ir.IRBuilder.fdiv)
_define_binary(maximum, _larger)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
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
            return _as_vectors(context, builder, vector, signature.args[1:], values[1:])[0]

        return vector(array, scalar), emit

    @intrinsic
    def load(typing: Any, array: Any, offset: Any) -> Any:
        vector = Vector(array.dtype, size)

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            address = _address(context, builder, signature, values)
            return builder.load(builder.bitcast(address, vector.floats.as_pointer()), align=4)

        return vector(array, offset), emit

    return lanes, splat, load


lanes, splat, load = _makers(NARROW_BYTES)
wide_lanes, wide_splat, wide_load = _makers(WIDE_BYTES)
square_side = _makers(REGISTER_BYTES)[0]


@intrinsic
def element(typing: Any, array: Any, offset: Any) -> Any:
    """One element, without the test for a negative index that `array[offset]` makes."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values))

    return array.dtype(array, offset), emit


@intrinsic
def put(typing: Any, array: Any, offset: Any, scalar: Any) -> Any:
    """Write one element, as `element` reads one."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        value = context.cast(builder, values[2], scalar, array.dtype)
        builder.store(value, _address(context, builder, signature, values))

    return types.void(array, offset, scalar), emit


@intrinsic
def store(typing: Any, array: Any, offset: Any, vector: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        address = _address(context, builder, signature, values)
        builder.store(values[2], builder.bitcast(address, vector.floats.as_pointer()), align=4)

    return types.void(array, offset, vector), emit


@intrinsic
def copy_transposed(
    typing: Any,
    target: Any,
    at: Any,
    target_stride: Any,
    source: Any,
    start: Any,
    stride: Any,
    lines: Any,
) -> Any:
    """Copy a square of `square_side`, whose line k begins at source[start + lines[k] * stride]."""
    vector = Vector(source.dtype, REGISTER_BYTES)
    side, long = vector.lanes, types.int64

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        def data(place: int) -> Any:
            return context.make_array(signature.args[place])(context, builder, values[place]).data

        def line(place: int, number: Any) -> Any:
            offset = builder.add(values[place + 1], builder.mul(number, values[place + 2]))
            return builder.bitcast(builder.gep(data(place), [offset]), vector.floats.as_pointer())

        counts = [context.get_constant(long, k) for k in range(side)]
        numbers = [builder.load(builder.gep(data(6), [k])) for k in counts]
        square = [builder.load(line(3, number), align=4) for number in numbers]
        zipped = [k // 2 + k % 2 * side for k in range(2 * side)]
        masks = [ir.VectorType(cgutils.int32_t, side)(zipped[k : k + side]) for k in (0, side)]
        for _ in range(side.bit_length() - 1):  # So many perfect shuffles make a transpose.
            pairs = zip(square, square[side // 2 :], strict=False)
            square = [builder.shuffle_vector(*pair, mask) for pair in pairs for mask in masks]
        for k, value in zip(counts, square, strict=True):
            builder.store(value, line(0, k), align=4)

    return types.void(target, long, long, source, long, long, lines), emit


def _multiply_add(instruction: str) -> Any:
    @intrinsic
    def multiply_add(typing: Any, left: Any, right: Any, addend: Any) -> Any:
        vector = next(kind for kind in (left, right, addend) if isinstance(kind, Vector))

        def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            operands = _as_vectors(context, builder, vector, signature.args, values)
            return _call(builder, instruction, vector.floats, *operands)

        return vector(left, right, addend), emit

    return multiply_add


muladd = _multiply_add("fmuladd")  # left * right + addend, as fast as the CPU can
fused = _multiply_add("fma")  # the same, rounded once on every CPU


@intrinsic
def pair_muladd(typing: Any, vector: Any, scalar: Any, addend: Any) -> Any:
    """Read each float32 as two int16, and add their dot product to `addend`, read as int32."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        if vector.element.bitwidth == 64:  # It is compiled for float64 too, but never run.
            return values[2]
        count = 2 * vector.lanes
        halves, wholes = (ir.VectorType(ir.IntType(bits), count) for bits in (16, 32))
        factors = _as_vectors(context, builder, vector, signature.args[:2], values[:2])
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
        return builder.extract_element(_fold(builder, values[0], _larger), _FIRST)

    return vector.element(vector), emit


_FIRST = cgutils.int32_t(0)


def _fold(builder: Any, value: Any, combine: Callable[..., Any]) -> Any:
    while (half := value.type.count // 2) > 0:
        masks = (ir.VectorType(cgutils.int32_t, half)([*range(k, k + half)]) for k in (0, half))
        value = combine(builder, *(builder.shuffle_vector(value, value, mask) for mask in masks))
    return value


@intrinsic
def tagged(typing: Any, vector: Any, offset: Any) -> Any:
    """Overwrite each lane's lowest bits with offset + lane, so a maximum is also an arg-max."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        integers = vector.integers
        start = _broadcast(builder, builder.trunc(values[1], integers.element), vector.lanes)
        index = builder.or_(start, integers([*range(vector.lanes)]))
        kept = builder.and_(
            builder.bitcast(values[0], integers), _constant(builder, integers, -TAG_LIMIT)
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


def _exp2_coefficients(degree: int) -> list[float]:
    """Taylor's series of 2^x on [-1/2, 1/2], its tail folded in by Chebyshev economisation."""
    taylor = np.array([math.log(2) ** k / math.factorial(k) for k in range(degree + 5)])
    tail = Polynomial(np.where(np.arange(len(taylor)) > degree, taylor, 0))
    folded = tail.convert(kind=Chebyshev, domain=[-0.5, 0.5]).cutdeg(degree)
    return (taylor[: degree + 1] + folded.convert(kind=Polynomial).coef).tolist()


@intrinsic
def exp2(typing: Any, vector: Any) -> Any:
    """2^x for x up to about 0, to a rounding or two, and exact for a whole number in float64.

    Results stop at 2^-500 (2^-60 in float32), so that no product with them is subnormal and slow.
    """
    fraction_bits, degree, least = (52, 10, -500) if vector.element.bitwidth == 64 else (23, 5, -60)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        floats, integers = vector.floats, vector.integers
        x = _larger(builder, values[0], _constant(builder, floats, least))
        # Adding this rounds x to a whole number, which lands in the lowest bits.
        shifter = _constant(builder, floats, 1.5 * 2**fraction_bits)
        shifted = builder.fadd(x, shifter)
        rest = builder.fsub(x, builder.fsub(shifted, shifter))
        *lower, power = (_constant(builder, floats, c) for c in _exp2_coefficients(degree))
        for coefficient in reversed(lower):
            power = _call(builder, "fmuladd", floats, power, rest, coefficient)
        shift = _constant(builder, integers, fraction_bits)
        exponent = builder.shl(builder.bitcast(shifted, integers), shift)
        return builder.bitcast(builder.add(builder.bitcast(power, integers), exponent), floats)

    return vector(vector), emit


@intrinsic
def claim(typing: Any, counter: Any) -> Any:
    """Add one to `counter[0]` atomically, and return what it held."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        data = context.make_array(counter)(context, builder, values[0]).data
        return builder.atomic_rmw("add", data, ir.IntType(64)(1), "monotonic")

    return types.int64(counter), emit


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
