"""A learner's way through its samples: the rates, the scaling, and the watch for divergence."""

import math
from collections.abc import Iterator

import numpy as np

from ...kernels.learning.arrays import Reals
from ...kernels.learning.online import Rule
from ...kernels.learning.rules import SQUARED
from ..driver import Driver
from ..errors import diverged
from .fences import FEWEST_FENCED, fences_of
from .group import IN_ORDER, Stretch
from .layers import Weights
from .moments import Moments, moments_of
from .objective import Loss
from .plan import Past, Plan
from .samples import Samples, too_large
from .trainer import Outcome, Trainer

BLOWN_UP = 100.0  # times the loss of having learnt nothing
_JUMP = 4.0
_FEWEST_VISITS = 8192
_MOST_VISITS = 2**26
_MOST_EPOCHS = 2**14


class Course:
    """Set `weights`, `begin` with some samples and train on them. Then again, if there are more."""

    weights: Weights

    def __init__(self, plan: Plan, trainer: Trainer, past: Past) -> None:
        if plan.rate is not None and plan.rate * plan.l2 >= 1:
            raise diverged(plan.rate, 0.5 / plan.l2)
        self.plan, self.trainer, self.past = plan, trainer, past
        self.history: list[float] = []
        self.errors: list[Reals] | None = None  # a list asks for every sample's error
        self.settled, self._streaming, self._energy = False, False, 0.0

    def begin(self, samples: Samples, driver: Driver | None) -> None:
        self._samples, self._driver = samples, driver
        self.history = []
        if self.plan.rate is None:
            self._update_units(self.past.moments)

    def _update_units(self, earlier: Moments | None) -> None:
        if earlier is None:
            self._standardise(moments_of(self._samples, self._driver))
            return
        if not self._energy:
            self._standardise(earlier)
        if self._standardise(earlier.plus(self._samples, self._driver)) < _JUMP:
            return
        # An input has varied far more than ever before.
        if self._excuse_an_outlier():
            self._standardise(earlier)
            return
        moments = earlier.plus(self._samples, self._driver, fences_of(self._samples))
        # Weights that were learnt while it hardly varied may be wild now. If so, it is better to
        # keep the standardised ones.
        raw, (carried, fall) = self.weights, self._carried_over(earlier, moments)
        trusted = self.plan.term is SQUARED or fall < _JUMP**3  # or a right sign could hide them
        if not (trusted and self._loss_of(raw) <= 2 * self._loss_of(carried)):
            self.weights = carried

    def _standardise(self, moments: Moments) -> float:
        """Gives the most that a scale fell."""
        energy, fall = self.trainer.standardise(
            moments, self.plan.units(self._samples), self._samples
        )
        self.past, self._energy = Past(moments, *self.past[1:]), max(energy, 1.0)
        return fall

    def _carried_over(self, earlier: Moments | None, moments: Moments) -> tuple[Weights, float]:
        """Raw weights that are in the new units what the present ones are in the earlier."""
        if earlier is not None:
            self._standardise(earlier)
        self.trainer.enter(self.weights)
        fall = self._standardise(moments)
        return self.trainer.leave(self._samples)[0], fall

    def _loss_of(self, weights: Weights) -> float:
        self.trainer.enter(weights)
        still = Stretch(Rule(0.0, 0.0, 0.0, self.plan.margin, 0.0), 0.0, 1, 0, IN_ORDER)
        return float(self.trainer.run(self._samples, still, self._driver).losses.sum())

    def _excuse_an_outlier(self) -> bool:
        """A few samples of a stream may be odd, if all has been well for a while."""
        past, count = self.past, self._samples.count
        if count >= FEWEST_FENCED or past.steps - past.excused < FEWEST_FENCED + count:
            return False
        self.past = past._replace(excused=past.steps)
        return True

    def release(self) -> None:
        """Keep no hold on the caller's data."""
        del self._samples, self._driver

    def carry_on(self) -> None:
        """One pass of a stream, at a rate that falls as it goes."""
        self._streaming = True
        patience, steps = 10 * (self._energy + 10), self.past.steps
        first = 0.5 / math.sqrt(1 + steps / patience)
        self.train(1, first, 0.5 / math.sqrt(1 + (steps + self._samples.count) / patience))

    def first_epochs(self) -> int:
        return -(-_FEWEST_VISITS // self._samples.count)

    def most_epochs(self) -> int:
        affordable = min(_MOST_EPOCHS, _MOST_VISITS // self._samples.count)
        return max(15 * self.first_epochs(), affordable, 255)

    def runs(self, most: int | None = None, tolerance: float = 0.0) -> Iterator[None]:
        """Ever longer runs. `settled` ends them, once one gains less than 1% or the tolerance."""
        epochs, left, loss, gain = self.first_epochs(), most or self.most_epochs(), math.inf, 0.0
        while left and not self.settled:
            epochs = left if left < 2 * epochs else epochs
            self.train(epochs)
            before, loss = loss, float(np.mean(self.history[-1 - epochs // 8 :]))
            # A tiny fixed rate gains little too, but twice as much in twice the time.
            slowing = self.plan.rate is None or before - loss <= gain
            gain = 0.0 if math.isinf(before) else before - loss
            enough = max(slowing * max(0.01 * loss, tolerance), 1e-14 * self.history[0])
            self.settled, left, epochs = before - loss <= enough, left - epochs, 2 * epochs
            yield

    def for_epochs(self, epochs: int | None, tolerance: float = 0.0) -> None:
        """Just so many, or with None until the loss has settled."""
        if epochs is None:
            for _ in self.runs(None, tolerance):
                pass
        else:
            self.train(epochs)
            self.settled = True

    def train(self, epochs: int, first: float = 1.0, last: float = 0.0) -> Reals:
        """Gives the losses by epoch and output. An automatic rate goes from `first` to `last`."""
        samples, past, stretch = self._samples, self.past, self._stretch(epochs, first, last)
        self.trainer.enter(self.weights)
        outcome = self.trainer.run(samples, stretch, self._driver, self.errors is not None)
        losses = [sum(each) / samples.total_weight for each in outcome.losses.tolist()]
        if self.plan.term is SQUARED:
            blank = 0.5 * outcome.targets_squared / (epochs * samples.total_weight)
        else:
            blank = math.log(2) * len(self.plan.goals)
        steps, yardstick = past.steps + epochs * samples.count, max(past.yardstick, blank)
        self.past = Past(past.moments, steps, past.epochs + epochs, yardstick, past.excused)
        self._judge(outcome, sum(losses))
        self.weights = outcome.weights
        self.history += losses
        if self.errors is not None and outcome.errors is not None:
            self.errors.append(outcome.errors)
        return outcome.losses

    def _stretch(self, epochs: int, first: float, last: float) -> Stretch:
        plan, past = self.plan, self.past
        if plan.rate is not None:
            rule = Rule(0.0, 0.0, float(plan.intercept), plan.margin, plan.l2)
            return Stretch(rule, plan.rate, epochs, past.epochs, plan.seed)
        assert past.moments is not None
        _, weight, rows = past.moments
        rate = first * self._unit_rate() * rows / weight
        slope = rate * (last / first - 1) / (epochs * self._samples.count)
        l2 = min(plan.l2_in_all / min(weight, plan.l2_samples) * weight / rows, 0.5 / rate)
        # Among many inputs, a constant one of 1 would leave the bias far behind.
        intercept = plan.intercept * max(1.0, self._energy / 10)
        rule = Rule(slope, plan.term.curvature or 0.5, intercept, plan.margin, l2)
        return Stretch(rule, rate, epochs, past.epochs, plan.seed, plan.l2 * weight / rows)

    def _unit_rate(self) -> float:
        return 0.5 / ((self.plan.term.curvature or 0.5) * (self._energy + 1))

    def _judge(self, outcome: Outcome, loss: float) -> None:
        rate, steepest = self.plan.rate, self.plan.term.curvature * outcome.longest
        overshoots = rate is not None and rate * (steepest + self.plan.l2) > 2
        if not (outcome.finite and math.isfinite(loss)):
            self._samples.refuse_non_finite()
            if not (overshoots and math.isfinite(steepest)):
                raise too_large(self._samples)
        elif not (overshoots and self._went_astray(outcome)):
            return
        raise diverged(rate or 0.0, 1 / (steepest + self.plan.l2))

    def _went_astray(self, outcome: Outcome) -> bool:
        return self._blew_up(outcome) and not (self._streaming and self._excuse_an_outlier())

    def _blew_up(self, outcome: Outcome) -> bool:
        """It is the last weights that count: the rule often recovers from an outlier."""
        with Driver(1) as driver:
            loss = Loss(self._samples.thinned(4096), self.plan.term, self.plan.goals, driver)
            return not loss(outcome.weights)[0].sum() <= BLOWN_UP * self.past.yardstick
