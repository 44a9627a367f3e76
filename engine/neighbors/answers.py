"""What a search asks for, and where its answers gather."""

import threading
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from ...kernels.neighbors.encode import Reals
from ...kernels.neighbors.exact import Points
from ...kernels.neighbors.order import Indices as Indices
from ...kernels.neighbors.order import deal, sort_neighbors
from .. import memory
from ..driver import Driver


@dataclass(frozen=True)
class Question:
    queries: Points
    k: int
    """How many neighbours each query wants, or 0 for all within the radius."""
    radius: float
    themselves: bool
    """Whether the queries are the references, so that query i must pass over row i."""


class Nearest:
    """The k nearest of each query, in order."""

    def __init__(self, question: Question) -> None:
        shape = len(question.queries), question.k
        what = f"{shape[1]:,} neighbours for each of {shape[0]:,} queries"
        memory.require(16 * shape[0] * shape[1], what, "search in batches")
        self.distances, self.rows = np.empty(shape), np.empty(shape, np.int64)

    def add(self, queries: Indices, distances: Reals, rows: Indices) -> None:
        """Take the best k of each query's candidates. The arrays are sorted in place."""
        edges = np.arange(len(queries) + 1) * rows.shape[1]
        _sort(distances.reshape(-1), rows.reshape(-1), edges)
        k = self.rows.shape[1]
        self.distances[queries], self.rows[queries] = distances[:, :k], rows[:, :k]


class Within:
    """All neighbours within the radius. After `gather`, query i has `edges[i]:edges[i + 1]`."""

    def __init__(self, question: Question) -> None:
        self._counts = np.zeros(len(question.queries), np.int64)
        self._pieces: list[tuple[Indices, Reals, Indices]] = []
        self._held, self._checked, self._lock = 0, 0, threading.Lock()

    def add(self, block: Indices, askers: Indices, distances: Reals, rows: Indices) -> None:
        """Take neighbours, in any order. `askers` says whose they are, as places in `block`."""
        piece, counts = (block[askers], distances, rows), np.bincount(askers, minlength=len(block))
        with self._lock:
            self._pieces.append(piece)
            self._counts[block] += counts
            self._held += len(rows)
            if self._held > self._checked:
                self._checked = self._held * 9 // 8
                what = f"sorting the {self._held:,} neighbours found so far"
                memory.require(24 * self._held, what, "use a smaller radius, or search in batches")

    def forget(self, queries: Indices) -> None:
        """Drop what has been found for queries that another scan will answer afresh."""
        self._counts[queries] = 0
        for index, (askers, distances, rows) in enumerate(self._pieces):
            if not (kept := self._counts[askers] > 0).all():
                self._pieces[index] = askers[kept], distances[kept], rows[kept]

    def gather(self, driver: Driver) -> None:
        self.edges = np.concatenate([[0], np.cumsum(self._counts)])
        self.distances, self.rows = np.empty(self.edges[-1]), np.empty(self.edges[-1], np.int64)
        ends = self.edges[:-1].copy()
        while self._pieces:
            deal(*self._pieces.pop(), ends, (self.distances, self.rows))
        driver.map(
            lambda span: _sort(self.distances, self.rows, self.edges[span[0] : span[1] + 1]),
            len(self._counts),
            3e-8 * (1 + self._counts.mean()),
        )


Answers: TypeAlias = Nearest | Within


def _sort(distances: Reals, rows: Indices, edges: Indices) -> None:
    size = int(np.diff(edges).max(initial=0)) + 1
    sort_neighbors(distances, rows, edges, np.empty(size), *np.empty((2, size), np.int64))
