"""How beta rises during a read.

The automatic schedule comes from what single flips cost in a few of the model's local minima. A
flip matters while the temperature is a certain fraction of its cost: any hotter, and it is free;
any colder, and it never happens. Each temperature gets sweeps in proportion to the flips that
matter there.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..sampling.target import Target

FREE, FROZEN = 3.0, 11.0
"""A flip matters while beta times its cost is between these. On generated cuts, glasses and
QUBOs, anything from (3, 9) to (4, 14) does about as well."""

_COLD_SHARE = 0.9
_STEP = 0.05  # in log beta
_ROUNDING = 1e-13
_MOST_TERMS = 2**24


class Schedule(NamedTuple):
    shares: NDArray[np.float64]  # of a read, from 0 to 1
    betas: NDArray[np.float64]

    @classmethod
    def through(cls, betas: NDArray[np.float64]) -> "Schedule":
        return cls(np.linspace(0, 1, len(betas)), betas)

    @classmethod
    def from_minima(cls, target: Target, minima: NDArray[np.int8]) -> "Schedule":
        reach, graph = target.reach or 1.0, target.graph
        states = minima[: 1 + _MOST_TERMS // (graph.entries + graph.n_units + 1)]
        inputs = graph.matrix @ states.T.astype(float) + target.biases.T
        costs = (1 - target.off_value) * np.abs(inputs) / reach
        # A unit whose field outweighs all of its couplings needs no search.
        costs = costs[
            np.abs(target.fields[0]) < (1 - target.off_value) / 2 * graph.row_sums.absolute
        ]
        logs = (
            np.sort(np.log(costs[costs > _ROUNDING])) if (costs > _ROUNDING).any() else np.zeros(1)
        )
        edges = np.arange(math.log(FREE) - logs[-1], math.log(FROZEN) - logs[0] + _STEP, _STEP)
        middles = edges[:-1] + _STEP / 2
        free, alive = (np.searchsorted(logs, math.log(end) - middles) for end in (FREE, FROZEN))
        effort = np.append(0, np.cumsum(alive - free))
        return cls(effort / effort[-1], np.exp(edges) / reach)

    @property
    def coldest(self) -> float:
        """The beta up to which rounding must not matter."""
        return float(self.at(np.linspace(0, _COLD_SHARE, 100)).max())

    def at(self, shares: NDArray[np.float64] | float) -> NDArray[np.float64]:
        """Geometric between its points, or linear if one is 0."""
        if self.betas.all():
            return np.asarray(np.exp(np.interp(shares, self.shares, np.log(self.betas))))
        return np.asarray(np.interp(shares, self.shares, self.betas))
