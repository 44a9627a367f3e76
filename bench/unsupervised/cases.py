"""The unsupervised jobs that are timed."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
from sklearn.datasets import load_digits


def _mnist():
    path = Path(os.environ["GLAUBER_DATA"], "vectors", "mnist_5k.csv.gz")
    return np.random.default_rng(0).permutation(np.loadtxt(path, delimiter=",")[:, :-1]) / 255


class Case(NamedTuple):
    job: str
    variant: str
    rows: int
    width: int
    size: int  # components, outputs, or a map's side
    target: float | None = None

    @property
    def needs_mnist(self):
        return self.width == 784

    @property
    def title(self):
        if self.job == "map":
            return f"map, {self.variant}, {self.size} x {self.size} on {self.width} inputs"
        if self.job == "Hebbian":
            return f"`{self.variant}`, {self.size} x {self.width} weights"
        return (
            f"{self.job} EM, {self.variant}, {self.rows:,} x {self.width}, {self.size} components"
        )

    def data(self):
        random = np.random.default_rng(0)
        if self.job == "Bernoulli":
            X = 1.0 * (_mnist() > 0.5)
            X[random.random(X.shape) < 0.1 * (self.variant == "10% missing")] = np.nan
            return X
        if self.job == "map":
            X = {784: _mnist, 64: lambda: load_digits().data / 16}.get(self.width)
            return X()[: self.rows] if X else random.random((self.rows, self.width))
        noise = random.normal(size=(self.rows, self.width))
        if self.job == "Hebbian":
            return noise / np.sqrt(np.arange(1, self.width + 1))
        # The clusters overlap, so every row has a share in every component and none is skipped.
        centres = random.normal(size=(self.size, self.width)) * 2 / np.sqrt(self.width)
        return noise + centres[random.integers(self.size, size=self.rows)]


_ALL = [
    *(
        Case("Gaussian", kind, 200_000, width, 8, 3 if width == 100 else 10)
        for width in (16, 2, 100)
        for kind in ("full", "diag")
    ),
    *(Case("Gaussian", kind, 200_000, 16, 8) for kind in ("tied", "spherical")),
    Case("Gaussian", "full", 300, 5, 3),
    Case("Bernoulli", "MNIST", 5000, 784, 10, 10),
    Case("Bernoulli", "10% missing", 5000, 784, 10),
    Case("Hebbian", "oja", 50_000, 100, 1, 20),
    Case("Hebbian", "sanger", 50_000, 100, 5, 20),
    Case("Hebbian", "sanger", 20_000, 100, 20, 20),
    Case("Hebbian", "bcm", 50_000, 100, 1),
    Case("map", "online", 1797, 64, 20, 15),
    Case("map", "online", 2000, 784, 20, 15),
    Case("map", "online", 5000, 3, 20),
    Case("map", "batch", 1797, 64, 20),
]
CASES = {case.title: case for case in _ALL}
