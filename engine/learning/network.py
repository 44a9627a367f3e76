"""Runs the network's kernel: a trainer whose layer has more layers above it."""

import functools
import math

import numpy as np

from ...kernels.learning.arrays import BLOCK, FADE, TILE
from ...kernels.learning.network import ACTIVATIONS, UNITS, Upper, network_learner
from ...kernels.learning.scaling import PIVOT
from .. import memory
from ..driver import CALL_SECONDS
from .course import BLOWN_UP, Course
from .fences import FEWEST_FENCED
from .group import Group, Stretch
from .layers import Weights, new_layer
from .moments import Moments, moments_of
from .samples import Samples, Use
from .trainer import Outcome, Trainer

_RATE = 0.1  # the most, for any layer: damping keeps it below 2 / |x|^2


class _NetworkGroup(Group):
    upper: Upper

    def _shrink(self, samples: Samples, stretch: Stretch, rates: float) -> None:
        """The kernel leaves the whole penalty to this."""
        kept = math.exp(-rates * stretch.rule.l2)
        self.upper.weights[:] *= kept
        self.layer.numbers[FADE] = kept
        self._multiply(samples, self._raw_shares(stretch, rates))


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
        most = min(super()._at_once(samples, stretch), CALL_SECONDS / self.seconds(samples))
        return min(most, 0.05 / (stretch.rate * stretch.rule.l2 or 1e-300))


class NetworkCourse(Course):
    trainer: NetworkTrainer

    def layers(self) -> list[Weights]:
        return [self.weights, *self.trainer.upper_layers()]

    def _update_units(self, earlier: Moments | None) -> None:
        """The random start is for standardised inputs, and stays so until the units are steady."""
        if earlier is not None and earlier.rows >= FEWEST_FENCED:
            super()._update_units(earlier)
            return
        samples, driver = self._samples, self._driver
        moments = earlier.plus(samples, driver) if earlier else moments_of(samples, driver)
        self.weights = self._carried_over(earlier, moments)[0]
        if moments.rows >= FEWEST_FENCED or (earlier is None and moments.rows > 1):
            # An input that never varies would keep its random weights, to do harm once it does.
            (coef, intercept), constant = self.weights, moments.constant(samples.width)
            intercept += coef[:, constant] @ moments.sums[PIVOT, : samples.width][constant]
            coef[:, constant] = 0

    def _unit_rate(self) -> float:
        """Every layer's update moves the output, so a deep network takes smaller ones."""
        return _RATE * 2 / max(len(self.trainer.upper.weights), 2)

    def _blew_up(self, outcome: Outcome) -> bool:
        """Units that a burst has killed stay dead, so any epoch counts."""
        blank = self.past.yardstick * self._samples.total_weight
        return bool(outcome.losses.max() > BLOWN_UP * blank)
