"""The inner loop: sums over the features, for a strip of references and a panel of queries."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler import host_has, inlined, named
from ..lanes import (
    WIDE,
    from_bits,
    load,
    prefetch,
    splat,
    store,
    total,
    where,
)
from ..shuffles import repeat
from .forms import Form, float32_products

STRIP = 48
"""The references that a scan takes at once."""

_AHEAD = 2048
"""Rows are prefetched at least this many values ahead: the CPU loses track of several at once."""


def strip_summer(form: Form, lanes: int) -> Callable[..., None]:
    step, group, line = form.step, form.group, form.group * lanes
    # The references whose sums are held in registers. With 16 registers, six leave no spare ones,
    # and only a plain multiply-add needs none.
    tile = 6 if WIDE or host_has("neon") or form is float32_products else 4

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
        for top in range(0, count, tile):
            row0 = (first + top) * depth  # past the end, a tile repeats the last row
            row1, row2 = min(row0 + depth, last), min(row0 + 2 * depth, last)
            row3, row4 = min(row0 + 3 * depth, last), min(row0 + 4 * depth, last)
            row5 = min(row0 + 5 * depth, last)
            coming = row0 + max(tile * depth, _AHEAD)
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = load(starts, column, lanes)
            for at in range(0, depth, group):
                prefetch(values, coming + at * tile)
                queries = load(panels, column * depth + at * lanes, line)
                sum0 = step(sum0, queries, repeat(load(values, row0 + at, group), line))
                sum1 = step(sum1, queries, repeat(load(values, row1 + at, group), line))
                sum2 = step(sum2, queries, repeat(load(values, row2 + at, group), line))
                sum3 = step(sum3, queries, repeat(load(values, row3 + at, group), line))
                if tile == 6:
                    sum4 = step(sum4, queries, repeat(load(values, row4 + at, group), line))
                    sum5 = step(sum5, queries, repeat(load(values, row5 + at, group), line))
            store(sums, top * lanes, sum0)
            store(sums, (top + 1) * lanes, sum1)
            store(sums, (top + 2) * lanes, sum2)
            store(sums, (top + 3) * lanes, sum3)
            if tile == 6:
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
