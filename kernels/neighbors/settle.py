"""Exact distances for chosen rows."""

import functools
from collections.abc import Callable
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel, named
from ..lanes import prefetch
from .encode import Reals
from .exact import Distance, Points
from .shortlist import Shortlists, prune, tighten, within_limit

Rough: TypeAlias = Callable[[Points, int, Points, int], float]

_AHEAD = 8
_PREFETCHED_BYTES = 1024
_WORTH_A_ROUGH_LOOK = 256


@kernel
def choose(
    lists: Shortlists, longer_than: int, leaders_only: bool, tasks: NDArray[np.int64], work: Reals
) -> int:
    """Prune the long lists, and write a task for each inexact entry of those that stay long.

    The *leaders* are the entries that are surely within the limit. Sorting the tasks puts them in
    the order of their rows, so that each row is fetched once. Returns their number.
    """
    count, shift = 0, _place_bits(lists)
    for query in range(len(lists.states)):
        state = lists.states[query]
        state["chosen"] = 0
        if np.int64(state["listed"]) <= longer_than:
            continue
        prune(lists, query)
        tighten(lists, query, work)
        if prune(lists, query) <= longer_than:
            continue
        for at in range(np.int64(state["listed"])):
            entry = lists.entries[query, at]
            leads = within_limit(lists, query, entry["high"], entry["row"])
            tasks[count + state["chosen"]] = (
                entry["row"] << shift | query * lists.entries.shape[1] + at
            )
            state["chosen"] += (entry["low"] < entry["high"]) & (leads | (not leaders_only))
        count += state["chosen"]
    return count


@functools.cache
def settler(distance: Distance, rough: Rough) -> Callable[..., bool]:
    def settle(
        queries: Points,
        references: Points,
        order: NDArray[np.int64],
        lists: Shortlists,
        tasks: NDArray[np.int64],
    ) -> bool:
        """Make each task's entry exact, or show that it lies past the limit.

        Returns False if a distance lay outside its bounds, so the references must have changed.
        """
        shift, width = _place_bits(lists), references.shape[1]
        look = max(queries.itemsize, references.itemsize) <= 4 and width >= _WORTH_A_ROUGH_LOOK
        for turn in range(-_AHEAD, len(tasks)):
            if turn + _AHEAD < len(tasks):
                _fetch(references, tasks[turn + _AHEAD] >> shift)
            if turn < 0:
                continue
            query, at = divmod(tasks[turn] & (1 << shift) - 1, lists.entries.shape[1])
            entry, limit = lists.entries[query, at], lists.states[query]["limit"]
            if (
                look
                and entry["high"] > limit
                and limit < rough(queries, query, references, entry["row"]) < np.inf
            ):
                entry["low"] = entry["high"] = np.inf
                continue
            exact = distance(queries, query, references, entry["row"], order)
            if not entry["low"] <= exact <= entry["high"]:
                return False
            entry["low"] = entry["high"] = exact
        return True

    return kernel(named(settle, distance))


@functools.cache
def measurer(distance: Distance) -> Callable[..., None]:
    def measure(
        queries: Points,
        references: Points,
        order: NDArray[np.int64],
        rows: NDArray[np.int64],
        distances: Reals,
    ) -> None:
        """The distance from each query to each of its `rows`: infinite past the last reference."""
        for query in range(len(rows)):
            for at, row in enumerate(rows[query]):
                known = row < len(references)
                distances[query, at] = (
                    distance(queries, query, references, row, order) if known else np.inf
                )

    return kernel(named(measure, distance))


@inlined
def _place_bits(lists: Shortlists) -> int:
    """A task holds an entry's row, and below it, in this many bits, the entry's place."""
    return int(np.log2(lists.entries.size)) + 1


@inlined
def _fetch(points: Points, row: int) -> None:
    width = points.shape[1]
    for at in range(0, min(width, _PREFETCHED_BYTES // points.itemsize), 64 // points.itemsize):
        prefetch(points, row * width + at)
    prefetch(points, row * width + width - 1)
