"""The kinds of scan: how rows are copied for each, and what it adds up."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from ..byte_lanes import BIAS, MULTIPLIES_BYTES, SATURATES, add_gaps, add_products
from ..compiler import host_has, inlined
from ..lanes import (
    WIDE,
    Vector,
    absolute,
    add_by_multiplier,
    add_where,
    count_bits,
    multiply_add,
)
from . import encode

LINE_BYTES = (256, 64) if WIDE else (64, 32 if host_has("avx2") else 16)
"""A panel's width: as much as the registers hold, and one register for the queries left over."""


@dataclass(frozen=True, eq=False)
class Form:
    """One way to sum over copies. A lane of `sums` takes in a *group* of `values`, of its size."""

    step: Callable[[Vector, Vector, Vector], Vector]
    encoder: Callable[..., None] | None
    values: Any
    sums: Any
    multiplies: bool = False
    bias: int = 0
    """Added to the references' bytes."""
    saturates: bool = False
    """Whether each pair of a query's bytes must sum to a byte."""

    def __str__(self) -> str:
        return f"{self.step.__name__}_{self.values.__name__}"

    @functools.cached_property
    def group(self) -> int:
        return int(np.dtype(self.sums).itemsize // np.dtype(self.values).itemsize)

    @functools.cached_property
    def lanes(self) -> tuple[int, ...]:
        return tuple(size // np.dtype(self.sums).itemsize for size in LINE_BYTES)


def _in_float32(form: Form) -> Form:
    return replace(form, encoder=encode.to_float32, values=np.float32, sums=np.float32)


def _form(*fields: Any, **named_fields: Any) -> Callable[[Any], Form]:
    return lambda step: Form(inlined(step), *fields, **named_fields)


@_form(encode.to_scaled_bytes, np.int16, np.int32, multiplies=True)
def whole_products(sums: Vector, queries: Vector, reference: Vector) -> Vector:
    return add_products(sums, queries, reference)


byte_products = (
    replace(whole_products, values=np.int8, bias=BIAS, saturates=SATURATES)
    if MULTIPLIES_BYTES
    else whole_products
)


@_form(encode.to_float32, np.float32, np.float32, multiplies=True)
def float32_products(sums: Vector, queries: Vector, reference: Vector) -> Vector:
    return multiply_add(queries, reference, sums)


@_form(encode.to_float64, np.float64, np.float64)
def float64_squares(sums: Vector, queries: Vector, reference: Vector) -> Vector:
    return multiply_add(queries - reference, queries - reference, sums)


float32_squares = _in_float32(float64_squares)


@_form(encode.to_bytes, np.int8, np.int64)
def byte_gaps(sums: Vector, queries: Vector, reference: Vector) -> Vector:
    return add_gaps(sums, queries, reference)


@_form(encode.to_float64, np.float64, np.float64)
def float64_gaps(sums: Vector, queries: Vector, reference: Vector) -> Vector:
    return add_by_multiplier(sums, absolute(queries - reference))


float32_gaps = _in_float32(float64_gaps)

# Without an instruction for it, bits are cheapest to count in long words.
_WORD = np.int32 if host_has("avx512vpopcntdq") or host_has("neon") else np.int64


@_form(None, _WORD, _WORD)
def bit_mismatches(sums: Vector, queries: Vector, reference: Vector) -> Vector:
    return sums + count_bits(queries ^ reference)


@_form(encode.to_float64, np.float64, np.float64)
def float64_mismatches(sums: Vector, queries: Vector, reference: Vector) -> Vector:
    return add_where(queries != reference, sums, 1.0)
