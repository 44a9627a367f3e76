"""`sample`: Gibbs sampling of any Boltzmann machine."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike

from ..driver import Driver
from ..errors import ConvergenceError
from ..models.machine import BoltzmannMachine
from ..runs.execute import execute
from .request import Request
from .run import Run
from .starts import given_states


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
    moves: Literal["gibbs", "cluster"] = "gibbs",
    seed: int | np.random.Generator | None = None,
    threads: int | None = None,
    progress: bool | None = None,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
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
        moves: "cluster" puts a Swendsen-Wang update before each sweep.
        seed: The same seed gives the same bits, on any number of threads and any CPU.
        threads: None means every core that the process may use.
        progress: Whether to show a bar. None shows one after a second, on a terminal or notebook.
        store: The path of a Zarr store to stream to. The same call on the same store resumes.
        client: A Dask client, whose workers then run the chains, with the same result.

    Raises:
        ConvergenceError: With warmup="auto", the chains never agreed. It carries the run.
        MemoryError: The output would not fit in memory.
    """
    arguments = draws, chains, beta, warmup, thin, order, inputs, clamp, keep, moves, seed
    request = Request.checked(model, *arguments, is_stored=store is not None)
    if initial is not None:
        request = replace(request, initial=given_states(model, initial, request.chains))
    with Driver(threads, progress) as driver:
        run, dispute = execute(request, driver, store, client)
    if dispute:
        raise ConvergenceError(
            f"chains from scattered starts {dispute}, so they do not sample this model at "
            f"beta = {run.beta:g}. Use temper (--temper on the command line), or set warmup to a "
            "number of sweeps to get the plain dynamics, unchecked.",
            run,
        )
    return run
