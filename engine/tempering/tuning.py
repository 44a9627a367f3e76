"""A ladder that tunes itself, from beta = 0 to the target's, for equal swap rates.

At beta = 0 one sweep forgets a state, so every round trip brings down a fresh one. If the energy is
normal with deviation s, rungs that are d / s apart in beta swap at the rate erfc(d / 2). So the
measured rates give each gap a length d, and new rungs are laid at equal lengths.
"""

import math
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.special import erfcinv

from .. import memory
from ..errors import ConvergenceError
from ..sampling.chain_set import ChainSet
from ..sampling.dynamics import Dynamics
from ..sampling.target import Target
from .replicas import Replicas

MOST_RUNGS = 2048

_GAP = 1.0  # a swap rate of 0.48
_LOWEST_RATE, _MOST_SPARE = 0.3, 1.25  # of a ladder that is left alone
_MOST_ROUNDS = 12
_FEWEST_OFFERS = 256


@dataclass
class Tempered(Dynamics):
    """With no `betas`, the first chains to start find them, and the warm-up may move them."""

    betas: NDArray[np.float64] | None = None
    _is_free: bool = field(default=False, init=False)

    def start(self, target: Target, states: NDArray[np.int8]) -> Replicas:
        if self.betas is None:
            return self._tuned(target, states)
        rungs, (chains, n) = len(self.betas), states.shape[-2:]
        what = f"{chains:,} chains at {rungs:,} temperatures"
        memory.require(rungs * chains * (3 * n + 2000), what, "run fewer chains")
        options = self.order, self.random, self.driver, self.clusters
        return Replicas(target, self.betas, states, *options)

    def adapt(self, chains: ChainSet) -> Replicas:
        assert isinstance(chains, Replicas)
        if not self._is_free or len(chains.betas) == 1:
            return chains
        offers, measured = self.runner.once(
            lambda: (int(chains.offers.min()), chains.swap_rates.tolist())
        )
        if offers < _FEWEST_OFFERS:
            return chains
        rates, reach = np.array(measured), chains.target.reach or 1.0
        chains.count_afresh()
        ends = np.append(0, np.cumsum(2 * erfcinv(rates.clip(1 / _FEWEST_OFFERS, 0.99))))
        gaps = math.ceil(ends[-1] / _GAP)
        if rates.min() >= _LOWEST_RATE and len(rates) <= _MOST_SPARE * gaps:
            return chains
        old = np.log1p(chains.betas * reach)
        new = np.interp(np.linspace(0, ends[-1], gaps + 1), ends, old)
        self._lay(new, reach, chains.target.beta)
        nearest = np.searchsorted((old[:-1] + old[1:]) / 2, new)
        return self.start(chains.target, chains.all_states()[nearest])

    def _tuned(self, target: Target, states: NDArray[np.int8]) -> Replicas:
        # Weights of very different sizes each come into play at their own temperature.
        reach = target.reach or 1.0
        last = math.log1p(target.beta * reach)
        self._lay(np.linspace(0, last, 1 + math.ceil(last)), reach, target.beta)
        self._is_free, replicas = True, self.start(target, states)
        sweeps = 2 * max(16, math.ceil(_FEWEST_OFFERS / replicas.chains))
        self.driver.begin("tuning the ladder", None, "sweeps")
        for _ in range(_MOST_ROUNDS):
            self.runner.advance(replicas, 16)
            replicas.count_afresh()
            self.runner.advance(replicas, sweeps)
            self.tuning_sweeps += 16 + sweeps
            if replicas is (replicas := self.adapt(replicas)):
                break
        return replicas

    def _lay(self, places: NDArray[np.float64], reach: float, beta: float) -> None:
        if len(places) > MOST_RUNGS:
            raise ConvergenceError(
                f"tempering this model down to beta = {beta:g} would take over {MOST_RUNGS:,} "
                "temperatures. Pass betas that start above 0"
            )
        self.betas = np.append(np.expm1(places[:-1]) / reach, beta)
