"""Long vectors made of short ones, so that a whole tile of registers is one value.

Moves of whole registers cost nothing: LLVM only renames them.
"""

import functools
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .lanes import fold, larger, of_length
from .vector_type import I32, Emitter, VectorType, operation


def _constant(number: Any) -> VectorType | None:
    return of_length(types.boolean, number)


def _joined(code: Emitter, vectors: list[Any]) -> Any:
    while len(vectors) > 1:
        pairs = zip(vectors[::2], vectors[1::2], strict=True)
        vectors = [code.pick(left, range(2 * left.type.count), right) for left, right in pairs]
    return vectors[0]


@operation(lambda a, b, c, d: VectorType(a.dtype, 4 * a.count))
def join(code: Emitter, *vectors: Any) -> Any:
    """Four vectors, end to end."""
    return _joined(code, list(vectors))


@operation(lambda vector, index, count: _constant(index) and of_length(vector.dtype, count))
def part(code: Emitter, vector: Any, index: Any, count: Any) -> Any:
    """One of a vector's runs of `count` lanes. The index must be a constant."""
    first = code.types[1].literal_value * code.result.count
    return code.pick(vector, range(first, first + code.result.count))


@operation(lambda group, count: of_length(group.dtype, count))
def repeat(code: Emitter, group: Any, count: Any) -> Any:
    """A short vector, over and over until it fills `count` lanes: a b a b."""
    times, bits = code.result.count // group.type.count, code.types[0].bits * group.type.count
    if bits <= 64:  # as one word, it takes a single broadcast
        group = code.builder.bitcast(group, ir.VectorType(ir.IntType(bits), 1))
    return code.builder.bitcast(
        code.pick(group, [*range(group.type.count)] * times), code.result.llvm
    )


@operation(lambda vector, count: of_length(vector.dtype, count))
def stretch(code: Emitter, vector: Any, count: Any) -> Any:
    """Each lane over and over, so that together they fill `count` lanes: a a b b."""
    times = code.result.count // vector.type.count
    return code.pick(vector, (k // times for k in range(code.result.count)))


def _by_runs(code: Emitter, vector: Any, combine: Callable[[Any, Any], Any]) -> Any:
    runs, length, bit = code.result.count, vector.type.count // code.result.count, 1
    # Two runs merge into one at each step, by the nearest lanes first, whose moves are cheapest.
    while bit < min(runs, length):
        lanes = [k for k in range(vector.type.count) if not k & length]
        low = [(k ^ bit) + length if k & bit else k for k in lanes]
        vector = combine(code.pick(vector, low), code.pick(vector, [k ^ bit for k in low]))
        bit *= 2
    return fold(code, vector, combine, runs)


@operation(lambda vector, count: of_length(vector.dtype, count))
def maxima(code: Emitter, vector: Any, count: Any) -> Any:
    """The largest of each of `count` equal runs of lanes."""
    return _by_runs(code, vector, functools.partial(larger, code))


@operation(lambda vector, count: of_length(vector.dtype, count))
def totals(code: Emitter, vector: Any, count: Any) -> Any:
    """The sum of each of `count` equal runs of real lanes."""
    return _by_runs(code, vector, code.builder.fadd)


def _row_addresses(
    code: Emitter, array: Any, index: Any, stride: Any, tile: VectorType
) -> list[Any]:
    row = VectorType(tile.dtype, code.types[3].literal_value)
    index, stride = code.scalar(1, index, types.intp), code.scalar(2, stride, types.intp)
    steps = (code.builder.mul(stride, stride.type(k)) for k in range(tile.count // row.count))
    return [code.address(array, code.builder.add(index, step), row) for step in steps]


@operation(
    lambda array, index, stride, each, count: _constant(each) and of_length(array.dtype, count)
)
def load_rows(code: Emitter, array: Any, index: Any, stride: Any, each: Any, count: Any) -> Any:
    """`count` values: `each` from a flat index, `each` from `stride` further on, and so on."""
    addresses = _row_addresses(code, array, index, stride, code.result)
    return _joined(code, [code.builder.load(address, align=1) for address in addresses])


@operation(lambda array, index, stride, each, vector: _constant(each) and types.none)
def store_rows(code: Emitter, array: Any, index: Any, stride: Any, each: Any, vector: Any) -> None:
    """Write where `load_rows` reads."""
    count = code.types[3].literal_value
    for k, address in enumerate(_row_addresses(code, array, index, stride, code.types[4])):
        code.builder.store(code.pick(vector, range(k * count, (k + 1) * count)), address, align=1)


@operation(lambda array, index, count: of_length(array.dtype, count))
def load_clipped(code: Emitter, array: Any, index: Any, count: Any) -> Any:
    """`load`, with zeros for the lanes past the array's end, which are not read."""
    builder, result = code.builder, code.result
    index = code.scalar(1, index, types.intp)
    fields = code.context.make_array(code.types[0])(code.context, builder, array)
    size = fields.nitems
    address = builder.bitcast(builder.gep(fields.data, [index]), result.llvm.as_pointer())
    lanes = cgutils.alloca_once(builder, result.llvm)
    inside = builder.icmp_signed("<=", index, builder.sub(size, size.type(result.count)))
    with builder.if_else(inside, likely=True) as (whole, clipped):
        with whole:
            builder.store(builder.load(address, align=1), lanes)
        with clipped:
            left = builder.trunc(builder.sub(size, index), I32)
            left = builder.select(builder.icmp_signed(">", left, I32(0)), left, I32(0))
            bits = builder.sub(builder.shl(I32(1), left), I32(1))
            bits = builder.trunc(bits, ir.IntType(result.count))
            mask = builder.bitcast(bits, VectorType(types.boolean, result.count).llvm)
            name = (
                f"llvm.masked.load.v{result.count}{'f' if result.is_float else 'i'}{result.bits}.p0"
            )
            builder.store(
                code.call(name, result.llvm, address, I32(1), mask, result.llvm(None)), lanes
            )
    return builder.load(lanes)
