"""Gradient descent with a fixed step."""

import numpy as np

from ...kernels.learning.arrays import Reals
from ..errors import ConvergenceError, diverged
from .objective import Objective, squared_scores

_MOST_STEPS = 100_000
_OVERSHOOT = 1e6


def gradient_descent(
    objective: Objective,
    rate: float | None,
    steps: int | None,
    tolerance: float,
    history: list[float],
) -> Reals:
    """Fixed steps from zero: by default of the safe size, until the gradient is small."""
    point, rate = objective.origin, rate or _safe_rate(objective)
    losses, gradient = objective(point)
    first = losses.sum()
    for _ in range(steps or _MOST_STEPS):
        point -= rate * gradient
        losses, gradient = objective(point)
        history.append(float(losses.sum()))
        if history[-1] > _OVERSHOOT * first:
            break
        if steps is None and np.abs(gradient).max() <= tolerance:
            return point
        if steps is None and len(history) > 100 and history[-1] > history[-2] * (1 + 1e-9):
            break
    if history[-1] > first * (1 + 1e-9) or (steps is None and len(history) < _MOST_STEPS):
        raise diverged(rate, _safe_rate(objective))
    if steps is None:
        raise ConvergenceError(
            f"gradient descent had not converged after {_MOST_STEPS:,} steps of {rate:.3g}: use "
            "solver='lbfgs', or give a number of epochs to accept the weights as they are"
        )
    return point


def _safe_rate(objective: Objective) -> float:
    """1 / L, for the gradient's Lipschitz constant L, which power iteration finds."""
    loss = objective.loss
    squares = objective.of(squared_scores(loss.samples, 1, loss.driver))
    vector = np.random.default_rng(0).normal(size=squares.origin.shape)
    vector[:, -1] *= objective.has_bias
    for _ in range(30):
        vector /= np.linalg.norm(vector) or 1.0
        vector = squares(vector)[1] - objective.penalty * vector
    return 1 / float(loss.term.curvature * np.linalg.norm(vector) + objective.penalty.max() or 1.0)
