"""`exact`: the Boltzmann distribution of a small model, by enumeration."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property, reduce
from itertools import combinations
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...kernels.enumeration import Tables, lowest_energy, sum_weights
from ...kernels.lanes import LANES
from .. import memory
from ..driver import Driver, Span
from ..models.machine import BoltzmannMachine, check_model
from .target import Target

MAX_UNITS = 36

_GROUP_BITS = (8, 7, 7)  # the high, middle and low groups of units in a box
_BOXES_AT_ONCE = 64
SECONDS_PER_STATE = 1.5e-9

Reals = NDArray[np.float64]


class _Sums(NamedTuple):
    """Sums over some states, each weighted by exp(-beta * (E - lowest))."""

    lowest: float
    excess: float  # of E - lowest
    products: Reals  # of x x', where x is the state with a 1 appended

    @property
    def weight(self) -> float:
        return float(self.products[-1, -1])


class _Boxes:
    """The states of a target in boxes. The top units pick the box, and the rest vary inside it."""

    def __init__(self, target: Target) -> None:
        self.beta, self.n_units = target.beta, target.model.n_units
        self._biases, self._off = target.biases[0], target.off_value
        matrix = target.graph.matrix
        self._couplings: Reals = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
        ends = np.minimum(np.cumsum([0, *_GROUP_BITS[::-1]]), self.n_units)
        low, middle, high = (np.arange(ends[k], ends[k + 1]) for k in range(3))
        self._groups, self._top = (high, middle, low), np.arange(ends[3], self.n_units)
        self.count, self.size = 2 ** len(self._top), 2 ** int(ends[3])

        self._values = [self._states(np.arange(2 ** len(units)), units) for units in self._groups]
        self._between = [
            -np.einsum(
                "sa,ta->st",
                self._values[g],
                np.einsum("ab,tb->ta", self._block(g, h), self._values[h]),
            )
            for g, h in combinations(range(3), 2)
        ]

    def _states(self, indices: ArrayLike, units: NDArray[np.intp]) -> Reals:
        bits = np.asarray(indices)[..., None] >> np.arange(len(units)) & 1
        return np.where(bits, 1.0, self._off)

    def _block(self, g: int, h: int) -> Reals:
        return self._couplings[self._groups[g][:, None], self._groups[h]]

    def energies(self, box: int) -> Tables:
        """Without the model's offset, which could swamp the differences between states."""
        top = self._states(box, self._top)
        fields = self._biases + self._couplings[:, self._top] @ top
        high, middle, low = (
            -((values @ self._block(g, g) / 2 + fields[units]) * values).sum(axis=1)
            for g, (units, values) in enumerate(zip(self._groups, self._values, strict=True))
        )
        high -= (fields + self._biases)[self._top] @ top / 2
        high_middle, high_low, middle_low = self._between
        return Tables(high_middle + high[:, None] + middle, high_low + low, middle_low)

    def sums(self, box: int) -> _Sums:
        high_middle, high_low, middle_low = self.energies(box)
        # Under five units the lanes hold several copies of each state, and we keep the first.
        lows = high_low.shape[1]
        copies = max(1, LANES // lows)
        energies = Tables(high_middle, np.tile(high_low, copies), np.tile(middle_low, copies))
        weights = Tables(*(memory.aligned_zeros(table.shape, np.float64) for table in energies))
        lowest = lowest_energy(energies)
        excess = sum_weights(energies, lowest, self.beta, weights) / copies
        tables = (
            weights.high_middle / copies,
            weights.high_low[:, :lows],
            weights.middle_low[:, :lows],
        )

        n, values = self.n_units, self._values
        products, means = np.zeros((n + 1, n + 1)), np.zeros(n + 1)
        for (g, h), table in zip(combinations(range(3), 2), tables, strict=True):
            block = values[g].T @ np.einsum("st,bt->sb", table, values[h].T.copy())
            products[np.ix_(self._groups[g], self._groups[h])] = block
        products += products.T
        margins = tables[0].sum(axis=1), tables[0].sum(axis=0), tables[1].sum(axis=0)
        for units, states, margin in zip(self._groups, values, margins, strict=True):
            products[np.ix_(units, units)] = states.T * margin @ states
            means[units] = margin @ states
        # The top units, and the appended 1, are constant inside the box.
        fixed, constants = np.append(self._top, n), np.append(self._states(box, self._top), 1.0)
        means[fixed] = constants * margins[0].sum()
        products[fixed] = np.outer(constants, means)
        products[:, fixed] = np.outer(means, constants)
        return _Sums(lowest, excess, products)

    def merge(self, one: _Sums, other: _Sums) -> _Sums:
        low, high = (one, other) if one.lowest <= other.lowest else (other, one)
        gap = high.lowest - low.lowest
        factor = math.exp(-self.beta * gap)
        excess = low.excess + factor * (high.excess + gap * high.weight)
        return _Sums(low.lowest, excess, low.products + factor * high.products)

    def all_sums(self, driver: Driver) -> Iterator[_Sums]:
        """Each box's sums, in order and a few at a time."""
        for first in range(0, self.count, _BOXES_AT_ONCE):
            count = min(_BOXES_AT_ONCE, self.count - first)
            results: dict[int, _Sums] = {}

            def work(span: Span, first: int = first, results: dict[int, _Sums] = results) -> None:
                results.update({k: self.sums(first + k) for k in range(*span)})

            driver.map(work, count, self.size * SECONDS_PER_STATE, count * self.size)
            yield from (results[k] for k in range(count))


@dataclass(eq=False, kw_only=True)
class Exact:
    """The exact Boltzmann distribution. Logarithms are natural."""

    log_z: float
    mean_energy: float
    entropy: float
    means: Reals = field(repr=False)
    """<v_a>"""
    correlations: Reals = field(repr=False)
    """<v_a v_b> for every pair, as an array."""
    _boxes: _Boxes = field(repr=False)
    _sums: _Sums = field(repr=False)
    _threads: int = field(repr=False)

    @cached_property
    def probabilities(self) -> Reals:
        """Of each state, computed on first use. Unit `a` is on where bit `a` of the index is 1."""
        boxes, sums = self._boxes, self._sums
        what = f"the probabilities of {boxes.n_units} units' states"
        memory.require(
            8 * 2**boxes.n_units, what, "use log_z with model.energy for the states you need"
        )
        result = np.empty((boxes.count, boxes.size))

        def work(span: Span) -> None:
            for box in range(*span):
                high_middle, high_low, middle_low = boxes.energies(box)
                energy = high_low[:, None] + middle_low + high_middle[:, :, None]
                result[box] = np.exp(-boxes.beta * (energy.ravel() - sums.lowest)) / sums.weight

        with Driver(self._threads) as driver:
            driver.map(work, boxes.count, 1e-8 * boxes.size)
        return result.ravel()


def exact(
    model: BoltzmannMachine,
    *,
    beta: float = 1.0,
    inputs: ArrayLike | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Exact:
    """Sum over every state of a model of at most 36 units, in constant memory.

    `inputs` is one vector. `threads` and `progress` are as in `sample`.
    """
    if (n := check_model(model).n_units) > MAX_UNITS:
        raise ValueError(
            f"exact visits all 2**n states, so it takes at most {MAX_UNITS} units, "
            f"and this model has {n:,}: use sample"
        )
    target = Target.for_one_input(model, beta, inputs)
    with Driver(threads, progress) as driver:
        driver.begin("enumerating", 2**n, "states")
        return enumerate_states(target, driver)


def enumerate_states(target: Target, driver: Driver) -> Exact:
    n, boxes = target.model.n_units, _Boxes(target)
    sums = reduce(boxes.merge, boxes.all_sums(driver))
    lowest, excess = sums.lowest + float(target.offsets[0]), sums.excess / sums.weight
    moments = sums.products / sums.weight
    return Exact(
        log_z=math.log(sums.weight) - target.beta * lowest,
        mean_energy=lowest + excess,
        entropy=math.log(sums.weight) + target.beta * excess,
        means=moments[n, :n],
        correlations=moments[:n, :n],
        _boxes=boxes,
        _sums=sums,
        _threads=driver.threads,
    )
