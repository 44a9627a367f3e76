"""One thread's share of training: some outputs, and the kernel calls that teach them."""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...kernels.learning.arrays import BLOCK, FADE, LEAN, PULL, SHIFT_SQUARED, Layer, Reals
from ...kernels.learning.online import Lesson, Rule
from ...kernels.learning.order import SPARE, arrange
from ..driver import Job, Span
from .samples import Samples
from .visits import cuts

IN_ORDER = -1

_NO_LEDGER = np.empty((0, 0))
_FAINTEST = 1e-6


class Stretch(NamedTuple):
    """Some epochs of training, over which the rate moves in a straight line."""

    rule: Rule
    rate: float
    epochs: int
    first_epoch: int
    seed: int
    raw_l2: float = 0.0  # a penalty on the raw weights of a layer that standardises


class Group:
    def __init__(self, layer: Layer, which: slice, learn: Callable[..., None]) -> None:
        self.layer, self.which, self._learn = layer, which, learn
        self._order = np.empty(0, np.int64)
        self.losses = self.ledger = _NO_LEDGER

    def train(self, samples: Samples, stretch: Stretch, at_once: int, recording: bool) -> Job:
        """Sets `losses`, and with `recording` the errors in `ledger`."""
        rule, count, outputs = stretch.rule, samples.count, len(self.layer.goals)
        self.losses = np.zeros((stretch.epochs, outputs))
        if recording:
            self.ledger = np.empty((stretch.epochs * count + BLOCK, outputs))
        if len(self._order) < (room := min(at_once, stretch.epochs * count) + SPARE):
            self._order = np.empty(room, np.int64)
        self._prepare(samples)
        for epochs, positions in cuts(count, 0, stretch.epochs * count, at_once):
            size, done = positions[1] - positions[0], epochs[0] * count + positions[0]
            visits, rate = size * (epochs[1] - epochs[0]), stretch.rate + rule.slope * done
            part, scattered = self._arranged(samples, stretch, epochs, positions, visits)
            losses, ledger = self.losses[epochs[0] : epochs[1]], self.ledger[done * recording :]
            lesson = Lesson(self._order, size, scattered, part.lead, rate, losses, ledger)
            self._learn(part.rows, part.targets, self.layer, rule, lesson)
            if not math.isfinite(losses[-1, 0]):
                return
            if stretch.raw_l2 or rule.l2:
                self._shrink(samples, stretch, visits * (rate + rule.slope * visits / 2))
            yield visits

    def _arranged(
        self, samples: Samples, stretch: Stretch, epochs: Span, positions: Span, visits: int
    ) -> tuple[Samples, bool]:
        """Fill in the order. Gives the rows that it points into, and whether it jumps about."""
        numbered = stretch.first_epoch + epochs[0], stretch.first_epoch + epochs[1]
        arrange(self._order, samples.count, stretch.seed, numbered, positions)
        if samples.encoding is None:
            return samples, stretch.seed != IN_ORDER
        in_a_row = stretch.seed == IN_ORDER and visits <= samples.count
        part = samples.part(slice(*positions) if in_a_row else self._order[:visits])
        arrange(self._order, visits, IN_ORDER, (0, 1), (0, visits))
        return part, False

    def _shrink(self, samples: Samples, stretch: Stretch, rates: float) -> None:
        """Apply the penalty that differs between inputs, and the one that the kernel put off."""
        if stretch.raw_l2 or self.layer.numbers[FADE] < _FAINTEST:
            self._multiply(samples, self._raw_shares(stretch, rates))

    def _raw_shares(self, stretch: Stretch, rates: float) -> Reals:
        """What the penalty on the raw weights leaves of each input's."""
        penalty = (math.sqrt(stretch.raw_l2) * self.layer.scale.astype(np.float64)) ** 2
        return 1 / (1 + rates * penalty)

    def _multiply(self, samples: Samples, factors: Reals | float) -> None:
        layer = self.layer
        with np.errstate(all="ignore"):  # diverged weights are reported later
            if samples.sparse:
                layer.weights[:] += layer.state[PULL, :, None] * layer.shift
            layer.weights[:] *= layer.numbers[FADE] * factors
        layer.state[PULL], layer.numbers[FADE] = 0, 1
        self._prepare(samples)

    def _prepare(self, samples: Samples) -> None:
        layer = self.layer
        if samples.sparse:
            layer.numbers[SHIFT_SQUARED] = squared = np.einsum("j,j->", layer.shift, layer.shift)
            layer.state[LEAN] = np.einsum("kj,j->k", layer.weights, layer.shift) if squared else 0
