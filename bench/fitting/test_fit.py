"""Time for each fit on all cores, with its model checked in the same run."""

import os

import numpy as np
import pytest

import glauber as gl
from glauber.kernels.compiler import host_has
from tests.fitting_cases import assert_within_noise, distance
from tests.reference.fitting import log_pseudolikelihood

from ..processes import race
from .cases import CASES
from .contenders import prepare


def entrants(case):
    yield "Glauber"
    if host_has("avx512bw"):
        yield "AVX2"
    if case.method == "monte-carlo" and case.ratio:
        yield "NumPy"
    if case.method == "pseudolikelihood":
        for way in "L-BFGS", "Newton", *["sparse L-BFGS"] * (case.source == "example50"):
            yield f"scikit-learn {way} (one BLAS thread)"


def error_of(model, case):
    return distance(model.with_units("spin"), case.model)


@pytest.mark.parametrize("name", CASES)
def test_fit(benchmark, name):
    case = CASES[name]
    if case.source == "example50" and "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")
    best = race(benchmark, prepare, name, entrants(case))
    benchmark.extra_info["seconds"] = {who: seconds for who, (seconds, _) in best.items()}
    V, inputs = case.data()
    for model in (model for _, models in best.values() for model in models):
        if case.method == "pseudolikelihood":
            ours = best["Glauber"][1][0]
            assert log_pseudolikelihood(ours, V) >= log_pseudolikelihood(model, V) - 1e-4
            continue
        if inputs is None and not np.isnan(V).any():
            assert_within_noise(model, V)
        if inputs is not None:  # strong inputs hide much of the rest, from any method
            other = gl.BoltzmannLearner("pseudolikelihood").fit(V, inputs).model_
            assert error_of(model, case) < 1.2 * error_of(other, case)
        elif case.source != "example50":
            assert error_of(model, case) < 8 / np.sqrt(case.samples)
