"""The mean loss of linear weights over all samples, and its gradient."""

import copy
import math

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import BIAS, BLOCK, Reals, Targets
from ...kernels.learning.batch import evaluator
from ...kernels.learning.rules import SOFTMAX, SQUARED, Term
from ..driver import Driver
from ..memory import frozen
from .layers import Weights, batch_layer, own_lines, put
from .moments import Moments, Units
from .pieces import Pieces
from .samples import NO_LABELS, Samples, Use, too_large


class Loss:
    """On raw rows and without a penalty. Output k aims at column or label `goals[k]`."""

    def __init__(
        self, samples: Samples, term: Term, goals: NDArray[np.int64], driver: Driver
    ) -> None:
        self.samples, self.term, self.outputs, self.driver = samples, term, len(goals), driver
        self._pieces = Pieces(samples, len(goals), driver)
        self._evaluate = evaluator(samples.form(len(goals), Use.BATCH), term)
        self._layer = batch_layer(samples, goals)
        self._sums = [batch_layer(samples, goals) for _ in range(self._pieces.count)]
        self._notes = [own_lines((3, BLOCK * len(self._layer.goals))) for _ in self._sums]
        if term is SOFTMAX:  # spare outputs must take no share
            self._layer.goals[len(goals) :], self._layer.state[BIAS, len(goals) :] = -1, -1e300

    def __call__(self, weights: Weights) -> tuple[Reals, Weights]:
        """Each output's mean loss, and the mean `error * x`, which is minus the gradient."""
        put(weights, self._layer)

        def work(k: int, which: slice, part: Samples) -> None:
            self._evaluate(
                part.rows, part.targets, part.lead, self._layer, self._sums[k], self._notes[k]
            )

        for sums, notes in zip(self._sums, self._notes, strict=True):
            sums.weights[:] = sums.state[:] = notes[0] = 0
        self._pieces.visit(work)
        (outputs, inputs), share = weights.coef.shape, 1 / self.samples.total_weight
        losses = np.zeros(outputs)
        coef, intercept = (np.zeros((outputs, inputs)), np.zeros(outputs))
        with np.errstate(all="ignore"):
            for sums, notes in zip(self._sums, self._notes, strict=True):
                losses += notes[0, :outputs]
                coef += sums.weights[:outputs, :inputs]
                intercept += sums.state[BIAS, :outputs]
            return losses * share, Weights(coef * share, intercept * share)


def squared_scores(samples: Samples, outputs: int, driver: Driver) -> Loss:
    """The squared loss of targets that are all zero, which measures the scores themselves."""
    zeros = Targets(frozen(np.zeros((samples.count, 1))), NO_LABELS, samples.targets.weights)
    return Loss(samples.with_targets(zeros), SQUARED, np.zeros(outputs, np.int64), driver)


class Objective:
    """A `Loss` with an L2 penalty, in standardised units.

    A *point* has a row for each output: its weights, then its bias, which stays 0 unless the units
    are centred. The units' floor is the penalty on the raw weights, and `standard_l2` that on the
    standardised ones. Without `moments` the units are the raw ones.
    """

    def __init__(
        self, loss: Loss, moments: Moments | None, units: Units, standard_l2: float = 0.0
    ) -> None:
        self.loss, self.has_bias, width = loss, units.centred, loss.samples.width
        self.scale, self.shift = np.ones(width), np.zeros(width)
        if moments is not None:
            moments.fill(units, self.scale, self.shift, loss.samples)
        self.penalty = np.append((math.sqrt(units.floor) * self.scale) ** 2 + standard_l2, 0.0)

    @property
    def origin(self) -> Reals:
        return np.zeros((self.loss.outputs, len(self.penalty)))

    def of(self, loss: Loss) -> "Objective":
        """Another loss of the same rows, in these units."""
        other = copy.copy(self)
        other.loss = loss
        return other

    def weights_at(self, point: Reals) -> Weights:
        weights = point[:, :-1]
        return Weights(
            weights * self.scale, point[:, -1] + np.einsum("kj,j->k", weights, self.shift)
        )

    def point_of(self, weights: Weights) -> Reals:
        standard = weights.coef / self.scale
        return np.column_stack([standard, weights.intercept - standard @ self.shift])

    def __call__(self, point: Reals) -> tuple[Reals, Reals]:
        """Each output's share of the objective, and the gradient."""
        losses, (coef, intercept) = self.loss(self.weights_at(point))
        gradient = self.penalty * point
        losses = losses + 0.5 * np.einsum("kj,kj->k", gradient, point)
        if not np.isfinite(losses).all():
            raise too_large(self.loss.samples)
        gradient[:, :-1] -= coef * self.scale + intercept[:, None] * self.shift
        gradient[:, -1] -= intercept * self.has_bias
        return losses, gradient
