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

SIGNIFICANCE = 1e-4


@dataclass
class Kernel:
    dense: bool
    order: str

    def sample(self, model, *args, **options):
        """`gl.sample`, with the couplings in the form that this kernel takes."""
        matrix = scipy.sparse.csr_array(model.couplings)
        model = changed(model, couplings=matrix.toarray() if self.dense else matrix)
        return gl.sample(model, *args, order=self.order, **options)


def force_kernel(monkeypatch, name):
    choice = KERNELS[name]
    monkeypatch.setattr(plan, "candidates", lambda *job: [choice])
    return Kernel(choice.dense, "random" if choice.method is Method.RANDOM else "sweep")


def changed(model, **changes):
    return gl.BoltzmannMachine(**model.__getstate__() | changes)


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


def chi_square(indices, probabilities):
    """The p-value of independent draws. Rare states are pooled, and impossible ones give 0."""
    observed = np.bincount(indices.ravel(), minlength=len(probabilities))
    expected = probabilities * indices.size
    rare = expected < 10
    if scipy.stats.poisson.sf(observed[rare].sum() - 1, expected[rare].sum()) < SIGNIFICANCE / 10:
        return 0.0
    statistic = ((observed - expected)[~rare] ** 2 / expected[~rare]).sum()
    return scipy.stats.chi2.sf(statistic, np.count_nonzero(~rare) - (expected[rare].sum() < 1))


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
    assert not [thread for thread in threading.enumerate() if thread.name.startswith("glauber")]
