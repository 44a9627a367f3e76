"""What `temper` found at each temperature."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

from ..sampling.run import Run

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Reals: TypeAlias = NDArray[np.float64]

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
    overlaps: Reals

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
        return self._each(lambda run, _: _jackknife(run.energy / self._n, [1], lambda mean: mean))

    @cached_property
    def specific_heat(self) -> Estimate:
        """beta^2 Var(E) / n."""
        return self._each(lambda run, _: _variance(run.beta * run.energy, 1 / self._n))

    @cached_property
    def susceptibility(self) -> Estimate:
        """beta n Var(m), or with |m| for m if flipping every unit keeps the energy."""
        target = self.runs[0]._target
        fold = np.abs if target.is_symmetric.all() and not target.clamped.size else np.asarray
        return self._each(lambda run, _: _variance(fold(_in_spins(run)), run.beta * self._n))

    @cached_property
    def binder(self) -> Estimate:
        """1 - <m^4> / (3 <m^2>^2)."""
        return self._each(lambda run, _: _binder(_in_spins(run)))

    @cached_property
    def overlap(self) -> Estimate:
        """<q^2>, the spin glass order parameter."""
        return self._each(lambda _, q: _jackknife(q, [2], lambda square: square))

    @cached_property
    def overlap_binder(self) -> Estimate:
        """1 - <q^4> / (3 <q^2>^2)."""
        return self._each(lambda _, q: _binder(q))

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

    def _each(self, estimate: Callable[[Run, Reals], tuple[float, float]]) -> Estimate:
        if self.runs[0]._target.chains_differ:
            raise ValueError("chains with different inputs have no observables in common")
        return Estimate(*np.array(list(map(estimate, self.runs, self.overlaps))).T)


def _in_spins(run: Run) -> Reals:
    return run.magnetization if run.model.units == "spin" else 2 * run.magnetization - 1


def _variance(trace: Reals, factor: float) -> tuple[float, float]:
    centred = trace - trace.mean() if trace.size else trace
    return _jackknife(centred, [1, 2], lambda mean, square: factor * (square - mean**2))


def _binder(trace: Reals) -> tuple[float, float]:
    return _jackknife(trace, [2, 4], lambda square, fourth: 1 - fourth / (3 * square**2))


def _jackknife(
    trace: Reals, powers: list[int], formula: Callable[..., Reals]
) -> tuple[float, float]:
    """A function of the means of a trace's powers, and its error from leaving out each chain."""
    if not trace.size:
        return math.nan, math.nan
    chains, draws = trace.shape
    stretches = min(draws, -(-_FEWEST_BLOCKS // chains))
    starts = np.arange(stretches) * draws // stretches
    counts = np.tile(np.diff(starts, append=draws), chains)
    terms = {1: trace, 2: trace**2, 4: (trace**2) ** 2}
    sums = np.array([np.add.reduceat(terms[power], starts, axis=1).ravel() for power in powers])
    totals = sums.sum(axis=1, keepdims=True)
    with np.errstate(divide="ignore", invalid="ignore"):
        without = formula(*(totals - sums) / (trace.size - counts))
        return formula(*totals / trace.size).item(), math.sqrt((len(counts) - 1) * without.var())
