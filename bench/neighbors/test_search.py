"""Time for each search on all cores, with each contender's answer checked in the same run."""

import contextlib
import os
import time
from collections import defaultdict

import numpy as np
import pytest

from glauber.kernels.compiler import host_has

from ..processes import process_for
from . import contenders
from .cases import CASES
from .contenders import CHECKED_QUERIES, PEERS

TURNS, TURN_SECONDS = 4, 0.3


def entrants(case):
    yield from ("NumPy", "Glauber")
    if host_has("avx512bw"):
        yield "AVX2"
    if case.job == "tree":
        yield from ("SciPy", "SciPy (sliding midpoint)")
        return
    yield from ("FAISS", "scikit-learn")
    if case.job == "pairwise":
        yield "SciPy"
    elif case.metric != "hamming" and host_has("avx2"):
        yield "scikit-learn-intelex"
    if case.queries <= 100:
        yield "FAISS (always BLAS)"


def queries_for(case, contender):
    """The slow ones take one query after another, so they get a share, and their time is scaled."""
    if contender == "NumPy":
        return min(case.queries, CHECKED_QUERIES)
    no_blas = contender == "scikit-learn" and case.metric in ("manhattan", "hamming")
    return (
        case.queries // 10
        if no_blas or (contender, case.job) == ("SciPy", "pairwise")
        else case.queries
    )


def start(name, contender):
    with pytest.MonkeyPatch.context() as monkeypatch:
        if "FAISS" in contender and host_has("avx512bw"):
            monkeypatch.setenv("OPENBLAS_CORETYPE", "SkylakeX")  # its BLAS misjudges recent CPUs
        process = process_for(contender, monkeypatch)
    arguments = name, contender, queries_for(CASES[name], contender)
    return process, process.apply_async(contenders.prepare, arguments)


@pytest.mark.parametrize("name", CASES)
def test_search(benchmark, name):
    case, calls = CASES[name], defaultdict(list)
    if case.needs_data and "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")

    def take_turns():
        """So that a noisy spell on the machine falls on all contenders alike."""
        for contender, (process, _) in started.items():
            end = time.monotonic() + TURN_SECONDS
            while time.monotonic() < end and not (contender == "NumPy" and calls[contender]):
                calls[contender].append(process.apply(contenders.call_prepared))

    with contextlib.ExitStack() as stack:
        started = {contender: start(name, contender) for contender in entrants(case)}
        for process, _ in started.values():
            stack.enter_context(process)
        blas = {kernel for _, prepared in started.values() for kernel in prepared.get()}
        benchmark.pedantic(take_turns, rounds=TURNS)

    right, results = calls["NumPy"][0][1], {}
    for contender, timings in calls.items():
        seconds, distances = min(timings, key=lambda timing: timing[0])
        wrong = not np.allclose(distances, right, rtol=1e-3, atol=1e-3 * right.max())
        seconds *= case.queries / queries_for(case, contender)
        results[contender] = {"seconds": seconds, "wrong": wrong}
        if contender in PEERS:
            assert case.peers_err or not wrong, contender
        else:
            np.testing.assert_allclose(distances, right, rtol=1e-14 * (case.job == "pairwise"))
    benchmark.extra_info.update(case=name, results=results, blas=sorted(blas))
