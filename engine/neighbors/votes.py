"""From each query's neighbours, nearest first, to a prediction. Arrays are (queries, k)."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ...kernels.neighbors.encode import Reals
from .. import checks, memory
from .answers import Indices

Weights: TypeAlias = str | Callable[[Reals], ArrayLike] | None


def weighting(weights: Weights) -> Callable[[Reals], Reals]:
    if callable(weights):
        return lambda distances: _checked(weights(distances), distances.shape)
    if weights is None or checks.choice("weights", weights, ["uniform", "distance"]) == "uniform":
        return np.ones_like
    return _inverse


def winners(labels: Indices, weights: Reals, classes: int) -> Indices:
    """The label of the nearest neighbour whose class has the most weight."""
    ballots = _ballots(labels, classes)
    if classes > 8 * labels.shape[1]:  # count only the classes that are present
        ballots = np.unique(ballots, return_inverse=True)[1]
    support = np.bincount(ballots, weights.ravel())[ballots].reshape(labels.shape)
    return np.take_along_axis(labels, support.argmax(axis=1, keepdims=True), axis=1)[:, 0]


def shares(labels: Indices, weights: Reals, classes: int) -> Reals:
    size = len(labels) * classes
    memory.require(8 * size, f"the probabilities of {classes:,} classes", "predict in batches")
    totals = np.asarray(np.bincount(_ballots(labels, classes), weights.ravel(), size), np.float64)
    totals = totals.reshape(-1, classes)
    totals /= totals.sum(axis=1, keepdims=True)
    # Where argmax would break a tie otherwise than the vote does, the winner gains the last bit.
    won = winners(labels, weights, classes)
    tied = np.flatnonzero(totals.argmax(axis=1) != won)
    totals[tied, won[tied]] = np.nextafter(totals[tied, won[tied]], np.inf)
    return totals


def means(targets: Reals, rows: Indices, weights: Reals) -> Reals:
    edges = np.arange(0, rows.size + 1, rows.shape[1])
    mixing = scipy.sparse.csr_array(
        (weights.ravel(), rows.ravel(), edges), (len(rows), len(targets))
    )
    return np.asarray(((mixing @ targets).T / weights.sum(axis=1)).T)


def _ballots(labels: Indices, classes: int) -> Indices:
    """A number for each pair of a query and a class."""
    return (np.arange(len(labels))[:, None] * classes + labels).ravel()


def _inverse(distances: Reals) -> Reals:
    """In proportion to 1 / distance. Neighbours at distance 0 share all the weight."""
    return np.divide(distances[:, :1], distances, out=np.ones_like(distances), where=distances > 0)


def _checked(values: ArrayLike, shape: tuple[int, ...]) -> Reals:
    weights = checks.finite_array("weights(distances)", values)
    if weights.shape != shape:
        raise ValueError(f"weights(distances) must have the shape {shape}, not {weights.shape}")
    if not (totals := weights.sum(axis=1)).all():
        raise ValueError(f"the weights of query {checks.first_true(totals == 0)[0]} add up to zero")
    return weights
