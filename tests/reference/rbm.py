"""A restricted Boltzmann machine in plain NumPy, in float64."""

from typing import NamedTuple

import numpy as np
from scipy.special import expit, log_expit, logsumexp


class RBM(NamedTuple):
    weights: np.ndarray  # (hidden, visible)
    visible: np.ndarray
    hidden: np.ndarray

    @classmethod
    def of(cls, model):
        attributes = model.components_, model.intercept_visible_, model.intercept_hidden_
        return cls(*(np.array(each, float) for each in attributes))

    def up(self, v):
        return expit(v @ self.weights.T + self.hidden)

    def down(self, h):
        return expit(h @ self.weights + self.visible)

    def log_weights(self, v):
        return v @ self.visible + np.logaddexp(0, v @ self.weights.T + self.hidden).sum(axis=-1)

    def log_partition(self):
        """By listing the states of the smaller layer."""
        if len(self.hidden) < len(self.visible):
            return RBM(self.weights.T, self.hidden, self.visible).log_partition()
        return logsumexp(self.log_weights(all_states(len(self.visible))))

    def pseudo_likelihoods(self, v):
        flipped = np.where(np.eye(v.shape[1], dtype=bool), 1 - v[:, None], v[:, None])
        return log_expit(self.log_weights(v)[:, None] - self.log_weights(flipped)).sum(axis=1)


def all_states(units):
    return (np.arange(2**units)[:, None] >> np.arange(units) & 1).astype(float)


def draw(chances, random):
    return (random.random(chances.shape) < chances).astype(float)


def epoch(rbm, h, X, rate, size, random, steps=1, persistent=True):
    """One pass in order. Gives the new machine, and the chains' hidden states."""
    for first in range(0, len(X), size):
        data = X[first : first + size]
        if not persistent:
            h = draw(rbm.up(data), random)
        for _ in range(steps):
            v = draw(rbm.down(h), random)
            h = draw(chances := rbm.up(v), random)
        seen = rbm.up(data)
        gradient = (
            seen.T @ data / len(data) - chances.T @ v / len(v),
            data.mean(axis=0) - v.mean(axis=0),
            seen.mean(axis=0) - chances.mean(axis=0),
        )
        step = rate * len(data) / min(size, len(X))
        rbm = RBM(*(old + step * slope for old, slope in zip(rbm, gradient, strict=True)))
    return rbm, h
