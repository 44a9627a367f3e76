"""Values, kernels and arrays that compiled code knows only by their address.

Numba's type of an address says what lies there, so a call through one is checked like any other.
"""

from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.core.registry import cpu_target
from numba.extending import NativeValue, register_model, unbox

from ..compiler import kernel
from ..vector_type import Emitter, operation


class AddressType(types.Type):
    """Of a value of the type `target`, or of a kernel with the `target` (result, arguments)."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(name=f"address({target})")

    @property
    def key(self) -> Any:
        return self.target


@register_model(AddressType)
class _AddressModel(models.PrimitiveModel):
    def __init__(self, manager: Any, address: AddressType) -> None:
        super().__init__(manager, address, cgutils.intp_t)  # type: ignore[no-untyped-call]


@unbox(AddressType)  # type: ignore[untyped-decorator]
def _unbox(_: AddressType, source: Any, code: Any) -> Any:
    address = code.pyapi.object_getattr_string(source, "_address")
    slot = cgutils.alloca_once_value(code.builder, cgutils.intp_t(0))
    with code.builder.if_then(cgutils.is_not_null(code.builder, address)):
        code.builder.store(code.pyapi.number_as_ssize_t(address), slot)
        code.pyapi.decref(address)
    return NativeValue(code.builder.load(slot), is_error=code.pyapi.c_api_error())


class Linked:
    """A kernel, compiled for arguments like the examples. Compiled code can `call` it."""

    def __init__(self, function: Callable[..., Any], *examples: Any) -> None:
        dispatcher: Any = function
        dispatcher.compile(arguments := tuple(map(numba.typeof, examples)))
        self._compiled = compiled = dispatcher.overloads[arguments]
        self._address: int = compiled.library.get_pointer_to_function(
            compiled.fndesc.llvm_func_name
        )
        # For Python, to spare the search for a signature. Nothing checks the arguments' types.
        self.unchecked: Callable[..., Any] = compiled.entry_point
        self._numba_type_ = AddressType((compiled.signature.return_type, arguments))

    @property
    def c_address(self) -> int:
        """Of a `callback`."""
        name = self._compiled.fndesc.llvm_cfunc_wrapper_name
        return int(self._compiled.library.get_pointer_to_function(name))


class Held:
    """A value as compiled code holds it, which can read its `contents`. Keeps its arrays alive."""

    def __init__(self, value: Any) -> None:
        context, kind = cpu_target.target_context, numba.typeof(value)
        self._value, self._numba_type_ = value, AddressType(kind)
        self._memory = np.zeros(context.get_abi_sizeof(context.get_value_type(kind)), np.uint8)
        self._address: int = self._memory.ctypes.data
        _hold(self, value)


def _pointer(code: Emitter, address: Any, kind: Any) -> Any:
    return code.builder.inttoptr(address, code.context.get_value_type(kind).as_pointer())


@operation(lambda held: held.target)
def contents(code: Emitter, held: Any) -> Any:
    return code.builder.load(_pointer(code, held, code.result), align=8)


@operation(lambda held, value: types.none if held.target == value else None)
def _put(code: Emitter, held: Any, value: Any) -> None:
    code.builder.store(value, _pointer(code, held, code.types[1]), align=8)


@kernel
def _hold(held: Held, value: Any) -> None:
    _put(held, value)


def emit_call(code: Emitter, address: Any, result: Any, kinds: Any, values: Any) -> Any:
    """Gives the outcome, which tells of an exception, and the result."""
    convention = code.context.call_conv
    callee = code.builder.inttoptr(
        address, convention.get_function_type(result, kinds).as_pointer()
    )
    return convention.call_function(code.builder, callee, result, kinds, values)


def _result_type(linked: AddressType, given: Any) -> Any:
    result, wanted = linked.target
    for one, other in zip(given, wanted, strict=True):
        if cpu_target.typing_context.can_convert(one, other) is None:
            raise TypeError(f"the kernel takes {other}, not {one}")
    return result


@operation(_result_type)
def call(code: Emitter, linked: Any, arguments: Any) -> Any:
    """Call a `Linked` kernel with a tuple of arguments."""
    builder, (result, wanted) = code.builder, code.types[0].target
    given = zip(cgutils.unpack_tuple(builder, arguments), code.types[1], wanted, strict=True)
    values = [code.context.cast(builder, *each) for each in given]
    outcome, value = emit_call(code, linked, result, wanted, values)
    with cgutils.if_unlikely(builder, outcome.is_error):
        code.context.call_conv.return_status_propagate(builder, outcome)
    return value


@operation(lambda address, shape, dtype: types.Array(dtype.dtype, len(shape), "C"))
def array_at(code: Emitter, address: Any, shape: Any, dtype: Any) -> Any:
    """A contiguous array on memory that somebody else owns. `shape` is a tuple of int64."""
    context, builder = code.context, code.builder
    element = context.get_data_type(code.result.dtype)
    sizes, strides = cgutils.unpack_tuple(builder, shape), []
    stride = itemsize = cgutils.intp_t(context.get_abi_sizeof(element))
    for size in reversed(sizes):
        strides.append(stride)
        stride = builder.mul(stride, size)
    array = context.make_array(code.result)(context, builder)
    data = builder.inttoptr(address, element.as_pointer())
    context.populate_array(
        array, data=data, shape=sizes, strides=strides[::-1], itemsize=itemsize, meminfo=None
    )
    return array._getvalue()


@operation(lambda array: array.copy(readonly=True))
def read_only(code: Emitter, array: Any) -> Any:
    """For a field of a named tuple, whose type must be just the one that the kernel takes."""
    return array
