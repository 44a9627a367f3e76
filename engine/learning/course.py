"""A learner's way through its samples: the rates, the scaling, and the watch for divergence."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import Reals
from ...kernels.learning.online import Rule
from ...kernels.learning.rules import SQUARED, Term
from ..driver import Driver
from ..errors import diverged
from .group import Stretch
from .layers import Weights
from .moments import Moments, Units, moments_of
from .objective import Loss
from .samples import Samples, Use, too_large
from .trainer import Outcome, Trainer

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

    @property
    def use(self) -> Use:
        return Use.SCALED if self.rate is None else Use.RAW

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
            self.past = Past(moments.sums, moments.weight, *self.past[2:])
            if not self._energy and (earlier or not self.starts_standardised):
                self.trainer.standardise(earlier or moments, units, samples)
            # Raw weights learnt while an input had hardly varied would be wild once it does. So it
            # is the standardised ones that carry over.
            self.trainer.enter(self.weights)
            self._energy = max(self.trainer.standardise(moments, units, samples), 1.0)
        else:
            self.trainer.enter(self.weights)

    def release(self) -> None:
        """Keep no hold on the caller's data."""
        del self._samples, self._driver

    def carry_on(self) -> None:
        """One pass of a stream, at a rate that falls as it goes."""
        patience, steps = 10 * (self._energy + 10), self.past.steps
        first = 0.5 / math.sqrt(1 + steps / patience)
        self.train(1, first, 0.5 / math.sqrt(1 + (steps + self._samples.count) / patience))

    def first_epochs(self) -> int:
        return -(-_FEWEST_VISITS // self._samples.count)

    def most_epochs(self) -> int:
        affordable = min(_MOST_EPOCHS, _MOST_VISITS // self._samples.count)
        return max(15 * self.first_epochs(), affordable, 255)

    def until_settled(self, most: int | None = None, tolerance: float = 0.0) -> bool:
        """Ever longer stretches, until one lowers the loss by less than 1% or the tolerance."""
        epochs, left, loss, gain = self.first_epochs(), most or self.most_epochs(), math.inf, 0.0
        while left:
            epochs = left if left < 2 * epochs else epochs
            self.train(epochs)
            before, loss = loss, float(np.mean(self.history[-1 - epochs // 8 :]))
            # A tiny fixed rate gains little too, but twice as much in twice the time.
            slowing = self.plan.rate is None or before - loss <= gain
            gain = 0.0 if math.isinf(before) else before - loss
            if before - loss <= max(slowing * max(0.01 * loss, tolerance), 1e-14 * self.history[0]):
                return True
            left, epochs = left - epochs, 2 * epochs
        return False

    def train(self, epochs: int, first: float = 1.0, last: float = 0.0) -> Reals:
        """Gives the losses by epoch and output. An automatic rate goes from `first` to `last`."""
        samples, past, recording = self._samples, self.past, self.errors is not None
        if self.history:
            self.trainer.enter(self.weights)
        outcome = self.trainer.run(
            samples, self._stretch(epochs, first, last), self._driver, recording
        )
        losses = [sum(each) / self._weight for each in outcome.losses.tolist()]
        if self.plan.term is SQUARED:
            blank = 0.5 * outcome.targets_squared / (epochs * self._weight)
        else:
            blank = math.log(2) * len(self.plan.goals)
        steps, yardstick = past.steps + epochs * samples.count, max(past.yardstick, blank)
        self.past = Past(past.sums, past.weight, steps, past.epochs + epochs, yardstick)
        self._judge(outcome, sum(losses))
        self.weights = outcome.weights
        self.history += losses
        if self.errors is not None and outcome.errors is not None:
            self.errors.append(outcome.errors)
        return outcome.losses

    def _stretch(self, epochs: int, first: float, last: float) -> Stretch:
        plan, past, count = self.plan, self.past, self._samples.count
        if plan.rate is not None:
            rule = Rule(0.0, 0.0, float(plan.intercept), plan.margin, plan.l2)
            return Stretch(rule, plan.rate, epochs, past.epochs, plan.seed)
        mean_weight = self._weight / count
        rate = first * self._unit_rate() / mean_weight
        slope = rate * (last / first - 1) / (epochs * count)
        l2 = min(plan.l2_in_all / min(past.weight, plan.l2_samples) * mean_weight, 0.5 / rate)
        # Among many inputs, a constant one of 1 would leave the bias far behind.
        intercept = plan.intercept * max(1.0, self._energy / 10)
        rule = Rule(slope, plan.term.curvature, intercept, plan.margin, l2)
        return Stretch(rule, rate, epochs, past.epochs, plan.seed, plan.l2 * mean_weight)

    def _unit_rate(self) -> float:
        return 0.5 / ((self.plan.term.curvature or 0.5) * (self._energy + 1))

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
