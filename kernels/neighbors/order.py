"""Selection and sorting. Neighbours are ordered by (distance, row)."""

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from ..pages import Span
from .encode import Reals

# Indices here are unsigned, which spares Numba's checks for negative ones.
_ONE = np.uint64(1)


@inlined
def before(distance: float, row: int, other_distance: float, other_row: int) -> bool:
    return (distance < other_distance) | ((distance == other_distance) & (row < other_row))


@inlined
def select(values: Reals, count: int, k: int) -> float:
    """Move the k least of the first `count` values to the front, and return the k-th."""
    start, end, wanted = np.uint64(0), np.uint64(count), np.uint64(k)
    while end - start > _ONE:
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
    return float(values[start])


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
