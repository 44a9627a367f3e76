"""The rows that could still be among a query's nearest. All order is by (distance, row)."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from ..pages import Span
from .encode import Reals

NO_ROW = np.iinfo(np.int64).max
DROPPED = -1.0
"""The limit of a query on which a scan has given up."""


class Shortlists(NamedTuple):
    """One row of each array for each query of a block."""

    best: Reals
    """A max-heap of the k lowest upper bounds. Its top is the query's limit."""
    best_rows: NDArray[np.int64]
    fixed: bool
    """Whether the heap holds just a radius, which never changes."""
    lows: Reals
    highs: Reals
    rows: NDArray[np.int64]
    counts: NDArray[np.int64]
    room: int
    """A list is pruned at twice this length, and is crowded if it then stays longer."""
    own: NDArray[np.int64]
    """The row that is the query itself, and so is no neighbour."""
    wasted: Reals
    """The work that the looseness of the bounds has cost, in offers."""


@inlined
def before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inlined
def within_limit(lists: Shortlists, query: int, distance: float, row: int) -> bool:
    return not before(lists.best[query, 0], lists.best_rows[query, 0], distance, row)


@inlined
def offer(lists: Shortlists, query: int, row: int, low: float, high: float) -> bool:
    """Note a row whose distance lies in [low, high]. Returns whether the limit changed."""
    sure = within_limit(lists, query, high, row)
    lists.wasted[query] += not sure and low < high
    if row == lists.own[query] or not within_limit(lists, query, low, row):
        return False
    at = lists.counts[query]
    lists.lows[query, at], lists.highs[query, at], lists.rows[query, at] = low, high, row
    lists.counts[query] = at + 1
    if sure:
        improve(lists, query, high, row)
    return sure


@inlined
def improve(lists: Shortlists, query: int, distance: float, row: int) -> None:
    """Put a row that is within the limit in place of the worst of the best."""
    if not lists.fixed:
        best = lists.best[query]
        _sift(best, lists.best_rows[query], 0, len(best), distance, row)


@inlined
def prune(lists: Shortlists, query: int) -> int:
    """Drop what the limit has ruled out since it was offered. Returns how many rows remain."""
    lows, highs, rows, kept = lists.lows[query], lists.highs[query], lists.rows[query], 0
    for at in range(lists.counts[query]):
        lows[kept], highs[kept], rows[kept] = lows[at], highs[at], rows[at]
        kept += within_limit(lists, query, lows[at], rows[at])
    lists.counts[query] = kept
    return kept


@kernel
def sort_neighbors(
    distances: Reals, rows: NDArray[np.int64], edges: NDArray[np.int64], queries: Span
) -> None:
    """Sort each query's stretch of the flat arrays, by heapsort."""
    for query in range(queries[0], queries[1]):
        keys, ties = (
            distances[edges[query] : edges[query + 1]],
            rows[edges[query] : edges[query + 1]],
        )
        in_order = True
        for at in range(1, len(keys)):
            in_order &= not before(keys[at], ties[at], keys[at - 1], ties[at - 1])
        if in_order:
            continue
        for at in range(len(keys) // 2 - 1, -1, -1):
            _sift(keys, ties, at, len(keys), keys[at], ties[at])
        for end in range(len(keys) - 1, 0, -1):
            key, tie = keys[end], ties[end]
            keys[end], ties[end] = keys[0], ties[0]
            _sift(keys, ties, 0, end, key, tie)


@inlined
def _sift(keys: Reals, ties: NDArray[np.int64], hole: int, end: int, key: float, tie: int) -> None:
    """Sink (key, tie) from `hole` to its place in the max-heap before `end`."""
    at, size = np.uint64(hole), np.uint64(end)  # unsigned, to spare the checks for negative indices
    one = np.uint64(1)
    while at + at + one < size:
        left = at + at + one
        right = min(left + one, size - one)
        child = left + np.uint64(before(keys[left], ties[left], keys[right], ties[right]))
        if not before(key, tie, keys[child], ties[child]):
            break
        keys[at], ties[at] = keys[child], ties[child]
        at = child
    keys[at], ties[at] = key, tie
