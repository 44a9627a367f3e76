"""Picks a way to solve a `Problem`, and runs it."""

from dataclasses import replace

import numpy as np

from .losses import exact_loss, pseudo_loss
from .minimise import Loss, minimise
from .monte_carlo import MonteCarloFit
from .problem import Problem
from .rows import Reals

METHODS = ("auto", "exact", "pseudolikelihood", "monte-carlo")

AUTO_SECONDS, MOST_SECONDS = 0.03, 2.0
"""For one exact gradient, by a fixed estimate: where "auto" stops choosing it, and its limit."""

EBIC_GAMMA = 0.25
_PATH_SECONDS = 2e-3
_STRENGTHS = np.geomspace(1, 1e-3, 46)
_HOPELESS = 3  # strengths that are clearly worse than the best
_PROHIBITIVE = 2.0  # more than any slope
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


def solve(problem: Problem, method: str, random: np.random.Generator) -> Reals:
    """The best table of weights."""
    layout = problem.layout
    point = _with_hidden_units(problem, method, random) if layout.hidden else problem.independent()
    if method == "monte-carlo":
        return layout.table(MonteCarloFit(problem, point, random).finish())
    return layout.table(minimise(problem, _loss(problem, method), point))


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
        point = minimise(alone, _loss(alone, method), point)
    return problem.layout.point(layout.table(point))


def _loss(problem: Problem, method: str) -> Loss:
    is_exact = method == "exact" and problem.layout.entangled
    return exact_loss(problem)[0] if is_exact else pseudo_loss(problem)


def strength_by_ebic(problem: Problem, method: str) -> float:
    """The factor on `problem.lasso` with the least extended Bayesian information criterion."""
    layout, point, is_weight = problem.layout, problem.independent(), problem.lasso > 0
    if not is_weight.any():
        return 0.0
    is_cheap = method == "exact" and exact_loss(problem)[1] <= _PATH_SECONDS
    loss = _loss(problem, "exact" if is_cheap else "pseudolikelihood")
    loss = loss._replace(tolerance=0.02 / np.sqrt(problem.count))
    enough = np.abs(loss.evaluate(point)[1][is_weight] / problem.lasso[is_weight]).max()
    candidates = layout.n_units * layout.recurrent + layout.inputs
    price = np.log(problem.count) + 4 * EBIC_GAMMA * np.log(candidates)
    best, lowest, misses, graph, criterion = 0.0, np.inf, 0, np.zeros(0, bool), np.inf
    for strength in 1.001 * enough * _STRENGTHS:
        point = minimise(replace(problem, lasso=strength * problem.lasso), loss, point)
        if not np.array_equal(graph, graph := is_weight & (point != 0)):
            # A graph is judged at its own best weights, or shrinkage would favour false edges.
            barred = np.where(is_weight & ~graph, _PROHIBITIVE, 0.0)
            value = loss.evaluate(minimise(replace(problem, lasso=barred), loss, point))[0]
            criterion = 2 * problem.count * value + price * np.count_nonzero(graph)
        if criterion <= lowest:
            best, lowest, misses = float(strength), criterion, 0
        elif (misses := misses + (criterion > lowest + 4 * price)) == _HOPELESS:
            break
    return best
