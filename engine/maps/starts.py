"""A map that starts in order, and so has no twists to undo."""

import numpy as np

from ...kernels.learning.arrays import Reals
from ...kernels.neighbors.exact import Points
from ..blas import one_blas_thread
from .grid import Grid

_ROWS = 1024
_VALUES = 2**20
_AXES = 8  # a few more than are needed converge sooner
_ROUNDS = 4


def on_principal_plane(grid: Grid, points: Points, random: np.random.Generator) -> Reals:
    """The grid's longer side lies along the first principal axis of a sample, roughly."""
    count = min(len(points), _ROWS, max(32, _VALUES // points.shape[1]))
    some = points[random.choice(len(points), count, replace=False)].astype(float)
    mean = some.mean(axis=0)
    scale = np.abs(some - mean).max() or 1.0
    some = (some - mean) / scale
    with one_blas_thread():
        span = random.standard_normal((count, _AXES))
        for _ in range(_ROUNDS):
            span = np.linalg.qr(some @ (some.T @ span))[0]
        _, sizes, axes = np.linalg.svd(span.T @ some, full_matrices=False)
        reaches = (axes * sizes[:, None])[:2] * scale / np.sqrt(count)
        places = grid.positions.reshape(-1, 2)[:, :: 1 if grid.rows > grid.columns else -1]
        places = (places - places.mean(axis=0)) / np.maximum(np.ptp(places, axis=0) / 2, 0.5)
        return np.asarray(mean + places[:, : len(reaches)] @ reaches)
