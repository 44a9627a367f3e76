"""SciPy's L-BFGS on an `Objective`."""

import functools
from collections.abc import Callable
from typing import Any, TypeAlias

import numpy as np
import scipy.optimize

from ...kernels.learning.arrays import Reals
from ..errors import ConvergenceError
from .covariance import eigen, hessian, whitening_steps
from .objective import Objective

Done: TypeAlias = Callable[[list[float]], bool]
"""Says from the losses so far whether to stop early."""

MOST_ITERATIONS = 20_000
_CHEAP_TO_WHITEN = 32
_ROWS_PER_INPUT = 16
_TYPICAL_CURVATURE = 0.2  # at the optimum, as a share of the loss's greatest
_FARTHEST = 30.0  # deviations. A row further out soon leaves the margin, and adds no curvature.


class Minimiser:
    """L-BFGS, on whitened inputs once plain steps have cost as much as whitening them would."""

    def __init__(self, objective: Objective) -> None:
        samples, self._objective = objective.loss.samples, objective
        self._rows = min(samples.count, max(1024, _ROWS_PER_INPUT * samples.width))
        self._plain_steps = whitening_steps(samples, self._rows, objective.loss.outputs)
        # Without a penalty, plain steps can seem to converge while a weak direction has far to go.
        if samples.width > _CHEAP_TO_WHITEN and objective.penalty[:-1].min() > 1e-7:
            self._plain_steps += 20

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
        objective, limit = objective or self._objective, most or MOST_ITERATIONS
        result = None
        if self._plain_steps >= 8:
            result = lbfgs(
                objective, start, None, tolerance, min(limit, self._plain_steps), history, done
            )
            start = result.x
        if result is None or (result.status == 1 and len(history) < limit):
            result = lbfgs(
                objective, start, self._whitener, tolerance, limit - len(history), history, done
            )
        return result.x if most else settled(result, tolerance)

    @functools.cached_property
    def _whitener(self) -> Reals | None:
        """None where the inputs are nearly white as they are."""
        objective = self._objective
        some = objective.loss.samples.thinned(self._rows)
        factor = _TYPICAL_CURVATURE * objective.loss.term.curvature
        values, vectors = eigen(hessian(objective, some, factor, _FARTHEST))
        if values[-1] < 10 * values[0]:
            return None
        # Directions that these rows do not show may yet matter to the others.
        values = np.where(values > 1e-13 * values[-1], values, factor)
        return np.asarray((vectors * np.sqrt(factor / values)) @ vectors.T)


def lbfgs(
    objective: Callable[[Reals], tuple[Reals, Reals]],
    start: Reals,
    whitener: Reals | None,
    tolerance: float,
    most: int,
    history: list[float],
    done: Done | None = None,
) -> Any:
    """SciPy's result, with `x` as a point. `history` gets each iteration's loss."""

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


def settled(result: Any, tolerance: float) -> Reals:
    """Rounding can end a search a little early, which does no harm."""
    if result.status == 1 or np.abs(result.jac).max() > 100 * max(tolerance, 1e-6):
        raise ConvergenceError(
            f"L-BFGS had not converged after {result.nit:,} iterations: "
            "a larger l2 makes the problem easier"
        )
    return np.asarray(result.x)
