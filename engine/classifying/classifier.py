"""`Classifier`: a trained rule, with all that it needs to label new files."""

import logging
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.arrays import Reals
from ..blas import one_blas_thread
from ..driver import Driver
from ..learning.layers import Weights
from .items import Coding, Label, Reader
from .linear import Layers, tuned_plane
from .neighbors import Vote, tuned_vote
from .splits import Indices, Rows

KINDS = ("knn", "linear", "network")
log_notice = logging.getLogger("glauber").warning


class Predictions(NamedTuple):
    """A label for each of `items`, which are files or rows. `skipped` says why a file has none."""

    items: list[str]
    labels: list[Label]
    skipped: dict[str, str]


@dataclass(frozen=True, eq=False, repr=False)
class Classifier:
    """From `LearningCurve.best` or `read_classifier`. `kind` is "knn", "linear" or "network"."""

    kind: str
    classes: list[Label]
    _coding: Coding
    _fill: Reals | None  # what stands in for each feature of a table, where it is missing
    _rule: Vote | Layers

    def __repr__(self) -> str:
        return f"<{self.kind} classifier of {len(self.classes):,} classes>"

    def predict(
        self,
        data: Any,
        *,
        key: str | None = None,
        header: bool | None = None,
        threads: int | None = None,
        progress: bool | None = None,
        notify: Callable[[str], object] = log_notice,
    ) -> Predictions:
        """Label an image, a folder or a list of those; or the rows of a table's file or an array.

        The other arguments are those of `classify`.
        """
        with Driver(threads, progress) as driver, one_blas_thread():
            reader = Reader(driver, notify, key, header)
            items = reader.unlabelled(data, self._coding, self.classes)
            found = self._codes(items.features, driver)
        names = list(map(items.name, range(len(found))))
        return Predictions(names, [self.classes[code] for code in found], reader.skipped)

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write to exactly this path, without pickles. `read_classifier` opens it."""
        from .saved import save_classifier

        save_classifier(self, path)

    def _codes(self, features: NDArray[Any], driver: Driver) -> Indices:
        return self._rule.predict(_filled(features, self._fill), driver)


def train(
    kind: str, rows: Rows, classes: list[Label], coding: Coding, seed: int, driver: Driver
) -> Classifier:
    """Everything that is learnt, scaled or tuned comes from `rows`, which are shuffled."""
    fill = None if isinstance(coding, int) else _means(rows.features)
    rows = rows._replace(features=_filled(rows.features, fill))
    rule: Vote | Layers
    if kind == "knn":
        rule = tuned_vote(rows, isinstance(coding, int), driver)
    elif kind == "linear":
        rule = tuned_plane(rows, len(classes), driver)
    else:
        rule = _network(rows, len(classes), seed, driver)
    return Classifier(kind, classes, coding, fill, rule)


def _network(rows: Rows, classes: int, seed: int, driver: Driver) -> Layers:
    from ..learning.mlp import MLPClassifier

    present = np.unique(rows.labels)
    if len(present) == 1:
        return tuned_plane(rows, classes, driver)
    network = MLPClassifier(random_state=seed, n_jobs=driver.threads, progress=False)
    network.fit(rows.features, rows.labels)
    hidden, top = map(Weights, (coef.T.copy() for coef in network.coefs_), network.intercepts_)
    # The top layer gets an output for every class, even one that these rows lack.
    whole = Weights(np.zeros((classes, len(hidden.coef))), np.full(classes, -1e300))
    whole.intercept[present] = 0
    scored = present[len(present) == 2 :]
    whole.coef[scored], whole.intercept[scored] = top
    return Layers([hidden, whole])


def _means(features: NDArray[Any]) -> Reals:
    """Within each feature's range, so that rounding cannot make a constant one vary."""
    known = np.count_nonzero(~np.isnan(features), axis=0)
    means = np.nansum(features, axis=0, dtype=np.float64) / np.maximum(known, 1)
    return np.asarray(np.fmax(np.fmin(means, np.fmax.reduce(features)), np.fmin.reduce(features)))


def _filled(features: NDArray[Any], fill: Reals | None) -> NDArray[Any]:
    if fill is None or features.dtype == np.uint8 or not (missing := np.isnan(features)).any():
        return features
    return np.where(missing, fill, features)
