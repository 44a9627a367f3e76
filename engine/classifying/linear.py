"""Logistic regression on standardised features, with its penalty tuned."""

import math
from typing import Any, NamedTuple

import numpy as np
import scipy.special
from numpy.typing import NDArray

from ...kernels.learning.arrays import Reals, Targets
from ...kernels.learning.rules import LOGISTIC, SOFTMAX
from ..driver import Driver
from ..learning.layers import Weights, scores_of
from ..learning.lbfgs import MOST_ITERATIONS, Minimiser
from ..learning.moments import Moments, Units, moments_of
from ..learning.objective import Loss, Objective
from ..learning.samples import NO_VALUES, NO_WEIGHTS, Samples
from ..learning.tables import as_table
from ..memory import frozen
from .splits import Indices, Rows, folds

_STANDARDISED = Units(centred=True, common=False, floor=0.0)
_STEP = 4.0
_STEPS = range(-3, 12)
_LEAST_GAIN = 0.002  # nats a sample
_TOLERANCE = 1e-4
_SETTLED, _TRIAL_SETTLED = 1e-3, 1e-2


class Layers(NamedTuple):
    """One layer is a plane. With more, all but the last are rectified."""

    weights: list[Weights]

    def predict(self, features: NDArray[Any], driver: Driver) -> Indices:
        return np.asarray(self.scores(features, driver).argmax(axis=1))

    def scores(self, features: NDArray[Any], driver: Driver) -> Reals:
        """One for each class."""
        scores = scores_of(Samples(as_table(features)), self.weights[0], driver)
        for coef, intercept in self.weights[1:]:
            scores = np.maximum(scores, 0) @ coef.T + intercept
        return scores * [0, 1] if scores.shape[1] == 1 else scores


class _Fits:
    """The fits to some rows. The penalty at `step` is scikit-learn's at C = 4 ** -step."""

    def __init__(
        self, rows: Rows, classes: int, driver: Driver, moments: Moments | None = None
    ) -> None:
        labels = frozen(rows.labels.astype(np.uint8 if classes <= 256 else np.int32))
        samples = Samples(as_table(rows.features), Targets(NO_VALUES, labels, NO_WEIGHTS))
        term, goals = (LOGISTIC, [1]) if classes == 2 else (SOFTMAX, range(classes))
        self._loss = Loss(samples, term, np.array(goals, np.int64), driver)
        self.moments = moments or moments_of(samples, driver)
        self.tried: dict[int, Weights] = {}

    def fit(self, step: int, start: Weights | None, settled: float) -> Weights:
        """Until three iterations take less than the share `settled` off the loss."""
        l2 = _STEP**step / self._loss.samples.count
        objective = Objective(self._loss, self.moments, _STANDARDISED, l2)
        point = objective.origin
        if start is not None:
            with np.errstate(all="ignore"):  # a constant feature has a scale of 0
                point[:, :-1] = np.nan_to_num(start.coef / objective.scale, posinf=0, neginf=0)
            point[:, -1] = start.intercept - point[:, :-1] @ objective.shift

        def is_settled(losses: list[float]) -> bool:
            return len(losses) > 3 and losses[-4] - losses[-1] < settled * losses[-1]

        point = Minimiser(objective).run(point, _TOLERANCE, MOST_ITERATIONS, [], is_settled)
        return objective.weights_at(point)

    def trial(self, step: int) -> Layers:
        start = self.tried.get(step + 1) or self.tried.get(step - 1)
        self.tried[step] = self.fit(step, start, _TRIAL_SETTLED)
        return Layers([self.tried[step]])


def tuned_plane(rows: Rows, classes: int, driver: Driver) -> Layers:
    """Walks the penalty down or up for as long as the validation loss clearly falls."""
    whole = _Fits(rows, classes, driver)
    parts = [(_Fits(some, classes, driver, whole.moments), rest) for some, rest in folds(rows)]
    losses: dict[int, float] = {}
    least_gain = _LEAST_GAIN * sum(len(rest.labels) for _, rest in parts)

    def loss_at(step: int) -> float:
        if step not in losses:
            losses[step] = sum(_log_loss(fits.trial(step), rest, driver) for fits, rest in parts)
        return losses[step]

    # A penalty near the number of features keeps the scores near 1, and is quick to fit.
    best = min(round(math.log(rows.features.shape[1], _STEP)), _STEPS[-1])
    for way in (-1, 1):
        while best + way in _STEPS and loss_at(best) - loss_at(best + way) > least_gain:
            best += way
    start = parts[0][0].tried[best] if parts else None
    return Layers([whole.fit(best, start, _SETTLED)])


def _log_loss(plane: Layers, rows: Rows, driver: Driver) -> float:
    logs = scipy.special.log_softmax(plane.scores(rows.features, driver), axis=1)
    return -float(logs[np.arange(len(logs)), rows.labels].sum())
