"""The losses that need no sampling: the exact likelihood, and the pseudolikelihood."""

from typing import Any

import numpy as np

from ...kernels.fitting.completions import FREE
from ...kernels.fitting.conditionals import WIDTH, to_residuals
from .minimise import Loss
from .problem import Problem
from .rows import Reals, moments_of
from .sums import ExactSums

_PRODUCTS_IN_DOUBLE = 2**24


def exact_loss(problem: Problem) -> tuple[Loss, float]:
    """With the seconds that one core needs to enumerate its states once."""
    layout = problem.layout
    data = ExactSums(problem.data, layout.entangled, problem.driver)
    model = ExactSums(problem.unclamped, layout.entangled, problem.driver)

    def evaluate(point: Reals) -> tuple[float, Reals]:
        table = layout.table(point)
        (clamped, seen), (free, expected) = data(table), model(table)
        return free - clamped, layout.point(expected - seen)

    # Hidden units leave long flat valleys, along which nothing is gained.
    tolerance = 0.02 / np.sqrt(problem.count) if layout.hidden else 1e-7
    loss = Loss(evaluate, lambda point: data(layout.table(point))[1], tolerance)
    return loss, data.seconds + model.seconds


def pseudo_loss(problem: Problem) -> Loss:
    """The loss of each unit given the others. Without couplings it is the exact one.

    With them it is halved, since each is counted from both ends. A missing unit is not predicted,
    and has its mean where it predicts another.
    """
    layout, rows, n = problem.layout, problem.data, problem.layout.n_units
    share = 0.5 if layout.recurrent else 1.0
    first = 0 if layout.recurrent else n  # the first feature that has weights
    dtype: Any = (
        np.float32
        if rows.states.size * (layout.shape[1] - first) > _PRODUCTS_IN_DOUBLE
        else np.float64
    )
    signs = np.zeros((len(rows), -(-n // WIDTH) * WIDTH), np.int8)
    np.subtract(rows.states == 1, rows.states == 0, out=signs[:, :n], dtype=np.int8)

    def features_of(which: slice) -> Any:
        features = rows[which].features(dtype)
        if problem.has_missing:
            np.copyto(features[:, :n], problem.rates, where=rows.states[which] == FREE)
        return features

    def evaluate(point: Reals) -> tuple[float, Reals]:
        weights = np.zeros((layout.shape[1] - first, signs.shape[1]), dtype)
        weights[:, :n] = layout.table(point).T[first:]

        def stretch(which: slice) -> tuple[float, Reals]:
            features = features_of(which)[:, first:]
            logits = features @ weights
            value = to_residuals(logits, signs[which], rows.weights[which])
            slopes = np.zeros(layout.shape, dtype)
            np.matmul(logits[:, :n].T, features, out=slopes[:, first:])
            return value, slopes

        value, slopes = rows.total(stretch, problem.driver)
        slopes[:, :n] += slopes[:, :n].T
        return share * value, share * layout.point(slopes)

    _, moments = rows.total(
        lambda which: (0.0, moments_of(features_of(which), rows.weights[which], n)),
        problem.driver,
    )
    tolerance = 0.02 / np.sqrt(problem.count) if dtype is np.float32 else 1e-6
    return Loss(evaluate, lambda _: moments, tolerance)
