"""Vector operations that sum neighbouring bytes, each with a portable form beside the CPU's own."""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir

from .compiler import host_has
from .lanes import WIDE
from .vector_type import I32, Emitter, operation

_VNNI, _ARM_DOT = host_has("avx512vnni") or host_has("avxvnni"), host_has("dotprod")
_REGISTER_BITS = 512 if WIDE else 256 if host_has("avx2") else 128

FACTOR = np.int8 if _VNNI or _ARM_DOT else np.int16
"""The type in which `add_products` takes bytes. Most CPUs can only multiply them widened."""

BIAS = 128 if _VNNI else 0
"""x86 multiplies a signed byte by an unsigned one, so one factor comes with this added."""


@operation(lambda sums, signed, biased: sums)
def add_products(code: Emitter, sums: Any, signed: Any, biased: Any) -> Any:
    """Add to each int32 lane the dot product of the 4 bytes of `FACTOR`s that lie under it."""

    def in_one_register(sums: Any, signed: Any, biased: Any) -> Any:
        if _VNNI:
            name = f"llvm.x86.avx512.vpdpbusd.{_REGISTER_BITS}"
            return code.call(name, sums.type, sums, biased, signed)
        if _ARM_DOT:
            return code.call("llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, signed, biased)
        wide = ir.VectorType(I32, signed.type.count)
        products = code.builder.mul(
            code.builder.sext(signed, wide), code.builder.sext(biased, wide)
        )
        even, odd = (code.pick(products, range(first, wide.count, 2)) for first in (0, 1))
        return code.builder.add(sums, code.builder.add(even, odd))

    return _by_register(code, in_one_register, sums, signed, biased)


@operation(lambda sums, left, right: sums)
def add_gaps(code: Emitter, sums: Any, left: Any, right: Any) -> Any:
    """Add to each int64 lane the absolute differences of the 8 unsigned bytes that lie under it."""

    def in_one_register(sums: Any, left: Any, right: Any) -> Any:
        builder = code.builder
        if host_has("avx2"):
            name = "llvm.x86.avx512.psad.bw.512" if WIDE else "llvm.x86.avx2.psad.bw"
            return builder.add(sums, code.call(name, sums.type, left, right))
        above = builder.icmp_unsigned(">", left, right)
        gaps = builder.sub(builder.select(above, left, right), builder.select(above, right, left))
        for bits in (16, 32, 64):
            wide = builder.zext(gaps, ir.VectorType(ir.IntType(bits), gaps.type.count))
            gaps = builder.add(*(code.pick(wide, range(at, wide.type.count, 2)) for at in (0, 1)))
        return builder.add(sums, gaps)

    return _by_register(code, in_one_register, sums, left, right)


def _by_register(code: Emitter, emit: Callable[..., Any], *vectors: Any) -> Any:
    """Apply `emit` to one register's worth at a time: LLVM cannot split a CPU's own instruction."""
    count = code.result.count * code.result.bits // _REGISTER_BITS

    def piece(vector: Any, index: int) -> Any:
        size = vector.type.count // count
        return code.pick(vector, range(index * size, (index + 1) * size))

    pieces = [emit(*(piece(vector, index) for vector in vectors)) for index in range(count)]
    while len(pieces) > 1:
        both = range(2 * pieces[0].type.count)
        pieces = [code.pick(a, both, b) for a, b in zip(pieces[::2], pieces[1::2], strict=True)]
    return pieces[0]
