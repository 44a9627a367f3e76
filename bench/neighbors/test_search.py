"""Time for each search on all cores, with each contender's answer checked in the same run."""

import os

import numpy as np
import pytest

from glauber.kernels.compiler import host_has

from ..processes import process_for
from . import contenders
from .cases import CASES
from .contenders import CHECKED_QUERIES, PEERS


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


_right_answers = {}


@pytest.mark.parametrize(
    ("name", "contender"), [(name, who) for name, case in CASES.items() for who in entrants(case)]
)
def test_search(benchmark, monkeypatch, name, contender):
    case, results = CASES[name], []
    if case.needs_data and "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")
    if "FAISS" in contender and host_has("avx512bw"):
        monkeypatch.setenv("OPENBLAS_CORETYPE", "SkylakeX")  # its BLAS does not know recent CPUs
    queries = queries_for(case, contender)
    with process_for(contender, monkeypatch) as process:
        blas = process.apply(contenders.prepare, (name, contender, queries))
        rounds = 1
        if contender != "NumPy":
            process.apply(contenders.call_prepared)  # compiles, and warms the caches
            # A short call is repeated more, so that one burst of noise cannot cover all its rounds.
            rounds = max(3, min(200, int(1.5 / process.apply(contenders.call_prepared)[0])))
        benchmark.pedantic(
            lambda: results.append(process.apply(contenders.call_prepared)), rounds=rounds
        )

    seconds, distances = min(results, key=lambda result: result[0])
    right = _right_answers.setdefault(name, distances)
    wrong = not np.allclose(distances, right, rtol=1e-3, atol=1e-3 * right.max())
    seconds *= case.queries / queries
    benchmark.extra_info.update(
        case=name, contender=contender, seconds=seconds, blas=blas, wrong=wrong
    )
    if contender in PEERS:
        assert case.peers_err or not wrong
    else:
        np.testing.assert_allclose(distances, right, rtol=1e-14 * (case.job == "pairwise"))
