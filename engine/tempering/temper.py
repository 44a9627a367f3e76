"""`temper`: parallel tempering of any Boltzmann machine."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

from .. import checks
from ..driver import Driver
from ..errors import ConvergenceError
from ..models.machine import BoltzmannMachine
from ..runs.execute import execute, record
from ..runs.steps import warm
from ..sampling.request import KEEPABLE, Request
from ..sampling.run import Run
from ..sampling.runner import Runner
from ..sampling.starts import given_states
from .tuning import MOST_RUNGS

PATIENCE = 4.0
"""Times that of `sample`, since nothing is left to turn to."""

_PLAIN_PATIENCE = 1 / 64


def temper(
    model: BoltzmannMachine,
    draws: int = 1000,
    *,
    chains: int = 64,
    beta: float = 1.0,
    betas: ArrayLike | Literal["auto"] = "auto",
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
    """`sample`, with each chain run at many temperatures, whose states swap after every sweep.

    States cross between modes where it is hot, and bring the result down to `beta`. The returned
    run is the one at `beta`, and its `ladder` has them all. Other arguments are as for `sample`.

    Args:
        betas: The ladder, to which `beta` is added. "auto" tunes one from 0 to `beta` during the
            warm-up, and then freezes it.
        initial: As for `sample`, or a `ladder.final` to go on from, with its `betas`.
        keep: Any of "states" and "moments", at `beta`. With "ladder" too, at every temperature.

    Raises:
        ConvergenceError: With warmup="auto", the chains never agreed. It carries the run.
    """
    arguments = draws, chains, beta, warmup, thin, order, inputs, clamp, keep, moves, seed
    request = Request.checked(model, *arguments, (*KEEPABLE, "ladder"), store is not None)
    ladder = _given_betas(betas, request)
    start = None if initial is None else _given_starts(initial, ladder, request)
    with Driver(threads, progress) as driver:
        return _temper(replace(request, betas=ladder, initial=start), driver, store, client)


def sample_or_temper(request: Request, driver: Driver) -> Run:
    """Plain chains if they soon agree, and otherwise tempered ones."""
    warmed = warm(replace(request, patience=_PLAIN_PATIENCE), driver, Runner())
    return _temper(request, driver) if warmed.dispute else record(request, warmed, Runner())


def _temper(
    request: Request,
    driver: Driver,
    store: str | os.PathLike[str] | None = None,
    client: Any = None,
) -> Run:
    request = replace(request, is_tempered=True, patience=PATIENCE)
    run, dispute = execute(request, driver, store, client)
    if dispute:
        assert run.ladder is not None
        remedy = "Lower beta" if request.betas is None else "Leave betas to 'auto', lower beta"
        raise ConvergenceError(
            f"tempered chains from scattered starts {dispute}, at {len(run.ladder.runs):,} "
            f"temperatures, so they do not sample this model at beta = {run.beta:g}. {remedy}, or "
            "raise thin, which allows a longer warm-up.",
            run,
        )
    return run


def _given_betas(values: ArrayLike | str, request: Request) -> NDArray[np.float64] | None:
    if (betas := checks.betas(values)) is None:
        return None
    if len(betas) > MOST_RUNGS:
        raise ValueError(f"betas can hold at most {MOST_RUNGS:,} values, not {len(betas):,}")
    request.target.check_beta(float(betas.max()))
    beta = request.target.beta
    return np.unique(np.append(betas[np.abs(betas - beta) > 1e-9 * beta], beta))


def _given_starts(
    initial: ArrayLike, betas: NDArray[np.float64] | None, request: Request
) -> NDArray[np.int8]:
    model, states = request.target.model, checks.numeric_array("initial", initial)
    if states.ndim < 3:
        return given_states(model, states, request.chains)
    if betas is None or len(betas) != len(states) or request.warmup is None:
        raise ValueError(
            f"initial has states for {len(states)} temperatures, so pass as many betas, with beta "
            "among them, and a number of sweeps as warmup"
        )
    return np.array([given_states(model, rung, request.chains) for rung in states])
