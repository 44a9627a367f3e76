"""Batch minimisers of an `Objective`."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.optimize

from ...kernels.learning.arrays import Reals
from ...kernels.learning.rules import SQUARED
from ..errors import ConvergenceError, diverged
from .covariance import mean_products
from .objective import Loss, Objective
from .samples import Samples

Done: TypeAlias = Callable[[list[float]], bool]
"""Says from the losses so far whether to stop early."""

WIDEST = 1024
"""The most inputs whose covariance is worth decomposing."""

_MOST_ITERATIONS = 20_000
_MOST_STEPS = 100_000
_OVERSHOOT = 1e6
_ROWS_PER_INPUT = 16
_TYPICAL_CURVATURE = 0.2  # at the optimum, as a share of the loss's greatest


def least_squares(objective: Objective, start: Reals, keep_if_close: bool = False) -> Reals:
    """The minimum of a squared loss that is nearest to `start`.

    With `keep_if_close`, an output stays at `start` if all that it could gain is what least squares
    would gain by fitting noise.
    """
    samples = objective.loss.samples
    if samples.width > WIDEST:
        return _wide_least_squares(objective, start)
    values, vectors = np.linalg.eigh(_hessian(objective, samples))
    known = values > 1e-13 * values[-1]
    inverse = (vectors[:, known] / values[known]) @ vectors[:, known].T
    losses, gradient = objective(start)
    step = gradient @ inverse
    gains, rank = 0.5 * (step * gradient).sum(axis=1), known.sum()
    noise = min(2 * rank / max(samples.count - rank, 1), 0.5) * (losses - gains)
    moving = gains > np.minimum(noise, 0.005 * _spreads(objective)) if keep_if_close else gains > 0
    if not moving.any():
        return start
    point: Reals = start - moving[:, None] * step
    point -= moving[:, None] * (objective(point)[1] @ inverse)  # mends the first step's rounding
    return point


def _spreads(objective: Objective) -> Reals:
    """Each output's loss when it has only a bias."""
    losses, gradient = objective(objective.origin)
    if not objective.has_bias:
        return losses
    gradient[:, :-1] = 0
    return objective(-gradient)[0]


def _wide_least_squares(objective: Objective, start: Reals) -> Reals:
    spreads = _spreads(objective)
    sizes = np.sqrt(np.where(spreads > 0, spreads, 1.0))[:, None]

    def in_own_sizes(point: Reals) -> tuple[Reals, Reals]:
        losses, gradient = objective(point * sizes)
        return losses / sizes[:, 0] ** 2, gradient / sizes

    return (
        _settled(_lbfgs(in_own_sizes, start / sizes, None, 1e-6, _MOST_ITERATIONS, []), 1e-6)
        * sizes
    )


def _hessian(objective: Objective, samples: Samples, factor: float = 1.0) -> Reals:
    hessian = np.pad(factor * mean_products(samples, objective.scale, objective.shift), (0, 1))
    hessian[-1, -1] = factor
    return hessian + np.diag(objective.penalty)


class Minimiser:
    """L-BFGS, on whitened inputs once plain steps have cost as much as whitening them would."""

    def __init__(self, objective: Objective) -> None:
        samples, outputs = objective.loss.samples, objective.loss.outputs
        self._objective, self._width = objective, samples.width
        self._rows = min(samples.count, max(1024, _ROWS_PER_INPUT * self._width))
        whitening = self._width**2 * (2e-11 * self._rows + 1e-10 * self._width + 1e-7)
        iteration = 1e-4 + samples.count * samples.seconds(outputs) / 2
        self._plain_steps = int(whitening / iteration) if self._width <= WIDEST else 2**31

    def run(
        self,
        start: Reals,
        tolerance: float,
        most: int | None,
        history: list[float],
        done: Done | None = None,
        objective: Objective | None = None,
    ) -> Reals:
        """At most `most` iterations. With None, failing to converge is an error."""
        objective, limit = objective or self._objective, most or _MOST_ITERATIONS
        result = None
        if self._plain_steps >= 8:
            result = _lbfgs(
                objective, start, None, tolerance, min(limit, self._plain_steps), history, done
            )
            start = result.x
        if result is None or (result.status == 1 and len(history) < limit):
            result = _lbfgs(
                objective, start, self._whitener, tolerance, limit - len(history), history, done
            )
        return result.x if most else _settled(result, tolerance)

    @functools.cached_property
    def _whitener(self) -> Reals | None:
        """None where the inputs are nearly white as they are."""
        objective = self._objective
        some = objective.loss.samples.thinned(self._rows)
        factor = _TYPICAL_CURVATURE * objective.loss.term.curvature
        values, vectors = np.linalg.eigh(_hessian(objective, some, factor))
        if values[-1] < 10 * values[0]:
            return None
        # Directions that these rows do not show may yet matter to the others.
        values = np.where(values > 1e-13 * values[-1], values, factor)
        return np.asarray((vectors * np.sqrt(factor / values)) @ vectors.T)


def _lbfgs(
    objective: Callable[[Reals], tuple[Reals, Reals]],
    start: Reals,
    whitener: Reals | None,
    tolerance: float,
    most: int,
    history: list[float],
    done: Done | None = None,
) -> Any:
    def mapped(rows: Reals) -> Reals:
        return rows if whitener is None else rows @ whitener

    def evaluate(move: Reals) -> tuple[float, Reals]:
        losses, gradient = objective(start + mapped(move.reshape(start.shape)))
        return losses.sum(), mapped(gradient).ravel()

    def note(intermediate_result: Any) -> None:
        history.append(float(intermediate_result.fun))
        if done and done(history):
            raise StopIteration

    options = {"gtol": tolerance, "ftol": 0.0, "maxiter": most, "maxfun": 50 * most, "maxls": 50}
    minimize: Any = scipy.optimize.minimize
    result = minimize(
        evaluate, np.zeros(start.size), jac=True, method="L-BFGS-B", callback=note, options=options
    )
    result.x = start + mapped(result.x.reshape(start.shape))
    return result


def _settled(result: Any, tolerance: float) -> Reals:
    """Rounding can end a search a little early, which does no harm."""
    if result.status == 1 or np.abs(result.jac).max() > 100 * max(tolerance, 1e-6):
        raise ConvergenceError(
            f"L-BFGS had not converged after {result.nit:,} iterations: "
            "a larger l2 makes the problem easier"
        )
    return np.asarray(result.x)


def gradient_descent(
    objective: Objective,
    rate: float | None,
    steps: int | None,
    tolerance: float,
    history: list[float],
) -> Reals:
    """Fixed steps from zero: by default of the safe size, until the gradient is small."""
    point, rate = objective.origin.copy(), rate or _safe_rate(objective)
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
    loss, silent = objective.loss, objective.loss.samples.aiming_at_zero()
    squares = objective.of(Loss(silent, SQUARED, np.zeros(1, np.int64), loss.driver))
    vector = np.random.default_rng(0).normal(size=squares.origin.shape)
    vector[:, -1] *= objective.has_bias
    for _ in range(30):
        vector /= np.linalg.norm(vector) or 1.0
        vector = squares(vector)[1] - objective.penalty * vector
    return 1 / float(loss.term.curvature * np.linalg.norm(vector) + objective.penalty.max() or 1.0)
