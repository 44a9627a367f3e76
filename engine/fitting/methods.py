"""Picks a way to solve a `Problem`, and runs it."""

from dataclasses import replace

import numpy as np

from ..errors import ConvergenceError
from .losses import exact_loss, pseudo_loss
from .minimise import Loss, minimise
from .monte_carlo import MonteCarloFit
from .problem import Problem
from .rows import Reals

METHODS = ("auto", "exact", "pseudolikelihood", "monte-carlo")

AUTO_SECONDS, RESCUE_SECONDS, MOST_SECONDS = 0.03, 0.5, 2.0
"""The longest exact gradient, by a fixed estimate: for "auto", once chains fail, and at all."""

_FIRST_STAGES = 3


def choose(problem: Problem, method: str) -> str:
    layout = problem.layout
    if not layout.entangled:  # the units are independent, so the pseudolikelihood is exact
        return "exact" if method == "auto" else method
    if method == "pseudolikelihood" and (layout.hidden or problem.has_missing):
        raise ValueError(
            "the pseudolikelihood is not defined with hidden units or missing values: "
            "use method='auto'"
        )
    if method not in ("auto", "exact"):
        return method
    seconds = exact_loss(problem)[1]
    if method == "exact" and seconds > MOST_SECONDS:
        raise ValueError(
            f"method='exact' would take too long on these {layout.n_units} units, as it sums over "
            "all states for each distinct input and each incomplete row: use method='auto'"
        )
    return "exact" if method == "exact" or seconds <= AUTO_SECONDS else "monte-carlo"


def solve(problem: Problem, method: str, random: np.random.Generator) -> tuple[Reals, str]:
    """The best table of weights, and the method that found it."""
    layout, chosen = problem.layout, choose(problem, method)
    if not layout.n_units:
        return np.zeros(layout.shape), chosen
    point = _with_hidden_units(problem, chosen, random) if layout.hidden else problem.independent()
    if chosen != "monte-carlo":
        return layout.table(minimise(problem, loss_of(problem, chosen), point)), chosen
    if layout.inputs and not layout.hidden:
        # Units that their inputs saturate leave flat directions, which the moments hardly show.
        point = minimise(problem, pseudo_loss(problem), point)
    try:
        return layout.table(MonteCarloFit(problem, point, random).finish()), chosen
    except ConvergenceError:
        if method != "auto" or exact_loss(problem)[1] > RESCUE_SECONDS:
            raise
    return solve(problem, "exact", random)


def _with_hidden_units(problem: Problem, method: str, random: np.random.Generator) -> Reals:
    """A start at which the hidden units have learned alone, and free of L1.

    Other couplings would explain the pairs first, and leave them no slope to follow.
    """
    alone = replace(problem, lasso=0 * problem.lasso).without_recurrence()
    layout = alone.layout
    point = alone.independent() + random.normal(0, 0.3, len(alone.ridge)) * layout.is_coupling
    rates = np.append(problem.rates, np.full(layout.hidden, 0.5))
    point[layout.is_bias] -= layout.table(point)[:, : layout.n_units] @ rates
    if method == "monte-carlo":
        fit = MonteCarloFit(alone, point, random)
        for _ in range(_FIRST_STAGES):
            fit.run_stage()
        point = fit.point
    else:
        point = minimise(alone, loss_of(alone, method), point)
    return problem.layout.point(layout.table(point))


def loss_of(problem: Problem, method: str) -> Loss:
    is_exact = method == "exact" and problem.layout.entangled
    return exact_loss(problem)[0] if is_exact else pseudo_loss(problem)
