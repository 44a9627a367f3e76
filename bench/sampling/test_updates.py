"""Time per single-neuron update, with each contender's answer checked in the same run."""

import time

import numpy as np
import pytest

from glauber.kernels.compiler import host_has

from ..processes import process_for
from . import contenders
from .cases import CASES
from .contenders import PEERS, ROUNDS


def entrants(case):
    if case.rivals is None:
        if case.order == "sweep":
            yield "NumPy"
        yield from (peer for peer in PEERS if case.order == "sweep" or "dwave" in peer)
    yield "Glauber"
    if case.two_threads:
        yield "two threads"
    if host_has("avx512bw"):
        yield "AVX2"


_first_answers = {}


@pytest.mark.parametrize(
    ("name", "contender"), [(name, who) for name, case in CASES.items() for who in entrants(case)]
)
def test_updates(benchmark, monkeypatch, name, contender):
    results = []

    def call():
        start = time.perf_counter()
        energies, own_seconds = process.apply(contenders.call_prepared)
        results.append((own_seconds or time.perf_counter() - start, energies))

    with process_for(contender, monkeypatch) as process:
        n_units, blas = process.apply(contenders.prepare, (name, contender))
        benchmark.pedantic(
            call, rounds=1 if contender == "NumPy" else 3 if contender in PEERS else ROUNDS
        )

    seconds, energies = min(results, key=lambda result: result[0])
    updates = len(energies) * CASES[name].sweeps * n_units
    benchmark.extra_info.update(
        case=name, contender=contender, ns=1e9 * seconds / updates, blas=blas
    )

    # A glass is still cooling after these sweeps, and Metropolis cools at its own pace: hence 2%.
    first = _first_answers.setdefault(CASES[name].rivals or name, energies)
    noise = np.std(first) * np.sqrt(1 / len(first) + 1 / len(energies))
    slack = 0.02 if contender in PEERS or CASES[name].order == "random" else 0.002
    assert abs(energies.mean() - first.mean()) < 4 * noise + slack * abs(first.mean())
