"""A checked call of `sample` or `temper`."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks, memory
from ..models.machine import BoltzmannMachine, check_inputs, check_model
from .moments import Moments
from .target import Target

MOST_SWEEPS = 2**60
KEEPABLE = ("states", "moments")


@dataclass(frozen=True)
class Request:
    target: Target
    inputs: NDArray[np.float64] | None
    draws: int
    chains: int
    warmup: int | None  # None is automatic
    thin: int
    order: str
    clusters: bool
    kept: frozenset[str]
    seed: int
    is_seeded: bool = True  # by the caller
    initial: NDArray[np.int8] | None = None  # (chains, units), or one such for each rung
    is_tempered: bool = False
    betas: NDArray[np.float64] | None = None  # None is automatic
    patience: float = 1.0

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
        is_stored: bool = False,
    ) -> "Request":
        check_model(model)
        draws, chains = checks.integer("draws", draws, 0), checks.integer("chains", chains, 1)
        thin = checks.integer("thin", thin, 1)
        if isinstance(warmup, str) and warmup != "auto":
            raise ValueError(f"warmup must be 'auto' or a number of sweeps, not {warmup!r}")
        sweeps = None if warmup == "auto" else checks.integer("warmup", warmup, 0)
        checks.choice("order", order, ("sweep", "random"))
        clusters = checks.choice("moves", moves, ("gibbs", "cluster")) == "cluster"
        kept, rows = _kept(keep, keepable), check_inputs(model, inputs)
        own_inputs = rows is not None and rows.ndim > 1
        _require_memory(
            model.n_units, chains, 0 if is_stored else draws, "states" in kept, own_inputs
        )
        if (sweeps or 0) + max(draws, 1) * thin > MOST_SWEEPS:
            raise ValueError(f"warmup + draws * thin can be at most {MOST_SWEEPS:.1e} sweeps")
        target = Target.checked(model, beta, rows, clamp, chains)
        if "moments" in kept:
            Moments(model)  # refuses now what would not fit
        sizes = draws, chains, sweeps, thin
        return cls(target, rows, *sizes, order, clusters, kept, checks.seed(seed), seed is not None)


def generator(seed: int) -> np.random.Generator:
    """On its own branch of the seed, since users pass one seed to `lattice` and to `sample`."""
    return np.random.Generator(np.random.PCG64(np.random.SeedSequence(seed, spawn_key=(1,))))


def _kept(keep: Iterable[str], keepable: tuple[str, ...]) -> frozenset[str]:
    if not isinstance(keep, Iterable):
        raise TypeError(f'keep must be a tuple such as ("moments",) or (), not {keep!r}')
    names = [keep] if isinstance(keep, str) else keep
    return frozenset(checks.choice("each entry of keep", name, keepable) for name in names)


def _require_memory(n: int, chains: int, draws: int, keeps_states: bool, own_inputs: bool) -> None:
    # A chain's start, state, end and random stream, then its copies of the biases.
    working = chains * (3 * n + 100 + (40 * n if own_inputs else 0))
    memory.require(working, f"{chains:,} chains of {n:,} units", "run fewer chains")
    traces, size = 16 * chains * draws, f"{chains:,} chains x {draws:,} draws"
    fewer = "take fewer draws with a larger thin, or pass a store"
    memory.require(working + traces, f"the energy and magnetization of {size}", fewer)
    if keeps_states:
        way_out = f'pass keep=("moments",) or keep=() to leave them out, {fewer}'
        memory.require(
            working + traces + chains * draws * n, f"the states of {size} x {n:,} units", way_out
        )
