"""A handle as a user's Numba code holds it: its table's address, and a reference to the object.

A jitclass, a typed list or a generator can outlive the call that gave it the handle.
"""

from typing import Any, NoReturn

from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.errors import TypingError
from numba.core.imputils import lower_constant
from numba.extending import NativeValue, box, register_model, unbox


class HandleType(types.Type):
    """With the version in it, a user's cached function is compiled again when it must be."""

    def __init__(self, version: int) -> None:
        super().__init__(name=f"glauber_handle(version={version})")


@register_model(HandleType)
class _HandleModel(models.StructModel):
    def __init__(self, manager: Any, kind: HandleType) -> None:
        fields = [("table", types.intp), ("owner", types.MemInfoPointer(types.voidptr))]
        super().__init__(manager, kind, fields)  # type: ignore[no-untyped-call]


@unbox(HandleType)  # type: ignore[untyped-decorator]
def _unbox(kind: HandleType, source: Any, code: Any) -> Any:
    handle = cgutils.create_struct_proxy(kind)(code.context, code.builder)
    address = code.pyapi.object_getattr_string(source, "_address")
    with code.builder.if_then(cgutils.is_not_null(code.builder, address)):
        handle.table = code.pyapi.number_as_ssize_t(address)
        code.pyapi.decref(address)
        data = code.builder.bitcast(source, cgutils.voidptr_t)
        handle.owner = code.pyapi.nrt_meminfo_new_from_pyobject(data, source)
    return NativeValue(handle._getvalue(), is_error=code.pyapi.c_api_error())


@box(HandleType)  # type: ignore[untyped-decorator]
def _box(kind: HandleType, value: Any, code: Any) -> Any:
    handle = cgutils.create_struct_proxy(kind)(code.context, code.builder, value)
    data = code.context.nrt.meminfo_data(code.builder, handle.owner)
    code.pyapi.incref(source := code.builder.bitcast(data, code.pyapi.pyobj))
    code.context.nrt.decref(code.builder, kind, value)
    return source


@lower_constant(HandleType)  # type: ignore[untyped-decorator]
def _refuse_constant(*_: Any) -> NoReturn:
    raise TypingError("a Glauber handle cannot be a global or a closure's variable: pass it in")
