"""The two ways to train a map: sample by sample, and in batches."""

from functools import partial
from typing import NamedTuple

import numpy as np

from ...kernels.learning.arrays import Reals
from ...kernels.maps import PANEL, Lesson, Work, add_to_winners, organise
from ...kernels.neighbors.exact import Points, summing_order
from .. import memory
from ..blas import one_blas_thread
from ..driver import Driver
from ..learning.visits import visits
from ..phases import Phases
from .grid import Grid
from .winners import distance_room, sheet_of, winners_of

_MOST_TASKS = 16
_TASK_SECONDS = 5e-6
_ADDED_AT_ONCE = 2**22


class Fall(NamedTuple):
    """A value that shrinks by the same factor at every step."""

    start: float
    end: float

    def at(self, first: int, count: int, total: int) -> Reals:
        shares = np.arange(first, first + count) / max(1, total - 1)
        return np.asarray(self.start * np.exp(shares * np.log(self.end / self.start)))


def train_online(
    X: Points,
    grid: Grid,
    weights: Reals,
    steps: int,
    sigma: Fall,
    rate: Fall,
    seed: int,
    driver: Driver,
) -> Reals:
    sheet = sheet_of(grid, weights)
    panels, depth, _ = sheet.weights.shape
    # A longer block saves visits to the weights, and costs more work between its own samples.
    block = 4 if depth <= 16 or grid.units < 64 else 12 if depth <= 256 else 24
    work = Work(
        memory.aligned_zeros((2, block, depth), float),
        np.zeros((2, block, block)),
        distance_room(sheet, block),
        memory.aligned_zeros((block, (panels + 1) * PANEL), float),
        np.zeros_like(sheet.places),
        summing_order(depth),
    )
    seconds = block * (1e-7 + panels * PANEL * (1e-9 + 1e-10 * depth)) / 2
    tasks = 1 << int(min(_MOST_TASKS, panels, max(1, seconds / _TASK_SECONDS))).bit_length() - 1
    driver.begin("learning", steps, "samples")
    for first, count, order in visits(len(X), seed, 0, steps):
        sharpness = 0.5 / sigma.at(first, count, steps) ** 2
        lesson = Lesson(order, rate.at(first, count, steps), sharpness)
        phases = Phases(2 * (-(-count // block) + 1), tasks, seconds)
        phases.run(partial(organise, X, lesson, sheet, work), driver, count)
    return sheet.weights.mT.reshape(-1, depth)[: grid.units, : X.shape[1]].copy()


def train_in_batches(
    X: Points, grid: Grid, weights: Reals, epochs: int, sigma: Fall, driver: Driver
) -> Reals:
    """Each unit goes to the mean of all samples, weighted by its neighbourhood of their winners."""
    height = max(1, _ADDED_AT_ONCE // X.shape[1])
    driver.begin("learning", epochs, "epochs")
    with one_blas_thread():
        for epoch in range(epochs):
            winners = winners_of(X, grid, weights, 1, driver)[0].ravel()
            sums = np.zeros((grid.units, X.shape[1] + 1))
            for first in range(0, len(X), height):
                add_to_winners(X[first : first + height], winners[first : first + height], sums)
            sums[:, -1] = np.bincount(winners, minlength=grid.units)
            sums = grid.smoothed(sums, sigma.at(epoch, 1, epochs)[0])
            reached = sums[:, -1:] > 1e-100  # a unit far from every winner stays where it is
            weights = np.divide(sums[:, :-1], sums[:, -1:], out=weights.copy(), where=reached)
            driver.advance(1)
    return weights
