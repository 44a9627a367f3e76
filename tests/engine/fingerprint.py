"""Prints a digest of what each kernel draws from one seed, to compare between CPUs."""

import hashlib

import numpy as np
import pytest

from tests.cases import KERNELS, force_kernel, random_model


def outputs(run):
    return run.states, run.energy, run.magnetization, run.final, run.means


def fingerprints():
    inputs = np.random.default_rng(0).normal(size=(45, 3))
    for name in KERNELS:
        with pytest.MonkeyPatch.context() as monkeypatch:
            kernel = force_kernel(monkeypatch, name)
            model = random_model(77, density=0.6, scale=0.1, inputs=3)
            run = kernel.sample(model, 200, chains=45, inputs=inputs, clamp={3: 1}, seed=5)
        digest = hashlib.sha256(b"".join(array.tobytes() for array in outputs(run)))
        yield f"{name} {digest.hexdigest()[:16]}"


def main():
    print(*fingerprints(), sep="\n")
