"""First and second moments, from exact counts of the units that are on."""

import numpy as np
import scipy.sparse
from numpy.typing import NDArray

from ...kernels import moments as kernels
from .. import memory
from ..driver import Driver
from ..models.couplings import Matrix
from ..models.machine import OFF_VALUES, BoltzmannMachine
from .draws import Draws

_PAGES_AT_ONCE = 256


class Moments:
    """Counts for every pair of a dense model, and for the edges of a sparse one.

    The number of states ends `counts`, so that adding those arrays pools their draws.
    """

    def __init__(self, model: BoltzmannMachine) -> None:
        n = model.n_units
        self._model = model
        self._is_dense = model._graph.dense is not None
        if self._is_dense:
            memory.require(32 * n * n, "the correlations", "pass the couplings as a sparse matrix")
            self.counts = np.zeros(n * n + 1, np.int64)
        else:
            # Each unit paired with itself, then the edges.
            units = np.arange(n, dtype=np.uint32)
            self._pairs = [np.concatenate([units, ends]) for ends in model._graph.edges[:2]]
            self.counts = np.zeros(len(self._pairs[0]) + 1, np.int64)

    @property
    def _counts(self) -> NDArray[np.int64]:
        n = self._model.n_units
        return self.counts[:-1].reshape(n, n) if self._is_dense else self.counts[:-1]

    @property
    def _states(self) -> int:
        return int(self.counts[-1])

    def add(self, draws: Draws, driver: Driver) -> None:
        self.counts[-1] += draws.chains * draws.count
        for first in range(0, len(draws.all_pages), _PAGES_AT_ONCE):
            self._count(draws.all_pages[first : first + _PAGES_AT_ONCE], driver)

    def _count(self, pages: NDArray[np.uint32], driver: Driver) -> None:
        counts = self._counts
        if self._is_dense:
            seconds = 2e-11 * len(counts) * (len(pages) + 30)
            driver.map(
                lambda rows: kernels.count_all_pairs(pages, counts, rows), len(counts), seconds
            )
        else:
            first, second = self._pairs
            driver.map(
                lambda span: kernels.count_pairs(pages, first, second, counts, span),
                len(counts),
                6e-10 * len(pages),
            )

    def means(self) -> NDArray[np.float64]:
        off = OFF_VALUES[self._model.units]
        return (off * self._states + (1 - off) * self._on_counts()) / self._states

    def correlations(self) -> Matrix:
        on, n = self._on_counts(), self._model.n_units
        if self._is_dense:
            return self._products(self._counts + np.tril(self._counts, -1).T, on[:, None] + on)
        first, second = (ends[n:] for ends in self._pairs)
        values = self._products(self._counts[n:], on[first] + on[second])
        ends = np.concatenate([first, second]), np.concatenate([second, first])
        return scipy.sparse.csr_array((np.tile(values, 2), ends), shape=(n, n))

    def _on_counts(self) -> NDArray[np.int64]:
        return self._counts.diagonal() if self._is_dense else self._counts[: self._model.n_units]

    def _products(
        self, both_on: NDArray[np.int64], each_on: NDArray[np.int64]
    ) -> NDArray[np.float64]:
        if self._model.units == "binary":
            return both_on / self._states
        differing = each_on - 2 * both_on
        return np.asarray((self._states - 2 * differing) / self._states)
