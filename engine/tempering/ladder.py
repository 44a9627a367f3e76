"""What `temper` found at each temperature."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..sampling.pieces import Readable, pieces
from ..sampling.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Reals: TypeAlias = NDArray[np.float64]
Change: TypeAlias = Callable[[Reals], Reals]  # of each value of a trace

_FEWEST_BLOCKS = 16  # for a jackknife. Fewer chains are cut into stretches.


class Estimate(NamedTuple):
    """A value for each temperature, and its standard error."""

    value: Reals
    error: Reals


@dataclass(frozen=True, eq=False, repr=False)
class Ladder:
    """Every temperature of a tempered run, from the hottest.

    Below, m is the mean of the n units and q the overlap, both with units counted as -1 or +1.

    Attributes:
        runs: One for each temperature.
        swap_rates: The share of offered swaps that each pair of neighbours made.
        round_trips: How often a state went from the hottest rung to the coldest and back.
        overlaps: (temperatures, chains // 2, draws): the mean product of the units of chains 2k
            and 2k + 1.
    """

    runs: list[Run]
    swap_rates: Reals
    round_trips: int
    _overlaps: Readable

    @property
    def overlaps(self) -> Reals:
        return np.asarray(self._overlaps)

    @property
    def betas(self) -> Reals:
        return np.array([run.beta for run in self.runs])

    @property
    def final(self) -> NDArray[np.int8]:
        """(temperatures, chains, units). Pass it as `initial`, with these `betas`, to go on."""
        return np.array([run.final for run in self.runs])

    @cached_property
    def energy(self) -> Estimate:
        """<E> / n."""
        return self._each(
            lambda run, _: _jackknife(run._energy, np.asarray, [1], lambda e: e / self._n)
        )

    @cached_property
    def specific_heat(self) -> Estimate:
        """beta^2 Var(E) / n."""
        return self._each(
            lambda run, _: _variance(run._energy, lambda e: run.beta * e, 1 / self._n)
        )

    @cached_property
    def susceptibility(self) -> Estimate:
        """beta n Var(m), or with |m| for m if flipping every unit keeps the energy."""
        target = self.runs[0]._target
        fold = np.abs if target.is_symmetric.all() and not target.clamped.size else np.asarray
        return self._each(
            lambda run, _: _variance(
                run._magnetization, lambda m: fold(self._in_spins(m)), run.beta * self._n
            )
        )

    @cached_property
    def binder(self) -> Estimate:
        """1 - <m^4> / (3 <m^2>^2)."""
        return self._each(lambda run, _: _binder(run._magnetization, self._in_spins))

    @cached_property
    def overlap(self) -> Estimate:
        """<q^2>, the spin glass order parameter."""
        return self._each(
            lambda _, rung: _jackknife(self._overlaps[rung], np.asarray, [2], lambda q2: q2)
        )

    @cached_property
    def overlap_binder(self) -> Estimate:
        """1 - <q^4> / (3 <q^2>^2)."""
        return self._each(lambda _, rung: _binder(self._overlaps[rung], np.asarray))

    def observables(self) -> dict[str, Estimate]:
        names = "energy specific_heat susceptibility binder overlap overlap_binder"
        return {name: getattr(self, name) for name in names.split()}

    def plot(self) -> "Figure":
        """A matplotlib figure of the observables against beta."""
        from matplotlib import pyplot

        from ..plots import draw_ladder

        return draw_ladder(self, pyplot.figure())

    def __repr__(self) -> str:
        betas = self.betas
        return (
            f"<Ladder: {len(betas):,} temperatures from beta {betas[0]:g} to {betas[-1]:g}, "
            f"{self.round_trips:,} round trips>"
        )

    @property
    def _n(self) -> int:
        return max(self.runs[0].model.n_units, 1)

    def _each(self, estimate: Callable[[Run, int], tuple[float, float]]) -> Estimate:
        if self.runs[0]._target.chains_differ:
            raise ValueError("chains with different inputs have no observables in common")
        return Estimate(*np.array([estimate(run, rung) for rung, run in enumerate(self.runs)]).T)

    def _in_spins(self, magnetization: Reals) -> Reals:
        return magnetization if self.runs[0].model.units == "spin" else 2 * magnetization - 1


def _variance(trace: Readable, change: Change, factor: float) -> tuple[float, float]:
    centre = change(trace[:, -1]).mean() if trace.shape[1] else 0  # or the squares could cancel
    return _jackknife(
        trace, lambda x: change(x) - centre, [1, 2], lambda x, square: factor * (square - x**2)
    )


def _binder(trace: Readable, change: Change) -> tuple[float, float]:
    return _jackknife(trace, change, [2, 4], lambda square, fourth: 1 - fourth / (3 * square**2))


def _jackknife(
    trace: Readable, change: Change, powers: list[int], formula: Callable[..., Reals]
) -> tuple[float, float]:
    """A function of the means of a trace's powers, and its error from leaving out each chain."""
    chains, draws = trace.shape
    if not (size := chains * draws):
        return math.nan, math.nan
    stretches = min(draws, -(-_FEWEST_BLOCKS // chains))
    bounds = [stretch * draws // stretches for stretch in range(stretches + 1)]
    sums = np.zeros((len(powers), chains, stretches))
    for stretch, (first, last) in enumerate(pairwise(bounds)):
        for rows, span in pieces(chains, first, last):
            values = change(np.ascontiguousarray(trace[rows, span]))
            for own, power in zip(sums, powers, strict=True):
                own[rows, stretch] += (values if power == 1 else (values**2) ** (power // 2)).sum(1)
    blocks, counts = sums.reshape(len(powers), -1), np.tile(np.diff(bounds), chains)
    totals = blocks.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        without = formula(*(totals - blocks) / (size - counts))
        return formula(*totals / size).item(), math.sqrt((len(counts) - 1) * without.var())
