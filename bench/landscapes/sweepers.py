"""The contenders at fixed temperatures. A call gives its seconds an update, and mean energies."""

import os
import time

import numpy as np
from arviz_stats.base.array import array_stats

import glauber as gl

from ..sampling.contenders import PEERS
from .cases import BETAS, CLUSTERS, PACKED, TEMPERED

SETTLING = 1000
"""Sweeps before tempering is timed, after which the update rule no longer shows in the energy."""

SERIES = 4000
"""Sweeps from which to learn what one of a peer's draws is worth."""


def timed(call):
    start = time.perf_counter()
    result = call()
    return time.perf_counter() - start, result


def peapods(case, betas, replicas=1):
    """On the same couplings: each site's bond to the next along each axis."""
    os.environ["RAYON_NUM_THREADS"] = "1"
    from peapods import Ising

    grid, matrix = np.arange(np.prod(case.shape)).reshape(case.shape), case.model.couplings
    bonds = [matrix[grid.ravel(), np.roll(grid, -1, axis).ravel()] for axis in range(grid.ndim)]
    couplings = np.stack(bonds, axis=1).reshape(*case.shape, -1)
    return Ising(case.shape, couplings, 1 / np.asarray(betas), replicas)


def packed(name, contender):
    case = PACKED[name]
    model, updates = case.model, case.sweeps * case.model.n_units
    if contender in PEERS:
        peer = PEERS[contender](case._replace(chains=2), model)

        def call():
            energies, seconds = peer()
            return seconds / updates / len(energies), energies.mean() / model.n_units

    elif "peapods" in contender:
        peer, rule = peapods(case, [case.beta]), "gibbs" if "Gibbs" in contender else "metropolis"

        def call():
            peer.reset()
            seconds, result = timed(lambda: peer.sample(case.sweeps, rule, warmup_ratio=0.99))
            return seconds / updates, -result["energies"][0]

    else:
        draws = case.sweeps if case.records else 1
        options = {"chains": case.chains, "beta": case.beta, "keep": (), "threads": 1}
        gl.sample(model, 1, warmup=0, **options)  # compiles

        def call():
            fresh, warmup = case.model, case.sweeps - draws
            seconds, run = timed(lambda: gl.sample(fresh, draws, warmup=warmup, **options))
            return seconds / updates / case.chains, run.energy[:, -1].mean() / model.n_units

    return call


def tempered(name, contender):
    """Every sweep has its swaps, and its energy and magnetisation measured."""
    case = TEMPERED[name]
    n, sweeps = case.model.n_units, case.sweeps
    updates = sweeps * n * len(BETAS)
    if "peapods" in contender:
        peer, rule = peapods(case, BETAS), "gibbs" if "Gibbs" in contender else "metropolis"
        peer.sample(SETTLING, rule, pt_interval=1)

        def call():
            seconds, result = timed(
                lambda: peer.sample(sweeps, rule, pt_interval=1, warmup_ratio=0)
            )
            return seconds / updates, -result["energies"].mean()

        return call
    options = {"chains": case.chains, "beta": BETAS[-1], "betas": BETAS, "keep": (), "threads": 1}
    options["initial"] = gl.temper(case.model, 1, warmup=SETTLING, **options).ladder.final

    def call():
        fresh = case.model
        seconds, run = timed(lambda: gl.temper(fresh, sweeps, warmup=0, **options))
        return seconds / updates / case.chains, run.ladder.energy.value.mean()

    return call


def clustered(name, contender):
    """Here the seconds are for an effective sample, of the energy or m^2: whichever is slower."""
    case, n = CLUSTERS, CLUSTERS.model.n_units
    if "peapods" in contender:
        peer, chains = peapods(case, [case.beta]), 1
        mode = "wolff" if "Wolff" in contender else "sw"
        options = {"cluster_update_interval": 1, "cluster_mode": mode, "warmup_ratio": 0}

        def sweep():
            peer.sample(case.sweeps, **options)

        peer.sample(1000, **options)
        draws = [peer.sample(1, **options) for _ in range(SERIES)]
        energy, squares = (np.array([[d[key][0] for d in draws]]) for key in ("energies", "mags2"))
        energy = -energy
    else:
        options = {"chains": (chains := case.chains), "beta": case.beta, "moves": "cluster"}
        options |= {"keep": (), "threads": 1}
        run = gl.sample(case.model, 600, warmup=100, **options)
        energy, squares = run.energy / n, run.magnetization**2

        def sweep():
            gl.sample(case.model, case.sweeps, warmup=0, initial=run.final, **options)

    worth = min(array_stats.ess(trace, method="mean") for trace in (energy, squares)) / energy.size
    return lambda: (timed(sweep)[0] / (worth * chains * case.sweeps), energy.mean())
