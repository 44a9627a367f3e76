"""Long vectors made of short ones, so that a whole tile of registers is one value.

Moves of whole registers cost nothing: LLVM only renames them.
"""

import functools
import math
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, types

from .compiler import inlined
from .lanes import WIDE, fold, lane, larger, of_length, splat, store
from .vector_type import I32, Emitter, VectorType, operation


def _constant(number: Any) -> VectorType | None:
    return of_length(types.boolean, number)


@operation(lambda a, b, c, d: VectorType(a.dtype, 4 * a.count))
def join(code: Emitter, *vectors: Any) -> Any:
    """Four vectors, end to end."""
    return code.joined(list(vectors))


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


@operation(lambda vector, count: of_length(vector.dtype, count))
def stacked(code: Emitter, vector: Any, count: Any) -> Any:
    """The lane-by-lane sum of a vector's runs of `count` real lanes."""
    return fold(code, vector, code.builder.fadd, code.result.count)


@operation(lambda square: square)
def transposed(code: Emitter, square: Any) -> Any:
    """A square of rows laid end to end, with its rows and columns exchanged."""
    side = math.isqrt(square.type.count)
    rows = [code.pick(square, range(k * side, (k + 1) * side)) for k in range(side)]
    # Each step exchanges one bit of the row's number with that bit of the lane's.
    for bit in (1 << power for power in range(side.bit_length() - 1)):
        low = [(k ^ bit) + side if k & bit else k for k in range(side)]
        high = [k | bit for k in low]
        rows = [
            code.pick(rows[k & ~bit], high if k & bit else low, rows[k | bit]) for k in range(side)
        ]
    return code.joined(rows)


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
    return code.joined([code.builder.load(address, align=1) for address in addresses])


@operation(lambda array, index, stride, each, vector: _constant(each) and types.none)
def store_rows(code: Emitter, array: Any, index: Any, stride: Any, each: Any, vector: Any) -> None:
    """Write where `load_rows` reads."""
    count = code.types[3].literal_value
    for k, address in enumerate(_row_addresses(code, array, index, stride, code.types[4])):
        code.builder.store(code.pick(vector, range(k * count, (k + 1) * count)), address, align=1)


@inlined
def store_some(array: Any, index: int, wanted: int, vector: Any, count: int) -> None:
    """`store` of only the first lanes, where fewer than all `count` are wanted."""
    if wanted >= count:
        store(array, index, vector)
    else:
        for k in range(wanted):
            store(array, index + k, splat(lane(vector, k), 1))


@operation(lambda array, index, wanted, count: of_length(array.dtype, count))
def load_some(code: Emitter, array: Any, index: Any, wanted: Any, count: Any) -> Any:
    """`load` where only the first lanes are `wanted`. Nothing past the array's end is read.

    The other lanes hold zeros or what follows in the array, whichever the CPU finds cheaper.
    """
    builder, result = code.builder, code.result
    index, wanted = code.scalar(1, index, types.intp), code.scalar(2, wanted, types.int32)
    fields = code.context.make_array(code.types[0])(code.context, builder, array)
    address = builder.bitcast(builder.gep(fields.data, [index]), result.llvm.as_pointer())

    def masked() -> Any:
        places = ir.VectorType(I32, result.count)(list(range(result.count)))
        limit = code.pick(builder.bitcast(wanted, ir.VectorType(I32, 1)), [0] * result.count)
        name = f"llvm.masked.load.v{result.count}{'f' if result.is_float else 'i'}{result.bits}.p0"
        mask = builder.icmp_signed("<", places, limit)
        return code.call(name, result.llvm, address, I32(1), mask, result.llvm(None))

    if WIDE:
        return masked()
    lanes, last = cgutils.alloca_once(builder, result.llvm), index.type(result.count)
    inside = builder.icmp_signed("<=", index, builder.sub(fields.nitems, last))
    with builder.if_else(inside, likely=True) as (whole, clipped):
        with whole:
            builder.store(builder.load(address, align=1), lanes)
        with clipped:
            builder.store(masked(), lanes)
    return builder.load(lanes)
