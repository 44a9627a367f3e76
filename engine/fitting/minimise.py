"""SciPy's L-BFGS on a loss that can be computed, with the penalties."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import scipy.optimize

from ..errors import ConvergenceError
from .geometry import Geometry
from .problem import Problem
from .rows import Reals

_ITERATIONS_A_ROUND, _MOST_ROUNDS = 250, 40
_HARMLESS = 0.3  # standard errors, where rounding or patience ends the search


class Loss(NamedTuple):
    """A mean negative log-likelihood, or a stand-in for it."""

    evaluate: Callable[[Reals], tuple[float, Reals]]  # a point's value and slope
    moments: Callable[[Reals], Reals]  # the data's table, at a point
    tolerance: float  # on the slope, in the units of a `Geometry`


def minimise(problem: Problem, loss: Loss, point: Reals) -> Reals:
    problem.driver.begin("fitting", None, "steps")
    for _ in range(_MOST_ROUNDS):  # hidden units change the geometry as they learn
        geometry = Geometry(problem, loss.moments(point))
        point, result = _round(problem, loss, geometry, point)
        if result.status != 1:
            break
    misfits = geometry.misfits(point, loss.evaluate(point)[1] + problem.ridge * point)
    allowed = max(_HARMLESS, 100 * loss.tolerance * np.sqrt(problem.count))
    if not np.abs(misfits).max() <= allowed:
        raise ConvergenceError(
            f"L-BFGS ended {np.abs(misfits).max():.2g} standard errors from the best fit: "
            "a larger l2 makes the problem easier"
        )
    return point


def _round(problem: Problem, loss: Loss, geometry: Geometry, point: Reals) -> tuple[Reals, Any]:
    """A weight under L1 is the difference of two parts, each at least 0, so the sum is smooth."""
    (base, move), size = geometry.split(point), len(point)
    sparse = np.flatnonzero(problem.lasso)
    prices = (problem.lasso / geometry.scales)[sparse]
    parts = np.append(move, np.maximum(-move[sparse], 0))
    parts[sparse] = np.maximum(move[sparse], 0)
    lowest = np.append(np.where(problem.lasso > 0, 0, -np.inf), np.zeros(len(sparse)))

    def point_of(parts: Reals) -> Reals:
        move = parts[:size].copy()
        move[sparse] -= parts[size:]
        return base + geometry.change(move)

    def evaluate(parts: Reals) -> tuple[float, Reals]:
        point = point_of(parts)
        value, slope = loss.evaluate(point)
        value += float(problem.ridge @ point**2 / 2 + prices @ (parts[sparse] + parts[size:]))
        slope = geometry.slope(slope + problem.ridge * point)
        slope = np.append(slope, prices - slope[sparse])
        slope[sparse] += prices
        problem.driver.advance(1)
        return value, slope

    search: Any = scipy.optimize.minimize
    result = search(
        evaluate,
        parts,
        jac=True,
        method="L-BFGS-B",
        bounds=scipy.optimize.Bounds(lowest, np.inf) if len(sparse) else None,
        options={"gtol": loss.tolerance, "ftol": 0.0, "maxiter": _ITERATIONS_A_ROUND, "maxls": 40},
    )
    return point_of(result.x), result
