"""Each contender runs in a process of its own, and they take turns."""

import contextlib
import multiprocessing
import time
from collections import defaultdict

import pytest
from threadpoolctl import threadpool_info

from glauber.kernels.compiler import host_has

TURNS, TURN_SECONDS = 4, 0.3

_prepared = []


def process_for(contender, monkeypatch):
    if contender == "AVX2":
        monkeypatch.setenv("NUMBA_CPU_NAME", "haswell")
        monkeypatch.setenv("NUMBA_CPU_FEATURES", "+avx2,+fma,+bmi,+bmi2,+popcnt")
    if "FAISS" in contender and host_has("avx512bw"):
        monkeypatch.setenv("OPENBLAS_CORETYPE", "SkylakeX")  # its BLAS misjudges recent CPUs
    if "one BLAS thread" in contender:
        monkeypatch.setenv("OPENBLAS_NUM_THREADS", "1")
    return multiprocessing.get_context("spawn").Pool(1)


def blas_kernels():
    return sorted({library.get("architecture") for library in threadpool_info()} - {None})


def race(benchmark, prepare, name, contenders):
    """Each contender's best call. Turns make a noisy spell on the machine fall on all alike.

    `prepare(name, contender)` gives a call, which gives its seconds and its answer.
    """
    calls, processes = defaultdict(list), {}

    def take_turns():
        for contender, process in processes.items():
            end = time.monotonic() + TURN_SECONDS
            while time.monotonic() < end and not (contender == "NumPy" and calls[contender]):
                calls[contender].append(process.apply(_call_prepared))

    with contextlib.ExitStack() as stack:
        for contender in contenders:
            with pytest.MonkeyPatch.context() as monkeypatch:
                processes[contender] = stack.enter_context(process_for(contender, monkeypatch))
        ready = [
            each.apply_async(_prepare, (prepare, name, who)) for who, each in processes.items()
        ]
        blas = {kernel for prepared in ready for kernel in prepared.get()}
        benchmark.pedantic(take_turns, rounds=TURNS)
    benchmark.extra_info.update(case=name, blas=sorted(blas))
    return {who: min(timings, key=lambda timing: timing[0]) for who, timings in calls.items()}


def _prepare(prepare, name, contender):
    _prepared.append(prepare(name, contender))
    return blas_kernels()


def _call_prepared():
    return _prepared[-1]()
