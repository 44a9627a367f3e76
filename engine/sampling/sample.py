"""`sample`: Gibbs sampling of any Boltzmann machine."""

from collections.abc import Iterable, Mapping
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from .. import checks, memory
from ..driver import Driver
from ..errors import ConvergenceError
from ..models.machine import BoltzmannMachine, check_inputs, check_model
from .moments import Moments
from .run import Run
from .starts import given_states, random_states
from .target import Target
from .warmup import plain_warm_up, warm_up

MOST_SWEEPS = 2**60


def sample(
    model: BoltzmannMachine,
    draws: int = 1000,
    *,
    chains: int = 64,
    beta: float = 1.0,
    warmup: int | Literal["auto"] = "auto",
    thin: int = 1,
    order: Literal["sweep", "random"] = "sweep",
    inputs: ArrayLike | None = None,
    clamp: Mapping[int, Any] | None = None,
    initial: ArrayLike | None = None,
    keep: Iterable[str] = ("states",),
    moves: Literal["gibbs"] = "gibbs",
    seed: int | np.random.Generator | None = None,
    threads: int | None = None,
    progress: bool | None = None,
) -> Run:
    """Draw states from P(v) ~ exp(-beta E(v)) with independent Gibbs chains.

    Args:
        model: The machine to sample.
        draws: Draws from each chain.
        chains: Independent chains.
        beta: The inverse temperature.
        warmup: Sweeps to discard first, or "auto" to run until chains from scattered starts agree.
        thin: Sweeps from one draw to the next. A sweep is `n_units` single-unit updates.
        order: "sweep" updates each unit once; "random" picks a unit at random for each update.
        inputs: One input vector, or one for each chain.
        clamp: Maps a unit's index to the value that it keeps.
        initial: One starting state, or one for each chain.
        keep: Any of "states" and "moments". Energy and magnetisation are always recorded.
        moves: The kind of update.
        seed: The same seed gives the same bits, on any number of threads and any CPU.
        threads: None means every core that the process may use.
        progress: Whether to show a bar. None shows one after a second, on a terminal or notebook.

    Raises:
        ConvergenceError: With warmup="auto", the chains never agreed. It carries the run.
        MemoryError: The output would not fit in memory.
    """
    check_model(model)
    draws, chains = checks.integer("draws", draws, 0), checks.integer("chains", chains, 1)
    thin = checks.integer("thin", thin, 1)
    if isinstance(warmup, str) and warmup != "auto":
        raise ValueError(f"warmup must be 'auto' or a number of sweeps, not {warmup!r}")
    fixed_warmup = None if warmup == "auto" else checks.integer("warmup", warmup, 0)
    checks.choice("order", order, ("sweep", "random"))
    checks.choice("moves", moves, ("gibbs",))
    kept = _kept(keep)
    seed = checks.seed(seed)
    inputs = check_inputs(model, inputs)
    _require_memory(model, chains, draws, "states" in kept, inputs is not None and inputs.ndim > 1)
    if (fixed_warmup or 0) + max(draws, 1) * thin > MOST_SWEEPS:
        raise ValueError(f"warmup + draws * thin can be at most {MOST_SWEEPS:.1e} sweeps")
    target = Target.checked(model, beta, inputs, clamp, chains)
    start = None if initial is None else given_states(model, initial, chains)
    moments = Moments(model) if "moments" in kept else None
    # Its own branch of the seed, since users pass one seed to `lattice` and to `sample`.
    random = np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(1,))))

    with Driver(threads, progress) as driver:
        if fixed_warmup is None:
            ensemble, warmed, dispute = warm_up(
                target, start, chains, order, draws * thin, random, driver
            )
        else:
            start = random_states(model, chains, random) if start is None else start
            ensemble = plain_warm_up(target, start, order, fixed_warmup, random, driver)
            warmed, dispute = fixed_warmup, None
        del start

        energy, magnetization = np.empty((chains, draws)), np.empty((chains, draws))
        states = np.empty((chains, draws, model.n_units), np.int8) if "states" in kept else None
        driver.begin("sampling", draws * thin, "sweeps")
        for first, batch in ensemble.draw(draws, thin):
            span = slice(first, first + batch.count)
            energy[:, span], magnetization[:, span] = ensemble.meter.measure(batch, driver)
            if states is not None:
                batch.write_states(states, first, target.off_value, driver)
            if moments is not None:
                moments.add(batch, driver)
        final = ensemble.states()

    run = Run(
        energy=energy,
        magnetization=magnetization,
        final=final,
        seed=seed,
        warmup=warmed,
        thin=thin,
        _target=target,
        _states=states,
        _moments=moments,
    )
    if dispute:
        raise ConvergenceError(
            f"chains from scattered starts {dispute}, so they do not sample this model at "
            f"beta = {target.beta:g}. Lower beta, or set warmup to a number of sweeps to get the "
            "plain dynamics, unchecked.",
            run,
        )
    return run


def _kept(keep: Iterable[str]) -> set[str]:
    if not isinstance(keep, Iterable):
        raise TypeError(f'keep must be a tuple such as ("moments",) or (), not {keep!r}')
    names = [keep] if isinstance(keep, str) else keep
    return {checks.choice("each entry of keep", name, ("states", "moments")) for name in names}


def _require_memory(
    model: BoltzmannMachine, chains: int, draws: int, keeps_states: bool, own_inputs: bool
) -> None:
    n = model.n_units
    # A chain's start, state, end and random stream, then its copies of the biases.
    working = chains * (3 * n + 100 + (40 * n if own_inputs else 0))
    memory.require(working, f"{chains:,} chains of {n:,} units", "run fewer chains")
    traces, size = 16 * chains * draws, f"{chains:,} chains x {draws:,} draws"
    fewer = "take fewer draws with a larger thin"
    memory.require(working + traces, f"the energy and magnetization of {size}", fewer)
    if keeps_states:
        way_out = f'pass keep=("moments",) or keep=() to leave them out, or {fewer}'
        memory.require(
            working + traces + chains * draws * n, f"the states of {size} x {n:,} units", way_out
        )
