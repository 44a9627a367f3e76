"""The learning jobs that are timed."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import scipy.sparse
from sklearn.datasets import load_breast_cancer, load_digits

EPOCHS = 5
SIZES = {11: 200_000, 100: 50_000, 3072: 4_000}


class Case(NamedTuple):
    title: str
    job: str
    count: int
    width: int
    target: float | None
    dtype: str = "float64"
    outputs: int = 1
    source: str = "gaussian"

    @property
    def rate(self):
        return 0.1 / (SPARSE_ROW if self.source == "sparse" else self.width)

    @property
    def is_regression(self):
        return self.job in ("delta", "basis", "stream", "automatic stream")

    def data(self):
        """Rows, and what a noisy linear teacher says of them: values or classes."""
        if self.source in PUBLIC:
            X, y = PUBLIC[self.source]()
            order = np.random.default_rng(0).permutation(len(y))
            return X[order].astype(self.dtype), y[order]
        random = np.random.default_rng(0)
        if self.job == "basis":
            s = random.uniform(-10, 10, self.count)
            return s[:, None], np.sin(s)
        if self.source == "sparse":
            shape, density = (self.count, self.width), min(SPARSE_ROW / self.width, 0.3)
            X = scipy.sparse.random_array(
                shape, density=density, format="csr", rng=random, data_sampler=random.normal
            )
        else:
            X = random.normal(size=(self.count, self.width)).astype(self.dtype)
        scores = X @ random.normal(size=(self.width, self.outputs))
        scores = scores / scores.std() + 0.3 * random.normal(size=scores.shape)
        if self.is_regression:
            return X, scores.squeeze().astype(self.dtype)
        return X, scores.argmax(axis=1) if self.outputs > 1 else (scores[:, 0] > 0).astype(int)


def _mnist():
    path = Path(os.environ["GLAUBER_DATA"], "vectors", "mnist_5k.csv.gz")
    table = np.loadtxt(path, np.uint8, delimiter=",")
    return table[:, :-1] / 255, table[:, -1]


def _cancer():
    X, y = load_breast_cancer(return_X_y=True)
    return (X - X.mean(axis=0)) / X.std(axis=0), y


SPARSE_ROW = 50
PUBLIC = {"digits": lambda: load_digits(return_X_y=True), "cancer": _cancer, "mnist": _mnist}


def _at_each_size(title, job, target, **more):
    return [Case(title, job, count, width, target, **more) for width, count in SIZES.items()]


def _csr(title, job, **more):
    sizes = {11: 200_000, 100: 50_000, 3072: 50_000, 100_000: 50_000}
    return [
        Case(f"CSR, {title}", job, count, width, 2, source="sparse", **more)
        for width, count in sizes.items()
    ]


_ALL = [
    *_at_each_size("delta rule, float32", "delta", 6, dtype="float32"),
    *_at_each_size("delta rule, float64", "delta", 4),
    *_at_each_size("logistic SGD, float32", "logistic", 5, dtype="float32"),
    *_at_each_size("logistic SGD, float64", "logistic", 5),
    *_at_each_size("perceptron, float32", "perceptron", 5, dtype="float32"),
    *_at_each_size("perceptron, float64", "perceptron", 5),
    *_at_each_size("10 classes, float32", "logistic", 10, outputs=10, dtype="float32"),
    *_at_each_size("10 classes, float64", "logistic", 10, outputs=10),
    *(
        case._replace(count=case.count // 4)
        for case in _at_each_size("64 outputs, float64", "delta", 10, outputs=64)
    ),
    *_csr("delta rule", "delta"),
    *_csr("logistic SGD", "logistic"),
    Case("11 tuning curves as `basis`", "basis", 1_000_000, 11, None),
    *_at_each_size("`LinearClassifier()`", "lbfgs", 2),
    Case("`LinearClassifier()`, 10 classes", "lbfgs", 50_000, 100, 2, outputs=10),
    Case("`LinearClassifier()`, breast cancer", "lbfgs", 569, 30, 2, source="cancer"),
    Case("`LinearClassifier`, MNIST", "lbfgs", 5000, 784, 2, source="mnist"),
    Case("network, digits", "network", 1797, 64, 2, source="digits"),
    Case("network, MNIST", "network", 5000, 784, 2, "float32", source="mnist"),
    *(Case("`partial_fit` of one sample", "stream", 500, width, 10) for width in SIZES),
    *(Case("`partial_fit`, automatic rate", "automatic stream", 500, width, 10) for width in SIZES),
    Case("`partial_fit`, logistic", "logistic stream", 500, 100, 10),
]
CASES = {f"{case.title}, {case.width}": case for case in _ALL}
