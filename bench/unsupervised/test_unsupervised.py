"""Time for each job, with the answers checked in the same run."""

import os

import numpy as np
import pytest
from scipy.spatial.distance import cdist

from glauber.kernels.compiler import host_has

from ..processes import race
from .cases import CASES
from .contenders import prepare

PEERS = {
    "Gaussian": ["scikit-learn", "scikit-learn (one BLAS thread)"],
    "Bernoulli": ["StepMix", "StepMix (one BLAS thread)"],
    "Hebbian": [],
    "map": ["MiniSom"],
}


@pytest.mark.parametrize("name", CASES)
def test_unsupervised(benchmark, name):
    case = CASES[name]
    if case.needs_mnist and "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")
    entrants = ["Glauber", "Glauber (one thread)", "NumPy", *PEERS[case.job]]
    best = race(benchmark, prepare, name, entrants + ["AVX2"] * host_has("avx512bw"))
    benchmark.extra_info["seconds"] = {who: seconds for who, (seconds, _) in best.items()}
    answers = {who: answer.reshape(-1, case.width) for who, (_, answer) in best.items()}
    if case.job == "map":  # MiniSom has schedules of its own
        theirs, X = answers.pop("MiniSom"), case.data()
        errors = [cdist(X, each).min(axis=1).mean() for each in (answers["Glauber"], theirs)]
        assert errors[0] <= errors[1]
        benchmark.extra_info["errors"] = errors
    for answer in answers.values():
        np.testing.assert_allclose(answer, answers["NumPy"], atol=1e-4)
