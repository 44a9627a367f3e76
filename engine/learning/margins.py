"""Margins, and the search for any plane that separates one class from the rest."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from ...kernels.learning.arrays import Reals
from ...kernels.learning.rules import SHORTFALL
from ..driver import Driver
from .layers import Weights, scores_of
from .lbfgs import Minimiser
from .moments import Moments, Units
from .objective import Loss, Objective
from .samples import Samples

_STALL_SECONDS = 0.3


def signed_scores(samples: Samples, goals: ArrayLike, weights: Weights, driver: Driver) -> Reals:
    """The scores, signed so that a positive one is right. A weightless sample's are infinite."""
    (_, labels, given), margins = samples.targets, scores_of(samples, weights, driver)
    margins *= 2 * (labels[:, None] == goals).view(np.int8) - 1
    if len(given):
        margins[given == 0] = np.inf
    return margins


def least_margins(samples: Samples, goals: ArrayLike, weights: Weights, driver: Driver) -> Reals:
    return np.asarray(signed_scores(samples, goals, weights, driver).min(axis=0))


class Separator:
    """Batch steps on the squared shortfall from a margin of 1, which only separation makes 0."""

    def __init__(self, samples: Samples, moments: Moments, intercept: bool, driver: Driver) -> None:
        self._samples, self._driver = samples, driver
        self._objective = Objective(self._loss(0), moments, Units(intercept, False, 0.0))
        self._minimiser = Minimiser(self._objective)

    def _loss(self, goal: int) -> Loss:
        return Loss(self._samples, SHORTFALL, np.array([goal]), self._driver)

    def __call__(self, goal: int) -> Weights:
        """A separating plane if one is found, and otherwise the plane of least shortfall."""
        samples, objective = self._samples, self._objective.of(self._loss(goal))
        weights = samples.targets.weights
        lightest = weights[weights > 0].min() if len(weights) else 1.0
        # A loss below this leaves every margin above 1/2.
        separated = lightest / (8 * samples.total_weight)
        patience = max(20, _STALL_SECONDS / (1e-4 + samples.count * samples.seconds(1)))

        def done(losses: list[float]) -> bool:
            stalled = len(losses) > patience and losses[-1] > 0.99 * losses[len(losses) // 2]
            return losses[-1] < separated or stalled

        tolerance = 1e-7 * separated**0.5
        return objective.weights_at(
            self._minimiser.run(objective.origin, tolerance, 50_000, [], done, objective)
        )


def not_separated(who: str, classes: NDArray[Any], failed: list[int], other_cause: str = "") -> str:
    which = f" for the classes {classes[failed].tolist()}" if len(classes) > 2 else ""
    return f"{who} did not converge{which}: {other_cause}the classes do not seem linearly separable"
