"""Models, kernels and statistics that several test files share."""

import signal
import threading
import time
import tracemalloc
from dataclasses import dataclass

import numpy as np
import pytest
import scipy.sparse
import scipy.stats

import glauber as gl
from glauber.engine.sampling import plan
from glauber.engine.sampling.plan import Choice, Method

KERNELS = {
    "chains-sparse": Choice(Method.ACROSS_CHAINS, False),
    "chains-dense": Choice(Method.ACROSS_CHAINS, True),
    "coloured": Choice(Method.ACROSS_UNITS, False),
    "running-sparse": Choice(Method.RUNNING, False),
    "running-dense": Choice(Method.RUNNING, True),
    "random-sparse": Choice(Method.RANDOM, False),
    "random-dense": Choice(Method.RANDOM, True),
}

# A kernel, and what goes between its sweeps.
MIXED = ["chains-sparse+cluster", "chains-sparse+temper"]
RARELY_MIXED = [
    "coloured+cluster",
    "running-dense+cluster",
    "chains-dense+temper",
    "running-sparse+temper",
    "random-sparse+temper+cluster",
]

SIGNIFICANCE = 1e-4

# The lowest energies of the public models, as `read_public` gives them.
BEST_KNOWN = {
    "G1.txt": -4072,
    "G11.txt": -1094,
    "G14.txt": -1434,
    "G43.txt": -3330,
    "t2g10_5555": -12933724,
    "t3g5_5555": -21430078,
    "chimera128_001.txt": -210.933333,
    "bqp50_1.qubo": -2098,
    "bqp250_1.qubo": -45607,
}


@dataclass
class Kernel:
    dense: bool
    order: str
    moves: str = "gibbs"
    is_tempered: bool = False

    def sample(self, model, *args, **options):
        """`gl.sample`, with the couplings in the form that this kernel takes."""
        matrix = scipy.sparse.csr_array(model.couplings)
        model = changed(model, couplings=matrix.toarray() if self.dense else matrix)
        call = gl.temper if self.is_tempered else gl.sample
        return call(model, *args, order=self.order, moves=self.moves, **options)


def force_kernel(monkeypatch, name):
    name, *extras = name.split("+")
    choice, moves = KERNELS[name], "cluster" if "cluster" in extras else "gibbs"
    monkeypatch.setattr(plan, "candidates", lambda *job: [choice])
    order = "random" if choice.method is Method.RANDOM else "sweep"
    return Kernel(choice.dense, order, moves, "temper" in extras)


def changed(model, **changes):
    return gl.BoltzmannMachine(**model.__getstate__() | changes)


def read_public(data, name):
    """The QUBOs ask for a maximum, so they are negated."""
    model = gl.read_model(data / "models" / name, units="spin" if "chimera" in name else None)
    is_qubo = name.endswith(".qubo")
    return changed(model, couplings=-model.couplings, biases=-model.biases) if is_qubo else model


def random_model(n, units="spin", *, density=1.0, scale=0.5, inputs=0, seed=0):
    """Sparse if `density` is under 1."""
    random = np.random.default_rng(seed)
    upper = np.triu(random.normal(0, scale, (n, n)) * (random.random((n, n)) < density), 1)
    matrix = upper + upper.T
    return gl.BoltzmannMachine(
        matrix if density == 1 else scipy.sparse.csr_array(matrix),
        random.normal(0, 0.5, n),
        input_weights=random.normal(size=(n, inputs)) if inputs else None,
        units=units,
        offset=random.normal(),
    )


def two_modes(n=12, bias=0.02):
    """A ferromagnet whose modes no plain chain crosses, and the weight of the upper one."""
    model = gl.BoltzmannMachine(1 - np.eye(n), np.full(n, bias), units="spin")
    return model, 1 / (1 + np.exp(-2 * n * bias))


def chi_square(indices, probabilities):
    """The p-value of independent draws. Rare states are pooled, and impossible ones give 0."""
    observed = np.bincount(indices.ravel(), minlength=len(probabilities))
    expected = probabilities * indices.size
    rare = expected < 10
    if scipy.stats.poisson.sf(observed[rare].sum() - 1, expected[rare].sum()) < SIGNIFICANCE / 10:
        return 0.0
    statistic = ((observed - expected)[~rare] ** 2 / expected[~rare]).sum()
    return scipy.stats.chi2.sf(statistic, np.count_nonzero(~rare) - (expected[rare].sum() < 1))


def uncorrelated(trace):
    """The p-value of the largest correlation between two chains, at lags 0 and 1."""
    chains, draws = trace.shape
    same = np.corrcoef(trace)[np.triu_indices(chains, 1)]
    lagged = np.corrcoef(trace[:, 1:], trace[:, :-1])[:chains, chains:]
    both = np.concatenate([same, lagged[~np.eye(chains, dtype=bool)]])
    return both.size * 2 * scipy.stats.norm.sf(np.abs(both).max() * np.sqrt(draws))


def peak_bytes(call):
    call()  # compiles
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def assert_ctrl_c_is_prompt(call):
    sent = []

    def interrupt():
        sent.append(time.monotonic())
        signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)

    # A test run in the background inherits a SIGINT that is ignored.
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    timer = threading.Timer(0.4, interrupt)
    timer.start()
    try:
        with pytest.raises(KeyboardInterrupt):
            call()
        assert time.monotonic() - sent[0] < 0.5
    finally:
        timer.cancel()
        signal.signal(signal.SIGINT, handler)
    for thread in threading.enumerate():
        if thread.name.startswith("glauber"):
            thread.join(1)  # its pool has not waited for one that Ctrl-C caught as it started
            assert not thread.is_alive()
