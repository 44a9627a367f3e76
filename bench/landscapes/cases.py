"""The jobs on hard landscapes, and their targets."""

from typing import NamedTuple

import numpy as np

import glauber as gl
from tests.cases import BEST_KNOWN

CRITICAL = 0.4406867935097715


class Lattice(NamedTuple):
    title: str
    shape: tuple
    disorder: str | None
    beta: float
    sweeps: int
    target: float | None
    chains: int = 512
    records: bool = False
    order = "sweep"

    @property
    def model(self):
        return gl.lattice(self.shape, disorder=self.disorder, seed=0)


_PACKED = [
    Lattice("+-J glass, 64 x 64", (64, 64), "bimodal", 1.0, 1000, 200),
    Lattice("+-J glass, 16 x 16 x 16", (16,) * 3, "bimodal", 1.0, 1000, 120),
    Lattice("ferromagnet, 64 x 64, beta = 0.4", (64, 64), None, 0.4, 1000, 200),
    Lattice("+-J glass, 300 x 300", (300, 300), "bimodal", 1.0, 100, 200),
    Lattice(
        "+-J glass, 64 x 64, energy every sweep", (64, 64), "bimodal", 1.0, 1000, None, 512, True
    ),
]
PACKED = {case.title: case for case in _PACKED}

BETAS = np.linspace(0.5, 1.1, 16)
_TEMPERED = [
    Lattice(
        f"tempering, Gaussian glass, {n} x {n} x {n}", (n,) * 3, "gaussian", 1.1, sweeps, 20, 64
    )
    for n, sweeps in ((4, 2000), (8, 500), (16, 100))
]
TEMPERED = {case.title: case for case in _TEMPERED}

CLUSTERS = Lattice("critical ferromagnet, 128 x 128", (128, 128), None, CRITICAL, 100, 2, 32)

# Where the peers would take minutes to reach the best known energy, the goal is this far above it.
SLACK = dict.fromkeys(["G1.txt", "G11.txt", "G43.txt", "chimera128_001.txt"], 0.005)
SLACK["G14.txt"] = 0.01
GOALS = {name: best * (1 - SLACK.get(name, 0)) + 1e-4 for name, best in BEST_KNOWN.items()}
SWEEP_COUNTS = (3, 10, 30, 100, 300, 1000, 3000, 10_000)
LEAST_RATIO, MEAN_RATIO = 3, 15
