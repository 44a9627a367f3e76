"""The searches that the benchmarks time, and their targets."""

import os
import tarfile
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np


def public(name):
    return Path(os.environ["GLAUBER_DATA"], name)


def gaussian(random, shape):
    return random.standard_normal(shape, np.float32)


def uniform(random, shape):
    return random.random(shape, np.float32)


def uniform64(random, shape):
    return random.random(shape)


def cauchy(random, shape):
    return random.standard_cauchy(shape).astype(np.float32)


def scaled(random, shape):
    return gaussian(random, shape) * np.logspace(-3, 3, shape[1], dtype=np.float32)


def clusters(random, shape):
    return gaussian(random, shape) + np.float32(1e4) * (random.random((shape[0], 1)) < 0.5)


def bits(random, shape):
    return random.random(shape) < 0.5


def sift(random, shape):
    base = np.load(public("vectors/sift10k.npz"))["base"]
    return np.vstack([base, base[: shape[0] - len(base)]])


def mnist(random, shape):
    """Its 5,000 digits, each moved by up to two pixels."""
    digits = np.loadtxt(public("vectors/mnist_5k.csv.gz"), np.uint8, delimiter=",")[:, :-1]
    moves = [(x, y) for x in range(-2, 3) for y in range(-1, 2)]
    moved = np.vstack([np.roll(digits.reshape(-1, 28, 28), move, (1, 2)) for move in moves])
    return random.permutation(moved.reshape(-1, 784))[: shape[0]]


def cifar(random, shape):
    """Its 7,000 cats and dogs, and their mirror images."""
    from PIL import Image

    with tarfile.open(public("images/cifar10_cat_dog.tar.gz")) as archive:
        files = (archive.extractfile(each) for each in archive if each.name.endswith(".jpg"))
        images = np.array([np.asarray(Image.open(file)) for file in files])
    return random.permutation(np.vstack([images, images[:, :, ::-1]]).reshape(-1, 3072))[: shape[0]]


def cifar32(random, shape):
    return cifar(random, shape) / np.float32(255)


@dataclass(frozen=True)
class Case:
    title: str
    make: Callable
    count: int
    width: int
    queries: int
    target: float | None = None  # times the fastest peer
    avx2_target: float | None = None
    k: int = 10
    metric: str = "euclidean"
    job: str = "search"  # or "fit and search", "pairwise" or "tree"
    peers_err: bool = False  # whether float32 peers give wrong neighbours

    @property
    def needs_data(self):
        return self.make in (sift, mnist, cifar, cifar32)

    def data(self):
        points = self.make(np.random.default_rng(0), (self.count + self.queries, self.width))
        return points[: self.count], points[self.count :]


SHAPE = 100_000, 128
CASES = {
    "16": Case("float32, Gaussian", gaussian, 100_000, 16, 4000, 4, 2),
    "128": Case("float32, Gaussian", gaussian, *SHAPE, 2000, 4, 2),
    "784": Case("float32, Gaussian", gaussian, 60_000, 784, 1000, 4, 2),
    "3072": Case("float32, Gaussian", gaussian, 10_000, 3072, 1000, 4, 2),
    "3072-uniform": Case("float32, uniform", uniform, 10_000, 3072, 1000, 4, 2),
    "3072-cifar": Case("float32, CIFAR", cifar32, 10_000, 3072, 1000, 4, 2),
    "mnist": Case("uint8, MNIST", mnist, 60_000, 784, 1000, 5),
    "cifar": Case("uint8, CIFAR", cifar, 10_000, 3072, 1000, 5),
    "sift": Case("uint8, SIFT", sift, 10_000, 128, 10_000, 5),
    "one": Case("one query", gaussian, *SHAPE, 1, 4),
    "cosine": Case("cosine", gaussian, *SHAPE, 2000, metric="cosine"),
    "cauchy": Case("Cauchy values", cauchy, *SHAPE, 2000, 1, peers_err=True),
    "scaled": Case("columns from 1e-3 to 1e3", scaled, *SHAPE, 2000, 1),
    "clusters": Case("two clusters, 1e4 apart", clusters, *SHAPE, 2000, 1, peers_err=True),
    "k100": Case("k = 100", gaussian, *SHAPE, 2000, 1, k=100),
    "k1000": Case("k = 1,000", gaussian, *SHAPE, 1000, 1, k=1000),
    "fit": Case("fit, then search", gaussian, *SHAPE, 100, 1, job="fit and search"),
    "manhattan": Case("Manhattan", gaussian, *SHAPE, 500, 2, metric="manhattan"),
    "hamming": Case("Hamming, bool", bits, 100_000, 256, 2000, 2, metric="hamming"),
    "tree": Case("few dimensions, float64", uniform64, 1_000_000, 3, 100_000, 1, job="tree"),
}


def _pairwise(title, make, width, metric="euclidean"):
    return Case(
        f"`pairwise_distances`, {title}", make, 5000, width, 5000, 2, metric=metric, job="pairwise"
    )


CASES |= {
    "pairwise-64": _pairwise("float64", uniform64, 64),
    "pairwise-784": _pairwise("float64", uniform64, 784),
    "pairwise-float32": _pairwise("float32", gaussian, 128),
    "pairwise-uint8": _pairwise("uint8 MNIST", mnist, 784),
    "pairwise-manhattan": _pairwise("Manhattan", gaussian, 128, "manhattan"),
    "pairwise-hamming": _pairwise("Hamming", bits, 256, "hamming"),
}
