"""Where a map's units lie, and which are neighbours."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import Order, Reals

_TOUCHING = 1.5  # takes in a square's corners, and stops short of a hexagon's second ring


class Grid(NamedTuple):
    """Units are numbered row by row, and those in a row are 1 apart."""

    rows: int
    columns: int
    hexagonal: bool  # odd rows are shifted by a half

    @property
    def units(self) -> int:
        return self.rows * self.columns

    @property
    def heights(self) -> Reals:
        return np.arange(self.rows, dtype=np.float64) * (math.sqrt(0.75) if self.hexagonal else 1)

    @property
    def offsets(self) -> Reals:
        """Along an even row, and along an odd one."""
        return np.add.outer([0, 0.5 * self.hexagonal], np.arange(self.columns))

    @property
    def positions(self) -> Reals:
        """(rows, columns, 2): down, and across."""
        across = self.offsets[np.arange(self.rows) % 2]
        return np.stack(np.broadcast_arrays(self.heights[:, None], across), axis=-1)

    def touch(self, first: Order, second: Order) -> NDArray[np.bool_]:
        positions = self.positions.reshape(-1, 2)
        return np.asarray(np.hypot(*(positions[first] - positions[second]).T) < _TOUCHING)

    def u_matrix(self, weights: Reals) -> Reals:
        """Each unit's mean distance from its neighbours' weights."""
        sums, counts = np.zeros((2, self.units))
        for step in {1, self.columns - 1, self.columns, self.columns + 1} - {0}:
            units = np.arange(max(0, self.units - step))
            units = units[self.touch(units, units + step)]
            distances = np.linalg.norm(weights[units] - weights[units + step], axis=1)
            for end in units, units + step:
                sums[end] += distances
                counts[end] += 1
        return np.asarray(sums / np.maximum(counts, 1)).reshape(self.rows, self.columns)

    def smoothed(self, values: Reals, sigma: float) -> Reals:
        """For each unit, the sum of all units' rows of `values`, each times the neighbourhood."""

        def bell(places: Reals, others: Reals) -> Reals:
            exponents = np.subtract.outer(places, others) ** 2 / (2 * sigma**2)
            return np.where(exponents < 300, np.exp(-exponents.clip(0, 300)), 0)

        sheet, down = values.reshape(self.rows, self.columns, -1), bell(self.heights, self.heights)
        sums, kinds = np.zeros_like(sheet), 1 + self.hexagonal
        for source in range(kinds):
            mixed = np.tensordot(down[:, source::kinds], sheet[source::kinds], 1)
            for target in range(kinds):
                across = bell(self.offsets[target], self.offsets[source])
                sums[target::kinds] += across @ mixed[target::kinds]
        return sums.reshape(values.shape)
