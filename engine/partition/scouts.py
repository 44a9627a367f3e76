"""Finds a model's heaviest modes, and so the independent units that annealing starts from."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import entr, logit

from .. import memory
from ..driver import Driver
from ..sampling.ensemble import Ensemble
from ..sampling.target import Target

Reals = NDArray[np.float64]

_SETTLING, _DRAWS, _THIN = 128, 64, 2
_NEGLIGIBLE = 9.0  # nats below the heaviest mode
_FEWEST_WITNESSES = 6  # a glass has more valleys than scouts, and these will disagree
_MOST_MODES = 8


@dataclass(frozen=True)
class Survey:
    """What some scouts found, for each row of biases."""

    means: Reals  # (rows, scouts, units)
    bounds: Reals  # (rows, scouts) the mean-field bound on log Z that each gives
    is_heavy: NDArray[np.bool_]  # (rows, scouts)

    @classmethod
    def of(
        cls, target: Target, pins: Reals, scouts: int, random: np.random.Generator, driver: Driver
    ) -> Self:
        early, late = _means(target, pins, scouts, random, driver)
        means = (early + late) / 2
        bounds, wander = _bounds(target, means), _bounds(target, early) - _bounds(target, late)
        best = np.argsort(bounds)[:, -_FEWEST_WITNESSES:]
        # In a large model, scouts in equal modes get bounds that are far apart by chance.
        noise = np.sqrt((np.take_along_axis(wander, best, 1) ** 2).mean(axis=1)) / 2
        least, *_, highest = np.take_along_axis(bounds, best, 1).T
        least = np.minimum(least, highest - np.hypot(_NEGLIGIBLE, 6 * noise))
        return cls(means, bounds, bounds >= least[:, None])

    def leanings(self, which: NDArray[np.bool_]) -> Reals:
        """Logits (rows, units) with which a unit leans as it does in these scouts, if they agree.

        That leads chains into their modes, which plain cooling can miss, and favours none.
        """
        means, chosen = self.means, which[..., None]
        agree = (means > 0.5).all(axis=1, where=chosen) | (means < 0.5).all(axis=1, where=chosen)
        smoothed = (_DRAWS * means.mean(axis=1, where=chosen) + 0.25) / (_DRAWS + 0.5)
        return np.where(agree, logit(smoothed), 0.0)

    def modes(self, row: int) -> Reals:
        """The means (modes, units) of a few heavy scouts, each far from the others."""
        heavy = self.means[row, self.is_heavy[row]]
        modes = self.means[row, [self.bounds[row].argmax()]]
        while len(modes) < _MOST_MODES:
            gaps = heavy - modes[nearest(heavy, modes)]
            farthest = (gaps**2).sum(axis=1).argmax()
            if np.abs(gaps[farthest]).max() < 0.5:
                break
            modes = np.vstack([modes, heavy[farthest]])
        return modes


def nearest(states: NDArray[np.int8] | Reals, modes: Reals) -> NDArray[np.intp]:
    distances = (modes**2).sum(axis=1) - 2 * np.einsum("sa,ma->sm", states, modes)
    return np.asarray(distances.argmin(axis=1))


def for_each_chain(rows: Reals, chains: int) -> Reals:
    return rows if len(rows) == 1 else rows.repeat(chains, axis=0)


def _bounds(target: Target, means: Reals) -> Reals:
    """The mean-field bound on log Z that each scout gives: (rows, scouts)."""
    received = np.asarray(target.graph.matrix @ means.reshape(-1, means.shape[2]).T)
    energies = -means * (received.T.reshape(means.shape) / 2 + target.biases[:, None])
    return np.asarray((entr(means) + entr(1 - means) - target.beta * energies).sum(axis=2))


def _means(
    target: Target, pins: Reals, scouts: int, random: np.random.Generator, driver: Driver
) -> Reals:
    """Of each unit in two halves of a run: (2, rows, scouts, units).

    The scouts' starts range from all off to all on.
    """
    rows, n = pins.shape
    memory.require(64 * rows * scouts * n, "annealing", "use fewer units")
    shares = np.tile(np.linspace(0, 1, scouts), rows)[:, None]
    states = (random.random((len(shares), n), np.float32) < shares).view(np.int8)
    pinned = replace(target, biases=for_each_chain(target.biases + pins, scouts))
    ensemble = Ensemble(pinned, states, "sweep", random, driver)
    counts = np.zeros((2, *states.shape), np.int8)
    driver.begin("scouting", _SETTLING + _DRAWS * _THIN, "sweeps")
    ensemble.advance(_SETTLING)
    for draw in range(_DRAWS):
        ensemble.advance(_THIN)
        counts[2 * draw // _DRAWS] += ensemble.states()
    return counts.reshape(2, rows, scouts, n) / (_DRAWS // 2)
