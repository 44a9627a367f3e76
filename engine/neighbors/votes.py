"""From each query's neighbours, nearest first, to a prediction. Arrays are (queries, k)."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike

from ...kernels.neighbors.encode import Reals
from .. import checks
from .answers import Indices

Weights: TypeAlias = str | Callable[[Reals], ArrayLike] | None


def weighting(weights: Weights) -> Callable[[Reals], Reals]:
    if callable(weights):
        return lambda distances: _checked(weights(distances), distances.shape)
    if weights is None or checks.choice("weights", weights, ["uniform", "distance"]) == "uniform":
        return np.ones_like
    return _inverse


def winners(all_labels: Indices, classes: int, rows: Indices, weights: Reals) -> Indices:
    """The label of the nearest neighbour whose class has the most weight."""
    labels = all_labels[rows]
    ballots = _ballots(labels, classes)
    if classes > 8 * labels.shape[1]:  # count only the classes that are present
        ballots = np.unique(ballots, return_inverse=True)[1]
    support = np.bincount(ballots, weights.ravel())[ballots].reshape(labels.shape)
    return np.take_along_axis(labels, support.argmax(axis=1, keepdims=True), axis=1)[:, 0]


def shares(all_labels: Indices, classes: int, rows: Indices, weights: Reals) -> Reals:
    labels, size = all_labels[rows], len(rows) * classes
    totals = np.asarray(np.bincount(_ballots(labels, classes), weights.ravel(), size), np.float64)
    totals = totals.reshape(-1, classes)
    totals /= totals.sum(axis=1, keepdims=True)
    # Where argmax would break a tie otherwise than the vote does, the winner gains the last bit.
    won = winners(all_labels, classes, rows, weights)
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
    weights = checks.numeric_array("weights(distances)", values).astype(np.float64)
    if weights.shape != shape:
        raise ValueError(f"weights(distances) must have the shape {shape}, not {weights.shape}")
    # As with "distance", neighbours of infinite weight share the whole vote.
    infinite = weights == np.inf
    weights = np.where(infinite.any(axis=1, keepdims=True), infinite, weights)
    if not np.isfinite(weights).all():
        raise ValueError("weights(distances) holds NaN or -inf")
    if not weights.sum(axis=1).all():
        raise ValueError("weights(distances) add up to zero for some query")
    return weights
