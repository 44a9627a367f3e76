"""What a search asks for, and where its answers gather."""

import threading
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from ...kernels.neighbors.encode import Reals
from ...kernels.neighbors.exact import Points
from ...kernels.neighbors.order import sort_neighbors
from .. import memory
from ..driver import Driver

Indices: TypeAlias = NDArray[np.int64]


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
        sort_neighbors(distances.reshape(-1), rows.reshape(-1), edges, (0, len(queries)))
        k = self.rows.shape[1]
        self.distances[queries], self.rows[queries] = distances[:, :k], rows[:, :k]


class Within:
    """All neighbours within the radius. After `gather`, query i has `edges[i]:edges[i + 1]`."""

    def __init__(self, question: Question) -> None:
        self._radius = question.radius
        self._counts = np.zeros(len(question.queries), np.int64)
        self._pieces: list[tuple[Indices, Indices, Reals, Indices]] = []
        self._held, self._checked, self._lock = 0, 2**20, threading.Lock()

    def add(self, queries: Indices, distances: Reals, rows: Indices) -> None:
        """Take those of each query's candidates that are within the radius."""
        near = distances <= self._radius
        piece = queries, near.sum(axis=1), distances[near], rows[near]
        with self._lock:
            self._pieces.append(piece)
            self._held += len(piece[-1])
            if self._held > self._checked:
                self._checked = self._held * 5 // 4
                what = f"the first {self._held:,} neighbours found"
                memory.require(24 * self._held, what, "use a smaller radius, or search in batches")

    def forget(self, queries: Indices) -> None:
        """Drop what has been found for queries that another scan will answer afresh."""
        wanted = np.ones(len(self._counts), bool)
        wanted[queries] = False
        for index, (owners, counts, distances, rows) in enumerate(self._pieces):
            if not (kept := wanted[owners]).all():
                each = np.repeat(kept, counts)
                self._pieces[index] = owners[kept], counts[kept], distances[each], rows[each]

    def gather(self, driver: Driver) -> None:
        for owners, counts, *_ in self._pieces:
            self._counts[owners] += counts
        self.edges = np.concatenate([[0], np.cumsum(self._counts)])
        self.distances, self.rows = np.empty(self.edges[-1]), np.empty(self.edges[-1], np.int64)
        filled = self.edges[:-1].copy()
        while self._pieces:
            owners, counts, distances, rows = self._pieces.pop()
            shifts = filled[owners] - (np.cumsum(counts) - counts)
            places = np.repeat(shifts, counts) + np.arange(len(rows))
            self.distances[places], self.rows[places] = distances, rows
            filled[owners] += counts
        driver.map(
            lambda span: sort_neighbors(self.distances, self.rows, self.edges, span),
            len(self._counts),
            1e-7 * (1 + self._counts.mean()),
        )


Answers: TypeAlias = Nearest | Within
