"""A checked call of `sample` or `temper`, and the steps that they share."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks, memory
from ..driver import Driver
from ..models.machine import BoltzmannMachine, check_inputs, check_model
from .dynamics import Dynamics
from .moments import Moments
from .run import Run
from .starts import random_states
from .target import Target
from .warmup import Warmup, plain_warm_up, warm_up

MOST_SWEEPS = 2**60
KEEPABLE = ("states", "moments")


@dataclass(frozen=True)
class Request:
    target: Target
    draws: int
    chains: int
    warmup: int | None  # None is automatic
    thin: int
    order: str
    clusters: bool
    kept: set[str]
    seed: int

    @classmethod
    def checked(
        cls,
        model: BoltzmannMachine,
        draws: int,
        chains: int,
        beta: float = 1.0,
        warmup: int | str = "auto",
        thin: int = 1,
        order: str = "sweep",
        inputs: ArrayLike | None = None,
        clamp: Mapping[int, Any] | None = None,
        keep: Iterable[str] = ("states",),
        moves: str = "gibbs",
        seed: int | np.random.Generator | None = None,
        keepable: tuple[str, ...] = KEEPABLE,
    ) -> "Request":
        check_model(model)
        draws, chains = checks.integer("draws", draws, 0), checks.integer("chains", chains, 1)
        thin = checks.integer("thin", thin, 1)
        if isinstance(warmup, str) and warmup != "auto":
            raise ValueError(f"warmup must be 'auto' or a number of sweeps, not {warmup!r}")
        sweeps = None if warmup == "auto" else checks.integer("warmup", warmup, 0)
        checks.choice("order", order, ("sweep", "random"))
        clusters = checks.choice("moves", moves, ("gibbs", "cluster")) == "cluster"
        kept, seed, rows = _kept(keep, keepable), checks.seed(seed), check_inputs(model, inputs)
        own_inputs = rows is not None and rows.ndim > 1
        _require_memory(model.n_units, chains, draws, "states" in kept, own_inputs)
        if (sweeps or 0) + max(draws, 1) * thin > MOST_SWEEPS:
            raise ValueError(f"warmup + draws * thin can be at most {MOST_SWEEPS:.1e} sweeps")
        target = Target.checked(model, beta, rows, clamp, chains)
        if "moments" in kept:
            Moments(model)  # refuses now what would not fit
        return cls(target, draws, chains, sweeps, thin, order, clusters, kept, seed)

    def warm(self, start: NDArray[np.int8] | None, dynamics: Dynamics, patience: float) -> Warmup:
        target, chains = self.target, self.chains
        if self.warmup is None:
            warmed = warm_up(target, start, chains, dynamics, self.draws * self.thin, patience)
        else:
            start = random_states(target.model, chains, dynamics.random) if start is None else start
            warmed = Warmup(plain_warm_up(target, start, self.warmup, dynamics), self.warmup, None)
        return warmed._replace(sweeps=warmed.sweeps + dynamics.tuning_sweeps)

    def record(self, warmed: Warmup, driver: Driver) -> tuple[list[Run], NDArray[np.float64]]:
        """A run for each rung, and a ladder's overlaps (rungs, pairs of chains, draws)."""
        ensemble, model, shape = warmed.ensemble, self.target.model, (self.chains, self.draws)
        rungs = len(ensemble.betas)
        keeping = range(rungs) if "ladder" in self.kept else [ensemble.rung]
        size = 20 * rungs + len(keeping) * model.n_units * ("states" in self.kept)
        if rungs > 1:
            what = f"{self.chains:,} chains x {self.draws:,} draws at {rungs:,} temperatures"
            memory.require(size * self.chains * self.draws, what, "keep less, or take fewer draws")
        energy, magnetization = np.empty((rungs, *shape)), np.empty((rungs, *shape))
        overlap = np.empty((rungs, self.chains // 2, self.draws))
        states = {
            rung: np.empty((*shape, model.n_units), np.int8)
            for rung in keeping
            if "states" in self.kept
        }
        moments = {rung: Moments(model) for rung in keeping if "moments" in self.kept}

        driver.begin("sampling", self.draws * self.thin, "sweeps")
        for batch in ensemble.record(self.draws, self.thin, bool(states or moments)):
            span = batch.span
            energy[..., span], magnetization[..., span] = batch.energy, batch.magnetization
            if batch.overlap is not None:
                overlap[..., span] = batch.overlap
            for rung, array in states.items():
                batch.draws(rung).write_states(array, span.start, self.target.off_value, driver)
            for rung, counts in moments.items():
                counts.add(batch.draws(rung), driver)

        final = ensemble.all_states()
        runs = [
            Run(
                energy=energy[rung],
                magnetization=magnetization[rung],
                final=final[rung],
                seed=self.seed,
                warmup=warmed.sweeps,
                thin=self.thin,
                _target=replace(self.target, beta=beta),
                _states=states.get(rung),
                _moments=moments.get(rung),
            )
            for rung, beta in enumerate(ensemble.betas.tolist())
        ]
        return runs, overlap


def generator(seed: int) -> np.random.Generator:
    """On its own branch of the seed, since users pass one seed to `lattice` and to `sample`."""
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(1,))))


def _kept(keep: Iterable[str], keepable: tuple[str, ...]) -> set[str]:
    if not isinstance(keep, Iterable):
        raise TypeError(f'keep must be a tuple such as ("moments",) or (), not {keep!r}')
    names = [keep] if isinstance(keep, str) else keep
    return {checks.choice("each entry of keep", name, keepable) for name in names}


def _require_memory(n: int, chains: int, draws: int, keeps_states: bool, own_inputs: bool) -> None:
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
