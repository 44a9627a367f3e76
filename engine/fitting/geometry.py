"""Coordinates in which all parameters have about the same curvature and sampling noise."""

import numpy as np

from .problem import Problem
from .rows import Reals, Rows

_LEAST_UNEXPLAINED = 0.05  # of a unit's variance, however well the inputs seem to predict it


class Geometry:
    """A linear map from *moves* to changes of the point, made from a table of moments.

    A coupling's own statistic is what is left of `v_a v_b` once `v_a` and `v_b` are regressed out.
    Its variance is one over that of the pair's log odds ratio, however rare the pair. A move is in
    units of that deviation, and the biases follow it so that the rates stay put.
    """

    def __init__(self, problem: Problem, moments: Reals) -> None:
        self._problem, self._layout = problem, (layout := problem.layout)
        n, least = layout.n_units, 0.5 / problem.count
        rates = np.clip(moments[:, -1:], least / 2, 1 - least / 2)
        spreads, both = rates * (1 - rates), moments[:, :n]
        among_inputs, driven = problem.input_moments
        self._rates = rates[:, 0]
        cells = np.stack([1 - rates - rates.T + both, rates - both, rates.T - both, both])
        precisions = 1 / (np.maximum(cells, 0) + least)
        variances = np.repeat(spreads, layout.shape[1], axis=1)
        variances[:, :n] = 1 / precisions.sum(axis=0)

        # What each bias gives up for a unit of each weight.
        self._centres = np.zeros(layout.shape)
        self._centres[:, :n] = (precisions[0] + precisions[1]) * variances[:, :n]
        self._centres[:, n:-1] = driven * (1 - 2 * rates) / spreads

        # Whatever mixes the weights would spoil the zeros of L1.
        self._mixers: tuple[Reals, Reals] | None = None
        self._tunings = np.zeros_like(driven)
        if not problem.lasso.any():
            ridge = layout.table(problem.ridge)[:, n:-1].sum(axis=0).max(initial=0)
            inputs = _whitener(among_inputs, max(1e-6, ridge / spreads.sum()))
            # What the inputs explain of a unit, its neighbours' input weights give up.
            self._tunings = driven @ inputs @ inputs
            covariances = both - rates * rates.T - self._tunings @ driven.T
            explained = (self._tunings * driven).sum(axis=1, keepdims=True) / spreads
            left = np.maximum(1 - explained, _LEAST_UNEXPLAINED)
            variances *= left
            variances[:, :n] *= left.T
            # Correlated units make stiff collective modes.
            correlations = covariances / np.sqrt(spreads * left * (spreads * left).T)
            np.fill_diagonal(correlations, 1)
            self._mixers = _whitener(correlations, 1), inputs
        self.scales = np.sqrt(layout.point(variances) + problem.ridge)

    def _mixed(self, move: Reals) -> Reals:
        if self._mixers is None:
            return move
        (units, inputs), n = self._mixers, self._layout.n_units
        table = units @ self._layout.table(move)
        table[:, :n] = table[:, :n] @ units
        table[:, n:-1] = table[:, n:-1] @ inputs
        return self._layout.point(table)

    def change(self, move: Reals) -> Reals:
        table, n = self._layout.table(self._mixed(move) / self.scales), self._layout.n_units
        table[:, n:-1] -= table[:, :n] @ self._tunings
        table[:, -1] -= (self._centres * table).sum(axis=1)
        return self._layout.point(table)

    def _centred(self, slope: Reals) -> Reals:
        table, n = self._layout.table(slope), self._layout.n_units
        shared = self._centres * table[:, -1:]
        shared[:, :n] += (table - shared)[:, n:-1] @ self._tunings.T
        shared[:, :n] += shared[:, :n].T
        return (slope - self._layout.point(shared)) / self.scales

    def slope(self, slope: Reals) -> Reals:
        """A slope with respect to the point, as one with respect to the move."""
        return self._mixed(self._centred(slope))

    def variance(self, move: Reals, draws: Rows) -> float:
        """Of the energy that a move adds to a model's draws, which is the loss's curvature."""
        change, features, n = self.change(move), draws.features(), self._layout.n_units
        # Taken about the units' means, the energy loses its terms in the inputs alone.
        surprises = features[:, :n] - (self._rates + draws.inputs @ self._tunings.T).clip(0, 1)
        features[:, :n] -= surprises / 2
        energies = np.einsum("ra,ra->r", features @ self._layout.table(change).T, surprises)
        return float(energies.var() + self._problem.ridge @ change**2)

    def split(self, point: Reals) -> tuple[Reals, Reals]:
        """A base and a move from it to the point. With L1, the move holds every such weight."""
        move = np.where(self._problem.lasso > 0, point * self.scales, 0.0)
        return np.where(self._problem.lasso > 0, 0.0, point - self.change(move)), move

    def scores(self, slope: Reals) -> Reals:
        """A slope in standard errors of the data's moments."""
        return np.asarray(self._centred(slope) * np.sqrt(self._problem.count))

    def misfits(self, point: Reals, slope: Reals) -> Reals:
        """`scores` of a slope that has the ridge in it, less what the L1 penalty accounts for."""
        lasso = self._problem.lasso / self.scales * np.sqrt(self._problem.count)
        scores = self.scores(slope)
        return np.where(point == 0, shrunk(scores, lasso), scores + np.sign(point) * lasso)


def shrunk(values: Reals, amounts: Reals) -> Reals:
    return values - np.clip(values, -amounts, amounts)


def _whitener(covariance: Reals, softest: float) -> Reals:
    values, vectors = np.linalg.eigh(covariance)
    return np.asarray(vectors / np.sqrt(np.maximum(values, softest)) @ vectors.T)
