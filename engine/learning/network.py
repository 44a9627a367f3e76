"""Runs the network's kernel: a trainer whose layer has more layers above it."""

import functools
import math

import numpy as np

from ...kernels.learning.arrays import BLOCK, TILE
from ...kernels.learning.network import ACTIVATIONS, UNITS, Upper, network_learner
from .. import memory
from ..driver import CALL_SECONDS
from .course import BLOWN_UP, Course
from .group import Group, Stretch
from .layers import Weights, new_layer
from .samples import Samples, Use
from .trainer import Outcome, Trainer

_RATE = 0.1  # the most, for any layer: damping keeps it below 2 / |x|^2


class _NetworkGroup(Group):
    upper: Upper

    def _shrink(self, samples: Samples, stretch: Stretch, rates: float) -> None:
        """The kernel leaves the whole penalty to this."""
        kept = math.exp(-rates * stretch.rule.l2)
        self.upper.weights[:] *= kept
        self._multiply(samples, kept)


class NetworkTrainer(Trainer):
    def __init__(self, samples: Samples, sizes: list[int], activation: str, use: Use) -> None:
        layer = new_layer(samples, np.arange(sizes[0]), samples.real, UNITS)
        widest, levels = -(-max(sizes) // UNITS) * UNITS, len(sizes)
        shape = (
            levels - 1,
            max(sizes[1:], default=1),
            -(-max(sizes[:-1], default=1) // UNITS) * UNITS,
        )
        memory.require(24 * math.prod(shape), "the network's weights", "use smaller layers")
        self.upper = Upper(
            np.array(sizes),
            ACTIVATIONS.index(activation),
            memory.aligned_zeros(shape, np.float64),
            np.zeros(shape[:2]),
            memory.aligned_zeros((levels, widest), np.float64),
            memory.aligned_zeros((levels, widest), np.float64),
            memory.aligned_zeros((BLOCK, len(layer.goals)), np.float64),
        )
        learn = network_learner(samples.form(TILE, use))
        group = _NetworkGroup(layer, slice(None), functools.partial(learn, self.upper))
        group.upper, self.groups, self.outputs = self.upper, [group], sizes[0]

    def upper_layers(self) -> list[Weights]:
        """Views of the weights above the first layer."""
        weights, biases, sizes = self.upper.weights, self.upper.biases, self.upper.sizes
        return [
            Weights(weights[k, : sizes[k + 1], : sizes[k]], biases[k, : sizes[k + 1]])
            for k in range(len(weights))
        ]

    def seconds(self, samples: Samples) -> float:
        return super().seconds(samples) + 2e-7 + 5e-10 * self.upper.weights.size

    def _at_once(self, samples: Samples, stretch: Stretch) -> float:
        decay = stretch.rate * stretch.rule.l2
        return min(CALL_SECONDS / self.seconds(samples), 0.05 / decay if decay else math.inf)


class NetworkCourse(Course):
    trainer: NetworkTrainer

    starts_standardised = True

    def _unit_rate(self) -> float:
        return _RATE

    def _blew_up(self, outcome: Outcome) -> bool:
        """Units that a burst has killed stay dead, so any epoch counts."""
        return bool(outcome.losses.max() > BLOWN_UP * self.past.yardstick * self._weight)
