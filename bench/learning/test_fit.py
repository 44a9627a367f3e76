"""Time for each fit on all cores, with the quality of its result checked in the same run."""

import os

import pytest

from glauber.kernels.compiler import host_has

from ..processes import race
from .cases import CASES
from .contenders import prepare


def entrants(case):
    yield from ("Glauber", "scikit-learn")
    if case.job in ("lbfgs", "network"):  # NumPy's and SciPy's BLAS threads can fight for the cores
        yield "scikit-learn (one BLAS thread)"
    if host_has("avx512bw"):
        yield "AVX2"
    if case.job in ("delta", "logistic", "perceptron") and case.width <= 3072:
        yield "NumPy"
    if (case.job, case.outputs, case.source) == ("delta", 1, "gaussian"):
        yield from ("padasip", "memory")


@pytest.mark.parametrize("name", CASES)
def test_fit(benchmark, name):
    case = CASES[name]
    if case.source == "mnist" and "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")
    best = race(benchmark, prepare, name, entrants(case))
    theirs = best["scikit-learn"][1]
    for contender in best.keys() & {"Glauber", "AVX2"}:
        ours = best[contender][1]
        if case.job == "lbfgs":
            assert ours <= theirs * 1.001
        elif case.job in ("delta", "basis") and case.source != "sparse":
            assert ours == pytest.approx(theirs, abs=1e-4)
        else:  # the shuffles differ, and a perceptron's last weights are noisy
            assert ours >= theirs - {"network": 0, "perceptron": 0.06}.get(case.job, 0.02)
    benchmark.extra_info["seconds"] = {who: seconds for who, (seconds, _) in best.items()}
