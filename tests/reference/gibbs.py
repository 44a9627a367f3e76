"""Gibbs sweeps in NumPy, vectorised over chains and over units that share no coupling."""

import numpy as np
import scipy.sparse
from scipy.special import expit

from .boltzmann import couplings, energy, values


def independent_sets(matrix):
    """Splits the units into sets with no coupling inside, by peeling off local maxima of a rank."""
    n = matrix.shape[0]
    if not scipy.sparse.issparse(matrix):
        return [np.array([unit]) for unit in range(n)]
    edges = matrix.tocoo()
    rank, left, sets = np.random.default_rng(0).permutation(n), np.ones(n, bool), []
    while left.any():
        chosen, free = np.zeros(n, bool), left.copy()
        while free.any():
            winners = free.copy()
            winners[edges.row[free[edges.col] & (rank[edges.col] > rank[edges.row])]] = False
            chosen |= winners
            free &= ~winners
            free[edges.row[winners[edges.col]]] = False
        sets.append(np.flatnonzero(chosen))
        left &= ~chosen
    return sets


class Sampler:
    def __init__(self, model):
        self.model = model
        matrix = couplings(model)
        self.sets = [(units, matrix[units]) for units in independent_sets(matrix)]

    def sweep(self, state, beta, random):
        """Updates `state` (units, chains) in place."""
        off, on = values(self.model)
        for units, rows in self.sets:
            total_input = rows @ state + self.model.biases[units, None]
            chance = expit(beta * (on - off) * total_input)
            state[units] = np.where(random.random(chance.shape) < chance, on, off)

    def run(self, sweeps, chains, beta, seed, every_energy=False):
        """The final states (chains, units), and the energies after the last sweep or each one."""
        random = np.random.default_rng(seed)
        off, on = values(self.model)
        state = random.choice([float(off), float(on)], (self.model.n_units, chains))
        energies = []
        for sweep in range(sweeps):
            self.sweep(state, beta, random)
            if every_energy or sweep == sweeps - 1:
                energies.append(energy(self.model, state.T))
        return state.T, np.transpose(energies)
