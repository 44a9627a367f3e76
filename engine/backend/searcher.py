"""The handle for nearest-neighbour searches."""

import os
import weakref

import numpy as np
from numpy.typing import ArrayLike

from ...kernels.backend.buffers import NEAREST, TYPE_CODES
from ...kernels.backend.handles import FREE, TAKEN
from ...kernels.backend.nearest import NearestJob, nearest
from .. import checks
from ..driver import Driver
from ..neighbors.index import Index, witness_step
from ..neighbors.metrics import metric_named
from ..neighbors.points import LARGEST, as_points
from .handle import Handle
from .ways import scan_way, tree_way


class Searcher(Handle):
    """References made ready for calls to `nearest`, from any number of threads.

    Args:
        references: (rows, features). Like `NearestNeighbors`, it keeps the array and not a copy.
        n_neighbors: How many each query gets.
        metric: As in `NearestNeighbors`.
        threads: How many calls can run at once, while others wait. None is one for each core.

    Attributes:
        dtype: The type that queries must have.
    """

    __module__ = "glauber.backend"

    def __init__(
        self,
        references: ArrayLike,
        n_neighbors: int = 5,
        *,
        metric: str = "euclidean",
        threads: int | None = None,
    ) -> None:
        points = as_points("references", checks.numeric_array("references", references))
        if points.ndim != 2 or not points.size:
            raise ValueError(
                f"references must have rows and features, not the shape {points.shape}"
            )
        if (k := checks.integer("n_neighbors", n_neighbors, 1)) > len(points):
            raise ValueError(f"n_neighbors = {k}, but there are only {len(points)} references")
        chosen = metric_named(metric)
        with Driver(threads) as driver:
            index = Index(points, chosen, driver, "references")
        self.dtype, step = points.dtype, witness_step(points)
        ways = [*tree_way(index, k), *(scan_way(scan, k) for scan in index.scans)]
        self._ways = [[way() for way in ways] for _ in range(driver.threads)]

        self._make_seats(NEAREST, driver.threads)
        for seat, own in enumerate(self._ways, 1):
            job = NearestJob(
                *(points, points[::step].copy(), step, TYPE_CODES[points.dtype.name], k),
                largest=LARGEST if chosen.power else float(np.finfo(float).max),
                least=float(np.nextafter(1 / LARGEST, 0)) * (chosen.name == "cosine"),
                ways=np.array([way.addresses for way in own], np.int64),
            )
            self._seat(seat, nearest, job)
        _SEARCHERS.add(self)


_SEARCHERS: weakref.WeakSet[Searcher] = weakref.WeakSet()


def _free_all_seats() -> None:
    """A forked child lacks the threads that had them. Every call sets up its scratch afresh."""
    for searcher in _SEARCHERS:
        searcher._table[1:, TAKEN] = FREE


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_free_all_seats)
