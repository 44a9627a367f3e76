"""Shares a layer's outputs among threads. An output's arithmetic is the same in any group."""

import itertools
import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import BLOCK, LONGEST, TARGETS_SQUARED, Reals
from ...kernels.learning.online import learner
from ...kernels.learning.rules import Term
from ...kernels.learning.weights import enter, leave
from .. import memory
from ..driver import Driver, Job
from .group import Group, Stretch
from .layers import Weights, new_layer
from .moments import Moments, Units
from .samples import Samples, Use

_MOST_POSITIONS = 2**15  # in one call, so that their list stays in the cache


class Outcome(NamedTuple):
    weights: Weights
    finite: bool
    losses: Reals  # (epochs, outputs): the weighted sums of the losses met
    errors: Reals | None
    longest: float
    targets_squared: float


class Trainer:
    def __init__(
        self, samples: Samples, term: Term, goals: NDArray[np.int64], use: Use, threads: int
    ) -> None:
        form, self.outputs = samples.form(len(goals), use), len(goals)
        tiles = -(-len(goals) // form.outputs)
        count = min(threads, tiles)
        edges = [form.outputs * (tiles * k // count) for k in range(count + 1)]
        self.groups = [
            Group(
                new_layer(samples, goals[which], samples.real, form.outputs),
                which,
                learner(form, term),
            )
            for which in itertools.starmap(slice, itertools.pairwise(edges))
        ]

    def enter(self, weights: Weights) -> None:
        for group in self.groups:
            enter(weights.coef[group.which], weights.intercept[group.which], group.layer)

    def leave(self, samples: Samples) -> tuple[Weights, bool]:
        """The raw weights, and whether they are finite."""
        weights, finite = (
            Weights(np.empty((self.outputs, samples.width)), np.empty(self.outputs)),
            True,
        )
        for group in self.groups:
            finite &= leave(group.layer, weights.coef[group.which], weights.intercept[group.which])
        return weights, finite

    def standardise(self, moments: Moments, units: Units, samples: Samples) -> tuple[float, float]:
        """`Moments.fill` for every group. Entered weights stay as they are."""
        for group in self.groups:
            result = moments.fill(units, group.layer.scale, group.layer.shift, samples)
        return result

    def jobs(self, samples: Samples, stretch: Stretch, recording: bool = False) -> list[Job]:
        """One for each group, which trains its entered weights."""
        few = stretch.epochs * samples.count <= BLOCK
        blocks = 1 if few else max(1, int(self._at_once(samples, stretch) / BLOCK))
        return [group.train(samples, stretch, BLOCK * blocks, recording) for group in self.groups]

    def run(
        self, samples: Samples, stretch: Stretch, driver: Driver | None, recording: bool = False
    ) -> Outcome:
        """Train the entered weights. A small job needs no driver."""
        visits = stretch.epochs * samples.count
        history = 24 * self.outputs * (visits if recording else stretch.epochs)
        memory.require(history, "the history", "ask for fewer epochs, or for no history")
        jobs = self.jobs(samples, stretch, recording)
        if driver is None:
            for _ in itertools.chain(*jobs):
                pass
        else:
            driver.begin("learning", visits * len(jobs), "samples")
            driver.finish(jobs, driver.threads_for(visits * self.seconds(samples), len(jobs)))
        weights, finite = self.leave(samples)
        squares = 0.0
        for group in self.groups:
            squares += group.layer.numbers.item(TARGETS_SQUARED)
        losses = self._gathered([group.losses for group in self.groups])
        errors = (
            self._gathered([group.ledger for group in self.groups])[:visits] if recording else None
        )
        return Outcome(weights, finite, losses, errors, group.layer.numbers.item(LONGEST), squares)

    def seconds(self, samples: Samples) -> float:
        """Roughly, for one sample."""
        return samples.seconds(self.outputs)

    def _gathered(self, columns: list[Reals]) -> Reals:
        """The groups' columns side by side, less the spare ones."""
        return (columns[0] if len(columns) == 1 else np.hstack(columns))[:, : self.outputs]

    def _at_once(self, samples: Samples, stretch: Stretch) -> float:
        """The samples of one call. Results depend on it, so it must not depend on the threads."""
        most = float(min(_MOST_POSITIONS, samples.at_once(self.outputs)))
        if decay := stretch.rate * stretch.rule.l2:  # the fade must stay well within float32
            most = min(most, 20 / -math.log1p(-decay))
        if stretch.raw_l2:  # a penalty between calls is fair only while each shrinks little
            scale = float(np.median(self.groups[0].layer.scale[: samples.width]))
            worth_a_pass = 256 + 16 * samples.width / (samples.row_size + 1)
            most = min(most, worth_a_pass + 0.1 / (stretch.rate * stretch.raw_l2) / scale / scale)
        return most
