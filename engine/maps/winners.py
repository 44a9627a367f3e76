"""A map's weights as the kernels take them, and the units that are nearest to samples."""

import numpy as np

from ...kernels.learning.arrays import Order, Reals
from ...kernels.maps import PANEL, STEP, Sheet, find_winners
from ...kernels.neighbors.exact import Points
from ...kernels.tile import HEIGHT
from .. import memory
from ..driver import Driver, Span
from ..memory import rounded_up
from ..neighbors.index import Index
from ..neighbors.metrics import METRICS
from .grid import Grid

EUCLIDEAN = METRICS["euclidean"]

_BLOCK = 24
_SPARE_ROWS = 5  # that a tile of distances may write
_WORTH_AN_INDEX = 5e-6, 1e-2  # seconds for each sample, and for all


def sheet_of(grid: Grid, weights: Reals) -> Sheet:
    panels, depth = -(-grid.units // PANEL), rounded_up(weights.shape[1], HEIGHT)
    padded = np.zeros((panels * PANEL, depth))
    padded[: grid.units, : weights.shape[1]] = weights
    turned = memory.aligned_zeros((panels, depth, PANEL), float)
    turned[:] = padded.reshape(panels, PANEL, depth).mT
    handicaps = np.where(np.arange(len(padded)) < grid.units, 0, 1e308)
    places = np.full((3, max(grid.rows, grid.columns) + STEP), np.inf)
    places[0, : grid.rows], places[1:, : grid.columns] = grid.heights, grid.offsets
    return Sheet(turned, handicaps, grid.rows, grid.columns, places)


def distance_room(sheet: Sheet, block: int) -> Reals:
    return memory.aligned_zeros((len(sheet.weights), block + _SPARE_ROWS, PANEL), float)


def winners_of(
    X: Points, grid: Grid, weights: Reals, count: int, driver: Driver
) -> tuple[Order, Reals]:
    """The nearest few units of each finite sample, and their distances."""
    seconds = 5e-8 + grid.units * (5e-10 + 5e-11 * X.shape[1])
    if seconds > _WORTH_AN_INDEX[0] and seconds * len(X) > _WORTH_AN_INDEX[1]:
        with Driver(driver.threads) as quiet:
            nearest = Index(memory.frozen(weights), EUCLIDEAN, quiet).nearest(X, count, quiet)
        return nearest.rows, nearest.distances
    sheet = sheet_of(grid, weights)
    units, squares = np.empty((len(X), count), np.int64), np.empty((len(X), count))

    def work(span: Span) -> None:
        some, block = slice(*span), np.zeros((_BLOCK, sheet.weights.shape[1]))
        find_winners(
            X[some], sheet, block, distance_room(sheet, _BLOCK), units[some], squares[some]
        )

    driver.map(work, len(X), seconds)
    return units, np.sqrt(squares, out=squares)
