"""The nearest-neighbour classifier, with its number of neighbours and its scaling tuned."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import Reals
from ..driver import Driver
from ..files.features import narrowed
from ..neighbors import votes
from ..neighbors.index import Index
from ..neighbors.metrics import metric_named
from ..neighbors.points import as_points
from .splits import Indices, Rows, folds

COUNTS = (1, 3, 5, 9, 15, 25, 45)


class Vote(NamedTuple):
    """Among the `k` nearest of `points`, once every feature is multiplied by its `scale`."""

    points: NDArray[Any]
    labels: Indices
    k: int
    scale: Reals | None

    def predict(self, features: NDArray[Any], driver: Driver) -> Indices:
        return self.winners(self.nearest(features, driver))

    def nearest(self, features: NDArray[Any], driver: Driver) -> Indices:
        points, queries = (
            as_points("X", X if self.scale is None else X * self.scale)
            for X in (self.points, features)
        )
        index = Index(points, metric_named("euclidean"), driver)
        return index.nearest(queries, min(self.k, len(points)), driver).rows

    def winners(self, nearest: Indices) -> Indices:
        classes = int(self.labels.max()) + 1
        return votes.winners(self.labels, classes, nearest, np.ones(nearest.shape))


def tuned_vote(rows: Rows, are_pixels: bool, driver: Driver) -> Vote:
    scales = [None] if are_pixels else list(_scales(rows.features))
    parts = list(folds(rows))
    fewest = min((len(training.labels) for training, _ in parts), default=1)
    counts = [k for k in COUNTS if k == 1 or 2 * k <= fewest]
    losses = np.zeros((len(scales), len(counts)))
    for training, validation in parts:
        for scale, row in zip(scales, losses, strict=True):
            vote = Vote(training.features, training.labels, counts[-1], scale)
            voters = training.labels[vote.nearest(validation.features, driver)]
            row += [_brier_score(voters[:, :k], validation.labels) for k in counts]
    best_scale, best_count = divmod(int(losses.argmin()), len(counts))
    return Vote(rows.features, rows.labels, counts[best_count], scales[best_scale])


def _brier_score(voters: Indices, labels: Indices) -> float:
    """The squared error of the shares of the vote, which is far less noisy than its winner."""
    squares = (voters[:, :, None] == voters[:, None, :]).mean(axis=(1, 2))
    return float(np.sum(squares - 2 * (voters == labels[:, None]).mean(axis=1) + 1))


def _scales(features: NDArray[Any]) -> Iterator[Reals | None]:
    """Columns of bytes may be pixels, whose rare ones would drown the others if standardised."""
    varies = features.min(axis=0) < features.max(axis=0)
    spread = features.std(axis=0)
    yield np.divide(1, spread, out=np.zeros(len(spread)), where=varies & (spread > 0))
    if narrowed(features).dtype == np.uint8:
        yield None
