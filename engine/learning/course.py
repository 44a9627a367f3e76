"""A learner's progress through its samples: the rates, the scaling, and the watch for divergence."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import BLOCK, Reals
from ...kernels.learning.rules import SQUARED, Term
from ..driver import Driver
from ..errors import diverged
from .layers import Weights
from .moments import Moments, Units, moments_of
from .objective import Loss
from .samples import Samples, too_large
from .trainer import Outcome, Stretch, Trainer

BLOWN_UP = 100.0  # times the loss of having learnt nothing
_FEWEST_VISITS = 8192
_MOST_VISITS = 2**26
_MOST_EPOCHS = 2**14


class Plan(NamedTuple):
    term: Term
    goals: NDArray[np.int64]
    intercept: bool
    rate: float | None  # None standardises the inputs, and sets a falling rate
    seed: int
    l2: float = 0.0  # on the raw weights
    l2_in_all: float = (
        0.0  # on the standardised weights, to be divided by the samples' total weight
    )
    l2_samples: float = math.inf  # or by this, if it is less
    margin: float = 0.0

    def units(self, samples: Samples) -> Units:
        return Units(self.intercept, bool(samples.encoding and samples.encoding.uniform), self.l2)


class Past(NamedTuple):
    """What learning must remember beside the weights. Its fields are part of the pickle format."""

    sums: Reals | None = None
    weight: float = 0.0
    steps: int = 0
    epochs: int = 0
    yardstick: float = 0.0  # the greatest loss that a model which had learnt nothing has met


class Course:
    """Set `weights`, `begin` with some samples and train on them. Then again, if there are more."""

    weights: Weights
    starts_standardised = False  # whether the very first weights are for standardised inputs

    def __init__(self, plan: Plan, trainer: Trainer, past: Past) -> None:
        if plan.rate is not None and plan.rate * plan.l2 >= 1:
            raise diverged(plan.rate, 0.5 / plan.l2)
        self.plan, self.trainer, self.past = plan, trainer, past
        self.history: list[float] = []
        self.errors: list[Reals] | None = None  # a list asks for every sample's error
        self._energy = 0.0

    @property
    def moments(self) -> Moments | None:
        sums = self.past.sums
        return None if sums is None else Moments(sums, self.past.weight)

    def begin(self, samples: Samples, driver: Driver | None) -> None:
        self._samples, self._driver, self._weight = samples, driver, samples.total_weight
        self.history = []
        if self.plan.rate is None:
            earlier, units = self.moments, self.plan.units(samples)
            moments = moments_of(samples, driver, earlier)
            self.past = Past(*moments, *self.past[2:])
            if not self._energy and (earlier or not self.starts_standardised):
                self.trainer.standardise(earlier or moments, units, samples)
            # Raw weights learnt while an input had hardly varied would be wild once it does. So it
            # is the standardised ones that carry over.
            self.trainer.enter(self.weights)
            self._energy = (
                self.trainer.standardise(moments, units, samples) + self.plan.intercept or 1.0
            )
        else:
            self.trainer.enter(self.weights)

    def release(self) -> None:
        """Keep no hold on the caller's data."""
        del self._samples, self._driver

    def carry_on(self) -> None:
        """One pass of a stream, at a rate that falls as it goes."""
        patience = 10 * (self._energy + 10)
        first, last = (
            (1 + self.past.steps / patience) ** -0.5,
            (1 + (self.past.steps + self._samples.count) / patience) ** -0.5,
        )
        self.train(1, first * 0.5, last * 0.5)

    def first_epochs(self) -> int:
        return -(-_FEWEST_VISITS // self._samples.count)

    def most_epochs(self) -> int:
        return max(
            15 * self.first_epochs(), min(_MOST_EPOCHS, _MOST_VISITS // self._samples.count), 255
        )

    def until_settled(self, most: int | None = None, tolerance: float = 0.0) -> bool:
        """Ever longer stretches, until one lowers the loss by less than 1% or the tolerance."""
        epochs, left, losses = self.first_epochs(), most or self.most_epochs(), []
        while left:
            epochs = left if left < 2 * epochs else epochs
            self.train(epochs)
            losses.append(float(np.mean(self.history[-1 - epochs // 8 :])))
            if len(losses) > 1 and losses[-2] - losses[-1] <= max(
                0.01 * losses[-1], tolerance, 1e-14 * self.history[0]
            ):
                return True
            left, epochs = left - epochs, 2 * epochs
        return False

    def train(self, epochs: int, first: float = 1.0, last: float = 0.0) -> Reals:
        """Gives the losses by epoch and output. An automatic rate goes from `first` to `last`."""
        plan, samples, past = self.plan, self._samples, self.past
        if plan.rate is None:
            mean_weight = self._weight / samples.count
            damping = plan.term.curvature
            rate = self._unit_rate() / mean_weight
            l2 = plan.l2_in_all / min(past.weight, plan.l2_samples) * mean_weight
            stretch = Stretch(
                epochs,
                first * rate,
                last * rate,
                damping,
                min(l2, 0.5 / (first * rate)),
                plan.l2 * mean_weight,
                plan.seed,
                past.epochs,
            )
        else:
            stretch = Stretch(
                epochs, plan.rate, plan.rate, 0.0, plan.l2, 0.0, plan.seed, past.epochs
            )
        if self.history:
            self.trainer.enter(self.weights)
        outcome = self.trainer.run(samples, stretch, self._driver, self.errors is not None)
        losses = (
            outcome.losses.sum(axis=1).tolist()
            if outcome.losses.size > 1
            else [outcome.losses.item()]
        )
        blank = (
            0.5 * outcome.targets_squared / (epochs * self._weight)
            if plan.term is SQUARED
            else math.log(2) * len(plan.goals)
        )
        self.past = Past(
            past.sums,
            past.weight,
            past.steps + epochs * samples.count,
            past.epochs + epochs,
            max(past.yardstick, blank),
        )
        self._judge(outcome, sum(losses))
        self.weights = outcome.weights
        self.history += [loss / self._weight for loss in losses]
        if self.errors is not None:
            self.errors.append(
                self.trainer.gathered([group.ledger[:-BLOCK] for group in self.trainer.groups])
            )
        return outcome.losses

    def _unit_rate(self) -> float:
        return 0.5 / ((self.plan.term.curvature or 0.5) * self._energy)

    def _judge(self, outcome: Outcome, loss: float) -> None:
        rate, steepest = self.plan.rate, self.plan.term.curvature * outcome.longest
        overshoots = rate is not None and rate * (steepest + self.plan.l2) > 2
        if not (outcome.finite and math.isfinite(loss)):
            self._samples.refuse_non_finite()
            if not (overshoots and math.isfinite(steepest)):
                raise too_large(self._samples)
        elif not (overshoots and self._blew_up(outcome)):
            return
        raise diverged(rate or 0.0, 1 / (steepest + self.plan.l2))

    def _blew_up(self, outcome: Outcome) -> bool:
        """It is the last weights that count: the rule often recovers from an outlier."""
        with Driver(1) as driver:
            loss = Loss(self._samples.thinned(4096), self.plan.term, self.plan.goals, driver)
            return not loss(outcome.weights)[0].sum() <= BLOWN_UP * self.past.yardstick
