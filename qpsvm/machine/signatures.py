"""The annotations of compiled functions, and the Numba types that they stand for.

An argument is an `int`, a `float`, a `bool`, one of the C-ordered arrays below, or a `record`: a
NamedTuple of such things. An array whose name ends in `Out` may be written to. `Real` arrays are
float64 or float32, and a function that takes one is compiled for both.
"""

from typing import Annotated, Any, TypeVar, get_args, get_origin

import numpy as np
from numba import typeof, types
from numba.extending import typeof_impl

from qpsvm.base.arrays import Floats, Indices
from qpsvm.machine.records import Reference

# The metadata is (element type, dimensions, read-only). `Real` arrays have no element type.
Reals = Annotated[Floats, None, 1, True]
RealsOut = Annotated[Floats, None, 1, False]
RealMatrix = Annotated[Floats, None, 2, True]
RealMatrixOut = Annotated[Floats, None, 2, False]
Doubles = Annotated[Floats, types.float64, 1, True]
DoublesOut = Annotated[Floats, types.float64, 1, False]
DoubleMatrix = Annotated[Floats, types.float64, 2, True]
DoubleMatrixOut = Annotated[Floats, types.float64, 2, False]
Singles = Annotated[Floats, types.float32, 1, True]
SinglesOut = Annotated[Floats, types.float32, 1, False]
SingleMatrix = Annotated[Floats, types.float32, 2, True]
SingleMatrixOut = Annotated[Floats, types.float32, 2, False]
Longs = Annotated[Indices, types.int64, 1, True]
LongsOut = Annotated[Indices, types.int64, 1, False]
LongMatrixOut = Annotated[Indices, types.int64, 2, False]
Ints = Annotated[Indices, types.int32, 1, True]
IntsOut = Annotated[Indices, types.int32, 1, False]

DOUBLE, SINGLE = types.float64, types.float32
_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}

Record = TypeVar("Record", bound=type)


def numba_type(annotation: Any, real: Any) -> Any:
    """Return the type of an annotation. `Annotated[SomeRecord, SINGLE]` fixes its precision."""
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    if get_origin(annotation) is not Annotated:
        fields = [numba_type(field, real) for field in annotation.__annotations__.values()]
        return types.BaseTuple.from_types(fields, annotation)
    if len(get_args(annotation)) == 2:
        return numba_type(*get_args(annotation))
    _, element, dimensions, readonly = get_args(annotation)
    return types.Array(element or real, dimensions, "C", readonly=readonly)


def argument_type(annotation: Any, real: Any) -> Any:
    kind = numba_type(annotation, real)
    return Reference(kind) if isinstance(kind, types.BaseTuple) else kind


def accepts(declared: Any, given: Any) -> bool:
    """Whether a value of the given type can be passed where the declared one is expected."""
    declared, given = (x.record if isinstance(x, Reference) else x for x in (declared, given))
    if isinstance(declared, types.BaseTuple):
        same_record = getattr(given, "instance_class", None) is declared.instance_class
        return same_record and all(map(accepts, declared, given))
    if isinstance(declared, types.Array):
        return given in (declared, declared.copy(readonly=False))
    kinds = {types.boolean: types.Boolean, types.int64: types.Integer}
    return isinstance(given, kinds.get(declared, types.Number))


def record(cls: Record) -> Record:
    """Let Python pass this NamedTuple to compiled code, with writable or read-only arrays."""

    @typeof_impl.register(cls)
    def declared_type(value: Any, _: Any) -> Any:
        given = types.BaseTuple.from_types([typeof(field) for field in value], cls)
        declared = (argument_type(cls, real) for real in (DOUBLE, SINGLE))
        return next((kind for kind in declared if accepts(kind, given)), given)

    return cls


# For the arguments that a call does not use.
NO_DOUBLES, NO_LONGS, NO_INTS = np.zeros(0), np.zeros(0, np.int64), np.zeros(0, np.int32)
NO_MATRIX = np.zeros((0, 0))
