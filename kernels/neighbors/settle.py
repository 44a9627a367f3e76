"""Exact distances for chosen rows."""

import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel, named
from ..lanes import prefetch
from ..pages import Span
from .encode import Reals
from .exact import Distance, Points
from .shortlist import DROPPED, NO_ROW, Shortlists, improve, prune, within_limit

_AHEAD = 4
_PREFETCHED_BYTES = 1024


class Patience(NamedTuple):
    """How much work a query may waste before the next scan is the better way, in offers."""

    allowance: float
    exact_cost: float


@functools.cache
def settler(distance: Distance) -> Callable[..., bool]:
    def settle(
        queries: Points,
        references: Points,
        order: NDArray[np.int64],
        lists: Shortlists,
        span: Span,
        patience: Patience,
        finally_: bool,
        todo: NDArray[np.int64],
    ) -> bool:
        """Shorten crowded lists, or `finally_` every list to its answer, by exact distances.

        Returns False if a distance lay outside its bounds, so the references must have changed.
        """
        for query in range(span[0], span[1]):
            lows, highs, rows = lists.lows[query], lists.highs[query], lists.rows[query]
            short_enough = 0 if finally_ else (lists.room + lists.best.shape[1]) // 2
            # The leaders go first: their exact distances rule out most of the others.
            for leaders in (True, False):
                if (
                    prune(lists, query) <= short_enough
                    and lists.wasted[query] <= patience.allowance
                ):
                    break
                count = _choose(lists, query, leaders, todo)
                if leaders and not lists.fixed:
                    _reset_best(lists, query)
                elif not leaders:
                    lists.wasted[query] += count * patience.exact_cost
                    if lists.wasted[query] > patience.allowance:
                        lists.best[query, 0], lists.counts[query] = DROPPED, 0
                        lists.wasted[query] = 0
                        break
                for turn in range(-_AHEAD, count):
                    if (
                        turn + _AHEAD < count
                        and lows[todo[turn + _AHEAD]] < highs[todo[turn + _AHEAD]]
                    ):
                        _fetch(references, rows[todo[turn + _AHEAD]])
                    at = todo[max(turn, 0)]
                    if turn < 0 or not within_limit(lists, query, lows[at], rows[at]):
                        continue
                    if lows[at] < highs[at]:
                        exact = distance(queries, query, references, rows[at], order)
                        if not lows[at] <= exact <= highs[at]:
                            return False
                        lows[at] = highs[at] = exact
                    if within_limit(lists, query, lows[at], rows[at]):
                        improve(lists, query, lows[at], rows[at])
            prune(lists, query)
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
def _choose(lists: Shortlists, query: int, leaders: bool, todo: NDArray[np.int64]) -> int:
    """List the entries that are surely within the limit, or else all that are still inexact."""
    lows, highs, rows, count = lists.lows[query], lists.highs[query], lists.rows[query], 0
    for at in range(lists.counts[query]):
        todo[count] = at
        count += (
            within_limit(lists, query, highs[at], rows[at]) if leaders else lows[at] < highs[at]
        )
    return count


@inlined
def _reset_best(lists: Shortlists, query: int) -> None:
    for at in range(lists.best.shape[1]):
        lists.best[query, at], lists.best_rows[query, at] = np.inf, NO_ROW


@inlined
def _fetch(points: Points, row: int) -> None:
    width = points.shape[1]
    for at in range(0, min(width, _PREFETCHED_BYTES // points.itemsize), 64 // points.itemsize):
        prefetch(points, row * width + at)
    prefetch(points, row * width + width - 1)
