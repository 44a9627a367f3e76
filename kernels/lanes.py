"""What kernels can do with a vector, beyond the operators of `vector_type`.

The kernel chooses the number of lanes, so results need not depend on the hardware.
"""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir
from numba.core import cgutils, types

from .compiler import host_has
from .vector_type import I32, Emitter, VectorType, operation

LANES = 32
"""The bits in a state word, and so the usual length of a vector."""

WIDE = host_has("avx512bw")
"""Whether the CPU has mask registers, and shuffles across 32 lanes."""

Vector: TypeAlias = Any
"""A vector in a kernel's annotations. Numba infers its real type."""


def of_length(dtype: Any, count: Any) -> VectorType | None:
    # None makes Numba try again with the argument as a literal.
    return VectorType(dtype, count.literal_value) if hasattr(count, "literal_value") else None


@operation(lambda array, index, count: of_length(array.dtype, count))
def load(code: Emitter, array: Any, index: Any, count: Any) -> Any:
    """`count` values of a contiguous array, from a flat index."""
    address = code.address(array, code.scalar(1, index, types.intp), code.result)
    return code.builder.load(address, align=1)


@operation(lambda array, index, vector: types.none if array.dtype == vector.dtype else None)
def store(code: Emitter, array: Any, index: Any, vector: Any) -> None:
    """Write a vector to a contiguous array, at a flat index."""
    address = code.address(array, code.scalar(1, index, types.intp), code.types[2])
    code.builder.store(vector, address, align=1)


@operation(lambda array, indices: VectorType(array.dtype, indices.count))
def gather(code: Emitter, array: Any, indices: Any) -> Any:
    """`array[indices]`, for unsigned indices."""
    builder, lanes = code.builder, code.result.llvm(None)
    for k in map(I32, range(code.result.count)):
        index = builder.zext(builder.extract_element(indices, k), cgutils.intp_t)
        value = builder.load(code.pointer(array, index, 1))
        lanes = builder.insert_element(lanes, value, k)
    return lanes


@operation(lambda table, indices: VectorType(table.dtype, indices.count))
def look_up(code: Emitter, table: Any, indices: Any) -> Any:
    """`gather` from a table of 32 16-bit values: one instruction where `WIDE` holds."""
    if not WIDE or code.result.count != LANES:
        return gather(code, table, indices)
    values = code.builder.load(code.address(table, cgutils.intp_t(0), code.result), align=1)
    return code.call("llvm.x86.avx512.permvar.hi.512", values.type, values, indices)


@operation(lambda value, count: of_length(types.unliteral(value), count))
def splat(code: Emitter, value: Any, count: Any) -> Any:
    """A vector of `count` copies of a scalar."""
    return code.spread(0, value, code.result)


@operation(
    lambda count, dtype: types.Array(dtype.dtype, 1, "C") if of_length(dtype.dtype, count) else None
)
def stack_array(code: Emitter, count: Any, dtype: Any) -> Any:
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


@operation(lambda vector, index: vector.dtype)
def lane(code: Emitter, vector: Any, index: Any) -> Any:
    """The value of one lane."""
    return code.builder.extract_element(vector, index)


def fold(code: Emitter, vector: Any, combine: Callable[[Any, Any], Any], count: int = 1) -> Any:
    while (half := vector.type.count // 2) >= count:
        vector = combine(code.pick(vector, range(half)), code.pick(vector, range(half, 2 * half)))
    return vector


def larger(code: Emitter, left: Any, right: Any) -> Any:
    return code.builder.select(code.compare(">", code.types[0], left, right), left, right)


@operation(lambda vector: vector.dtype)
def total(code: Emitter, vector: Any) -> Any:
    """The sum of the lanes, added in the same order on every CPU."""
    add = code.builder.fadd if code.types[0].is_float else code.builder.add
    return code.builder.extract_element(fold(code, vector, add), I32(0))


@operation(lambda vector, count: of_length(vector.dtype, count))
def greatest(code: Emitter, vector: Any, count: Any) -> Any:
    """The vector folded to `count` lanes, each the largest of those that fall on it."""
    return fold(code, vector, functools.partial(larger, code), code.result.count)


@operation(lambda vector: VectorType(vector.dtype, vector.count // 2))
def add_pairs(code: Emitter, vector: Any) -> Any:
    """Lane 0 plus lane 1, lane 2 plus lane 3, and so on."""
    return code.add_pairs(vector)


@operation(lambda v, dtype: VectorType(dtype.dtype, v.count * v.bits // dtype.dtype.bitwidth))
def view(code: Emitter, vector: Any, dtype: Any) -> Any:
    """The same bits, read as lanes of another type."""
    return code.builder.bitcast(vector, code.result.llvm)


@operation(lambda vector, dtype: VectorType(dtype.dtype, vector.count))
def convert(code: Emitter, vector: Any, dtype: Any) -> Any:
    """Each lane as another type. A narrower integer keeps the low bits, and a real must fit."""
    source, result = code.types[0], code.result
    if source == result:
        return vector
    if source.is_float and result.is_float:
        cast = "fpext" if result.bits > source.bits else "fptrunc"
    elif source.is_float:
        cast = "fptosi"
    elif result.is_float:
        cast = "sitofp" if source.is_signed else "uitofp"
    else:
        cast = "trunc" if result.bits < source.bits else "sext" if source.is_signed else "zext"
    return getattr(code.builder, cast)(vector, result.llvm)


def _on_reals(name: str) -> Callable[..., Any]:
    def emit(code: Emitter, vector: Any) -> Any:
        return code.call(
            f"llvm.{name}.v{code.result.count}f{code.result.bits}", vector.type, vector
        )

    return operation(lambda vector: vector)(emit)


absolute, rounded, square_root = _on_reals("fabs"), _on_reals("rint"), _on_reals("sqrt")


@operation(lambda vector, term: vector)
def add_by_multiplier(code: Emitter, vector: Any, term: Any) -> Any:
    """`vector + term` as a multiply-add by 1, for loops in which the CPU's adders are all busy."""
    ones = code.fenced(vector.type([1.0] * code.result.count))
    name = f"llvm.fmuladd.v{code.result.count}f{code.result.bits}"
    return code.call(name, vector.type, term, ones, vector)


@operation(lambda mask, if_set, if_clear: if_clear)
def where(code: Emitter, mask: Any, if_set: Any, if_clear: Any) -> Any:
    return code.builder.select(mask, code.spread(1, if_set, code.result), if_clear)


@operation(lambda mask, vector, term: vector)
def add_where(code: Emitter, mask: Any, vector: Any, term: Any) -> Any:
    """`vector + term` in the lanes of the mask, and `vector` in the others."""
    builder, term = code.builder, code.spread(2, term, code.result)
    add = builder.fadd if code.result.is_float else builder.add
    if WIDE:
        return code.fenced(builder.select(mask, add(vector, term), vector))
    return add(vector, builder.select(mask, term, term.type(None)))


@operation(lambda vector, bound: vector)
def minimum(code: Emitter, vector: Any, bound: Any) -> Any:
    bound = code.spread(1, bound, code.result)
    return code.builder.select(code.compare("<", code.result, vector, bound), vector, bound)


@operation(lambda vector, bound: vector)
def maximum(code: Emitter, vector: Any, bound: Any) -> Any:
    return larger(code, vector, code.spread(1, bound, code.result))


@operation(lambda vector, factor, term: vector)
def multiply_add(code: Emitter, vector: Any, factor: Any, term: Any) -> Any:
    """`vector * factor + term`, fused where the CPU can, so its last bit depends on the CPU."""
    result = code.result
    operands = vector, code.spread(1, factor, result), code.spread(2, term, result)
    return code.call(f"llvm.fmuladd.v{result.count}f{result.bits}", result.llvm, *operands)


@operation(lambda vector, factor: vector)
def multiply_high(code: Emitter, vector: Any, factor: Any) -> Any:
    """The top half of each product: multiplication of fixed-point fractions."""
    builder, result = code.builder, code.result
    wide = ir.VectorType(ir.IntType(2 * result.bits), result.count)
    widen = builder.sext if result.is_signed else builder.zext
    operands = (widen(x, wide) for x in (vector, code.spread(1, factor, result)))
    high = builder.lshr(builder.mul(*operands), wide([result.bits] * result.count))
    return code.fenced(builder.trunc(high, result.llvm))  # or a chain of these stays wide


@operation(lambda vector: vector)
def count_bits(code: Emitter, vector: Any) -> Any:
    return code.call(f"llvm.ctpop.v{code.result.count}i{code.result.bits}", vector.type, vector)


@operation(lambda mask: types.uint32 if mask.count <= 32 else types.uint64)
def to_bits(code: Emitter, mask: Any) -> Any:
    """A word whose bit k is lane k of the mask."""
    bits = code.builder.bitcast(mask, ir.IntType(mask.type.count))
    return code.builder.zext(bits, ir.IntType(code.result.bitwidth))


@operation(lambda word, count: of_length(types.boolean, count))
def from_bits(code: Emitter, word: Any, count: Any) -> Any:
    """The mask of `count` lanes whose lane k is bit k of the word."""
    count = code.result.count
    if WIDE:
        bits = code.builder.trunc(code.scalar(0, word, types.uint32), ir.IntType(count))
        return code.builder.bitcast(bits, code.result.llvm)
    words = VectorType(types.uint32, count)
    own_bit = words.llvm([1 << k for k in range(count)])
    picked = code.builder.and_(code.spread(0, word, words), own_bit)
    return code.builder.icmp_unsigned("==", picked, own_bit)


@operation(lambda word, vector, term: vector)
def add_where_set(code: Emitter, word: Any, vector: Any, term: Any) -> Any:
    """`add_where` for the 32 lanes whose bits are set in a word."""
    builder, result = code.builder, code.result
    word, term = code.scalar(0, word, types.uint32), code.spread(2, term, result)
    add = builder.fadd if result.is_float else builder.add
    if WIDE:
        mask = builder.bitcast(word, ir.VectorType(ir.IntType(1), LANES))
        return code.fenced(builder.select(mask, add(vector, term), vector))
    # Without mask registers it is cheapest to look up the lanes' masks, a byte at a time.
    row = ir.VectorType(ir.IntType(result.bits), 8)
    name = f"masks_of_bytes_{result.bits}"
    if (table := builder.module.globals.get(name)) is None:
        rows = [row([-(byte >> k & 1) for k in range(8)]) for byte in range(256)]
        table = cgutils.global_constant(builder, name, ir.ArrayType(row, 256)(rows))
    places = (builder.and_(builder.lshr(word, I32(shift)), I32(255)) for shift in range(0, 32, 8))
    mask = code.joined([builder.load(builder.gep(table, [I32(0), place])) for place in places])
    masked = builder.and_(builder.bitcast(term, mask.type), mask)
    return add(vector, builder.bitcast(masked, result.llvm))


@operation(lambda word: types.uint32)
def lowest_bit(code: Emitter, word: Any) -> Any:
    """The index of the lowest set bit of a word that is not zero."""
    return code.builder.trunc(code.builder.cttz(word, cgutils.true_bit), I32)


def _prefetch_to(locality: int) -> Callable[..., Any]:
    def emit(code: Emitter, array: Any, index: Any) -> None:
        data = code.context.make_array(code.types[0])(code.context, code.builder, array).data
        address = code.builder.gep(data, [code.scalar(1, index, types.intp)])
        address = code.builder.bitcast(address, cgutils.voidptr_t)
        code.call("llvm.prefetch.p0", ir.VoidType(), address, I32(0), I32(locality), I32(1))

    return operation(lambda array, index: types.none)(emit)


prefetch = _prefetch_to(3)
"""Start to fetch the cache line at a flat index, which may lie outside the array."""

prefetch_far = _prefetch_to(1)
"""`prefetch` to the outer caches only, which can have more lines under way."""


@operation(lambda condition: types.boolean)
def rarely(code: Emitter, condition: Any) -> Any:
    """The condition, with a hint to keep what it guards out of the hot loop's registers."""
    return code.call("llvm.expect.i1", condition.type, condition, cgutils.false_bit)
