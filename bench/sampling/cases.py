"""The sampling jobs that the benchmarks time, and their targets."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import scipy.sparse

import glauber as gl


def glass(side):
    return lambda: gl.lattice((side,) * 3, disorder="gaussian", seed=0)


def dense(n):
    return lambda: gl.sherrington_kirkpatrick(n, seed=0)


def random_graph(n=5000, degree=6):
    random = np.random.default_rng(0)
    first, second = random.integers(n, size=(2, n * degree // 2))
    weights = random.normal(size=len(first)) * (first != second)
    half = scipy.sparse.csr_array((weights, (first, second)), shape=(n, n))
    return gl.BoltzmannMachine(half + half.T, units="spin")


@dataclass(frozen=True)
class Case:
    title: str
    model: Callable
    sweeps: int
    target: float | None = None  # times the faster peer
    chains: int = 64
    beta: float = 1.0
    order: str = "sweep"
    keep: tuple | None = None  # None records only the last sweep; otherwise every sweep is a draw
    rivals: str | None = None  # the case whose peer times apply; peers record nothing
    two_threads: bool = False


CASES = {
    "glass": Case("3D spin glass, 4,096 units", glass(16), 2000, 30, two_threads=True),
    "graph": Case("random graph, 5,000 units, degree 6", random_graph, 2000, 30),
    "dense-100": Case("dense, 100 units", dense(100), 20_000, 10),
    "dense-1000": Case("dense, 1,000 units", dense(1000), 500, 4, two_threads=True),
    "dense-cold": Case("dense, 1,000 units, beta = 3", dense(1000), 1000, 2, beta=3.0),
    "huge": Case("one chain, 1,000,000 units", glass(100), 300, 4, chains=1, two_threads=True),
    "random": Case("3D spin glass, random order", glass(16), 500, order="random"),
}


def _recording(name, title, keep, target=None):
    case = CASES[name]
    return replace(case, title=title, keep=keep, target=target, rivals=name, two_threads=False)


CASES |= {
    "glass-energy": _recording("glass", "3D spin glass, energy every sweep", (), 20),
    "graph-energy": _recording("graph", "random graph, energy every sweep", (), 20),
    "glass-states": _recording("glass", "3D spin glass, states every sweep", ("states",)),
    "dense-states": _recording("dense-1000", "dense, 1,000 units, states every sweep", ("states",)),
}

TWO_THREADS_TARGET = 1.8
