"""Transposition of a small square in registers."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from qpsvm.machine.vector import REGISTER_BYTES, Vector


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
