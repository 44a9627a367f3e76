"""Data that the learning tests share."""

import numpy as np
import scipy.sparse
from sklearn.datasets import load_breast_cancer

CENTERS = np.arange(-10, 11, 2)
TEACHER = np.arange(1.0, 6.0)
CANCER = load_breast_cancer(return_X_y=True)

FORMS = {
    "float64": np.asarray,
    "float32": lambda X: X.astype(np.float32),
    "uint8": lambda X: X.astype(np.uint8),
    "csr": scipy.sparse.csr_array,
}


def small_integers(count, width, seed=0):
    """Half are zeros, and every form holds them exactly."""
    random = np.random.default_rng(seed)
    return random.integers(1, 4, (count, width)) * (random.random((count, width)) < 0.5) * 1.0


def classes_of(X, count, seed=0):
    """Noisy labels, in which every class occurs."""
    random = np.random.default_rng(seed)
    scores = (X - X.mean(axis=0)) @ random.normal(size=(X.shape[1], count))
    labels = (scores + 0.5 * scores.std() * random.normal(size=scores.shape)).argmax(axis=1)
    labels[:count] = range(count)
    return labels


def separable(count, width, seed=0, gap=0.0):
    random = np.random.default_rng(seed)
    X, normal = random.normal(size=(count, width)), random.normal(size=width)
    heights = X @ normal / np.linalg.norm(normal) + 0.3
    kept = np.abs(heights) > gap
    return X[kept], (heights[kept] > 0).astype(int)


def taught(count):
    """Gaussian rows, and what `TEACHER` says of them with a little noise."""
    random = np.random.default_rng(0)
    X = random.normal(size=(count, 5))
    return X, X @ TEACHER + 0.1 * random.normal(size=count)


def badly_scaled(X):
    """Columns from 1e-5 to 1e5, each far from zero."""
    return (X + 100) * np.logspace(-5, 5, X.shape[1])


def assert_weights(model, coef, intercept, tolerance=1e-11):
    size = max(np.abs(coef).max(), np.abs(intercept).max())
    assert np.size(model.coef_) == np.size(coef)
    np.testing.assert_allclose(np.ravel(model.coef_), np.ravel(coef), 0, tolerance * size)
    np.testing.assert_allclose(np.ravel(model.intercept_), np.ravel(intercept), 0, tolerance * size)
