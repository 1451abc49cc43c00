"""Compilation. A function's annotations are its Numba signature.

Compiling at import, for fixed types, means that it happens once per install and never inside a
timed solve. `Real` arrays are compiled twice, as float32 and as float64.
"""

import inspect
import sys
from collections.abc import Callable
from functools import cache
from typing import Annotated, Any, TypeVar, cast, get_args

import numba
from numba import types
from numba.core import event

from qpsvm.base.arrays import Floats, Indices

Function = TypeVar("Function", bound=Callable[..., Any])

# The metadata is (element type, dimensions, read-only); no element type means both float types.
Reals = Annotated[Floats, None, 1, True]
RealsOut = Annotated[Floats, None, 1, False]
RealMatrix = Annotated[Floats, None, 2, True]
RealMatrixOut = Annotated[Floats, None, 2, False]
Doubles = Annotated[Floats, types.float64, 1, True]
DoublesOut = Annotated[Floats, types.float64, 1, False]
DoubleMatrix = Annotated[Floats, types.float64, 2, True]
DoubleMatrixOut = Annotated[Floats, types.float64, 2, False]
Longs = Annotated[Indices, types.int64, 1, True]
LongsOut = Annotated[Indices, types.int64, 1, False]
Ints = Annotated[Indices, types.int32, 1, True]
IntsOut = Annotated[Indices, types.int32, 1, False]
ShortMatrixOut = Annotated[Indices, types.int16, 2, False]

_SCALARS = {int: types.int64, float: types.float64, bool: types.boolean}
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def _numba_type(annotation: Any, real: Any) -> Any:
    if annotation in _SCALARS:
        return _SCALARS[annotation]
    _, element, dimensions, readonly = get_args(annotation)
    return types.Array(element or real, dimensions, "C", readonly=readonly)


def _signatures(function: Callable[..., Any]) -> list[tuple[Any, ...]]:
    annotations = [p.annotation for p in inspect.signature(function).parameters.values()]
    reals = types.float64, types.float32
    return list(dict.fromkeys(tuple(_numba_type(a, real) for a in annotations) for real in reals))


@cache
def _announce() -> None:
    if sys.stderr:
        print("qpsvm: compiling for this machine; this happens once per install.", file=sys.stderr)


class _Announcer(event.Listener):
    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


def _compile(function: Function, **options: Any) -> Function:
    try:
        dispatcher = numba.njit(cache=True, **_OPTIONS, **options)(function)
    except RuntimeError:  # No folder is writable, not even the user's cache.
        dispatcher = numba.njit(**_OPTIONS, **options)(function)
    with event.install_listener("numba:compile", _Announcer()):
        for signature in _signatures(function):
            dispatcher.compile(signature)
    dispatcher.disable_compile()
    return cast(Function, dispatcher)


def compiled(function: Function) -> Function:
    """Compile now, with IEEE arithmetic, and keep the code on disk."""
    return _compile(function)


def compiled_reordering(function: Function) -> Function:
    """Like `compiled`, but sums may be reordered, which lets them use vector instructions."""
    return _compile(function, fastmath={"reassoc", "contract", "nsz"})


def subroutine(function: Function) -> Function:
    """Mark a function that only compiled code calls. It is built into its callers."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, _nrt=False, **_OPTIONS)(function))
