"""Prints a digest of what each kernel draws from one seed, to compare between CPUs."""

import hashlib

import numpy as np
import pytest

import glauber as gl
from tests.cases import KERNELS, force_kernel, random_model


def outputs(run):
    return run.states, run.energy, run.magnetization, run.final, run.means


def digest(arrays):
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()[:16]


def fingerprints():
    inputs = np.random.default_rng(0).normal(size=(45, 3))
    for name in [*KERNELS, "chains-sparse+temper+cluster"]:
        with pytest.MonkeyPatch.context() as monkeypatch:
            kernel = force_kernel(monkeypatch, name)
            model = random_model(77, density=0.6, scale=0.1, inputs=3)
            run = kernel.sample(model, 200, chains=45, inputs=inputs, clamp={3: 1}, seed=5)
        yield f"{name} {digest(outputs(run))}"
    glass = gl.lattice((5, 6, 7), disorder="bimodal", periodic=False, seed=0)
    yield f"bits {digest(outputs(gl.sample(glass, 20, chains=300, warmup=9, seed=5)))}"
    yield f"anneal {digest([gl.anneal(glass, sweeps=50, seed=5).states])}"


def main():
    print(*fingerprints(), sep="\n")
