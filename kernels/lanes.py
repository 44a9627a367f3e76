"""A vector type for kernels, which LLVM lowers to AVX-512, AVX2 or NEON.

A vector has a fixed number of lanes on every CPU, so results never depend on the hardware.
Operators work lane by lane and keep the lanes' type: a scalar operand is cast to it, and integers
wrap. A comparison gives a mask, which is a vector of booleans.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.datamodel import models
from numba.extending import lower_builtin, register_model, type_callable

from .compiler import host_has

LANES = 32
"""The bits in a state word, and so the usual length of a vector."""

WIDE = host_has("avx512bw")
"""Whether the CPU has mask registers, and shuffles across 32 lanes."""

Vector: TypeAlias = Any
"""A vector in a kernel's annotations. Numba infers its real type."""

_I32 = ir.IntType(32)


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


class _Emitter:
    """What an operation needs to write its LLVM code: the builder, and the types of the call."""

    def __init__(self, context: Any, builder: Any, signature: Any) -> None:
        self.context, self.builder = context, builder
        self.types, self.result = signature.args, signature.return_type

    def spread(self, index: int, value: Any, vector: VectorType) -> Any:
        """Argument `index` as a vector: a scalar is cast and copied to every lane."""
        if isinstance(self.types[index], VectorType):
            return value
        scalar = self.scalar(index, value, vector.dtype)
        first = self.builder.insert_element(vector.llvm(None), scalar, _I32(0))
        return self.builder.shuffle_vector(first, first, ir.VectorType(_I32, vector.count)(None))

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
        result = emit(_Emitter(context, builder, signature), *arguments)
        return context.get_dummy_value() if result is None else result

    for match in matches:
        lower_builtin(key, *match)(lower)


def _operation(result_type: Callable[..., Any]) -> Callable[[Any], Callable[..., Any]]:
    def define(emit: Callable[..., Any]) -> Callable[..., Any]:
        _define(emit, result_type, emit, [types.VarArg(types.Any)])
        return emit

    return define


def _of_length(dtype: Any, count: Any) -> VectorType | None:
    # None makes Numba try again with the argument as a literal.
    return VectorType(dtype, count.literal_value) if hasattr(count, "literal_value") else None


@_operation(lambda array, index, count: _of_length(array.dtype, count))
def load(code: _Emitter, array: Any, index: Any, count: Any) -> Any:
    """`count` values of a contiguous array, from a flat index."""
    address = code.address(array, code.scalar(1, index, types.intp), code.result)
    return code.builder.load(address, align=1)


@_operation(lambda array, index, vector: types.none if array.dtype == vector.dtype else None)
def store(code: _Emitter, array: Any, index: Any, vector: Any) -> None:
    """Write a vector to a contiguous array, at a flat index."""
    address = code.address(array, code.scalar(1, index, types.intp), code.types[2])
    code.builder.store(vector, address, align=1)


@_operation(lambda array, indices: VectorType(array.dtype, indices.count))
def gather(code: _Emitter, array: Any, indices: Any) -> Any:
    """`array[indices]`, for unsigned indices."""
    builder, lanes = code.builder, code.result.llvm(None)
    for k in map(_I32, range(code.result.count)):
        index = builder.zext(builder.extract_element(indices, k), cgutils.intp_t)
        value = builder.load(code.pointer(array, index, 1))
        lanes = builder.insert_element(lanes, value, k)
    return lanes


@_operation(lambda table, indices: VectorType(table.dtype, indices.count))
def look_up(code: _Emitter, table: Any, indices: Any) -> Any:
    """`gather` from a table of 32 16-bit values: one instruction where `WIDE` holds."""
    if not WIDE or code.result.count != LANES:
        return gather(code, table, indices)
    values = code.builder.load(code.address(table, cgutils.intp_t(0), code.result), align=1)
    return code.call("llvm.x86.avx512.permvar.hi.512", values.type, values, indices)


@_operation(lambda value, count: _of_length(types.unliteral(value), count))
def splat(code: _Emitter, value: Any, count: Any) -> Any:
    """A vector of `count` copies of a scalar."""
    return code.spread(0, value, code.result)


@_operation(
    lambda count, dtype: (
        types.Array(dtype.dtype, 1, "C") if _of_length(dtype.dtype, count) else None
    )
)
def stack_array(code: _Emitter, count: Any, dtype: Any) -> Any:
    """Uninitialised scratch that lasts until the calling function returns."""
    context, count = code.context, code.types[0].literal_value
    element = context.get_data_type(code.result.dtype)
    size = cgutils.intp_t(context.get_abi_sizeof(element))
    data = cgutils.alloca_once(code.builder, element, count)
    array = context.make_array(code.result)(context, code.builder)
    shape = [cgutils.intp_t(count)]
    context.populate_array(
        array, data=data, shape=shape, strides=[size], itemsize=size, meminfo=None
    )
    return array._getvalue()


@_operation(lambda vector, index: vector.dtype)
def lane(code: _Emitter, vector: Any, index: Any) -> Any:
    """The value of one lane."""
    return code.builder.extract_element(vector, index)


@_operation(lambda vector: vector.dtype)
def total(code: _Emitter, vector: Any) -> Any:
    """The sum of the lanes, added in the same order on every CPU."""
    add = code.builder.fadd if code.types[0].is_float else code.builder.add
    while (half := vector.type.count // 2) >= 1:
        picks = (ir.VectorType(_I32, half)(list(range(at, at + half))) for at in (0, half))
        vector = add(*(code.builder.shuffle_vector(vector, vector, pick) for pick in picks))
    return code.builder.extract_element(vector, _I32(0))


@_operation(lambda v, dtype: VectorType(dtype.dtype, v.count * v.bits // dtype.dtype.bitwidth))
def view(code: _Emitter, vector: Any, dtype: Any) -> Any:
    """The same bits, read as lanes of another type."""
    return code.builder.bitcast(vector, code.result.llvm)


@_operation(lambda vector, dtype: VectorType(dtype.dtype, vector.count))
def narrow(code: _Emitter, vector: Any, dtype: Any) -> Any:
    """The low bits of each integer lane."""
    return code.builder.trunc(vector, code.result.llvm)


@_operation(lambda mask, if_set, if_clear: if_clear)
def where(code: _Emitter, mask: Any, if_set: Any, if_clear: Any) -> Any:
    return code.builder.select(mask, code.spread(1, if_set, code.result), if_clear)


@_operation(lambda mask, vector, term: vector)
def add_where(code: _Emitter, mask: Any, vector: Any, term: Any) -> Any:
    """`vector + term` in the lanes of the mask, and `vector` in the others."""
    builder, term = code.builder, code.spread(2, term, code.result)
    add = builder.fadd if code.result.is_float else builder.add
    if WIDE:
        return code.fenced(builder.select(mask, add(vector, term), vector))
    return add(vector, builder.select(mask, term, term.type(None)))


@_operation(lambda vector, bound: vector)
def minimum(code: _Emitter, vector: Any, bound: Any) -> Any:
    bound = code.spread(1, bound, code.result)
    return code.builder.select(code.compare("<", code.result, vector, bound), vector, bound)


@_operation(lambda vector, bound: vector)
def maximum(code: _Emitter, vector: Any, bound: Any) -> Any:
    bound = code.spread(1, bound, code.result)
    return code.builder.select(code.compare(">", code.result, vector, bound), vector, bound)


@_operation(lambda vector, factor, term: vector)
def multiply_add(code: _Emitter, vector: Any, factor: Any, term: Any) -> Any:
    """`vector * factor + term`, fused where the CPU can, so its last bit depends on the CPU."""
    result = code.result
    operands = vector, code.spread(1, factor, result), code.spread(2, term, result)
    return code.call(f"llvm.fmuladd.v{result.count}f{result.bits}", result.llvm, *operands)


@_operation(lambda vector, factor: vector)
def multiply_high(code: _Emitter, vector: Any, factor: Any) -> Any:
    """The top half of each product: multiplication of fixed-point fractions."""
    builder, result = code.builder, code.result
    wide = ir.VectorType(ir.IntType(2 * result.bits), result.count)
    widen = builder.sext if result.is_signed else builder.zext
    operands = (widen(x, wide) for x in (vector, code.spread(1, factor, result)))
    high = builder.lshr(builder.mul(*operands), wide([result.bits] * result.count))
    return code.fenced(builder.trunc(high, result.llvm))  # or a chain of these stays wide


@_operation(lambda vector: vector)
def count_bits(code: _Emitter, vector: Any) -> Any:
    return code.call(f"llvm.ctpop.v{code.result.count}i{code.result.bits}", vector.type, vector)


@_operation(lambda mask: types.uint32)
def to_bits(code: _Emitter, mask: Any) -> Any:
    """A word whose bit k is lane k of the mask."""
    return code.builder.zext(code.builder.bitcast(mask, ir.IntType(mask.type.count)), _I32)


@_operation(lambda word, count: _of_length(types.boolean, count))
def from_bits(code: _Emitter, word: Any, count: Any) -> Any:
    """The mask of `count` lanes whose lane k is bit k of the word."""
    count = code.result.count
    if WIDE:
        bits = code.builder.trunc(code.scalar(0, word, types.uint32), ir.IntType(count))
        return code.builder.bitcast(bits, code.result.llvm)
    words = VectorType(types.uint32, count)
    own_bit = words.llvm([1 << k for k in range(count)])
    picked = code.builder.and_(code.spread(0, word, words), own_bit)
    return code.builder.icmp_unsigned("==", picked, own_bit)


@_operation(lambda word: types.uint32)
def lowest_bit(code: _Emitter, word: Any) -> Any:
    """The index of the lowest set bit of a word that is not zero."""
    word = code.scalar(0, word, types.uint32)
    return code.builder.cttz(word, cgutils.true_bit)


@_operation(lambda condition: types.boolean)
def rarely(code: _Emitter, condition: Any) -> Any:
    """The condition, with a hint to keep what it guards out of the hot loop's registers."""
    return code.call("llvm.expect.i1", condition.type, condition, cgutils.false_bit)


def _define_operator(keys: list[Any], emit: Callable[..., Any], gives_mask: bool = False) -> None:
    def vector_among(left: Any, right: Any) -> Any:
        vectors = {operand for operand in (left, right) if isinstance(operand, VectorType)}
        return vectors.pop() if len(vectors) == 1 else None

    def result_type(left: Any, right: Any) -> Any:
        vector = vector_among(left, right)
        return VectorType(types.boolean, vector.count) if vector and gives_mask else vector

    def apply(code: _Emitter, left: Any, right: Any) -> Any:
        vector = vector_among(*code.types)
        return emit(code, vector, code.spread(0, left, vector), code.spread(1, right, vector))

    for key in keys:
        _define(key, result_type, apply, (VectorType, types.Any), (types.Number, VectorType))


def _instruction(unsigned: str, signed: str = "", real: str = "") -> Callable[..., Any]:
    def emit(code: _Emitter, vector: VectorType, left: Any, right: Any) -> Any:
        name = real if vector.is_float else (vector.is_signed and signed) or unsigned
        return getattr(code.builder, name)(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda code, vector, left, right: code.compare(symbol, vector, left, right)


_define_operator([operator.add, operator.iadd], _instruction("add", real="fadd"))
_define_operator([operator.sub, operator.isub], _instruction("sub", real="fsub"))
_define_operator([operator.mul], _instruction("mul", real="fmul"))
_define_operator([operator.and_], _instruction("and_"))
_define_operator([operator.or_], _instruction("or_"))
_define_operator([operator.xor], _instruction("xor"))
_define_operator([operator.lshift], _instruction("shl"))
_define_operator([operator.rshift], _instruction("lshr", signed="ashr"))
_define_operator([operator.le], _comparison("<="), gives_mask=True)
_define_operator([operator.ge], _comparison(">="), gives_mask=True)
_define_operator([operator.ne], _comparison("!="), gives_mask=True)
