"""The finish for weights that head for principal axes, and the test of whether they are there."""

import numpy as np

from ...kernels.learning.arrays import Reals
from ..driver import Driver
from ..learning.pieces import Pieces
from ..learning.samples import Samples


def straighten(weights: Reals, together: bool) -> None:
    """Take out the last of the noise in lengths and, for outputs that learn `together`, in angles.

    That also leaves an output for which there is no variance at right angles to the data.
    """
    if together:
        axes, triangle = np.linalg.qr(weights.T)
        weights[:] = (axes * np.where(triangle.diagonal() < 0, -1, 1)).T
    else:
        weights /= np.linalg.norm(weights, axis=1, keepdims=True) + 1e-300


def misses_of(
    weights: Reals, samples: Samples, mean: Reals, together: bool, driver: Driver
) -> tuple[Reals, Reals]:
    """Each unit vector's variance `w'C w`, and the length of `C w - (w'C w) w`.

    Outputs that learn `together` are first turned, in place and within the space that they span,
    until they are uncorrelated. The rule finds that space much sooner than it parts near ties.
    """
    pieces = Pieces(samples, len(weights), driver)
    sums = np.zeros((pieces.count, *weights.shape))

    def add(piece: int, _: slice, part: Samples) -> None:
        centred = part.X - mean
        sums[piece] += (weights @ centred.T) @ centred

    pieces.visit(add)
    pulls = sums.sum(axis=0) / samples.count
    if together:
        turn = np.linalg.eigh(pulls @ weights.T, "U")[1].T[::-1]
        turn *= np.where(turn.diagonal() < 0, -1, 1)[:, None]
        weights[:], pulls = turn @ weights, turn @ pulls
    variances = (pulls * weights).sum(axis=1)
    scale = np.abs(variances).max() or 1.0  # or the squares might overflow
    misses = (pulls - variances[:, None] * weights) / scale
    if together:  # only rounding is left within their space
        misses -= misses @ weights.T @ weights
    return variances.clip(0), np.linalg.norm(misses, axis=1) * scale
