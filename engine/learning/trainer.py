"""Runs the per-sample kernels over epochs, with the outputs shared among threads."""

import itertools
import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import (
    BLOCK,
    FADE,
    LEAN,
    LONGEST,
    PULL,
    SHIFT_SQUARED,
    TARGETS_SQUARED,
    Layer,
    Reals,
)
from ...kernels.learning.online import Lesson, learner
from ...kernels.learning.order import SPARE, arrange
from ...kernels.learning.rules import Term
from ...kernels.learning.scaling import enter, leave
from ..driver import CALL_SECONDS, Driver, Job, Span
from .layers import Weights, new_layer
from .moments import Moments, Units
from .samples import Samples

IN_ORDER = -1
NO_LEDGER = np.empty((0, 0))

_MOST_POSITIONS = 2**15  # in one call, so that their list stays in the cache


class Stretch(NamedTuple):
    """Some epochs of training, over which the rate moves in a straight line."""

    epochs: int
    first_rate: float
    last_rate: float
    damping: float = 0.0
    l2: float = 0.0  # on the weights as the layer holds them
    raw_l2: float = 0.0  # on the raw weights of a layer that standardises
    seed: int = IN_ORDER
    first_epoch: int = 0


class Group:
    """Some outputs, and the layer in which one thread trains them."""

    def __init__(
        self, layer: Layer, which: slice, learn: Any, intercept: bool, margin: float
    ) -> None:
        self.layer, self.which, self.learn = layer, which, learn
        self._intercept, self._margin = float(intercept), margin
        self._order = np.zeros(0, np.int64)
        self.losses = self.ledger = NO_LEDGER

    def enter(self, weights: Weights) -> None:
        enter(weights.coef[self.which], weights.intercept[self.which], self.layer)

    def leave(self, weights: Weights) -> bool:
        return leave(self.layer, weights.coef[self.which], weights.intercept[self.which])

    def train(
        self, samples: Samples, stretch: Stretch, at_once: int, recording: bool = False
    ) -> Job:
        """Take `at_once` samples a call. Sets `losses`, and with `recording` the errors in `ledger`."""
        layer, count, outputs = self.layer, samples.count, len(self.layer.goals)
        self.losses = np.zeros((stretch.epochs, outputs))
        if recording:
            self.ledger = np.empty((stretch.epochs * count + BLOCK, outputs))
        slope = (stretch.last_rate - stretch.first_rate) / (stretch.epochs * count)
        if len(self._order) < (room := min(at_once, stretch.epochs * count) + SPARE):
            self._order = np.empty(room, np.int64)
        self._prepare(samples)
        for epochs, positions in _calls(stretch.epochs, count, at_once):
            size, passes = positions[1] - positions[0], epochs[1] - epochs[0]
            numbered = stretch.first_epoch + epochs[0], stretch.first_epoch + epochs[1]
            order, part = self._order, samples
            arrange(order, count, stretch.seed, numbered, positions)
            if samples.encoding:
                part = samples.part(
                    slice(*positions)
                    if stretch.seed < 0 and passes == 1
                    else order[: passes * size]
                )
                arrange(order, part.count, IN_ORDER, (0, 1), (0, part.count))
            done, losses = epochs[0] * count + positions[0], self.losses[epochs[0] : epochs[1]]
            rate = stretch.first_rate + slope * done
            lesson = Lesson(
                order,
                size,
                part.lead,
                rate,
                slope,
                stretch.damping,
                self._intercept,
                self._margin,
                stretch.l2,
                losses,
                self.ledger[done:] if recording else self.ledger,
            )
            self.learn(part.rows, part.targets, layer, lesson)
            if not math.isfinite(losses[-1, 0]):
                return
            if stretch.raw_l2 or stretch.l2:
                self.shrink(samples, stretch, passes * size * (rate + slope * passes * size / 2))
            yield passes * size

    def shrink(self, samples: Samples, stretch: Stretch, rates: float) -> None:
        """Apply the penalty that the kernel put off, and the one that differs between inputs."""
        if stretch.raw_l2 or self.layer.numbers[FADE] < 1e-6:
            penalty = (math.sqrt(stretch.raw_l2) * self.layer.scale.astype(np.float64)) ** 2
            self.multiply(samples, 1 / (1 + rates * penalty))

    def multiply(self, samples: Samples, factors: Reals | float) -> None:
        layer = self.layer
        with np.errstate(all="ignore"):  # diverged weights are reported later
            if samples.sparse:
                layer.weights[:] += layer.state[PULL, :, None] * layer.shift
            layer.weights[:] *= layer.numbers[FADE] * factors
        layer.state[PULL], layer.numbers[FADE] = 0, 1
        self._prepare(samples)

    def _prepare(self, samples: Samples) -> None:
        if samples.sparse:
            layer = self.layer
            layer.state[LEAN] = np.einsum("kj,j->k", layer.weights, layer.shift)
            layer.numbers[SHIFT_SQUARED] = np.einsum("j,j->", layer.shift, layer.shift)


def _calls(epochs: int, count: int, at_once: int) -> Iterator[tuple[Span, Span]]:
    """The epochs and the positions in them that each call covers."""
    together = max(1, at_once // count)
    for epoch in range(0, epochs, together):
        for first in range(0, count, at_once):
            yield (epoch, min(epoch + together, epochs)), (first, min(first + at_once, count))


class Outcome(NamedTuple):
    weights: Weights
    losses: Reals  # (epochs, outputs): the weighted sum of the losses met
    finite: bool
    longest: float
    targets_squared: float


class Trainer:
    """One rule on one kind of rows. An output's arithmetic is the same in any group."""

    def __init__(
        self,
        samples: Samples,
        term: Term,
        goals: NDArray[np.int64],
        intercept: bool,
        margin: float,
        threads: int,
    ) -> None:
        form, self.outputs = samples.form(len(goals), per_sample=True), len(goals)
        tiles = -(-len(goals) // form.outputs)
        count = min(threads, tiles)
        edges = [min(len(goals), form.outputs * (tiles * k // count)) for k in range(count + 1)]
        self.groups = [
            Group(
                new_layer(samples, goals[first:last], samples.real, form.outputs),
                slice(first, last),
                learner(form, term),
                intercept,
                margin,
            )
            for first, last in itertools.pairwise(edges)
        ]

    def enter(self, weights: Weights) -> None:
        for group in self.groups:
            group.enter(weights)

    def standardise(self, moments: Moments, units: Units, samples: Samples) -> float:
        """Change the units, in which entered weights stay as they are. Gives the mean |x|^2."""
        for group in self.groups:
            energy = moments.fill(units, group.layer.scale, group.layer.shift, samples)
        return energy

    def run(
        self, samples: Samples, stretch: Stretch, driver: Driver | None, recording: bool = False
    ) -> Outcome:
        """Train the entered weights. A small job needs no driver."""
        at_once = (
            BLOCK if stretch.epochs * samples.count <= BLOCK else self._at_once(samples, stretch)
        )
        jobs = [group.train(samples, stretch, at_once, recording) for group in self.groups]
        if driver is None:
            for _ in itertools.chain(*jobs):
                pass
        else:
            visits = stretch.epochs * samples.count
            driver.begin("learning", visits * len(jobs), "samples")
            driver.finish(
                jobs, driver.threads_for(visits * samples.seconds(self.outputs), len(jobs))
            )
        weights = Weights(np.empty((self.outputs, samples.width)), np.empty(self.outputs))
        finite, squares = True, 0.0
        for group in self.groups:
            finite &= group.leave(weights)
            squares += group.layer.numbers[TARGETS_SQUARED]
        losses = self.gathered([group.losses for group in self.groups])
        return Outcome(weights, losses, finite, group.layer.numbers[LONGEST], squares)

    def gathered(self, columns: list[Reals]) -> Reals:
        """The groups' columns side by side, less the spare ones."""
        return (columns[0] if len(columns) == 1 else np.hstack(columns))[:, : self.outputs]

    def _at_once(self, samples: Samples, stretch: Stretch) -> int:
        most = float(min(_MOST_POSITIONS, samples.at_once(self.outputs, CALL_SECONDS)))
        if stretch.l2:  # the fade must stay well within float32
            most = min(most, 20 / -math.log1p(-stretch.first_rate * stretch.l2))
        if stretch.raw_l2:  # a penalty between calls is fair only while each shrinks little
            scale = float(self.groups[0].layer.scale.max())
            most = min(
                most,
                max(
                    0.1 / (stretch.first_rate * stretch.raw_l2 * scale**2),
                    16 * samples.width / (samples.row_size + 1),
                ),
            )
        return BLOCK * max(1, int(most / BLOCK))
