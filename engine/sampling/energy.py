"""The energy and magnetisation of draws."""

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...kernels import energy as kernels
from ...kernels.lanes import LANES
from ...kernels.pages import Words, padded
from ..driver import Driver, Span
from ..memory import aligned_zeros
from ..models.machine import OFF_VALUES, BoltzmannMachine, check_inputs, check_states
from .draws import Draws
from .inputs import fold_inputs

_TERMS_PER_PART = 2**18
"""A large model's sums are cut into parts by its size, so that threads never change their bits."""

_PAGES_PER_TABLE = 32  # enough to repay the dense kernel's tables, and few enough for the cache
_VALUES_AT_ONCE = 2**24


class EnergyMeter:
    """Measures draws of a model, with one row of biases and offsets, or one for each chain."""

    def __init__(
        self, model: BoltzmannMachine, biases: NDArray[np.float64], offsets: NDArray[np.float64]
    ) -> None:
        graph, n = model._graph, model.n_units
        self._n_units, self._off = n, OFF_VALUES[model.units]
        # The kernels sum over the units that are on, and the edges that differ from all being off.
        self._all_off = (offsets - self._off * biases.sum(axis=1))[:, None]
        self._biases = np.array(biases[0] if len(biases) == 1 and biases.any() else [])
        self._drives = None
        if len(biases) > 1:
            self._drives = np.zeros((len(biases), padded(n)))
            self._drives[:, :n] = biases

        self._dense = graph.dense if n > LANES and graph.entries > n * n / 3 else None
        if self._dense is None:
            self._edges = kernels.Edges(*graph.edges)
            self._all_off -= self._off**2 * self._edges.weights.sum()
            terms = len(self._edges.weights) + n
        else:
            terms = n * n // 4
        self._page_seconds = 1.2e-9 * (terms + 50)
        self._parts = 1 + terms // _TERMS_PER_PART

    def measure(
        self, draws: Draws, driver: Driver
    ) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """Energy and magnetisation, each (chains, draws)."""
        pages, parts = draws.all_pages, self._parts
        counts = np.empty((parts, len(pages), LANES), np.int32)
        sums = np.empty((parts, len(pages), LANES))
        seconds = self._page_seconds / parts
        group = _PAGES_PER_TABLE if self._dense is not None else math.ceil(5e-4 / seconds)
        groups = -(-len(pages) // group)

        def measure_pieces(pieces: Span) -> None:
            for piece in range(*pieces):
                part, index = divmod(piece, groups)
                span = slice(index * group, (index + 1) * group)
                sums[part, span] = self._measure_part(pages[span], part, counts[part, span])

        driver.map(measure_pieces, parts * groups, seconds * min(group, len(pages)))
        # `sum` would add a lone page's parts in another order than many pages'.
        energy = draws.by_chain(sum(sums[1:], sums[0])) + self._all_off
        if self._drives is not None:
            energy -= (1 - self._off) * self._driven(self._drives, draws, driver)
        on = draws.by_chain(counts.sum(axis=0))
        return energy, (on + self._off * (self._n_units - on)) / max(self._n_units, 1)

    def _measure_part(
        self, pages: Words, part: int, counts: NDArray[np.int32]
    ) -> NDArray[np.float64]:
        def share(total: int, power: float = 1.0) -> Span:
            start, stop = (int(total * (k / self._parts) ** power) for k in (part, part + 1))
            return start, stop

        singles, pairs = np.empty(counts.shape), np.empty(counts.shape)
        kernels.sum_units(pages, self._biases, share(self._n_units), counts, singles)
        if self._dense is None:
            edges = share(len(self._edges.weights))
            kernels.sum_edges(pages, self._edges, edges, self._off < 0, pairs)
        else:
            tiles = share(pages.shape[1] // LANES, 0.5)  # rows lengthen down the triangle
            scratch = _dense_scratch(len(pages) * LANES, tiles[1])
            kernels.sum_dense(pages, self._dense, tiles, float(self._off), scratch, pairs)
        return -pairs - (1 - self._off) * singles

    def _driven(
        self, drives: NDArray[np.float64], draws: Draws, driver: Driver
    ) -> NDArray[np.float64]:
        sums = np.empty((draws.chains, draws.count))
        driver.run(
            lambda chains, span: kernels.sum_drives(
                draws.pages, draws.width, drives, sums, chains, span
            ),
            draws.chains,
            draws.count,
            1e-10 * (self._n_units + 100),
        )
        return sums


def _dense_scratch(states: int, tiles: int) -> kernels.DenseScratch:
    columns = kernels.TILE_COLUMNS
    return kernels.DenseScratch(
        aligned_zeros((LANES, columns), np.float64),
        aligned_zeros((8, 16, columns), np.float64),
        np.empty((tiles, states), np.uint32),
        aligned_zeros((states, columns), np.float64),
    )


def energy_of_states(
    model: BoltzmannMachine, values: ArrayLike, given_inputs: ArrayLike | None
) -> Any:
    """`BoltzmannMachine.energy`."""
    states, inputs = check_states(model, "states", values), check_inputs(model, given_inputs)
    if inputs is not None and states.ndim == 1:
        states = np.broadcast_to(states, (*inputs.shape[:-1], model.n_units))
    shape = states.shape[:-1]
    if inputs is not None and inputs.shape[:-1] != shape[: inputs.ndim - 1]:
        raise ValueError(
            f"inputs of shape {inputs.shape} do not match states of shape {states.shape}"
        )
    total = math.prod(shape)
    states = np.ascontiguousarray(states.reshape(total, model.n_units))
    rows = (
        None if inputs is None else inputs.reshape(math.prod(inputs.shape[:-1]), inputs.shape[-1])
    )
    biases, offsets = fold_inputs(model, rows)

    energy = np.empty(total)
    step = LANES * math.ceil(_VALUES_AT_ONCE / LANES / (model.n_units + LANES))
    with Driver() as driver:
        for first in range(0, total, step):
            chunk = slice(first, min(first + step, total))
            row = (
                np.arange(first, chunk.stop) // (total // len(biases))
                if len(biases) > 1
                else slice(1)
            )
            meter = EnergyMeter(model, biases[row], offsets[row])
            energy[chunk] = meter.measure(Draws.from_states(states[chunk], driver), driver)[0][:, 0]
    return energy.reshape(shape)[()]
