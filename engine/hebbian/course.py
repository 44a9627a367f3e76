"""Sets a network's rates, watches for unbounded growth, and decides when it has settled."""

import math
from typing import NamedTuple

import numpy as np

from ...kernels import hebbian as rules
from ...kernels.learning.arrays import Reals
from ..driver import Driver, Span
from ..errors import ConvergenceError
from ..learning.moments import Moments, Units
from ..learning.samples import Samples, too_large
from ..learning.visits import visits
from .axes import misses_of, straighten
from .cells import Population, Wiring

_FIRST_STRETCH = 256  # samples, before the rates are first set again
_FIRST_RUN = 4096
_MOST_SAMPLES = 2**26
_MOST_EPOCHS = 256
_GROWTH = 1e6
_RAREST = 100  # windows
_STILL = 1e-2  # of the way that the weights have come
_RESIDUAL = 3e-3  # of an eigenvalue
_CREEPING = 0.05  # the share of outputs that may move on, as those between stripes do
_CHEAP = 2**26  # updates of a weight
_MOST_SLACK = 6
_UNRESOLVED = 1e-15  # of the whole variance
_NO_VARIANCE = 1e-20  # of the whole


class Inputs(NamedTuple):
    mean: Reals  # zeros where the rule does not centre
    energy: float  # the mean squared length, once that is taken off

    @classmethod
    def of(cls, moments: Moments, centred: bool, samples: Samples) -> "Inputs":
        scale, shift = np.ones((2, samples.width))
        energy, _ = moments.fill(Units(centred, True, 0.0), scale, shift, samples)
        if energy < 0.5 and 0 < np.abs(samples.X).max() < 1e-100:  # it was not scaled to 1
            raise ValueError("X holds values so small that their squares vanish: rescale the data")
        return cls(0 - shift / scale, energy / float(scale[0]) ** 2)


class Learnt(NamedTuple):
    weights: Reals
    thresholds: Reals
    powers: Reals  # each output's recent mean square
    steps: int
    start: float  # the size of the weights before any learning


class Course:
    """With no `rate`, each output's is a falling *gain*, divided by a scale of its own."""

    def __init__(
        self,
        samples: Samples,
        inputs: Inputs,
        wiring: Wiring,
        rate: float | None,
        learnt: Learnt,
        driver: Driver,
    ) -> None:
        self._samples, self._inputs, self._wiring, self._rate = samples, inputs, wiring, rate
        self._driver, self._start = driver, learnt.start
        self._powers, self._steps = learnt.powers, learnt.steps
        self._cells = Population(samples, wiring, *learnt[:2], inputs.mean)
        self._is_sanger = wiring.rule.kind == rules.SANGER
        reach = 1.0 if wiring.lateral is None else abs(wiring.lateral).sum(axis=1).max()
        self._stiffness = inputs.energy * reach

    @property
    def learnt(self) -> Learnt:
        weights, thresholds = self._cells.weights, self._cells.state[:, rules.THRESHOLD]
        return Learnt(weights.copy(), thresholds.copy(), self._powers, self._steps, self._start)

    def run(self, epochs: Span, seed: int, ending: bool) -> Reals:
        """Gives each output's mean square. An automatic rate falls to zero in an `ending` run."""
        start, end = (epoch * self._samples.count for epoch in epochs)
        first, squares = start, np.zeros_like(self._powers)
        while first < end:  # the scales are set again whenever the samples seen have doubled
            last = min(end, first + max(_FIRST_STRETCH, self._steps))
            self._cells.state[:, rules.DIVISOR] = self._scales()
            stretch = np.zeros_like(squares)
            for at, count, order in visits(self._samples.count, seed, first, last):
                gains = self._gains(count, ending)
                if ending and self._rate is None:
                    gains *= np.arange(end - at, end - at - count, -1) * (2 / (end - start))
                stretch += self._cells.learn(order, gains, self._driver)
                self._steps += count
                self._watch(stretch)
            kept = math.exp(-(last - first) / (8 + self._steps / 32))
            self._powers = kept * self._powers + (1 - kept) * stretch / (last - first)
            first, squares = last, squares + stretch
        if self._rate is None and self._wiring.finds_axes and end > start:
            straighten(self._cells.weights, self._is_sanger)
        squares /= max(1, end - start)
        self._watch_selectivity(squares)
        return squares

    def settle(self, seed: int) -> int:
        """Make ever longer runs, until more would change little. Gives the epochs in all."""
        count, weights = self._samples.count, self._cells.weights
        origin, done, moved, powers = weights.copy(), 0, math.inf, self._powers
        while done * count < _MOST_SAMPLES or done < _MOST_EPOCHS:
            before, epochs = weights.copy(), (done, max(2 * done, -(-_FIRST_RUN // count)))
            earlier = moved, powers
            powers, done = self.run(epochs, seed, True), epochs[1]
            moved = float(np.linalg.norm(weights - before))
            # Near ties and heavy tails make the last digits cost far more than they are worth.
            work = min(done * count * (100 + weights.size) / _CHEAP, done / 8)
            slack = min(_MOST_SLACK, math.sqrt(max(1, work)))
            if self._rate is not None:  # they never stop, but no longer head anywhere
                least = _NO_VARIANCE * powers.max()
                steady = np.allclose(powers, earlier[1], _STILL * slack, least)
                settled = epochs[0] > 0 and steady and moved <= earlier[0]
            elif self._wiring.finds_axes:
                settled = self._is_at_axes(_RESIDUAL * slack)
            else:
                last, whole = (self._effect(weights - then) for then in (before, origin))
                settled = bool(np.mean(last > _STILL * slack * whole) < _CREEPING)
            if settled:
                return done
        raise ConvergenceError(
            f"the weights had not settled after {done:,} epochs. Give a number of epochs to take "
            "them as they are then"
        )

    def _effect(self, change: Reals) -> Reals:
        """How much a change of weights alters the way that each output tells samples apart."""
        some = self._samples.thinned(256).dense()
        return np.asarray(np.linalg.norm((some - some.mean(0, float)) @ change.T, axis=0))

    def _scales(self) -> Reals | float:
        """An axis of little variance would take for ever at the rate that suits the first."""
        scales = self._powers if self._wiring.finds_axes else self._stiffness
        return scales + _NO_VARIANCE * self._inputs.energy + 1e-300

    def _gains(self, count: int, ending: bool) -> Reals:
        if self._rate is not None:
            return np.full(count, self._rate)
        seen = np.arange(self._steps, self._steps + count, dtype=float)
        if self._wiring.finds_axes:
            return 20 / (400 + seen)
        rule = self._wiring.rule
        most = rule.follow / 8 if rule.kind == rules.BCM else 1e-3  # or its threshold would lag
        return np.minimum(most, (10 if ending else 1) / np.sqrt(1 + seen))

    def _watch(self, squares: Reals) -> None:
        kind, largest = self._wiring.rule.kind, np.abs(self._cells.weights).max()
        if kind == rules.BCM:  # its weights go as 1 / |u|, and its outputs have no units
            is_held = self._cells.state[:, rules.THRESHOLD].max() < _GROWTH**2
        else:
            is_held = largest < _GROWTH * max(1, self._start)
        if (is_held or self._wiring.rule.bounded) and np.isfinite([largest, *squares]).all():
            return
        if self._wiring.rule.bounded:
            raise too_large(self._samples)
        if self._rate is None:
            cure = "Set bounds"
        elif kind in (rules.HEBB, rules.COVARIANCE):
            cure = "Nothing in this rule holds them: set bounds, or use learning_rate='auto'"
        else:
            cure = f"learning_rate={self._rate:.3g} is too high here, and 'auto' needs no tuning"
        raise ConvergenceError(
            f"the weights grew without bound, and were left as they were. {cure}"
        )

    def _watch_selectivity(self, squares: Reals) -> None:
        """At rest, a BCM output's mean square is about the samples for each one that it answers."""
        rule = self._wiring.rule
        is_free = rule.kind == rules.BCM and self._rate is None and not rule.bounded
        if is_free and squares.max() * rule.follow > _RAREST:
            raise ConvergenceError(
                "an output came to answer so few samples that its threshold forgets them in "
                "between, and its weights grew without bound. Set bounds, or a longer window"
            )

    def _is_at_axes(self, tolerance: float) -> bool:
        weights, mean = self._cells.weights, self._inputs.mean
        self._powers, misses = misses_of(
            weights, self._samples, mean, self._is_sanger, self._driver
        )
        self._driver.begin("learning", None, "samples")
        return bool((misses <= tolerance * self._powers + _UNRESOLVED * self._inputs.energy).all())
