"""Nearest neighbours by float64 brute force on differences."""

import numpy as np


def _cosine(query, points):
    with np.errstate(divide="ignore", invalid="ignore"):
        length, lengths = np.sqrt((query * query).sum()), np.sqrt((points * points).sum(axis=1))
        wide = np.minimum(1 - (points * query).sum(axis=1) / (length * lengths), 2)
        narrow = ((query * (1 / length) - points * (1 / lengths)[:, None]) ** 2).sum(axis=1) / 2
    distances = np.where(wide >= 1e-3, wide, np.where(narrow >= 2.0**-98, narrow, 0))
    return np.where((length == 0) | (lengths == 0), 1, distances)


METRICS = {
    "euclidean": lambda query, points: np.sqrt(((points - query) ** 2).sum(axis=1)),
    "sqeuclidean": lambda query, points: ((points - query) ** 2).sum(axis=1),
    "manhattan": lambda query, points: np.abs(points - query).sum(axis=1),
    "hamming": lambda query, points: (points != query).mean(axis=1),
    "cosine": _cosine,
}


def pairwise(queries, points, metric="euclidean"):
    queries, points = (np.ascontiguousarray(array, np.float64) for array in (queries, points))
    return np.array([METRICS[metric](query, points) for query in queries])


def _table(queries, points, metric):
    table = pairwise(points if queries is None else queries, points, metric)
    if queries is None:
        np.fill_diagonal(table, np.nan)  # sorts last, and is within no radius
    return table


def nearest(queries, points, k, metric="euclidean"):
    table = _table(queries, points, metric)
    rows = np.argsort(table, axis=1, kind="stable")[:, :k]
    return np.take_along_axis(table, rows, axis=1), rows


def within(queries, points, radius, metric="euclidean"):
    """A pair of distances and rows for each query."""
    for distances in _table(queries, points, metric):
        rows = np.argsort(distances, kind="stable")[: np.sum(distances <= radius)]
        yield distances[rows], rows
