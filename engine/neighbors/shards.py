"""References in a Dask array. Each block of rows has its own index, and their answers merge.

A distance depends on its two rows alone, so the merged answer is that of one index.
"""

from functools import partial
from typing import Any

import dask
import dask.array
import numpy as np
from numpy.typing import NDArray

from ...kernels.neighbors.exact import Points
from .. import checks, memory
from ..driver import Driver
from .answers import Nearest, Question, Within
from .index import Index
from .metrics import Metric, metric_named
from .points import as_points, survey

_QUERIES_A_TASK = 4096
_MERGED_AT_ONCE = 8


def with_known_shape(array: Any) -> Any:
    """Arrays from Dask's data frames do not know their lengths."""
    return array.copy().compute_chunk_sizes() if np.isnan(array.shape).any() else array


def stand_in(array: Any) -> NDArray[Any]:
    """For scikit-learn's checks of shape and type. It takes no memory."""
    return np.broadcast_to(np.zeros((), array.dtype), array.shape)


class Shards:
    """Serves as an `Index`. Dask's current scheduler builds the indexes, and keeps them."""

    def __init__(self, array: Any, metric: Metric) -> None:
        self._array, self._metric = array.rechunk({1: -1}), metric
        heights = self._array.chunks[0]
        firsts, blocks = np.cumsum([0, *heights]).tolist(), self._array.to_delayed()[:, 0]
        self._shards = dask.persist(
            *(
                dask.delayed(_Shard)(block, first, metric.name)
                for block, first, height in zip(blocks, firsts, heights, strict=False)
                if height
            )
        )
        dask.compute(*map(dask.delayed(id), self._shards))  # waits, and raises what they raised

    @property
    def references(self) -> Points:
        memory.require(2 * self._array.nbytes, "gathering the references", "keep them in Dask")
        return np.concatenate(dask.compute(*(shard.index.references for shard in self._shards)))

    def nearest(self, queries: Points | None, k: int, driver: Driver) -> Nearest:
        answers = Nearest(self._question(queries, k, driver))
        groups = self._asked(partial(_Shard.nearest, k=k + (queries is None)), queries)
        merge = dask.delayed(partial(_merged, k + (queries is None)), name="merge")
        for group in groups:
            while len(group) > 1:
                group[:] = [*group[_MERGED_AT_ONCE:], merge(*group[:_MERGED_AT_ONCE])]
        first = 0
        for distances, rows in dask.compute(*(group[0] for group in groups)):
            own = np.arange(first, first := first + len(rows))
            if queries is None:
                distances = np.where(rows == own[:, None], np.inf, distances)
            answers.add(own, distances, rows)
        return answers

    def within(self, queries: Points | None, radius: float, driver: Driver) -> Within:
        answers, first = Within(self._question(queries, 0, driver)), 0
        for group in dask.compute(*self._asked(partial(_Shard.within, radius=radius), queries)):
            own = np.arange(first, first := first + len(group[0][0]))
            for counts, distances, rows in group:
                askers = np.arange(len(own)).repeat(counts)
                kept = rows != own[askers] if queries is None else slice(None)
                answers.add(own, askers[kept], distances[kept], rows[kept])
        answers.gather(driver)
        return answers

    def _question(self, queries: Points | None, k: int, driver: Driver) -> Question:
        """Only its size matters."""
        if queries is None:
            return Question(stand_in(self._array), k, np.inf, True)
        survey("X", queries, self._metric, driver)  # here, a bad row has its own number
        return Question(queries, k, np.inf, False)

    def _asked(self, search: Any, queries: Points | None) -> list[list[Any]]:
        """For each block of queries, every shard's answer."""
        if queries is None:
            blocks = [shard.index.references for shard in self._shards]
        else:
            starts = range(0, len(queries), _QUERIES_A_TASK)
            blocks = [dask.delayed(queries[k : k + _QUERIES_A_TASK]) for k in starts]
        ask = dask.delayed(search, name="search")
        return [[ask(shard, block) for shard in self._shards] for block in blocks]


class _Shard:
    """Works on one thread, since Dask has its own."""

    def __init__(self, block: Any, first: int, metric: str) -> None:
        checks.refuse_sparse_or_masked("X", block)
        self.first = first
        try:
            with Driver(1) as driver:
                self.index = Index(as_points("X", block), metric_named(metric), driver)
        except ValueError as error:
            raise ValueError(
                f"{error} (rows count from row {first:,}, its block's first)"
            ) from None

    def __reduce__(self) -> tuple[Any, ...]:
        """An index suits only the CPU that built it."""
        return _Shard, (self.index.references, self.first, self.index.metric.name)

    def __sizeof__(self) -> int:
        """So that Dask sends the queries to the shards, and not the other way."""
        return 2 * self.index.references.nbytes

    def nearest(self, queries: Points, k: int) -> tuple[NDArray[Any], ...]:
        with Driver(1) as driver:
            k = min(k, len(self.index.references))
            found = self.index.nearest(as_points("X", queries), k, driver)
        return found.distances, found.rows + self.first

    def within(self, queries: Points, radius: float) -> tuple[NDArray[Any], ...]:
        with Driver(1) as driver:
            found = self.index.within(as_points("X", queries), radius, driver)
        return np.diff(found.edges), found.distances, found.rows + self.first


def _merged(k: int, *answers: tuple[NDArray[Any], ...]) -> tuple[NDArray[Any], ...]:
    distances, rows = map(np.hstack, zip(*answers, strict=True))
    best = Nearest(Question(rows, min(k, rows.shape[1]), np.inf, False))
    best.add(np.arange(len(rows)), distances, rows)
    return best.distances, best.rows
