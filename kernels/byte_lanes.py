"""Vector operations that sum neighbouring bytes, each with a portable form beside the CPU's own."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir

from .compiler import host_has
from .lanes import WIDE
from .vector_type import I32, Emitter, operation

_VNNI, _ARM_DOT = host_has("avx512vnni") or host_has("avxvnni"), host_has("dotprod")
_REGISTER_BITS = 512 if WIDE else 256 if host_has("avx2") else 128
_AVX2_STEPS = "llvm.x86.avx2.pmadd.ub.sw", "llvm.x86.avx2.pmadd.wd"
_AVX512_STEPS = "llvm.x86.avx512.pmaddubs.w.512", "llvm.x86.avx512.pmaddw.d.512"

MULTIPLIES_BYTES = _VNNI or _ARM_DOT or host_has("avx2")
"""Whether `add_products` takes int8 factors. It takes int16 on every CPU."""

BIAS = 0 if _ARM_DOT else 128
"""x86 multiplies a signed byte by an unsigned one, so that factor comes with this added."""

SATURATES = not (_VNNI or _ARM_DOT)
"""Whether pairs of products pass through int16, so that signed pairs must sum to a byte."""


@operation(lambda sums, signed, biased: sums)
def add_products(code: Emitter, sums: Any, signed: Any, biased: Any) -> Any:
    """Add to each int32 lane the dot product of the four int8s or two int16s under it."""

    def of_words(sums: Any, left: Any, right: Any) -> Any:
        wide = ir.VectorType(I32, left.type.count)
        products = code.builder.mul(code.builder.sext(left, wide), code.builder.sext(right, wide))
        return code.builder.add(sums, code.add_pairs(products))

    def of_bytes(sums: Any, signed: Any, biased: Any) -> Any:
        if _VNNI:
            name = f"llvm.x86.avx512.vpdpbusd.{_REGISTER_BITS}"
            return code.call(name, sums.type, sums, biased, signed)
        if _ARM_DOT:
            return code.call("llvm.aarch64.neon.sdot.v4i32.v16i8", sums.type, sums, signed, biased)
        words = ir.VectorType(ir.IntType(16), signed.type.count // 2)
        first, second = _AVX512_STEPS if WIDE else _AVX2_STEPS
        pairs = code.call(first, words, biased, signed)
        return code.builder.add(sums, code.call(second, sums.type, pairs, words([1] * words.count)))

    return _by_register(
        code, of_bytes if code.types[1].bits == 8 else of_words, sums, signed, biased
    )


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
            gaps = code.add_pairs(
                builder.zext(gaps, ir.VectorType(ir.IntType(bits), gaps.type.count))
            )
        return builder.add(sums, gaps)

    return _by_register(code, in_one_register, sums, left, right)


def _by_register(code: Emitter, emit: Callable[..., Any], *vectors: Any) -> Any:
    """Apply `emit` to one register's worth at a time: LLVM cannot split a CPU's own instruction."""
    count = code.result.count * code.result.bits // _REGISTER_BITS

    def piece(vector: Any, index: int) -> Any:
        size = vector.type.count // count
        return code.pick(vector, range(index * size, (index + 1) * size))

    return code.joined([emit(*(piece(vector, k) for vector in vectors)) for k in range(count)])
