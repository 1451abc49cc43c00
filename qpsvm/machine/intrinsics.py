"""What compiled code needs beyond Numba: atomics, deferred calls, calls into Python, views."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic
from numba.np.arrayobj import populate_array

from qpsvm.machine.simd import address_of
from qpsvm.machine.vector import CPU_FEATURES

_LONG = ir.IntType(64)
_TASK = ir.FunctionType(_LONG, [cgutils.voidptr_t])


@intrinsic
def atomic_add(typing: Any, array: Any, index: Any, amount: Any) -> Any:
    """Add to an element of an int64 array, and return what it held."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        place = address_of(context, builder, signature, values)
        return builder.atomic_rmw("add", place, values[2], "seq_cst")

    return types.int64(array, types.int64, types.int64), emit


@intrinsic
def atomic_load(typing: Any, array: Any, index: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load_atomic(address_of(context, builder, signature, values), "seq_cst", 8)

    return types.int64(array, types.int64), emit


@intrinsic
def pause(typing: Any) -> Any:
    """Tell the CPU that this is a waiting loop, so that it favours the core's other thread."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        if "+sse2" in CPU_FEATURES:
            kind = ir.FunctionType(ir.VoidType(), [])
            name = "llvm.x86.sse2.pause"
            builder.call(cgutils.get_or_insert_function(builder.module, kind, name), [])

    return types.void(), emit


@intrinsic
def task(typing: Any, function: Any, arguments: Any) -> Any:
    """Return a call of a compiled function as two addresses, valid until the caller returns."""
    returned = types.UniTuple(types.int64, 2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stored = cgutils.alloca_once_value(builder, values[1])
        name = builder.module.get_unique_name(f"{builder.function.name}.task")
        stub = ir.Function(builder.module, _TASK, name)
        stub.linkage = "internal"
        inner = ir.IRBuilder(stub.append_basic_block())
        given = cgutils.unpack_tuple(inner, inner.load(inner.bitcast(stub.args[0], stored.type)))
        status, _ = function.typing_key.emit_call(context, inner, tuple(arguments), given)
        inner.ret(inner.zext(status.is_error, _LONG))
        addresses = [builder.ptrtoint(pointer, _LONG) for pointer in (stub, stored)]
        return context.make_tuple(builder, returned, addresses)

    return returned(function, arguments), emit


@intrinsic
def run_task(typing: Any, code: Any, data: Any) -> Any:
    """Make the call that `task` has prepared. Return 1 if it raised an exception, or else 0."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        stub = builder.inttoptr(values[0], _TASK.as_pointer())
        return builder.call(stub, [builder.inttoptr(values[1], cgutils.voidptr_t)])

    return types.int64(types.int64, types.int64), emit


@intrinsic
def call_python(typing: Any, identity: Any, argument: Any) -> Any:
    """Call the Python function that has this `id`, from int to int. Its exceptions pass up."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        python = context.get_python_api(builder)
        gil = python.gil_ensure()
        boxed = python.long_from_longlong(values[1])
        result = python.call_function_objargs(builder.inttoptr(values[0], python.pyobj), [boxed])
        python.decref(boxed)
        with cgutils.if_unlikely(builder, cgutils.is_null(builder, result)):
            python.gil_release(gil)
            context.call_conv.return_exc(builder)
        number = python.long_as_longlong(result)
        python.decref(result)
        python.gil_release(gil)
        return number

    return types.int64(types.int64, types.int64), emit


@intrinsic
def as_matrix(typing: Any, array: Any, n_lines: Any, length: Any) -> Any:
    """View the start of a C-ordered array as a matrix. Nothing checks that it is large enough."""
    matrix = array.copy(ndim=2)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        whole = context.make_array(array)(context, builder, values[0])
        view = context.make_array(matrix)(context, builder)
        strides = [builder.mul(values[2], whole.itemsize), whole.itemsize]
        populate_array(view, whole.data, list(values[1:]), strides, whole.itemsize, meminfo=None)
        return view._getvalue()

    return matrix(array, types.int64, types.int64), emit


@intrinsic
def address(typing: Any, array: Any) -> Any:
    """The address of an array's first element."""

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.ptrtoint(context.make_array(array)(context, builder, values[0]).data, _LONG)

    return types.int64(array), emit
