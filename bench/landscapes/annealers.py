"""The time that each annealer takes to reach an energy with 99% confidence."""

import math
import os
from pathlib import Path

import numpy as np

import glauber as gl
from tests.cases import read_public

from ..sampling.contenders import as_dimod
from .cases import GOALS, SWEEP_COUNTS
from .sweepers import timed

SECONDS = 1.5
"""Of reads, at each number of sweeps."""


def solver(contender, model):
    """It takes reads and sweeps, and gives the seconds that it is charged, and the energies."""
    if contender == "Glauber":
        return lambda reads, sweeps: timed(
            lambda: gl.anneal(model, reads=reads, sweeps=sweeps, threads=1).energies
        )
    spins = model.with_units("spin")
    problem = as_dimod(spins)
    if contender == "OpenJij":
        import openjij

        sampler, terms = openjij.SASampler(), (dict(problem.linear), dict(problem.quadratic))
        problem = openjij.BinaryQuadraticModel(*terms, 0, "SPIN", sparse=True)
    else:
        from dwave.samplers import SimulatedAnnealingSampler

        sampler = SimulatedAnnealingSampler()

    def solve(reads, sweeps):
        result = sampler.sample(problem, num_reads=reads, num_sweeps=sweeps)
        if contender == "OpenJij":
            seconds = np.sum(result.info["list_exec_times"]) * 1e-6
        else:
            seconds = result.info["timing"]["sampling_ns"] * 1e-9
        return seconds, result.record.energy + spins.offset

    return solve


def time_to_goal(name, contender):
    """At the best number of sweeps: the seconds, that number, and the seconds of a whole call."""
    solve = solver(contender, read_public(Path(os.environ["GLAUBER_DATA"]), name))
    solve(64, 3), solve(1, 3)  # compiles
    best = math.inf, 0, 0
    for sweeps in SWEEP_COUNTS:
        reads, spent = 32 if contender == "Glauber" else 2, 0
        while spent < SECONDS / 4:  # to find how many reads fill the time
            spent, (seconds, energies) = timed(lambda: solve(reads, sweeps))  # noqa: B023
            reads *= 4 if spent < SECONDS / 4 else 1
        if spent < SECONDS / 1.5:
            seconds, energies = solve(reads := reads * round(SECONDS / spent), sweeps)
        assert energies.min() > GOALS[name] * 1.011
        if chance := np.mean(energies <= GOALS[name]):
            needed = math.log(0.01) / math.log1p(-min(chance, 0.99))
            best = min(best, (seconds / reads * needed, sweeps, math.ceil(needed)))
        if 3 * seconds / reads > best[0]:  # a single read of the next length would take longer
            break
        if sweeps >= 10 * best[1] > 0:
            break
    seconds, sweeps, reads = best
    return seconds, sweeps, min(timed(lambda: solve(reads, sweeps))[0] for _ in range(3))
