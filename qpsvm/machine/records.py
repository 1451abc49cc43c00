"""Records are passed to compiled functions by reference.

Numba passes a NamedTuple as all its scalars, and an array is seven of those. A call with SMO's
state would have some four hundred arguments, which are slow to compile and to pass.
"""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed, lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, unbox


class Reference(types.Type):
    """The address of a NamedTuple on a caller's stack. Its fields are read by name."""

    def __init__(self, record: Any) -> None:
        self.record = record
        super().__init__(f"&{record}")


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(
            manager, reference, manager[reference.record].get_value_type().as_pointer()
        )

    def from_argument(self, builder: Any, value: Any) -> Any:
        # A tuple never changes. Knowing that, LLVM reads its fields once, before a loop.
        value.add_attribute("noalias")
        value.attributes.dereferenceable = _least_bytes(self.fe_type.record)
        return value


def _least_bytes(kind: Any) -> int:
    """Return the size of a value without any padding."""
    if isinstance(kind, types.BaseTuple):
        return sum(map(_least_bytes, kind))
    if isinstance(kind, types.Array):  # Five words, then a length and a stride for each axis.
        return types.intp.bitwidth // 8 * (5 + 2 * kind.ndim)
    return getattr(kind, "bitwidth", 8) // 8


@infer_getattr
class _FieldTyping(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        field = dict(zip(reference.record.fields, reference.record, strict=True)).get(name)
        return Reference(field) if isinstance(field, types.BaseTuple) else field


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, reference: Reference, address: Any, name: str) -> Any:
    place = reference.record.fields.index(name)
    field, field_address = reference.record[place], cgutils.gep_inbounds(builder, address, 0, place)
    if isinstance(field, types.BaseTuple):
        return field_address
    return impl_ret_borrowed(context, builder, field, builder.load(field_address))


@unbox(Reference)
def _from_python(reference: Reference, value: Any, unboxer: Any) -> Any:
    native = unboxer.unbox(reference.record, value)
    address = cgutils.alloca_once_value(unboxer.builder, native.value)

    def release() -> None:
        if unboxer.context.enable_nrt:
            unboxer.context.nrt.decref(unboxer.builder, reference.record, native.value)

    return NativeValue(address, native.is_error, release)
