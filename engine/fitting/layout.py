"""Where a machine's parameters lie.

Fitting works on 0/1 units. A *table* has a row for each unit, and a column for each unit, each
input and a constant 1. It holds the weights [M | W | b], or the moments that they multiply. A
*point* holds each free entry of a table once.
"""

import numpy as np

from ..models.couplings import Couplings
from ..models.machine import BoltzmannMachine
from ..sampling.target import Target
from .rows import Reals

MAX_UNITS, MAX_INPUTS = 2048, 4096


class Layout:
    """The hidden units come last, and are coupled only to the visible ones."""

    def __init__(self, visible: int, hidden: int, inputs: int, recurrent: bool) -> None:
        self.visible, self.hidden, self.inputs, self.recurrent = visible, hidden, inputs, recurrent
        self.n_units = n = visible + hidden
        self.shape = n, n + inputs + 1
        is_free = np.triu(np.ones(self.shape, bool), 1)
        is_free[visible:, visible:n] = False
        is_free[:visible, :visible] &= recurrent
        self.rows, self.columns = np.nonzero(is_free)
        self.is_coupling, self.is_bias = self.columns < n, self.columns == n + inputs
        self._places = self.rows * self.shape[1] + self.columns
        mirrored = self.columns * self.shape[1] + self.rows
        self._mirrors = np.where(self.is_coupling, mirrored, self._places)

    @property
    def entangled(self) -> int:
        """Free units are independent of each other, unless one is among this many first units."""
        return self.visible if self.recurrent or self.hidden else 0

    def point(self, table: Reals) -> Reals:
        return table.take(self._places)

    def table(self, point: Reals) -> Reals:
        table = np.zeros(self.shape[0] * self.shape[1])
        table[self._places] = table[self._mirrors] = point
        return table.reshape(self.shape)


def biases_of(table: Reals, inputs: Reals) -> Reals:
    """A row for each row of inputs."""
    biases = inputs @ table[:, len(table) : -1].T
    biases += table[:, -1]
    return biases


def target_of(table: Reals, inputs: Reals) -> Target:
    n, biases = len(table), biases_of(table, inputs)
    return Target(
        BoltzmannMachine(Couplings(table[:, :n].copy())), 1.0, biases, np.zeros(len(biases))
    )
