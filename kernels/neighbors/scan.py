"""The scan: tests every pair of a block of queries and some references, and offers the hits."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel, named
from ..lanes import (
    greatest,
    load,
    lowest_bit,
    splat,
    stack_array,
    store,
    to_bits,
)
from .bounds import Queries, Ruler, Spread, bounds, just_below
from .encode import Codes, Reals
from .exact import STEP
from .forms import LINE_BYTES, Form
from .shortlist import Shortlists, offer, prune
from .tiles import STRIP, row_summer, strip_summer

_BATCH = 32
"""Hits wait until there are this many, so that their intervals can fill vectors."""

_HITS = _BATCH + STRIP * LINE_BYTES[0] // 4 + STEP
_ONE = np.uint64(1)

OVERSHOOT = _BATCH + STRIP
"""How far a list can grow between becoming crowded and the end of the scan's call."""


class Chunk(NamedTuple):
    """The codes of the references from `first_row` on."""

    codes: Codes
    first_row: int
    earlier_copies: NDArray[np.uint16]
    """For all references, or empty. A row with more than k is among nobody's k nearest."""


class _Hits(NamedTuple):
    """Pairs that have passed the test."""

    queries: NDArray[np.uint64]
    rows: NDArray[np.int64]
    sums: Reals


@functools.cache
def scanner(form: Form) -> Callable[..., tuple[int, bool]]:
    wide, narrow = form.lanes
    sift_wide, sift_narrow, offer_all = _sifter(form, wide), _sifter(form, narrow), _offerer(form)
    aim, prepare, *_ = bounds(form, wide)

    def scan(
        queries: Queries,
        chunk: Chunk,
        strips: NDArray[np.int64],
        ruler: Ruler,
        lists: Shortlists,
        allowance: float,
        sums: NDArray[Any],
    ) -> tuple[int, bool]:
        """Scan `strips`, which must ascend, until a list is crowded or wastes its allowance.

        Returns how many strips it took, and whether the lists need settling.
        """
        hits = _Hits(
            stack_array(_HITS, np.uint64),
            stack_array(_HITS, np.int64),
            stack_array(_HITS, np.float64),
        )
        references, first_row, earlier_copies = chunk
        hurdles = stack_array(STRIP, np.float32)
        columns, count, troubled = len(queries.starts), ZERO, False
        for query in range(len(lists.states)):
            aim(queries, np.uint64(query), lists.states[query]["limit"], ruler)
        for turn in range(len(strips)):
            first, column = strips[turn] * STRIP, ZERO
            lines = min(STRIP, len(references.errors) - first)
            strip = first, lines, hurdles, prepare(references, first, lines, ruler, hurdles)
            if len(earlier_copies) and lists.k:
                for line in range(lines):
                    if earlier_copies[first_row + first + line] > lists.k:
                        hurdles[line] = np.inf
            while column < columns:
                if columns - column >= wide:
                    count = sift_wide(queries, column, references, strip, sums, hits, count)
                    column += wide
                else:
                    count = sift_narrow(queries, column, references, strip, sums, hits, count)
                    column += narrow
                leaving = column == columns and (troubled or turn + 1 == len(strips))
                if count >= _BATCH or leaving:
                    troubled |= offer_all(
                        hits, count, queries, references, first_row, ruler, lists, allowance
                    )
                    count = ZERO
            if troubled:
                return turn + 1, True
        return len(strips), False

    return kernel(named(scan, form))


def _sifter(form: Form, lanes: int) -> Callable[..., int]:
    sum_strip, score = strip_summer(form, lanes), bounds(form, lanes).score
    sum_rows, narrow = row_summer(form), form.lanes[1]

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
        if lanes == narrow and len(few):
            sum_rows(values, first, lines, few, queries.starts, sums)
        else:
            sum_strip(values, first, lines, queries.panels, queries.starts, column, sums)
        for line in range(lines - 1, -1, -1):  # few lines have a hit, so test only their best
            scores = score(
                load(sums, line * lanes, lanes), queries, column, references, first + line, spread
            )
            passed += passed + np.uint64(
                to_bits(greatest(scores, narrow) >= hurdles[np.uint64(line)]) != 0
            )
        waiting = passed
        while waiting:
            line, waiting = lowest_bit(waiting), waiting & (waiting - _ONE)
            scores = score(
                load(sums, line * lanes, lanes), queries, column, references, first + line, spread
            )
            masks[line] = to_bits(scores >= hurdles[line])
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

    return inlined(named(sift, form, lanes))


def _offerer(form: Form) -> Callable[..., bool]:
    aim, *_, interval = bounds(form, form.lanes[0])

    def offer_all(
        hits: _Hits,
        count: int,
        queries: Queries,
        references: Codes,
        first_row: int,
        ruler: Ruler,
        lists: Shortlists,
        allowance: float,
    ) -> bool:
        """Bound the hits and offer them. Returns whether the lists need settling."""
        lows, highs = stack_array(_HITS, np.float64), stack_array(_HITS, np.float64)
        store(hits.queries, count, splat(np.uint64(0), STEP))
        store(hits.rows, count, splat(np.int64(0), STEP))
        for at in range(0, count, STEP):
            askers, rows = load(hits.queries, at, STEP), load(hits.rows, at, STEP)
            low, high = interval(
                load(hits.sums, at, STEP), queries.codes, askers, references, rows, ruler
            )
            store(lows, at, low)
            store(highs, at, high)
        troubled = False
        for at in range(count):
            query, row = hits.queries[at], first_row + hits.rows[at]
            state = lists.states[query]
            if offer(lists, query, row, lows[at], highs[at]):
                aim(queries, query, state["limit"], ruler)
            elif (row > state["limit_row"]) & (lows[at] == state["limit"]):
                # It lost a tie, as every later row would: from here on only nearer ones count.
                aim(queries, query, just_below(queries, query, state["limit"], ruler), ruler)
            if state["listed"] == 2 * lists.room:
                troubled |= prune(lists, query) > lists.room
            troubled |= state["wasted"] > allowance
        return troubled

    return inlined(named(offer_all, form))
