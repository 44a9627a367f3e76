"""Time for each job, with the answers and the likelihoods checked in the same run."""

import os

import numpy as np
import pytest

from glauber.kernels.compiler import host_has

from ..processes import race
from .cases import CASES
from .contenders import SEEDS, likelihoods, prepare

ENTRANTS = ["Glauber", "Glauber (one thread)", "scikit-learn", "scikit-learn (one BLAS thread)"]


@pytest.mark.parametrize("name", CASES)
def test_rbm(benchmark, name):
    case = CASES[name]
    if "MNIST" in case.source and "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")
    best = race(benchmark, prepare, name, ENTRANTS + ["AVX2"] * host_has("avx512bw"))
    benchmark.extra_info["seconds"] = {who: seconds for who, (seconds, _) in best.items()}
    if case.job == "transform":
        for _, answer in best.values():
            np.testing.assert_allclose(answer, best["scikit-learn"][1], atol=1e-5)
    if case.target:
        ours, theirs = (likelihoods(case, who) for who in ("Glauber", "scikit-learn"))
        for kind in ours:
            means = np.mean(ours[kind]), np.mean(theirs[kind])
            error = np.sqrt((np.var(ours[kind], ddof=1) + np.var(theirs[kind], ddof=1)) / SEEDS)
            assert means[0] >= means[1] - 3 * error  # the rule is the same, and the draws are not
            benchmark.extra_info.setdefault("likelihoods", {})[kind] = *means, error
