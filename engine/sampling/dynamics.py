"""How a job's chains move."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from ..driver import Driver
from .bit_ensemble import BitEnsemble, suits_bits
from .chain_set import ChainSet
from .ensemble import Ensemble
from .runner import Runner
from .target import Target


@dataclass
class Dynamics:
    """Plain chains. Tempering's subclass tunes itself, and counts the sweeps that it spends so."""

    order: str
    clusters: bool
    random: np.random.Generator
    driver: Driver
    runner: Runner = field(default_factory=Runner, kw_only=True)
    tuning_sweeps: int = field(default=0, init=False)

    def start(self, target: Target, states: NDArray[np.int8]) -> ChainSet:
        """`states` is (chains, units), or one such for each rung. It may be changed."""
        if self.order == "sweep" and not self.clusters and suits_bits(target, states.shape[-2]):
            return BitEnsemble(target, states, self.random, self.driver)
        return Ensemble(target, states, self.order, self.random, self.driver, self.clusters)

    def adapt(self, chains: ChainSet) -> ChainSet:
        """The chains to go on with, after a stretch of warm-up."""
        return chains
