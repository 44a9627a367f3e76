"""Automatic warm-up: run until chains from scattered starts agree."""

import math
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .. import memory
from .chain_set import ChainSet
from .diagnostics import disagreements
from .dynamics import Dynamics
from .frozen import count_conflicts
from .starts import KINDS, random_states, scattered_states
from .target import Target
from .window import Window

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
    ensemble: ChainSet
    sweeps: int
    dispute: str | None  # what the chains never agreed on


def plain_warm_up(
    target: Target, states: NDArray[np.int8], sweeps: int, dynamics: Dynamics
) -> ChainSet:
    ensemble = dynamics.start(target, states)
    dynamics.driver.begin("warming up", sweeps, "sweeps")
    dynamics.runner.advance(ensemble, sweeps // 2)
    ensemble = dynamics.adapt(ensemble)
    dynamics.runner.advance(ensemble, sweeps - sweeps // 2)
    return ensemble


def warm_up(
    target: Target,
    initial: NDArray[np.int8] | None,
    chains: int,
    dynamics: Dynamics,
    planned: int,
    patience: float = 1.0,
) -> Warmup:
    """Chains that agree, if they can.

    `planned` is how many sweeps the draws will take, and `patience` scales the time allowed.
    """
    random = dynamics.random
    if dynamics.order == "sweep" and target.graph.entries == 0:  # one sweep forgets the start
        states = random_states(target.model, chains, random) if initial is None else initial
        return Warmup(dynamics.start(target, states), 0, None)

    if chains > MOST_JUDGED and not target.chains_differ:
        some = None if initial is None else initial[np.arange(MOST_JUDGED) * chains // MOST_JUDGED]
        _, sweeps, dispute = warm_up(target, some, MOST_JUDGED, dynamics, planned, patience)
        sweeps = min(sweeps, PATIENCE_SWEEPS[0]) if dispute else sweeps  # more would not help
        states = scattered_states(target.model, chains, random) if initial is None else initial
        return Warmup(plain_warm_up(target, states, sweeps, dynamics), sweeps, dispute)

    size = 6 * max(chains, FEWEST_CHAINS) * target.model.n_units  # to compare the chains' units
    memory.require(size, "the automatic warm-up", "set warmup to a number of sweeps")
    ensemble, sweeps, dispute = _run_until_agreed(
        dynamics.start(*_with_scouts(target, initial, chains, random)), dynamics, planned, patience
    )
    if ensemble.chains > chains:
        states = ensemble.all_states()[:, :chains]
        del ensemble  # frees its packed model before the next is made
        ensemble = dynamics.start(target, states)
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
    # Only chains with equal inputs can be compared, so each input gets its own scouts.
    leaders = target.leaders.repeat(KINDS)
    size = (chains + len(leaders)) * (64 * _WINDOW_DRAWS + 40 * model.n_units)
    what = f"the automatic warm-up of {len(leaders) // KINDS:,} different inputs"
    memory.require(size, what, "set warmup to a number of sweeps, or pass fewer inputs at a time")
    states = np.concatenate([own, scattered_states(model, len(leaders), random)])
    return target.for_chains(np.concatenate([np.arange(chains), leaders])), states


def _run_until_agreed(
    ensemble: ChainSet, dynamics: Dynamics, planned: int, patience: float
) -> Warmup:
    """Double the warm-up, judging its second half each time."""
    driver, teams = dynamics.driver, math.ceil(64 / ensemble.plan.width)
    allowed = patience * PATIENCE_SECONDS / (ensemble.sweeping.seconds * teams)
    longest = max(np.clip(allowed, *PATIENCE_SWEEPS), planned)
    driver.begin("warming up", _FIRST_WINDOW, "sweeps")
    dynamics.runner.advance(ensemble, _FIRST_WINDOW)
    sweeps, history = _FIRST_WINDOW, []
    while True:
        ensemble = dynamics.adapt(ensemble)
        driver.begin(f"warming up to {2 * sweeps:,}", sweeps, "sweeps")
        scores = dynamics.runner.once(partial(_judge, ensemble, sweeps, dynamics))
        sweeps *= 2
        history.append(max(scores.values()))
        # Chains that mix, however slowly, cut their disagreement to a quarter in two doublings.
        is_mixing = len(history) > 2 and history[-1] < history[-3] / 2
        if history[-1] <= 1:
            return Warmup(ensemble, sweeps, None)
        if 2 * sweeps > longest and not (is_mixing and sweeps < min(patience, 1) * LONGEST_WARMUP):
            names = " and ".join(name for name, score in scores.items() if score > 1)
            return Warmup(ensemble, sweeps, f"still disagree on {names} after {sweeps:,} sweeps")


def _judge(ensemble: ChainSet, sweeps: int, dynamics: Dynamics) -> dict[str, float]:
    """Run a window of sweeps, and score each quantity: at most 1 if the chains agree on it."""
    target, window = ensemble.target, Window(ensemble, min(sweeps, _WINDOW_DRAWS))
    dynamics.runner.watch(ensemble, window, sweeps // window.draws)
    scores = [disagreements(target, *rung) for rung in zip(*window.traces, strict=True)]
    conflicts = count_conflicts(target, window.seen, window.width, ensemble.chains, dynamics.driver)
    allowed = max(FROZEN_SHARE * target.model.n_units, 0.5)
    worst = {name: max(score[name] for score in scores) for name in scores[0]}
    return worst | {"the values of frozen units": conflicts / allowed}
