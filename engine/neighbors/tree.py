"""Searching few dimensions with SciPy's k-d tree, which only proposes: the kernels decide."""

import math
from typing import Any

import numpy as np
from scipy.spatial import cKDTree

from ...kernels.neighbors.encode import Reals
from ...kernels.neighbors.exact import Points, summing_order
from ...kernels.neighbors.settle import measurer
from .. import checks
from ..driver import Driver, Span, in_background
from .answers import Answers, Indices, Nearest, Question, Within
from .metrics import Metric

METRICS = "euclidean", "sqeuclidean", "manhattan"

ROWS_PER_CANDIDATE = 100
"""A scan covers about this many rows while the tree finds one candidate."""

_UNSORTED_GAIN = 8
"""How much faster the tree lists the rows within a radius than it ranks the nearest."""


def suits(references: Points, metric: Metric) -> bool:
    """Whether a tree beats a scan. Its cost grows about twofold with each dimension."""
    count, width = references.shape
    return metric.name in METRICS and width <= 8 and count >= max(2000, 3**width * 50)


class Tree:
    def __init__(self, references: Points, metric: Metric) -> None:
        self._tree = in_background(
            lambda: cKDTree(references, balanced_tree=False, compact_nodes=False, copy_data=True)
        )
        self._references, self._metric = checks.read_only(self._tree.data.view()), metric
        self._measure, self._most = measurer(metric.distance), len(references) / ROWS_PER_CANDIDATE

    def answer(
        self, question: Question, pending: Indices, answers: Answers, driver: Driver
    ) -> Indices:
        """Answer the pending queries. Returns those with too many candidates for a tree."""
        pending = pending[_nearby_together(question.queries)]
        if isinstance(answers, Within):
            return np.sort(self._within(question, pending, answers, driver))
        count = question.k + question.themselves + 1
        while len(pending) and count <= self._most:
            pending = self._nearest(question, pending, count, answers, driver)
            count *= 4
        return np.sort(pending)

    def _nearest(
        self, question: Question, pending: Indices, count: int, answers: Nearest, driver: Driver
    ) -> Indices:
        """Answer the queries whose `count` nearest in the tree reach clearly past the k-th."""
        done = np.zeros(len(pending), bool)

        def work(span: Span) -> None:
            block = pending[slice(*span)]
            points = _as_float64(question.queries[block])
            rough, rows = map(np.asarray, self._tree.query(points, count, p=self._metric.power))
            limit = _widened(rough[:, question.k + question.themselves - 1])
            done[slice(*span)] = rough[:, -1] > limit
            askers = np.repeat(np.arange(len(block)), count)
            distances = self._measured(points, askers, rows.ravel()).reshape(rows.shape)
            if question.themselves:
                distances[rows == block[:, None]] = np.inf
            answers.add(block, distances, rows)  # those not done are overwritten later

        driver.begin("searching", len(pending), "queries")
        driver.map(work, len(pending), self._seconds(count), len(pending))
        return pending[~done]

    def _within(
        self, question: Question, pending: Indices, answers: Within, driver: Driver
    ) -> Indices:
        squared, p = self._metric.name == "sqeuclidean", self._metric.power
        reach = _widened(min(math.sqrt(question.radius) if squared else question.radius, 1e152))
        sample = _as_float64(question.queries[pending[:: len(pending) // 32 + 1]])
        usual = float(np.mean(self._tree.query_ball_point(sample, reach, p, return_length=True)))
        if usual > self._most * _UNSORTED_GAIN:
            return pending

        def work(span: Span) -> None:
            block = pending[slice(*span)]
            points = _as_float64(question.queries[block])
            pairs = cKDTree(points).sparse_distance_matrix(
                self._tree, reach, p, output_type="ndarray"
            )
            askers, rows = pairs["i"].astype(np.int64), pairs["j"].astype(np.int64)
            distances = self._measured(points, askers, rows)
            near = (distances <= question.radius) & ~(question.themselves & (rows == block[askers]))
            answers.add(block, askers[near], distances[near], rows[near])

        driver.begin("searching", len(pending), "queries")
        driver.map(work, len(pending), self._seconds(usual / _UNSORTED_GAIN), len(pending))
        return pending[:0]

    def _measured(self, points: Points, askers: Indices, rows: Indices) -> Reals:
        distances, order = np.empty(len(rows)), summing_order(points.shape[1])
        self._measure(points, self._references, order, askers, rows, distances)
        return distances

    def _seconds(self, candidates: float) -> float:
        return float(2e-8 * (candidates + 8) * 2 ** self._references.shape[1])


def _as_float64(points: Points) -> Reals:
    return checks.read_only(points.astype(np.float64))


def _widened(distance: Any) -> Any:
    """Past the reach of the tree's own rounding and underflow."""
    return distance * (1 + 1e-9) + 1e-155


def _nearby_together(points: Points) -> Indices:
    """An order, cell by cell of a coarse grid, in which queries find the tree's nodes in cache."""
    if len(points) < 1000:
        return np.arange(len(points))
    axes = points[:, :3].T
    side, cells = int(2 ** (16 / len(axes))), np.zeros(len(points), np.uint16)
    for axis in axes:
        low, high = np.quantile(axis[:: len(points) // 256].astype(np.float64), [0.01, 0.99])
        cell = (np.clip(axis, low, high) - low) / ((high - low) or 1) * (side - 1)
        cells = cells * np.uint16(side - (side == 2**16)) + cell.astype(np.uint16)
    return np.argsort(cells, kind="stable")
