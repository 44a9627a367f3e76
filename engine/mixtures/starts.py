"""Where the components' centres start."""

import math
from typing import Any

import numpy as np

from ...kernels.learning.arrays import Order, Reals
from .steps import Steps

METHODS = "kmeans", "k-means++", "random_from_data", "random"

_MOST_STEPS = 300
_SETTLED = 1e-4


def starting_centres(
    steps: Steps[Any], count: int, method: str, random: np.random.Generator
) -> Reals:
    weights = steps.samples.targets.weights
    if method.startswith("random"):
        chances = weights / weights.sum() if len(weights) else None
        return steps.centres_at(random.choice(steps.samples.count, count, False, chances))
    centres = _spread_out(steps, count, random)
    return _settled(steps, centres) if method == "kmeans" else centres


def _spread_out(steps: Steps[Any], count: int, random: np.random.Generator) -> Reals:
    """k-means++: of a few rows drawn by their squared distance, the best is the next centre."""
    weights = steps.samples.targets.weights
    costs, centres = np.full(steps.samples.count, np.inf), []
    chances = weights if len(weights) else np.ones(steps.samples.count)
    for chosen in range(count):
        candidates = steps.centres_at(_drawn(chances, 2 + int(math.log(count)), random))
        trials = steps.squared_distances(candidates if chosen else candidates[:1])
        if len(weights):
            trials *= weights[:, None]
        best = int(np.argmin([np.minimum(column, costs).sum() for column in trials.T]))
        chances = costs = np.minimum(trials[:, best], costs)
        centres.append(candidates[best])
    return np.array(centres)


def _drawn(chances: Reals, count: int, random: np.random.Generator) -> Order:
    """The last row, if none has a chance: every row then lies on a centre already."""
    ends = np.cumsum(chances)
    return np.asarray(np.searchsorted(ends[:-1], random.random(count) * ends[-1], "right"))


def _settled(steps: Steps[Any], centres: Reals) -> Reals:
    before = math.inf
    for _ in range(_MOST_STEPS):
        cost, centres = steps.recentred(centres)
        if cost >= before * (1 - _SETTLED):
            break
        before = cost
    return centres
