"""The minimum of a squared loss."""

import numpy as np

from ...kernels.learning.arrays import Reals
from .covariance import WIDEST, eigen, hessian, whitening_steps
from .lbfgs import MOST_ITERATIONS, lbfgs, settled
from .objective import Objective

_ALWAYS_DIRECT = 1024
_TOLERANCE = 1e-6
_WEAK = 1e-3  # a direction's variance, as a share of the mean
_DOUBT = 8.0


def least_squares(objective: Objective, start: Reals, wary: bool = False) -> Reals:
    """The minimum that is nearest to `start`.

    If `wary`, the weights move in directions of little variance only as far as the samples give
    evidence for. Least squares would magnify the noise there.
    """
    samples = objective.loss.samples
    if samples.width > _ALWAYS_DIRECT:
        steps = whitening_steps(samples, samples.count, objective.loss.outputs)
        point, converged = _by_steps(objective, start, min(max(steps, 1), MOST_ITERATIONS))
        if converged:
            return point
    matrix = hessian(objective, samples)
    # An outlier leaves its column's variance far above 1, where it would drown the others.
    units = np.sqrt(np.maximum(matrix.diagonal() / 4, 1))
    values, vectors = eigen(matrix / np.outer(units, units))
    known = values > 1e-13 * values[-1]
    values, axes = values[known], vectors[:, known] / units[:, None]
    losses, gradient = objective(start)
    slopes = gradient @ axes
    damping = _damping(objective, start, values, slopes, losses) if wary else 0.0
    move = -slopes / (values + damping)
    slopes = objective(start + move @ axes.T)[1] @ axes  # a second step mends the first's rounding
    move -= (slopes + damping * move) / (values + damping)
    point = start + move @ axes.T
    point[:, -1] *= objective.has_bias
    return np.asarray(point)


def _damping(
    objective: Objective, start: Reals, values: Reals, slopes: Reals, losses: Reals
) -> Reals:
    """Each output's ridge penalty on the weak directions, by greatest marginal likelihood."""
    samples, weak = objective.loss.samples, values < _WEAK * values.mean()
    spare_rows = max(
        (np.count_nonzero(samples.targets.weights) or samples.count) - (~weak).sum(), 1
    )
    ridges = values.mean() * np.logspace(-16, 2, 37)[:, None] * weak
    left = 2 * losses[:, None] - slopes**2 @ (1 / (values + ridges)).T
    misfit = spare_rows * np.log(np.maximum(left, 1e-13 * losses[:, None] + 1e-300))
    freedom = np.log1p(values[weak] / ridges[:, weak]).sum(axis=1)
    # A few samples can call for huge weights by chance, so these need the stronger evidence.
    moves = slopes**2 @ (weak / (values + ridges) ** 2).T
    growth = np.log1p(moves / ((start[:, :-1] ** 2).sum(axis=1, keepdims=True) + 1e-300))
    return np.asarray(ridges[np.argmin(misfit + freedom + _DOUBT * growth, axis=1)])


def _by_steps(objective: Objective, start: Reals, steps: int) -> tuple[Reals, bool]:
    """L-BFGS, with each output in units of its own spread."""
    spreads, gradient = objective(objective.origin)
    gradient[:, :-1] = 0
    spreads = np.minimum(spreads, objective(-gradient)[0])
    sizes = np.sqrt(np.where(spreads > 0, spreads, 1.0))[:, None]

    def in_own_sizes(point: Reals) -> tuple[Reals, Reals]:
        losses, gradient = objective(point * sizes)
        return losses / sizes[:, 0] ** 2, gradient / sizes

    # A loss this near to 0 is as good as least, however slow its weakest directions are.
    result = lbfgs(
        in_own_sizes,
        start / sizes,
        None,
        _TOLERANCE,
        steps,
        [],
        lambda losses: len(losses) > 500 and losses[-1] < 1e-5,
    )
    if result.fun < 1e-5:
        return result.x * sizes, True
    if objective.loss.samples.width > WIDEST:
        return settled(result, _TOLERANCE) * sizes, True
    return result.x * sizes, np.abs(result.jac).max() <= _TOLERANCE
