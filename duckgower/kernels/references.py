"""Lets kernels take a named tuple by reference.

Numba passes a tuple by value, as all the numbers that describe its arrays. A search has hundreds
of these, and copying them at each call and assignment doubles the code that must be compiled.
"""

import zlib
from typing import Any, TypeVar

from numba import types
from numba.core import cgutils
from numba.core.imputils import lower_getattr_generic
from numba.core.typing.templates import AttributeTemplate, infer_getattr
from numba.extending import NativeValue, models, register_model, typeof_impl, unbox

Class = TypeVar("Class", bound=type)


class Reference(types.Type):  # type: ignore[misc]
    """A pointer to a named tuple, which stays as it is for as long as the kernel runs."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"{target.instance_class.__name__}_{zlib.crc32(target.name.encode()):x}")

    @property
    def key(self) -> Any:
        return self.target


@register_model(Reference)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        pointer = manager.lookup(reference.target).get_value_type().as_pointer()
        super().__init__(manager, reference, pointer)


@unbox(Reference)  # type: ignore[untyped-decorator]
def _unbox(reference: Reference, instance: Any, unboxer: Any) -> Any:
    native = unboxer.unbox(reference.target, instance)
    pointer = cgutils.alloca_once_value(unboxer.builder, native.value)
    return NativeValue(pointer, native.is_error, native.cleanup)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        return dict(zip(reference.target.fields, reference.target, strict=True)).get(name)


@lower_getattr_generic(Reference)  # type: ignore[untyped-decorator]
def _load_field(_: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    place = cgutils.gep_inbounds(builder, pointer, 0, reference.target.fields.index(name))
    field = builder.load(place)
    field.set_metadata("invariant.load", builder.module.add_metadata([]))
    return field


def by_reference(named_tuple: Class) -> Class:
    """Kernels can then read the fields of such a tuple by name, but cannot make or unpack one."""
    by_value = typeof_impl.dispatch(tuple)
    typeof_impl.register(named_tuple)(lambda value, context: Reference(by_value(value, context)))
    return named_tuple
