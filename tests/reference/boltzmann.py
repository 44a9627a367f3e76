"""Energies and the Boltzmann distribution, straight from their definitions."""

import numpy as np
import scipy.sparse
from scipy.special import logsumexp


def values(model):
    """A unit's value when off and when on."""
    return np.array([-1, 1] if model.units == "spin" else [0, 1])


def couplings(model):
    if model.couplings is None:
        return scipy.sparse.csr_array((model.n_units, model.n_units))
    return model.couplings


def drive(model, inputs):
    """b + Wu"""
    return model.biases if inputs is None else model.biases + inputs @ model.input_weights.T


def energy(model, states, inputs=None):
    """For states of shape (count, units)."""
    v = np.asarray(states, float)
    constant = model.offset + (0 if inputs is None else inputs @ model.input_offsets)
    return constant - (v * (v @ couplings(model) / 2 + drive(model, inputs))).sum(axis=1)


def all_states(model):
    """Unit a is on where bit a of the row's index is 1."""
    bits = np.arange(2**model.n_units)[:, None] >> np.arange(model.n_units) & 1
    return values(model)[bits]


def state_index(states):
    return (states == 1) @ (1 << np.arange(states.shape[-1]))


def distribution(model, beta=1.0, inputs=None, clamp=None):
    """The probability of each of `all_states`, and log Z."""
    states = all_states(model)
    log_weights = -beta * energy(model, states, inputs)
    for unit, value in (clamp or {}).items():
        log_weights[states[:, unit] != value] = -np.inf
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum(), logsumexp(log_weights)
