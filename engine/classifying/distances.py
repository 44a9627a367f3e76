"""The distances between images, measured once for all splits and sizes."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ..driver import Driver, Span
from ..neighbors.metrics import metric_named
from ..neighbors.pairwise import distances_between
from ..neighbors.points import as_points
from .splits import Indices, Rows

_MOST_PAIRS = 2**25
_RANKED_AT_ONCE = 2**17


class Distances:
    """Squared distances of bytes are whole numbers, so the order is exactly that of a search."""

    def __init__(self, queries: Rows, points: Rows, driver: Driver) -> None:
        left = as_points("X", queries.features)
        right = left if points is queries else as_points("X", points.features)
        self._beyond = 255**2 * left.shape[1] + 1
        table = distances_between(left, right, metric_named("sqeuclidean"), driver)
        self._table = table.astype(np.min_scalar_type(self._beyond))  # which is faster to rank
        groups = 1 + max(queries.groups.max(), points.groups.max())
        self._rows, self._columns = np.empty((2, groups), np.intp)
        self._rows[queries.groups], self._columns[points.groups] = map(np.arange, self._table.shape)

    @classmethod
    def if_small(cls, queries: Rows, points: Rows, driver: Driver) -> Self | None:
        is_small = len(queries.labels) * len(points.labels) <= _MOST_PAIRS
        return cls(queries, points, driver) if is_small else None

    def nearest(self, queries: Rows, points: Rows, k: int, driver: Driver) -> Indices:
        """Each query's `k` nearest points, by (distance, index)."""
        rows, columns = self._rows[queries.groups], self._columns[points.groups]
        count = len(columns)
        found, height = np.empty((len(rows), k), np.intp), 1 + _RANKED_AT_ONCE // count

        def rank(span: Span) -> None:
            for first in range(*span, height):
                some = slice(first, min(first + height, span[1]))
                found[some] = self._least(self._table[rows[some]].take(columns, axis=1), k)

        driver.map(rank, len(rows), 3e-9 * count)
        return found

    def _least(self, distances: NDArray[Any], k: int) -> Indices:
        count, bars = distances.shape[1], np.partition(distances, k - 1)[:, k - 1, None]
        row, column = np.divmod(within := np.flatnonzero(distances <= bars), count)
        keys = (row * self._beyond + distances.take(within).astype(np.int64)) * count + column
        starts = row.searchsorted(np.arange(len(distances)))
        return np.asarray(np.sort(keys)[starts[:, None] + np.arange(k)] % count)
