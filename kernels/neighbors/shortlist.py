"""The rows that could still be among a query's nearest."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from .encode import Reals
from .order import SLACK, Indices, before, select

NO_ROW = np.iinfo(np.int64).max
DROPPED = -1.0
"""The limit of a query on which a scan has given up."""

ENTRY = np.dtype([("low", np.float64), ("high", np.float64), ("row", np.int64)])

STATE = np.dtype(
    [
        # No row past (limit, limit_row) is in the answer.
        ("limit", np.float64),
        ("limit_row", np.int64),
        ("listed", np.int64),
        ("pooled", np.uint64),
        ("chosen", np.int64),
        # The row that is the query itself, and so is no neighbour.
        ("own", np.int64),
        # The work that the looseness of the bounds has cost, in offers.
        ("wasted", np.float64),
    ]
)


class Shortlists(NamedTuple):
    """One row of each array for each query of a block."""

    states: NDArray[np.void]
    k: int
    """0 if the limit is a radius, which never changes."""
    pools: Reals
    """Upper bounds within the limit. When a pool is full, its k-th least becomes the limit."""
    entries: NDArray[np.void]
    room: int
    """A list is pruned at twice this length, and is crowded if it then stays longer."""


@inlined
def within_limit(lists: Shortlists, query: int, distance: float, row: int) -> bool:
    state = lists.states[query]
    return not before(state["limit"], state["limit_row"], distance, row)


@inlined
def offer(lists: Shortlists, query: int, row: int, low: float, high: float) -> bool:
    """Note a row whose distance lies in [low, high]. Returns whether the limit may have changed.

    It writes first and counts after, because a branch here could not be predicted.
    """
    state = lists.states[query]
    entry, other, sure = (
        lists.entries[query, np.uint64(state["listed"])],
        row != state["own"],
        high < state["limit"],
    )
    entry["low"], entry["high"], entry["row"] = low, high, row
    lists.pools[query, state["pooled"]] = high
    state["listed"] += other & within_limit(lists, query, low, row)
    state["pooled"] += np.uint64(other & sure & (lists.k > 0))
    state["wasted"] += (not sure) & (low < high)
    if state["pooled"] < np.uint64(lists.pools.shape[1] - SLACK):
        return False
    limit = select(lists.pools[query], state["pooled"], lists.k)
    if limit < state["limit"]:
        state["limit"], state["limit_row"] = limit, NO_ROW
    state["pooled"] = lists.k
    return True


@inlined
def prune(lists: Shortlists, query: int) -> int:
    """Drop what the limit has ruled out since it was offered. Returns how many rows remain."""
    state, entries, kept = lists.states[query], lists.entries[query], np.uint64(0)
    limit, limit_row = state["limit"], state["limit_row"]
    for entry in entries[: state["listed"]]:
        low, high, row = entry["low"], entry["high"], entry["row"]
        entries[kept]["low"], entries[kept]["high"], entries[kept]["row"] = low, high, row
        kept += np.uint64(not before(limit, limit_row, low, row))
    state["listed"] = kept
    return int(state["listed"])


@inlined
def tighten(lists: Shortlists, query: int, work: Reals) -> None:
    """Set the limit to the k-th least (high, row) of the list, and refill the pool."""
    state, entries = lists.states[query], lists.entries[query]
    listed, k, count = state["listed"], lists.k, np.uint64(0)
    if k == 0:
        return
    for at in range(listed):
        work[count] = entries[at]["high"]
        count += np.uint64(entries[at]["high"] <= state["limit"])
    if listed >= k:
        state["limit"] = select(work, count, k)
    state["pooled"], wanted, count = min(listed, k), 0, np.uint64(0)
    for at in range(min(listed, k)):
        lists.pools[query, at] = work[at]
        wanted += work[at] == state["limit"]
    if listed >= k:
        for at in range(listed):
            if entries[at]["high"] == state["limit"]:
                work[count] = entries[at]["row"]
                count += np.uint64(1)
        state["limit_row"] = select(work, count, wanted)


@kernel
def empty(lists: Shortlists, askers: Indices, distances: Reals, rows: Indices) -> None:
    """Move every entry, which must be exact, to the flat arrays."""
    count = 0
    for query in range(len(lists.states)):
        for entry in lists.entries[query, : lists.states[query]["listed"]]:
            askers[count], distances[count], rows[count] = query, entry["low"], entry["row"]
            count += 1
        lists.states[query]["listed"] = 0
