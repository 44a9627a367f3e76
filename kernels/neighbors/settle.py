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
from .order import Indices
from .shortlist import Shortlists, prune, tighten, within_limit

Rough: TypeAlias = Callable[[Points, int, Points, int], float]

_PLACE_BITS = 40
"""A task is a query, shifted by this, and a place in its list."""

_AHEAD = 8
_PREFETCHED_BYTES = 1024
_WORTH_A_ROUGH_LOOK = 256


@kernel
def choose(
    lists: Shortlists, longer_than: int, leaders_only: bool, tasks: Indices, work: Reals
) -> int:
    """Prune the long lists, and note in `tasks` each inexact entry of those that stay long.

    The *leaders* are the entries that are surely within the limit. Returns the number of tasks.
    """
    count = 0
    for query in range(len(lists.states)):
        state = lists.states[query]
        state["chosen"] = 0
        if state["listed"] <= longer_than:
            continue
        tighten(lists, query, work)
        if prune(lists, query) <= longer_than:
            continue
        first = count
        for at in range(state["listed"]):
            entry, tasks[count] = lists.entries[query, at], query << _PLACE_BITS | at
            leads = within_limit(lists, query, entry["high"], entry["row"])
            count += (entry["low"] < entry["high"]) & (leads | (not leaders_only))
        state["chosen"] = count - first
    return count


@kernel
def by_row(
    lists: Shortlists, tasks: Indices, shift: int, starts: Indices, ordered: Indices
) -> None:
    """Order the tasks by `row >> shift`, so that a row is fetched from memory once."""
    for task in tasks:
        starts[(lists.entries[_place(task)]["row"] >> shift) + 1] += 1
    for bucket in range(1, len(starts)):
        starts[bucket] += starts[bucket - 1]
    for task in tasks:
        bucket = lists.entries[_place(task)]["row"] >> shift
        ordered[starts[bucket]] = task
        starts[bucket] += 1


@functools.cache
def settler(distance: Distance, rough: Rough) -> Callable[..., bool]:
    def settle(
        queries: Points,
        references: Points,
        order: NDArray[np.int64],
        lists: Shortlists,
        tasks: Indices,
    ) -> bool:
        """Make each task's entry exact, or show that it lies past the limit.

        Returns False if a distance lay outside its bounds, so the references must have changed.
        """
        narrow = max(queries.itemsize, references.itemsize) <= 4
        look = narrow and references.shape[1] >= _WORTH_A_ROUGH_LOOK
        for turn in range(-_AHEAD, len(tasks)):
            if turn + _AHEAD < len(tasks):
                _fetch(references, lists.entries[_place(tasks[turn + _AHEAD])]["row"])
            if turn < 0:
                continue
            query, at = _place(tasks[turn])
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
        askers: Indices,
        rows: Indices,
        distances: Reals,
    ) -> None:
        """The distance of each pair of a query in `askers` and a reference in `rows`."""
        for at in range(len(rows)):
            distances[at] = distance(queries, askers[at], references, rows[at], order)

    return kernel(named(measure, distance))


@inlined
def _place(task: int) -> tuple[int, int]:
    return task >> _PLACE_BITS, task & (1 << _PLACE_BITS) - 1


@inlined
def _fetch(points: Points, row: int) -> None:
    width = points.shape[1]
    for at in range(0, min(width, _PREFETCHED_BYTES // points.itemsize), 64 // points.itemsize):
        prefetch(points, row * width + at)
    prefetch(points, row * width + width - 1)
