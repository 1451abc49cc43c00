"""Compilation. A function's annotations are its Numba signature; see `signatures`.

A `compiled` function is compiled, or loaded from disk, when it is first needed. Other compiled
functions call it through the linker. Numba would copy it into each caller and optimise it again
there, which takes minutes for a solver that is several calls deep.
"""

import gc
import inspect
import os
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cache, update_wrapper
from types import ModuleType
from typing import Any, TypeVar, cast

import numba
from llvmlite import binding
from numba import types
from numba.core import cgutils, event
from numba.core.caching import NullCache
from numba.core.compiler_lock import global_compiler_lock
from numba.core.typing.templates import AbstractTemplate, infer_global
from numba.extending import is_jitted, lower_builtin

from qpsvm.base.lazy import cached_property
from qpsvm.machine.code_cache import code_cache
from qpsvm.machine.joint_compilation import compile_jointly
from qpsvm.machine.records import Reference
from qpsvm.machine.signatures import DOUBLE, SINGLE, accepts, argument_type

if numba.config.DISABLE_JIT:
    raise ImportError(
        "qpsvm cannot run with NUMBA_DISABLE_JIT set, since its loops are written in vector "
        "instructions that only Numba can compile. Unset NUMBA_DISABLE_JIT."
    )

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True, "_nrt": False}
_not_yet_loaded: list["Compiled"] = []

if hasattr(os, "register_at_fork"):  # A child must not inherit another thread's half-done work.
    os.register_at_fork(
        before=global_compiler_lock.acquire,
        after_in_parent=global_compiler_lock.release,
        after_in_child=global_compiler_lock.release,
    )


class Compiled:
    """A function in machine code, which both Python and compiled code can call."""

    def __init__(self, function: Callable[..., Any], **options: Any) -> None:
        update_wrapper(self, function)
        self.function, self.options = function, _OPTIONS | options
        annotations = [p.annotation for p in inspect.signature(function).parameters.values()]
        double, single = (
            tuple(argument_type(a, real) for a in annotations) for real in (DOUBLE, SINGLE)
        )
        self.signatures = {DOUBLE: double} if double == single else {DOUBLE: double, SINGLE: single}
        self._dispatchers: dict[Any, Any] = {}
        self._call: Callable[..., Any] | None = None
        self._register_with_numba()
        _not_yet_loaded.append(self)

    def __call__(self, *arguments: Any) -> Any:
        """Call the float64 version. `load(SINGLE)` returns the other."""
        if self._call is None:
            self._call = self.load(DOUBLE)
        return self._call(*arguments)

    @cached_property
    def cache(self) -> Any:
        return code_cache(self.function)

    @property
    def awaits_caching(self) -> bool:
        """Whether it has yet to be compiled, and other processes can then load it."""
        missing = [self.signatures[real] for real in self.signatures.keys() - self._dispatchers]
        return not isinstance(self.cache, NullCache) and any(map(self.cache.lacks, missing))

    def load_all(self) -> None:
        for real in self.signatures:
            self.load(real)

    def load(self, real: Any) -> Any:
        """Return the dispatcher for one precision, once all that it calls is loaded too."""
        with global_compiler_lock:
            if real not in self._dispatchers:
                for callee in _callees(self.function):
                    both_generic = len(self.signatures) == len(callee.signatures) == 2
                    for precision in [real] if both_generic else callee.signatures:
                        callee.load(precision)
                self._dispatchers[real] = self._compile(real)
            return self._dispatchers[real]

    def _compile(self, real: Any) -> Any:
        dispatcher = numba.njit(**self.options)(self.function)
        dispatcher._cache = self.cache
        with event.install_listener("numba:compile", _Announcer()), _without_garbage_collection():
            dispatcher.compile(self.signatures[real])
        dispatcher.disable_compile()
        (result,) = dispatcher.overloads.values()
        address = result.library.get_pointer_to_function(result.fndesc.llvm_func_name)
        binding.add_symbol(self._symbol(real), address)
        return dispatcher

    def _symbol(self, real: Any) -> str:
        return f"{self.function.__module__}.{self.function.__name__}.{real}"

    def _precision_for(self, given: Any) -> Any:
        for real, declared in self.signatures.items():
            if len(declared) == len(given) and all(map(accepts, declared, given)):
                return real
        raise numba.TypingError(f"{self.function.__name__} does not take {given}.")

    def return_type(self, given: Any) -> Any:
        return self.load(self._precision_for(given)).nopython_signatures[0].return_type

    def emit_call(self, context: Any, builder: Any, given: Any, values: Any) -> tuple[Any, Any]:
        """Emit a call with arguments of the given types. Return its status and its result."""
        real, returned = self._precision_for(given), self.return_type(given)
        declared = self.signatures[real]
        kind = context.call_conv.get_function_type(returned, declared)
        function = cgutils.get_or_insert_function(builder.module, kind, self._symbol(real))
        values = [_cast(context, builder, *x) for x in zip(values, given, declared, strict=True)]
        return context.call_conv.call_function(builder, function, returned, declared, values)

    def _register_with_numba(self) -> None:
        compiled_function = self

        class Typing(AbstractTemplate):
            key = compiled_function

            def generic(self, given: Any, _: Any) -> Any:
                return compiled_function.return_type(given)(*given)

        @lower_builtin(self, types.VarArg(types.Any))
        def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
            status, result = self.emit_call(context, builder, signature.args, values)
            with cgutils.if_unlikely(builder, status.is_error):
                context.call_conv.return_status_propagate(builder, status)
            return result

        infer_global(self, types.Function(Typing))


def _cast(context: Any, builder: Any, value: Any, given: Any, declared: Any) -> Any:
    if given == declared:
        return value
    if isinstance(given, Reference):
        return _cast(context, builder, builder.load(value), given.record, declared)
    if isinstance(declared, Reference):
        record = _cast(context, builder, value, given, declared.record)
        return cgutils.alloca_once_value(builder, record)
    if isinstance(declared, types.BaseTuple):
        fields = zip(cgutils.unpack_tuple(builder, value), given, declared, strict=True)
        return context.make_tuple(builder, declared, [_cast(context, builder, *x) for x in fields])
    return context.cast(builder, value, given, declared)


def _callees(function: Any) -> Iterator[Compiled]:
    """Yield the compiled functions that this one names, directly or through its subroutines."""
    names = function.__code__.co_names
    values = [function.__globals__.get(name) for name in names]
    modules = [vars(value) for value in values if isinstance(value, ModuleType)]
    for value in values + [module.get(name) for module in modules for name in names]:
        if isinstance(value, Compiled):
            yield value
        elif is_jitted(value) and value.py_func is not function:
            yield from _callees(value.py_func)


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """Numba makes so many objects that looking for cycles among them slows it markedly."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


@cache
def _announce() -> None:
    if sys.stderr:
        print("qpsvm: compiling for this machine; this happens once per install.", file=sys.stderr)


class _Announcer(event.Listener):
    def on_start(self, _: Any) -> None:
        _announce()

    def on_end(self, _: Any) -> None:
        pass


def finish_compiling() -> None:
    """Load every compiled function of the modules imported so far, so that no clock counts it."""
    if _not_yet_loaded:
        with global_compiler_lock:
            uncached = [function for function in _not_yet_loaded if function.awaits_caching]
            compile_jointly({function: set(_callees(function.function)) for function in uncached})
            while _not_yet_loaded:
                _not_yet_loaded[-1].load_all()
                _not_yet_loaded.pop()


def compiled_with(
    *, reordering: bool = False, allocating: bool = False, internal: bool = False
) -> Callable[[Function], Function]:
    """Return a decorator like `compiled`, with options.

    With `reordering`, sums may be made in any order, which lets them use vector instructions.
    With `allocating`, the function may create arrays, at the price of counting references.
    With `internal`, only compiled code calls it, which saves compiling an entry for Python.
    """
    options: dict[str, Any] = {"_nrt": allocating, "no_cpython_wrapper": internal}
    if reordering:
        options["fastmath"] = {"reassoc", "contract", "nsz"}
    return lambda function: cast(Any, Compiled(function, **options))


def compiled(function: Function) -> Function:
    """Compile a function for its annotated types, with IEEE arithmetic and without the GIL."""
    return compiled_with()(function)


def subroutine(function: Function) -> Function:
    """Mark a small function that only compiled code calls. It is built into each caller."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, **_OPTIONS)(function))
