"""Finds a model's heaviest modes, and so the independent units that annealing starts from."""

from dataclasses import replace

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


def survey(
    target: Target, pins: Reals, scouts: int, random: np.random.Generator, driver: Driver
) -> tuple[Reals, Reals]:
    """For each row of biases: the logits to start from, and a lower bound on log Z.

    A unit leans as it does in the heaviest modes, if they agree on it. That leads the chains into
    those modes, which plain cooling can miss, and favours none of them.
    """
    early, late = _means(target, pins, scouts, random, driver)
    means = (early + late) / 2
    bounds, wander = _bounds(target, means), _bounds(target, early) - _bounds(target, late)
    best = np.argsort(bounds)[:, -_FEWEST_WITNESSES:]
    # In a large model, scouts in equal modes get bounds that are far apart by chance.
    noise = np.sqrt((np.take_along_axis(wander, best, 1) ** 2).mean(axis=1)) / 2
    least, *_, highest = np.take_along_axis(bounds, best, 1).T
    least = np.minimum(least, highest - np.hypot(_NEGLIGIBLE, 6 * noise))
    is_heavy = (bounds >= least[:, None])[..., None]

    agree = (means > 0.5).all(axis=1, where=is_heavy) | (means < 0.5).all(axis=1, where=is_heavy)
    smoothed = (_DRAWS * means.mean(axis=1, where=is_heavy) + 0.25) / (_DRAWS + 0.5)
    return np.where(agree & (pins == 0), logit(smoothed), 0.0), highest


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
