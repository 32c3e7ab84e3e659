"""Pass a large named tuple by its address.

Numba passes a tuple as all of its values, seven or more for each array. A batch's state is hundreds of them, and each
function that handed them on was slow to compile. So a large tuple that comes from Python is stored once, and compiled
code reads a field when it needs it. The source does not change, and a GPU still gets the plain tuple.
"""

# mypy: allow-subclassing-any, allow-untyped-decorators

from typing import Any

from llvmlite import ir  # type: ignore[import-untyped]
from numba import types
from numba.core import cgutils
from numba.core.typing.templates import AttributeTemplate
from numba.extending import NativeValue, infer_getattr, lower_getattr_generic, models, register_model, unbox

_FEWEST_ARRAYS = 4  # a smaller tuple, such as a grid, is a view that kernels also build for themselves


class ByAddress(types.Type):
    """The address of a named tuple. Its fields can be read by name, but it cannot be indexed or unpacked."""

    def __init__(self, fields: Any) -> None:
        self.fields = fields
        super().__init__(f"&{fields.instance_class.__name__}")

    @property
    def key(self) -> Any:
        return self.fields

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return self.name, (self._code,)


def passed_as(kind: Any) -> Any:
    """The type that compiled code has for a value from Python."""
    is_large = (
        isinstance(kind, types.BaseNamedTuple) and sum(isinstance(each, types.Array) for each in kind) >= _FEWEST_ARRAYS
    )
    return ByAddress(kind) if is_large else kind


def read_field(builder: Any, address: Any, number: int, kind: Any) -> Any:
    """Of a stored tuple. LLVM is told that it never changes, so that it need not be read again after each write."""
    field = cgutils.gep_inbounds(builder, address, 0, number)
    if isinstance(kind, ByAddress):
        return field
    value = builder.load(field)
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


@register_model(ByAddress)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: ByAddress) -> None:
        super().__init__(manager, kind, manager.lookup(kind.fields).get_value_type().as_pointer())


@infer_getattr
class _FieldTypes(AttributeTemplate):
    key = ByAddress

    def generic_resolve(self, kind: ByAddress, name: str) -> Any:
        return passed_as(kind.fields[kind.fields.fields.index(name)]) if name in kind.fields.fields else None


@lower_getattr_generic(ByAddress)
def _lower_field(_: Any, builder: Any, kind: ByAddress, address: Any, name: str) -> Any:
    number = kind.fields.fields.index(name)
    return read_field(builder, address, number, passed_as(kind.fields[number]))


@unbox(ByAddress)
def _store_on_stack(kind: ByAddress, value: Any, unboxer: Any) -> Any:
    native = unboxer.unbox(kind.fields, value)
    address = cgutils.alloca_once_value(unboxer.builder, native.value)
    # The tuple is unchanging only from here on. An address that LLVM cannot trace keeps every read after the write.
    hide = ir.FunctionType(address.type, [address.type])
    hidden = unboxer.builder.asm(hide, "", "=r,0,~{memory}", [address], side_effect=True)
    return NativeValue(hidden, is_error=native.is_error, cleanup=native.cleanup)
