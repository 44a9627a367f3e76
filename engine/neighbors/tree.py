"""Searching few dimensions with SciPy's k-d tree, which only proposes: the kernels decide."""

import numpy as np
from scipy.spatial import cKDTree

from ...kernels.neighbors.exact import Points, summing_order
from ...kernels.neighbors.settle import measurer
from .. import checks
from ..driver import Driver, Span
from .answers import Answers, Indices, Question
from .metrics import Metric

METRICS = "euclidean", "sqeuclidean", "manhattan"

ROWS_PER_CANDIDATE = 500
"""A scan covers about this many rows while the tree finds one candidate."""

_ROUNDING = 1e-9
_UNDERFLOW = 1e-155


def suits(references: Points, metric: Metric) -> bool:
    """Whether a tree beats a scan. Its cost grows about twofold with each dimension."""
    count, width = references.shape
    return metric.name in METRICS and width <= 8 and count >= 2 ** (width + 11)


class Tree:
    def __init__(self, references: Points, metric: Metric) -> None:
        self._tree = cKDTree(references, balanced_tree=False, compact_nodes=False, copy_data=True)
        self._references, self._metric = checks.read_only(self._tree.data.view()), metric

    def answer(
        self, question: Question, pending: Indices, answers: Answers, driver: Driver
    ) -> Indices:
        """Answer the pending queries. Returns those with too many candidates for a tree."""
        count = question.k + 1 + question.themselves if question.k else 16
        pending = pending[_nearby_together(question.queries)]
        while len(pending) and count <= len(self._references) / ROWS_PER_CANDIDATE:
            pending = self._try(question, pending, count, answers, driver)
            count *= 4
        return np.sort(pending)

    def _try(
        self, question: Question, pending: Indices, count: int, answers: Answers, driver: Driver
    ) -> Indices:
        """Answer the queries whose `count` nearest in the tree reach clearly past their answer."""
        done, width = np.zeros(len(pending), bool), self._references.shape[1]
        root = np.sqrt if self._metric.name == "sqeuclidean" else np.asarray
        reach = float(root(question.radius)) * (1 + _ROUNDING) + _UNDERFLOW
        measure, order = measurer(self._metric.distance), summing_order(width)

        def work(span: Span) -> None:
            block = pending[slice(*span)]
            points = checks.read_only(question.queries[block].astype(np.float64))
            rough, rows = self._tree.query(
                points, count, p=self._metric.power, distance_upper_bound=reach
            )
            limit = rough[:, question.k - 1 + question.themselves] if question.k else reach
            done[slice(*span)] = clear = rough[:, -1] > limit * (1 + _ROUNDING) + _UNDERFLOW
            measure(points, self._references, order, rows, distances := rough)
            if question.themselves:
                distances[rows == block[:, None]] = np.inf
            answers.add(block[clear], distances[clear], rows[clear])

        driver.begin("searching", len(pending), "queries")
        driver.map(work, len(pending), 2e-8 * (count + 8) * 2**width, len(pending))
        return pending[~done]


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
