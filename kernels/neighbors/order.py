"""Selection and sorting. Neighbours are ordered by (distance, row)."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel
from ..lanes import count_bits, lane, load, splat, stack_array, store, to_bits
from .encode import Reals

Indices: TypeAlias = NDArray[np.int64]

SLACK = 16
"""`select` may read this many values past those that it is given."""

_SHORT = 32

# Indices here are unsigned, which spares Numba's checks for negative ones.
_ONE = np.uint64(1)


@inlined
def before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inlined
def select(values: Reals, count: int | np.uint64, k: int) -> float:
    """Move the k least of the first `count` values to the front, and return the k-th."""
    start, end, wanted = np.uint64(0), np.uint64(count), np.uint64(k)
    while end - start > np.uint64(SLACK):
        quarter = (end - start) >> np.uint64(2)
        a, b, c = (
            values[start + quarter],
            values[(start + end) >> _ONE],
            values[end - quarter - _ONE],
        )
        pivot = max(min(a, b), min(max(a, b), c))
        split = _partition(values, start, end, pivot, False)
        if split == start:  # the pivot is the least: get past all its copies at once
            split = _partition(values, start, end, pivot, True)
            if split >= wanted:
                return float(pivot)
        start, end = (start, split) if split >= wanted else (split, end)
    _sort_few(values, start, end - start)
    return float(values[wanted - _ONE])


@inlined
def _sort_few(values: Reals, start: np.uint64, count: np.uint64) -> None:
    """Put each value at its rank, which one vector of comparisons gives without a branch."""
    everyone, copy = load(values, start, SLACK), stack_array(SLACK, np.float64)
    store(copy, 0, everyone)
    present = (_ONE << count) - _ONE
    for at in range(count):
        less = present & ~np.uint64(to_bits(everyone >= copy[at]))
        earlier = to_bits(everyone <= copy[at]) & (_ONE << np.uint64(at)) - _ONE
        values[start + lane(count_bits(splat(less | earlier, 1)), 0)] = copy[at]


@inlined
def _partition(
    values: Reals, start: np.uint64, end: np.uint64, pivot: float, or_equal: bool
) -> np.uint64:
    split = at = start
    while at < end:
        value = values[at]
        values[at], values[split] = values[split], value
        split += np.uint64(value <= pivot if or_equal else value < pivot)
        at += _ONE
    return split


@kernel
def deal(
    askers: Indices, distances: Reals, rows: Indices, ends: Indices, to: tuple[Reals, Indices]
) -> None:
    """Append each neighbour to its query's stretch of the flat arrays `to`."""
    for at, asker in enumerate(askers):
        to[0][ends[asker]], to[1][ends[asker]] = distances[at], rows[at]
        ends[asker] += 1


@kernel
def sort_neighbors(
    distances: Reals,
    rows: Indices,
    edges: Indices,
    spare_distances: Reals,
    spare_rows: Indices,
    ends: Indices,
) -> None:
    """Sort each stretch between `edges`. The other arrays are scratch, longer than any stretch.

    Dealing into as many buckets as there are neighbours leaves each one near its place.
    """
    for stretch in range(len(edges) - 1):
        keys, ties = distances[edges[stretch] : edges[stretch + 1]], rows[edges[stretch] :]
        count, least, most = len(keys), np.inf, 0.0
        if count > _SHORT:
            for at in range(count):
                spare_distances[at], spare_rows[at], ends[at + 1] = keys[at], ties[at], 0
                least, most = (
                    min(least, keys[at]),
                    max(most, keys[at] if keys[at] < np.inf else 0.0),
                )
            scale, ends[0] = (count - 1) / max(most - least, 1e-290), 0
            for at in range(count):
                ends[_bucket(keys[at], least, scale, count) + _ONE] += 1
            for at in range(count):
                ends[at + 1] += ends[at]
            for at in range(count):
                bucket = _bucket(spare_distances[at], least, scale, count)
                place = np.uint64(ends[bucket])
                keys[place], ties[place] = spare_distances[at], spare_rows[at]
                ends[bucket] += 1
            for at in range(count):
                start = ends[at - 1] if at else 0
                if ends[at] - start > _SHORT:
                    _heapsort(keys[start : ends[at]], ties[start:])
        for at in range(1, count):
            key, tie, hole = keys[at], ties[at], np.uint64(at)
            while hole and before(key, tie, keys[hole - _ONE], ties[hole - _ONE]):
                keys[hole], ties[hole] = keys[hole - _ONE], ties[hole - _ONE]
                hole -= _ONE
            keys[hole], ties[hole] = key, tie


@inlined
def _bucket(key: float, least: float, scale: float, count: int) -> np.uint64:
    place = (key - least) * scale
    return np.uint64(np.int64(place) if place < count - 1 else count - 1)


@inlined
def _heapsort(keys: Reals, ties: Indices) -> None:
    for at in range(len(keys) // 2 - 1, -1, -1):
        _sift(keys, ties, at, len(keys), keys[at], ties[at])
    for end in range(len(keys) - 1, 0, -1):
        key, tie = keys[end], ties[end]
        keys[end], ties[end] = keys[0], ties[0]
        _sift(keys, ties, ZERO, end, key, tie)


@inlined
def _sift(keys: Reals, ties: Indices, hole: int, end: int, key: float, tie: int) -> None:
    """Sink (key, tie) from `hole` to its place in the max-heap before `end`."""
    at, size = np.uint64(hole), np.uint64(end)
    while at + at + _ONE < size:
        left = at + at + _ONE
        right = min(left + _ONE, size - _ONE)
        child = left + np.uint64(before(keys[left], ties[left], keys[right], ties[right]))
        if not before(key, tie, keys[child], ties[child]):
            break
        keys[at], ties[at] = keys[child], ties[child]
        at = child
    keys[at], ties[at] = key, tie
