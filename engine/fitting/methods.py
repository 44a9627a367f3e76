"""Picks a way to solve a `Problem`, and runs it."""

from dataclasses import replace
from functools import partial

import numpy as np

from .losses import exact_loss, pseudo_loss
from .minimise import Loss, minimise
from .monte_carlo import fit_by_sampling
from .problem import Problem
from .rows import Reals

METHODS = ("auto", "exact", "pseudolikelihood", "monte-carlo")

AUTO_SECONDS, MOST_SECONDS = 0.03, 2.0
"""For one exact gradient, by a fixed estimate: where "auto" stops choosing it, and its limit."""

EBIC_GAMMA = 0.25
_PATH_SECONDS = 2e-3
_STRENGTHS = np.geomspace(1, 1e-3, 46)
_HOPELESS = 6  # strengths past the best one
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
            f"method='exact' sums over all states for each distinct input and each row with missing "
            f"values, which would take too long for these {layout.n_units} units: use method='auto'"
        )
    return "exact" if method == "exact" or seconds <= AUTO_SECONDS else "monte-carlo"


def solve(problem: Problem, method: str, random: np.random.Generator) -> Reals:
    """The best table of weights."""
    layout, point = problem.layout, problem.independent()
    if layout.hidden:
        # Couplings among the visible units would explain the pairs first, and leave the hidden
        # units no slope to follow. So those start alone, and free of an L1 penalty.
        first = replace(problem, lasso=0 * problem.lasso).without_recurrence()
        start = (
            first.independent() + random.normal(0, 0.3, len(first.ridge)) * first.layout.is_coupling
        )
        start[first.layout.is_bias] -= first.layout.table(start)[:, : layout.n_units] @ np.append(
            problem.rates, np.full(layout.hidden, 0.5)
        )
        if layout.recurrent or problem.lasso.any():
            run = partial(fit_by_sampling, first, start, random, _FIRST_STAGES)
            start = (
                run() if method == "monte-carlo" else minimise(first, _loss(first, method), start)
            )
        point = layout.point(first.layout.table(start))
    if method == "monte-carlo":
        return layout.table(fit_by_sampling(problem, point, random))
    return layout.table(minimise(problem, _loss(problem, method), point))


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
    criteria: list[float] = []
    for strength in 1.001 * enough * _STRENGTHS:
        point = minimise(replace(problem, lasso=strength * problem.lasso), loss, point)
        weights = np.count_nonzero(point[is_weight])
        criteria.append(2 * problem.count * loss.evaluate(point)[0] + price * weights)
        if (
            len(criteria) > np.argmin(criteria) + _HOPELESS
            and criteria[-1] > min(criteria) + 4 * price
        ):
            break
    return float(1.001 * enough * _STRENGTHS[np.argmin(criteria)])
