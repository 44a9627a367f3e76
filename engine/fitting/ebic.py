"""Chooses the L1 strength by the extended Bayesian information criterion."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from .losses import exact_loss
from .methods import loss_of
from .minimise import minimise
from .problem import Problem

GAMMA = 0.25

_EXACT_SECONDS = 2e-3  # for a gradient. Past that the path uses the pseudolikelihood.
_STRENGTHS = np.geomspace(1, 1e-3, 46)
_HOPELESS = 3  # strengths that are clearly worse than the best
_PROHIBITIVE = 1e3  # more than any slope


def chosen_by_ebic(problem: Problem, method: str) -> tuple[float, Problem]:
    """The best factor on `problem.lasso`, and the problem that has it and only its graph.

    The graph is kept because the same strength leaves another under another loss.
    """
    layout, point, is_weight = problem.layout, problem.independent(), problem.lasso > 0
    if not is_weight.any():
        return 0.0, problem
    is_cheap = method == "exact" and exact_loss(problem)[1] <= _EXACT_SECONDS
    loss = loss_of(problem, "exact" if is_cheap else "pseudolikelihood")
    loss = loss._replace(tolerance=0.02 / np.sqrt(problem.count))
    enough = 1.001 * np.abs(loss.evaluate(point)[1][is_weight] / problem.lasso[is_weight]).max()
    candidates = layout.n_units * layout.recurrent + layout.inputs
    price = np.log(problem.count) + 4 * GAMMA * np.log(candidates)

    def within(graph: NDArray[np.bool_], strength: float) -> Problem:
        lasso = np.where(is_weight & ~graph, _PROHIBITIVE, strength * problem.lasso)
        return replace(problem, lasso=lasso)

    best, lowest, misses = (0.0, problem), np.inf, 0
    graph, criterion = np.zeros(0, bool), np.inf
    for strength in enough * _STRENGTHS:
        point = minimise(within(is_weight, strength), loss, point)
        if not np.array_equal(graph, graph := is_weight & (point != 0)):
            # A graph is judged at its own best weights, or shrinkage would favour false edges.
            value = loss.evaluate(minimise(within(graph, 0), loss, point))[0]
            criterion = 2 * problem.count * value + price * np.count_nonzero(graph)
        if criterion <= lowest:
            best, lowest, misses = (float(strength), within(graph, strength)), criterion, 0
        elif (misses := misses + (criterion > lowest + 4 * price)) == _HOPELESS:
            break
    return best
