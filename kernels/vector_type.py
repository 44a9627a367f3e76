"""A vector type for kernels, which LLVM lowers to AVX-512, AVX2 or NEON.

Operators work lane by lane and keep the lanes' type: a scalar operand is cast to it, and integers
wrap. A comparison gives a mask, which is a vector of booleans. `operation` defines the rest.
"""

import operator
from collections.abc import Callable, Iterable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import lower_builtin, register_model, type_callable

I32 = ir.IntType(32)


class VectorType(types.Type):
    def __init__(self, dtype: Any, count: int) -> None:
        self.dtype, self.count = dtype, count
        self.is_float = isinstance(dtype, types.Float)
        self.is_signed = getattr(dtype, "signed", False)
        self.bits = getattr(dtype, "bitwidth", 1)
        lane = ir.DoubleType() if dtype == types.float64 else ir.FloatType()
        self.llvm = ir.VectorType(lane if self.is_float else ir.IntType(self.bits), count)
        super().__init__(name=f"{dtype}x{count}")


@register_model(VectorType)
class _VectorModel(models.PrimitiveModel):
    def __init__(self, manager: Any, vector: VectorType) -> None:
        super().__init__(manager, vector, vector.llvm)  # type: ignore[no-untyped-call]


class Emitter:
    """What an operation needs to write its LLVM code: the builder, and the types of the call."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.result = signature.args, signature.return_type

    def spread(self, index: int, value: Any, vector: VectorType) -> Any:
        """Argument `index` as a vector: a scalar is cast and copied to every lane."""
        if isinstance(self.types[index], VectorType):
            return value
        scalar = self.scalar(index, value, vector.dtype)
        first = self.builder.insert_element(vector.llvm(None), scalar, I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(I32, vector.count)(None))

    def pointer(self, array: Any, index: Any, count: int) -> Any:
        """A pointer to `count` values of the first argument, an array, at a flat index."""
        fields = self.context.make_array(self.types[0])(self.context, self.builder, array)
        if self.context.enable_boundscheck:
            for end in (index, self.builder.add(index, index.type(count - 1))):
                cgutils.do_boundscheck(self.context, self.builder, end, fields.nitems)
        return self.builder.gep(fields.data, [index])

    def address(self, array: Any, index: Any, vector: VectorType) -> Any:
        pointer = self.pointer(array, index, vector.count)
        return self.builder.bitcast(pointer, vector.llvm.as_pointer())

    def scalar(self, index: int, value: Any, dtype: Any) -> Any:
        return self.context.cast(self.builder, value, self.types[index], dtype)

    def call(self, name: str, result: Any, *arguments: Any) -> Any:
        signature = ir.FunctionType(result, [argument.type for argument in arguments])
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, arguments)

    def fenced(self, value: Any) -> Any:
        """The result, kept from merging with what uses it, so that it stays one instruction."""
        floats = VectorType(types.float32, self.result.count * self.result.bits // 32)
        if floats.count == 0:
            return value
        name = f"llvm.arithmetic.fence.v{floats.count}f32"
        fenced = self.call(name, floats.llvm, self.builder.bitcast(value, floats.llvm))
        return self.builder.bitcast(fenced, value.type)

    def pick(self, vector: Any, lanes: Iterable[int], other: Any = None) -> Any:
        """The listed lanes of `vector`, which those of `other` follow in the numbering."""
        lanes = list(lanes)
        other = vector if other is None else other
        return self.builder.shuffle_vector(vector, other, ir.VectorType(I32, len(lanes))(lanes))

    def joined(self, vectors: list[Any]) -> Any:
        """A power of two of equal vectors, end to end."""
        while len(vectors) > 1:
            pairs = zip(vectors[::2], vectors[1::2], strict=True)
            vectors = [self.pick(left, range(2 * left.type.count), right) for left, right in pairs]
        return vectors[0]

    def add_pairs(self, vector: Any) -> Any:
        add = self.builder.add if isinstance(vector.type.element, ir.IntType) else self.builder.fadd
        return add(*(self.pick(vector, range(first, vector.type.count, 2)) for first in (0, 1)))

    def compare(self, symbol: str, vector: VectorType, left: Any, right: Any) -> Any:
        if vector.is_float:
            return self.builder.fcmp_ordered(symbol, left, right)
        compare = self.builder.icmp_signed if vector.is_signed else self.builder.icmp_unsigned
        return compare(symbol, left, right)


def _define(
    key: Any, result_type: Callable[..., Any], emit: Callable[..., Any], *matches: Any
) -> None:
    """Teach Numba a call: `result_type` maps its argument types, `emit` writes its code."""
    type_callable(key)(lambda context: result_type)

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = emit(Emitter(context, builder, signature), *arguments)
        return context.get_dummy_value() if result is None else result

    for match in matches:
        lower_builtin(key, *match)(lower)


def operation(result_type: Callable[..., Any]) -> Callable[[Any], Callable[..., Any]]:
    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        _define(emit, result_type, emit, [types.VarArg(types.Any)])
        return emit

    return define


def _define_operator(keys: list[Any], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def vector_among(left: Any, right: Any) -> Any:
        vectors = {operand for operand in (left, right) if isinstance(operand, VectorType)}
        return vectors.pop() if len(vectors) == 1 else None

    def result_type(left: Any, right: Any) -> Any:
        vector = vector_among(left, right)
        return VectorType(types.boolean, vector.count) if vector and gives_mask else vector

    def apply(code: Emitter, left: Any, right: Any) -> Any:
        vector = vector_among(*code.types)
        return emit(code, vector, code.spread(0, left, vector), code.spread(1, right, vector))

    for key in keys:
        _define(key, result_type, apply, (VectorType, types.Any), (types.Number, VectorType))


def _instruction(unsigned: str, signed: str = "", real: str = "") -> Callable[..., Any]:
    def emit(code: Emitter, vector: VectorType, left: Any, right: Any) -> Any:
        name = real if vector.is_float else (vector.is_signed and signed) or unsigned
        return getattr(code.builder, name)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda code, vector, left, right: code.compare(symbol, vector, left, right)


_define_operator([operator.add, operator.iadd], _instruction("add", real="fadd"))
_define_operator([operator.sub, operator.isub], _instruction("sub", real="fsub"))
_define_operator([operator.mul], _instruction("mul", real="fmul"))
_define_operator([operator.truediv], _instruction("", real="fdiv"))
_define_operator([operator.and_], _instruction("and_"))
_define_operator([operator.or_, operator.ior], _instruction("or_"))
_define_operator([operator.xor], _instruction("xor"))
_define_operator([operator.lshift], _instruction("shl"))
_define_operator([operator.rshift], _instruction("lshr", signed="ashr"))
_define_operator([operator.le], _comparison("<="), gives_mask=True)
_define_operator([operator.ge], _comparison(">="), gives_mask=True)
_define_operator([operator.ne], _comparison("!="), gives_mask=True)
