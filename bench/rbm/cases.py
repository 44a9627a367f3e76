"""The RBM's jobs that are timed."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse
from scipy.special import expit
from sklearn.datasets import load_digits

EPOCHS = 2
STREAM_CALLS = 10


def _mnist():
    path = Path(os.environ["GLAUBER_DATA"], "vectors", "mnist_5k.csv.gz")
    return np.loadtxt(path, np.uint8, delimiter=",")[:, :-1] > 127


def _grey():
    """No value is zero, so there is nothing to skip."""
    random = np.random.default_rng(0)
    return expit(random.normal(size=(1000, 20)) @ random.normal(size=(20, 3072)) / 3)


def _words():
    return scipy.sparse.random_array((1000, 5000), density=0.01, format="csr", rng=0) > 0


SOURCES = {
    "binarised MNIST": _mnist,
    "grey digits": lambda: load_digits().data / 16,
    "dense grey": _grey,
    "CSR, 1% ones": _words,
}


class Case(NamedTuple):
    job: str
    source: str
    hidden: int
    batch: int
    target: float | None = None
    dtype: str = "float32"

    @property
    def title(self):
        job = "epoch" if self.job == "fit" else f"`{self.job}`"
        batch = f"batches of {self.batch}" if "fit" in self.job else self.dtype
        return f"{job}, {self.source}, {batch}"

    @property
    def options(self):
        rate = 0.1 if self.hidden < 1000 else 0.01
        return {"n_components": self.hidden, "batch_size": self.batch, "learning_rate": rate}

    def data(self):
        """Shuffled, since scikit-learn takes the samples in order."""
        X = SOURCES[self.source]()
        return X[np.random.default_rng(0).permutation(X.shape[0])].astype(self.dtype)


_SIZES = [
    ("binarised MNIST", 256, 10),
    ("grey digits", 100, 10),
    ("dense grey", 1000, 100),
    ("CSR, 1% ones", 1000, 100),
]
_ALL = [
    *(Case("fit", "binarised MNIST", 256, batch, 3) for batch in (10, 100)),
    *(Case("fit", *size) for size in _SIZES[1:]),
    *(Case(job, *size) for job in ("partial_fit", "transform") for size in _SIZES),
    *(Case("transform", *size, dtype="float64") for size in _SIZES[::2]),
]
CASES = {case.title: case for case in _ALL}
