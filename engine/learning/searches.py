"""Searches of the 0-1 risk, which has no gradient."""

import itertools
from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import Reals
from ...kernels.learning.rules import ZERO_ONE
from .objective import Loss, Objective

MOST_GRID_INPUTS = 4
_AT_ONCE = 256


def random_points(objective: Objective, count: int, seed: int) -> Iterator[Reals]:
    """Planes that face any way, and cross the cloud of standardised samples."""
    random, width = np.random.default_rng(seed), len(objective.scale)
    for first in range(0, count, _AT_ONCE):
        points = random.normal(size=(min(_AT_ONCE, count - first), width + 1))
        points[:, :-1] /= np.linalg.norm(points[:, :-1], axis=1, keepdims=True)
        points[:, -1] *= objective.has_bias
        yield points


def grid_points(objective: Objective, count: int) -> Iterator[Reals]:
    """About `count` points on the faces of a cube: only a point's direction matters to the risk."""
    width = len(objective.scale)
    if width > MOST_GRID_INPUTS:
        raise ValueError(
            f"a grid search takes at most {MOST_GRID_INPUTS} features, as its cost multiplies with "
            f"each dimension, but X has {width}: use solver='random' or 'auto'"
        )
    axes = width + objective.has_bias
    side = 1 if axes == 1 else max(3, int((count / (2 * axes)) ** (1 / (axes - 1)) - 1) | 1)
    ticks, on_face = np.linspace(-1, 1, side), side ** (axes - 1)
    for axis, sign in itertools.product(range(axes), (-1, 1)):
        for first in range(0, on_face, _AT_ONCE):
            numbers = np.arange(first, min(first + _AT_ONCE, on_face))
            face = ticks[numbers[:, None] // side ** np.arange(axes - 1) % side]
            points = np.pad(np.insert(face, axis, sign, axis=1), [(0, 0), (0, width + 1 - axes)])
            lengths = np.linalg.norm(points[:, :-1], axis=1, keepdims=True)
            yield points / np.where(lengths > 0, lengths, 1)


def search(
    objective: Objective, goals: NDArray[np.int64], batches: Iterator[Reals], history: list[float]
) -> Reals:
    """The first point of least risk for each output. `history` gets the least risk so far."""
    samples, driver = objective.loss.samples, objective.loss.driver
    best, least = objective.origin, np.full(len(goals), np.inf)
    for points in batches:
        loss = Loss(samples, ZERO_ONE, np.repeat(goals, len(points)), driver)
        risks = loss(objective.weights_at(np.tile(points, (len(goals), 1))))[0].reshape(
            len(goals), -1
        )
        better = risks.min(axis=1) < least
        best[better] = points[risks.argmin(axis=1)][better]
        so_far = np.minimum(np.minimum.accumulate(risks, axis=1), least[:, None])
        least = so_far[:, -1]
        history += so_far.mean(axis=0).tolist()
    return best
