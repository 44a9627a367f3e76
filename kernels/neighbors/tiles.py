"""The inner loop: sums over the features, for a strip of references and a panel of queries."""

import functools
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..byte_lanes import BIAS, MULTIPLIES_BYTES, SATURATES, add_gaps, add_products
from ..compiler import host_has, inlined, named
from ..lanes import (
    WIDE,
    Vector,
    absolute,
    add_by_multiplier,
    add_where,
    count_bits,
    from_bits,
    load,
    multiply_add,
    prefetch,
    repeat,
    splat,
    store,
    total,
    where,
)
from . import encode

STRIP = 48
"""The references that a scan takes at once."""

_TILE = 6
"""The references whose sums are held in registers."""

_AHEAD = 2048
"""Rows are prefetched at least this many values ahead: the CPU loses track of several at once."""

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


def strip_summer(form: Form, lanes: int) -> Callable[..., None]:
    step, group, line = form.step, form.group, form.group * lanes

    def sum_strip(
        values: NDArray[Any],
        first: int,
        count: int,
        panels: NDArray[Any],
        starts: NDArray[Any],
        column: int,
        sums: NDArray[Any],
    ) -> None:
        """Fill `sums` (STRIP, lanes) for `count` rows of `values` and the panel at `column`."""
        depth = values.shape[1]
        last = (first + count - 1) * depth
        for top in range(0, count, _TILE):
            row0 = (first + top) * depth  # past the end, a tile repeats the last row
            row1, row2 = min(row0 + depth, last), min(row0 + 2 * depth, last)
            row3, row4 = min(row0 + 3 * depth, last), min(row0 + 4 * depth, last)
            row5 = min(row0 + 5 * depth, last)
            coming = row0 + max(_TILE * depth, _AHEAD)
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = load(starts, column, lanes)
            for at in range(0, depth, group):
                prefetch(values, coming + at * _TILE)
                queries = load(panels, column * depth + at * lanes, line)
                sum0 = step(sum0, queries, repeat(load(values, row0 + at, group), line))
                sum1 = step(sum1, queries, repeat(load(values, row1 + at, group), line))
                sum2 = step(sum2, queries, repeat(load(values, row2 + at, group), line))
                sum3 = step(sum3, queries, repeat(load(values, row3 + at, group), line))
                sum4 = step(sum4, queries, repeat(load(values, row4 + at, group), line))
                sum5 = step(sum5, queries, repeat(load(values, row5 + at, group), line))
            store(sums, top * lanes, sum0)
            store(sums, (top + 1) * lanes, sum1)
            store(sums, (top + 2) * lanes, sum2)
            store(sums, (top + 3) * lanes, sum3)
            store(sums, (top + 4) * lanes, sum4)
            store(sums, (top + 5) * lanes, sum5)

    return inlined(named(sum_strip, form, lanes))


def row_summer(form: Form) -> Callable[..., None]:
    """For a few queries, which would leave most lanes of a panel idle: the lanes take features."""
    step, lanes, line = form.step, form.lanes[1], form.group * form.lanes[1]

    def sum_rows(
        values: NDArray[Any],
        first: int,
        count: int,
        queries: NDArray[Any],
        starts: NDArray[Any],
        sums: NDArray[Any],
    ) -> None:
        """Fill `sums` as for one narrow panel. A row must be at least one line long."""
        depth, zeros = values.shape[1], splat(sums.dtype.type(0), lanes)
        last = (depth - 1) // line * line
        # The last line ends with the row, so its first lanes may repeat those of the line before.
        fresh = from_bits(-1 << (last + line - depth) * lanes // line, lanes)
        for query in range(len(queries)):
            tail, start = load(queries, (query + 1) * depth - line, line), starts[query]
            for row in range(count):
                own, parts = (first + row) * depth, zeros
                for at in range(0, last, line):
                    asked = load(queries, query * depth + at, line)
                    parts = step(parts, asked, load(values, own + at, line))
                parts = where(
                    fresh, step(parts, tail, load(values, own + depth - line, line)), parts
                )
                sums[np.uint64(row * lanes + query)] = start + total(parts)

    return inlined(named(sum_rows, form))
