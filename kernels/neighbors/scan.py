"""Scans: every pair of a block of queries and some references, to shortlists or to a matrix."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel, named
from ..lanes import (
    convert,
    lane,
    load,
    lowest_bit,
    splat,
    square_root,
    stack_array,
    store,
    to_bits,
)
from .bounds import Queries, Ruler, Spread, bounds, square
from .encode import Codes, Reals
from .exact import STEP, Finish
from .shortlist import Shortlists, offer, prune
from .tiles import LINE_BYTES, STRIP, Form, row_summer, strip_summer

_BATCH = 32
"""Hits wait until there are this many, so that their intervals can fill vectors."""

_HITS = _BATCH + STRIP * LINE_BYTES[0] // 4 + STEP
_ONE = np.uint64(1)

OVERSHOOT = _BATCH + STRIP
"""How far a list can grow between becoming crowded and the end of the scan's call."""


class _Hits(NamedTuple):
    """Pairs that have passed the test."""

    queries: NDArray[np.uint64]
    rows: NDArray[np.uint64]
    sums: Reals


@functools.cache
def scanner(form: Form) -> Callable[..., int]:
    wide, narrow = form.lanes
    sift_wide, sift_narrow = _sifter(form, wide), _sifter(form, narrow)
    aim, prepare, _, interval = bounds(form, wide)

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
        hits = _Hits(
            stack_array(_HITS, np.uint64),
            stack_array(_HITS, np.uint64),
            stack_array(_HITS, np.float64),
        )
        lows, highs = stack_array(_HITS, np.float64), stack_array(_HITS, np.float64)
        hurdles = stack_array(STRIP, np.float32)
        columns, count, troubled = len(queries.starts), np.int64(0), False
        for query in range(len(lists.states)):
            aim(queries, query, lists.states[query]["limit"], ruler)
        for turn in range(len(strips)):
            first, column = strips[turn] * STRIP, np.int64(0)
            lines = min(STRIP, len(references.errors) - first)
            strip = first, lines, hurdles, prepare(references, first, lines, ruler, hurdles)
            while column < columns:
                if columns - column >= wide:
                    count = sift_wide(queries, column, references, strip, sums, hits, count)
                    column += wide
                else:
                    count = sift_narrow(queries, column, references, strip, sums, hits, count)
                    column += narrow
                if count < _BATCH and not (
                    column == columns and (troubled or turn + 1 == len(strips))
                ):
                    continue
                store(hits.queries, count, splat(np.uint64(0), STEP))
                store(hits.rows, count, splat(np.uint64(0), STEP))
                for at in range(0, count, STEP):
                    asked, rows = load(hits.queries, at, STEP), load(hits.rows, at, STEP)
                    scanned = load(hits.sums, at, STEP)
                    low, high = interval(scanned, queries.codes, asked, references, rows, ruler)
                    store(lows, at, low)
                    store(highs, at, high)
                for at in range(count):
                    asker, row = hits.queries[at], first_row + np.int64(hits.rows[at])
                    state = lists.states[asker]
                    if offer(lists, asker, row, lows[at], highs[at]):
                        aim(queries, asker, state["limit"], ruler)
                    if np.int64(state["listed"]) == 2 * lists.room:
                        troubled |= prune(lists, asker) > lists.room
                    troubled |= state["wasted"] > allowance
                count = 0
            if troubled:
                return turn + 1
        return len(strips)

    return kernel(named(scan, form.step, form.sums))


def _sifter(form: Form, lanes: int) -> Callable[..., int]:
    sum_strip, passes = strip_summer(form, lanes), bounds(form, lanes).passes
    sum_rows, is_narrow = row_summer(form), lanes == form.lanes[1]

    def sift(
        queries: Queries,
        column: int,
        references: Codes,
        strip: tuple[int, int, NDArray[np.float32], Spread],
        sums: NDArray[Any],
        hits: _Hits,
        count: int,
    ) -> int:
        """Add to the `count` hits those of a strip and a panel. Returns the new count."""
        first, lines, hurdles, spread = strip
        masks, passed = stack_array(STRIP, np.uint64), np.uint64(0)
        values, few = references.values, queries.codes.values
        if is_narrow and len(few):
            sum_rows(values, first, lines, few, queries.starts, sums)
        else:
            sum_strip(values, first, lines, queries.panels, queries.starts, column, sums)
        for line in range(lines):
            line_sums, hurdle = load(sums, line * lanes, lanes), hurdles[line]
            masks[line] = to_bits(
                passes(line_sums, queries, column, references, first + line, hurdle, spread)
            )
        for line in range(0, STRIP, 16):
            passed |= np.uint64(to_bits(load(masks, line, 16) != 0)) << np.uint64(line)
        passed &= (_ONE << np.uint64(lines)) - _ONE
        while passed:
            hit, at = lowest_bit(passed), np.uint64(count)
            mask = masks[hit]
            asker = lowest_bit(mask)
            hits.queries[at], hits.rows[at] = column + asker, first + hit
            hits.sums[at] = sums[np.uint64(hit * lanes + asker)]
            count += 1
            masks[hit] = mask = mask & (mask - _ONE)
            passed &= passed - np.uint64(mask == 0)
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
            lines, column = min(STRIP, len(table) - first), np.int64(0)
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
