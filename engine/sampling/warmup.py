"""Automatic warm-up: run until chains from scattered starts agree."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import memory
from ..driver import Driver
from .diagnostics import disagreements
from .ensemble import Ensemble
from .frozen import count_conflicts
from .starts import random_states, scattered_states
from .target import Target

FEWEST_CHAINS = 8
"""Fewer chains cannot vouch for each other, so scouts join them for the warm-up."""

MOST_JUDGED = 1024
"""Of more chains with equal inputs, this many find the warm-up that all of them then run."""

FROZEN_SHARE = 1e-3
"""A large disordered model that mixes well still has a few very slow clusters, by chance."""

PATIENCE_SECONDS = 15.0
"""How long 64 chains may take by the plan's estimate. No clock is read, so a seed stays exact."""

PATIENCE_SWEEPS = (2**11, 2**20)
LONGEST_WARMUP = 2**24

_FIRST_WINDOW = 32
_WINDOW_DRAWS = 128


class Warmup(NamedTuple):
    ensemble: Ensemble
    sweeps: int
    dispute: str | None  # what the chains never agreed on


def plain_warm_up(
    target: Target,
    states: NDArray[np.int8],
    order: str,
    sweeps: int,
    random: np.random.Generator,
    driver: Driver,
) -> Ensemble:
    ensemble = Ensemble(target, states, order, random, driver)
    driver.begin("warming up", sweeps, "sweeps")
    ensemble.advance(sweeps)
    return ensemble


def warm_up(
    target: Target,
    initial: NDArray[np.int8] | None,
    chains: int,
    order: str,
    planned: int,
    random: np.random.Generator,
    driver: Driver,
    patience: float = 1.0,
) -> Warmup:
    """Chains that agree, if they can.

    `planned` is how many sweeps the draws will take, and `patience` scales the time allowed.
    """
    if order == "sweep" and target.graph.entries == 0:  # one sweep forgets the start entirely
        states = random_states(target.model, chains, random) if initial is None else initial
        return Warmup(Ensemble(target, states, order, random, driver), 0, None)

    if chains > MOST_JUDGED and not target.chains_differ:
        some = None if initial is None else initial[np.arange(MOST_JUDGED) * chains // MOST_JUDGED]
        _, sweeps, dispute = warm_up(
            target, some, MOST_JUDGED, order, planned, random, driver, patience
        )
        sweeps = min(sweeps, PATIENCE_SWEEPS[0]) if dispute else sweeps  # more would not help
        states = scattered_states(target.model, chains, random) if initial is None else initial
        return Warmup(plain_warm_up(target, states, order, sweeps, random, driver), sweeps, dispute)

    size = 6 * max(chains, FEWEST_CHAINS) * target.model.n_units  # to compare the chains' units
    memory.require(size, "the automatic warm-up", "set warmup to a number of sweeps")
    ensemble = Ensemble(*_with_scouts(target, initial, chains, random), order, random, driver)
    sweeps, dispute = _run_until_agreed(ensemble, planned, patience, driver)
    if ensemble.chains > chains:
        states = ensemble.states()[:chains]
        del ensemble  # frees its packed model before the next is made
        ensemble = Ensemble(target, states, order, random, driver)
    return Warmup(ensemble, sweeps, dispute)


def _with_scouts(
    target: Target, initial: NDArray[np.int8] | None, chains: int, random: np.random.Generator
) -> tuple[Target, NDArray[np.int8]]:
    """The chains that were asked for, then any more that it takes to judge them."""
    model = target.model
    if initial is None and not target.chains_differ:
        return target, scattered_states(model, max(chains, FEWEST_CHAINS), random)
    own = random_states(model, chains, random) if initial is None else initial
    if not target.chains_differ:
        return target, np.concatenate([own, scattered_states(model, FEWEST_CHAINS, random)])
    # Only chains with equal inputs can be compared, so each input gets its own four scouts.
    leaders = np.unique(target.groups, return_index=True)[1].repeat(4)
    size = (chains + len(leaders)) * (64 * _WINDOW_DRAWS + 40 * model.n_units)
    what = f"the automatic warm-up of {len(leaders) // 4:,} different inputs"
    memory.require(size, what, "set warmup to a number of sweeps, or pass fewer inputs at a time")
    states = np.concatenate([own, scattered_states(model, len(leaders), random)])
    return target.for_chains(np.concatenate([np.arange(chains), leaders])), states


def _run_until_agreed(
    ensemble: Ensemble, planned: int, patience: float, driver: Driver
) -> tuple[int, str | None]:
    """Double the warm-up, judging its second half each time."""
    seconds = ensemble.plan.sweep_seconds * math.ceil(64 / ensemble.plan.width)
    longest = max(np.clip(patience * PATIENCE_SECONDS / seconds, *PATIENCE_SWEEPS), planned)
    driver.begin("warming up", _FIRST_WINDOW, "sweeps")
    ensemble.advance(_FIRST_WINDOW)
    sweeps, history = _FIRST_WINDOW, []
    while True:
        driver.begin(f"warming up to {2 * sweeps:,}", sweeps, "sweeps")
        scores = _judge(ensemble, sweeps, driver)
        sweeps *= 2
        history.append(max(scores.values()))
        # Chains that mix, however slowly, cut their disagreement to a quarter in two doublings.
        is_mixing = len(history) > 2 and history[-1] < history[-3] / 2
        if history[-1] <= 1:
            return sweeps, None
        if 2 * sweeps > longest and not (is_mixing and sweeps < patience * LONGEST_WARMUP):
            names = " and ".join(name for name, score in scores.items() if score > 1)
            return sweeps, f"still disagree on {names} after {sweeps:,} sweeps"


def _judge(ensemble: Ensemble, sweeps: int, driver: Driver) -> dict[str, float]:
    """Run a window of sweeps, and score each quantity: at most 1 if the chains agree on it."""
    draws, traces, seen = min(sweeps, _WINDOW_DRAWS), [], np.zeros(1, np.uint32)
    for _, batch in ensemble.draw(draws, sweeps // draws):
        traces.append(ensemble.meter.measure(batch, driver))
        seen = seen | batch.values_seen()
    scores = disagreements(ensemble.target, *map(np.hstack, zip(*traces, strict=True)))
    conflicts = count_conflicts(ensemble.target, seen, ensemble.plan.width, ensemble.chains, driver)
    allowed = max(FROZEN_SHARE * ensemble.target.model.n_units, 0.5)
    return scores | {"the values of frozen units": conflicts / allowed}
