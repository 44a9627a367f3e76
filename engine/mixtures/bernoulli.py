"""EM's steps for components of independent bits."""

import functools
from typing import NamedTuple

import numpy as np

from ...kernels.learning.arrays import Order, Reals
from ...kernels.mixtures.bernoulli import BERNOULLI, GROUP, Bernoullis, Events
from ...kernels.mixtures.posterior import HARD, RAW, SOFT, Answers
from .. import memory
from ..driver import Driver
from ..learning.samples import Samples
from ..memory import rounded_up
from .passes import Passes, Shape
from .steps import Steps

_UNSEEN = 1e-12  # of a component's mass. Less is the rounding of a difference.


class Coins(NamedTuple):
    weights: Reals
    means: Reals


class _Counts(NamedTuple):
    objective: float
    masses: Reals
    ones: Reals  # (components, features)
    seen: Reals  # the same for the values that are not missing, or one column if none is

    def rates(self, otherwise: Reals) -> Reals:
        known = self.seen > _UNSEEN * self.masses[:, None]
        return np.divide(self.ones, self.seen, out=otherwise.copy(), where=known)


class BernoulliSteps(Steps[Coins]):
    """No probability comes nearer to 0 or 1 than `least`."""

    def __init__(self, samples: Samples, events: Events, least: float, driver: Driver) -> None:
        super().__init__(samples, events, driver)
        self._least, self._has_gaps = least, events.codes.max(initial=0) >= samples.width
        self._kinds = samples.width * (2 if self._has_gaps else 1)  # of events

    def centres_at(self, rows: Order) -> Reals:
        centres, (codes, starts) = np.zeros((len(rows), 2, self.samples.width)), self._rows
        for centre, row in zip(centres, rows, strict=True):
            centre.flat[codes[starts[row] : starts[row + 1]]] = 1
        return centres[:, 0] + (centres[:, 1] * self._usual if self._has_gaps else 0)

    def squared_distances(self, centres: Reals) -> Reals:
        table = self._passes_for(len(centres)).answers(self._near(centres), RAW, table=True).table
        return np.maximum(np.negative(table, out=table), 0, out=table)

    def recentred(self, centres: Reals) -> tuple[float, Reals]:
        counts = self._counts(self._near(centres), HARD)
        return max(0, -counts.objective), counts.rates(centres)

    def around(self, centres: Reals) -> Coins:
        """Each gets one more sample, of even odds: EM could never move a probability of 0."""
        _, masses, ones, seen = self._counts(self._near(centres), HARD)
        return self.bounded(Coins(masses / masses.sum(), (ones + 0.5) / (seen + 1)))

    def bounded(self, coins: Coins) -> Coins:
        return coins._replace(means=coins.means.clip(self._least, 1 - self._least))

    def step(self, parameters: Coins) -> tuple[float, Coins]:
        counts = self._counts(self._packed(parameters), SOFT)
        following = Coins(counts.masses / counts.masses.sum(), counts.rates(parameters.means))
        return counts.objective, self.bounded(following)

    def answers(self, parameters: Coins, mode: int, **wanted: bool) -> Answers:
        passes = self._passes_for(len(parameters.weights))
        return passes.answers(self._packed(self.bounded(parameters)), mode, **wanted)

    @functools.cached_property
    def _usual(self) -> Reals:
        even = np.full((1, self.samples.width), 0.5)
        return np.asarray(self.recentred(even)[1][0])

    def _passes_for(self, components: int) -> Passes:
        padded = rounded_up(components, GROUP)
        seconds = padded * (3e-9 + 1.6e-10 * len(self._rows.codes) / self.samples.count)
        return self._passes(Shape(BERNOULLI, components, 0, self._kinds * padded, seconds))

    def _scoring(self, offsets: Reals, for_zero: Reals, for_one: Reals) -> Bernoullis:
        count, width = for_zero.shape
        terms = np.zeros((rounded_up(count, GROUP), self._kinds))
        np.subtract(for_one, for_zero, out=terms[:count, :width])
        if self._has_gaps:
            np.negative(for_zero, out=terms[:count, width:])
        grouped = memory.aligned_zeros((len(terms) // GROUP, self._kinds, GROUP), float)
        grouped[:] = terms.reshape(-1, GROUP, self._kinds).mT
        return Bernoullis(offsets + for_zero.sum(axis=1), grouped)

    def _near(self, centres: Reals) -> Bernoullis:
        """Components whose log-density is minus the squared distance, over the values present."""
        return self._scoring(np.zeros(len(centres)), -(centres**2), -((1 - centres) ** 2))

    def _packed(self, coins: Coins) -> Bernoullis:
        with np.errstate(divide="ignore"):  # an empty component is never the likeliest
            offsets = np.log(coins.weights)
        return self._scoring(offsets, np.log(1 - coins.means), np.log(coins.means))

    def _counts(self, components: Bernoullis, mode: int) -> _Counts:
        count, width = len(components.offsets), self.samples.width
        objective, masses, sums = self._passes_for(count).totals(components, mode)
        sums = sums.reshape(-1, self._kinds, GROUP).mT.reshape(-1, self._kinds)[:count]
        seen = masses[:, None] - (sums[:, width:] if self._has_gaps else 0)
        return _Counts(objective, masses, sums[:, :width], seen)
