"""Searching few dimensions with SciPy's k-d tree, which only proposes: the kernels decide."""

import math
import time
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...kernels.neighbors.encode import Reals
from ...kernels.neighbors.exact import Points, summing_order
from ...kernels.neighbors.patience import widened
from ...kernels.neighbors.settle import measurer
from .. import checks
from .. import driver as drivers
from ..driver import Driver, Job, in_background
from .answers import Answers, Indices, Nearest, Question, Within
from .scans import Scan

METRICS = "euclidean", "sqeuclidean", "manhattan"
WIDEST = 13

SHARE_OF_A_SCAN = 0.7
"""Queries go on to the scan if the tree takes longer for them than this share of its time."""

_FEWEST_ROWS = 10_000
_BATCH = 2048
_PROBES = 32
_BUILD_SECONDS = 2.5e-7
_CALL_OVERHEAD = 1e-4
_PAIR_SECONDS = 1e-7


def surely_pays(references: Points) -> bool:
    """Whether a tree beats a scan even if the points fill all their dimensions."""
    count, width = references.shape
    return bool(width <= 8 and count >= max(2000, 50 * 3**width))


class Tree:
    """A tree that may not pay is built only once scans have cost several times as much."""

    def __init__(self, scan: Scan) -> None:
        self._scan, self._metric = scan, scan.metric
        self._measure = measurer(scan.metric.distance)
        self._scanned_seconds = 0.0
        self._tree: Any = None
        if surely_pays(scan.references):
            self._build()

    def _build(self) -> None:
        """The tree holds nearby points together in memory. `_rows` gives their own indices."""

        def build() -> tuple[Indices, Any]:
            rows = _nearby_together(self._scan.references)
            points = self._scan.references.take(rows, axis=0)
            return rows, cKDTree(points, balanced_tree=False, compact_nodes=False)

        self._rows, self._tree = in_background(build)

    def built(self) -> tuple[Indices, Any] | None:
        """Its rows and SciPy's tree, for any number of queries to come. None if it cannot pay."""
        if self._tree is None and len(self._scan.references) >= _FEWEST_ROWS:
            self._build()
        return None if self._tree is None else (self._rows, self._tree)

    def answer(
        self, question: Question, pending: Indices, answers: Answers, driver: Driver
    ) -> Indices:
        """Answer the pending queries. Returns those for which a scan is faster."""
        total = len(self._scan.references)
        if self._tree is None:
            self._scanned_seconds += len(pending) * self._scan.query_seconds(len(pending))
            if total < _FEWEST_ROWS or self._scanned_seconds < 4 * total * _BUILD_SECONDS:
                return pending
            self._build()
        pending = pending[_nearby_together(question.queries)]
        if isinstance(answers, Within):
            return np.sort(np.concatenate(self._within(question, pending, answers, driver)))
        count, left = question.k + question.themselves + 1, []
        while len(pending) and count <= total:
            slow, pending = self._nearest(question, pending, count, answers, driver)
            left.append(slow)
            count *= 4
        return np.sort(np.concatenate([*left, pending]))

    def _nearest(
        self, question: Question, pending: Indices, count: int, answers: Nearest, driver: Driver
    ) -> tuple[Indices, Indices]:
        """Answer the queries whose `count` nearest in the tree reach clearly past the k-th."""

        def probe(points: Reals) -> int:
            self._tree.query(points, count, p=self._metric.power)
            return count

        def search(block: Indices, points: Reals) -> Indices:
            rough, places = self._tree.query(points, count, p=self._metric.power)
            askers = np.repeat(np.arange(len(block)), count)
            distances = self._measured(points, askers, places.ravel()).reshape(places.shape)
            rows = self._rows[places]
            if question.themselves:
                distances[rows == block[:, None]] = np.inf
            answers.add(block, distances, rows)  # for those with ties, only until they are done
            tied = rough[:, -1] <= widened(rough[:, question.k + question.themselves - 1])
            return block[np.flatnonzero(tied)]

        return self._sweep(question, pending, probe, search, driver)

    def _within(
        self, question: Question, pending: Indices, answers: Within, driver: Driver
    ) -> tuple[Indices, Indices]:
        squared, p = self._metric.name == "sqeuclidean", self._metric.power
        reach = widened(min(math.sqrt(question.radius) if squared else question.radius, 1e152))

        def probe(points: Reals) -> int:
            return int(self._tree.query_ball_point(points, reach, p, return_length=True).max())

        def search(block: Indices, points: Reals) -> Indices:
            asking = cKDTree(points)
            pairs = asking.sparse_distance_matrix(self._tree, reach, p, output_type="ndarray")
            askers, places = pairs["i"].astype(np.int64), pairs["j"].astype(np.int64)
            distances, rows = self._measured(points, askers, places), self._rows[places]
            near = (distances <= question.radius) & ~(question.themselves & (rows == block[askers]))
            answers.add(block, askers[near], distances[near], rows[near])
            return block[:0]

        return self._sweep(question, pending, probe, search, driver)

    def _sweep(
        self,
        question: Question,
        pending: Indices,
        probe: Callable[[Reals], int],
        search: Callable[[Indices, Reals], Indices],
        driver: Driver,
    ) -> tuple[Indices, Indices]:
        """Returns the queries that are too slow, and those that `search` hands back.

        Among duplicates, or inside a hollow, a query can take a thousand times longer than usual.
        So `probe`, which gives the most rows found, first times a few queries of each batch.
        """
        slow, unsure = [pending[:0]], [pending[:0]]
        limit = SHARE_OF_A_SCAN * self._scan.query_seconds(len(pending))

        def as_float64(block: Indices) -> Reals:
            return checks.read_only(question.queries[block].astype(np.float64))

        def timed(block: Indices) -> tuple[float, int]:
            points = as_float64(block[:: max(len(block) // _PROBES, _PROBES)])
            start, seconds, most = time.thread_time() + _CALL_OVERHEAD, 0.0, 0
            for few in range(0, len(points), _PROBES // 4):  # even a probe can take long
                most = max(most, probe(points[few : few + _PROBES // 4]))
                seconds = max(time.thread_time() - start, 0) / len(points)
                if seconds > 2 * limit:
                    break
            return seconds, most

        def job(batch: Indices) -> Job:
            seconds, most = timed(batch) if len(batch) > _PROBES // 4 else (0, 0)
            if seconds > limit:
                slow.append(batch)
                return
            size = math.ceil(drivers.CALL_SECONDS / (seconds + (most + 1) * _PAIR_SECONDS))
            for first in range(0, len(batch), size):
                block = batch[first : first + size]
                unsure.append(search(block, as_float64(block)))
                yield len(block)

        if len(pending) > 4 * _BATCH and timed(pending)[0] > 2 * limit:
            return pending, pending[:0]
        threads = driver.threads_for(len(pending) * 1e-6, len(pending))
        batches = np.array_split(pending, threads * math.ceil(len(pending) / (threads * _BATCH)))
        driver.begin("searching", len(pending), "queries")
        driver.finish(map(job, batches), threads)
        return np.concatenate(slow), np.concatenate(unsure)

    def _measured(self, points: Points, askers: Indices, places: Indices) -> Reals:
        references, distances = checks.read_only(self._tree.data.view()), np.empty(len(places))
        self._measure(points, references, summing_order(points.shape[1]), askers, places, distances)
        return distances


def _nearby_together(points: Points) -> Indices:
    """An order, cell by cell of a coarse grid, in which a search finds more in cache."""
    if len(points) < _BATCH:
        return np.arange(len(points))
    axes = points[:, :3].T
    side, cells = min(int(2 ** (16 / len(axes))), 2**15), np.zeros(len(points), np.uint16)
    for axis in axes:
        low, high = np.sort(axis[:: len(points) // 256].astype(np.float64))[[2, -3]]
        cell = (np.clip(axis, low, high) - low) / ((high - low) or 1) * (side - 1)
        cells = cells * np.uint16(side) + cell.astype(np.uint16)
    return np.argsort(cells, kind="stable")
