"""Time for each search on all cores, with each contender's answer checked in the same run."""

import os

import numpy as np
import pytest

from glauber.kernels.compiler import host_has

from ..processes import race
from .cases import CASES
from .contenders import PEERS, prepare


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


@pytest.mark.parametrize("name", CASES)
def test_search(benchmark, name):
    case = CASES[name]
    if case.needs_data and "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")

    best = race(benchmark, prepare, name, entrants(case))
    right, results = best["NumPy"][1], {}
    for contender, (seconds, distances) in best.items():
        wrong = not np.allclose(distances, right, rtol=1e-3, atol=1e-3 * right.max())
        results[contender] = {"seconds": seconds, "wrong": wrong}
        if contender in PEERS:
            assert case.peers_err or not wrong, contender
        else:
            np.testing.assert_allclose(distances, right, rtol=1e-14 * (case.job == "pairwise"))
    benchmark.extra_info.update(results=results)
