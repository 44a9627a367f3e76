"""The two steps of every run."""

import numpy as np

from ..driver import Driver
from ..sampling.chain_set import ChainSet
from ..sampling.dynamics import Dynamics
from ..sampling.record import Record
from ..sampling.request import Request, generator
from ..sampling.runner import Runner
from ..sampling.starts import random_states
from ..sampling.warmup import Warmup, plain_warm_up, warm_up


def dynamics_of(request: Request, driver: Driver, runner: Runner) -> Dynamics:
    options = request.order, request.clusters, generator(request.seed), driver
    if not request.is_tempered:
        return Dynamics(*options, runner=runner)
    from ..tempering.tuning import Tempered

    return Tempered(*options, request.betas, runner=runner)


def warm(request: Request, driver: Driver, runner: Runner) -> Warmup:
    target, chains, dynamics = request.target, request.chains, dynamics_of(request, driver, runner)
    start = None if request.initial is None else np.array(request.initial, order="C")
    if request.warmup is None:
        planned = request.draws * request.thin
        warmed = warm_up(target, start, chains, dynamics, planned, request.patience)
    else:
        start = random_states(target.model, chains, dynamics.random) if start is None else start
        sweeps = request.warmup
        warmed = Warmup(plain_warm_up(target, start, sweeps, dynamics), sweeps, None)
    return warmed._replace(sweeps=warmed.sweeps + dynamics.tuning_sweeps)


def take_draws(request: Request, chains: ChainSet, record: Record, runner: Runner) -> None:
    chains.count_afresh()
    chains.sweeping.driver.begin("sampling", request.draws * request.thin, "sweeps")
    runner.watch(chains, record, request.thin)
