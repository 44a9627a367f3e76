"""Scans: every pair of a block of queries and some references, to shortlists or to a matrix."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel, named
from ..lanes import (
    convert,
    lane,
    load,
    lowest_bit,
    square_root,
    stack_array,
    store,
    to_bits,
)
from .bounds import Queries, Ruler, bounds, square
from .encode import Codes, Reals
from .exact import Finish
from .shortlist import Shortlists, offer, prune
from .tiles import STRIP, Form, strip_summer


@functools.cache
def scanner(form: Form) -> Callable[..., int]:
    wide, narrow = form.lanes
    sift_wide, sift_narrow = _sifter(form, wide), _sifter(form, narrow)
    aim, _, interval = bounds(form, wide)

    def scan(
        queries: Queries,
        references: Codes,
        first_row: int,
        strips: NDArray[np.int64],
        ruler: Ruler,
        lists: Shortlists,
        allowance: float,
        sums: NDArray[Any],
    ) -> int:
        """Offer the rows of `strips`, until a list needs settling. Returns how many it took."""
        passed, masks = stack_array(STRIP, np.int64), stack_array(STRIP, np.uint64)
        columns, troubled = len(queries.starts), False
        for query in range(len(lists.counts)):
            aim(queries, query, lists.best[query, 0], ruler)
        for turn, strip in enumerate(strips):
            first, column = strip * STRIP, 0
            while column < columns:
                lanes = wide if columns - column >= wide else narrow
                if lanes == wide:
                    count = sift_wide(
                        queries, column, references, first, ruler, sums, passed, masks
                    )
                else:
                    count = sift_narrow(
                        queries, column, references, first, ruler, sums, passed, masks
                    )
                for hit in range(count):
                    line, mask = passed[hit], masks[hit]
                    while mask:
                        at, row = lowest_bit(mask), first + line
                        mask &= mask - np.uint64(1)
                        query, scanned = column + at, np.float64(sums[line * lanes + at])
                        low, high = interval(scanned, queries.codes, query, references, row, ruler)
                        if offer(lists, query, first_row + row, low, high):
                            aim(queries, query, lists.best[query, 0], ruler)
                        if lists.counts[query] == 2 * lists.room:
                            troubled |= prune(lists, query) > lists.room
                        troubled |= lists.wasted[query] > allowance
                column += lanes
            if troubled:
                return turn + 1
        return len(strips)

    return kernel(named(scan, form.step, form.sums))


def _sifter(form: Form, lanes: int) -> Callable[..., int]:
    sum_strip, passes = strip_summer(form, lanes), bounds(form, lanes).passes

    def sift(
        queries: Queries,
        column: int,
        references: Codes,
        first: int,
        ruler: Ruler,
        sums: NDArray[Any],
        passed: NDArray[np.int64],
        masks: NDArray[np.uint64],
    ) -> int:
        """List the strip's lines in which a pair passes, each with the mask of its queries."""
        lines, count = min(STRIP, len(references.errors) - first), 0
        sum_strip(references.values, first, lines, queries.panels, queries.starts, column, sums)
        for line in range(lines):
            line_sums = load(sums, line * lanes, lanes)
            mask = to_bits(passes(line_sums, queries, column, references, first + line, ruler))
            passed[count], masks[count] = line, mask
            count += mask != 0
        return count

    return inlined(named(sift, form.step, form.sums, lanes))


@functools.cache
def tabulator(form: Form) -> Callable[..., None]:
    wide, narrow = form.lanes
    sum_wide, sum_narrow = strip_summer(form, wide), strip_summer(form, narrow)
    multiplies = form.multiplies

    def tabulate(
        queries: Queries,
        count: int,
        references: Codes,
        finish: Finish,
        table: Reals,
        first_column: int,
        sums: NDArray[Any],
    ) -> None:
        """Write the distances between exact copies: a row of `table` for each reference."""
        values, panels, starts = references.values, queries.panels, queries.starts
        for first in range(0, len(table), STRIP):
            lines, column = min(STRIP, len(table) - first), 0
            while column < count:
                lanes = wide if len(starts) - column >= wide else narrow
                if lanes == wide:
                    sum_wide(values, first, lines, panels, starts, column, sums)
                else:
                    sum_narrow(values, first, lines, panels, starts, column, sums)
                for line in range(lines):
                    out = table[first + line, first_column : first_column + count]
                    for at in range(column, min(column + lanes, count), narrow):
                        part = convert(load(sums, line * lanes + at - column, narrow), np.float64)
                        if multiplies:
                            squares = convert(load(queries.codes.squares, at, narrow), np.float64)
                            part = squares + square(references, first + line) - part * 2.0
                        part = square_root(part) if finish.root else part / finish.divisor
                        if at + narrow <= count:
                            store(out, at, part)
                        else:
                            for index in range(count - at):
                                out[at + index] = lane(part, index)
                column += lanes

    return kernel(named(tabulate, form.step, form.sums))
