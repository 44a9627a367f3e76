"""Likelihoods of data, straight from their definitions."""

import numpy as np
from scipy.special import log_expit, logsumexp

from .boltzmann import all_states, couplings, drive, energy, values


def log_probabilities(model, V, inputs=None):
    """Of rows of visible units, in which NaN is missing."""
    states, V = all_states(model), np.asarray(V, float)
    scores = []
    for k, row in enumerate(V):
        log_weights = -energy(model, states, None if inputs is None else inputs[k])
        matches = ((states[:, : len(row)] == row) | np.isnan(row)).all(axis=1)
        scores.append(logsumexp(log_weights[matches]) - logsumexp(log_weights))
    return np.array(scores)


def log_pseudolikelihood(model, V, inputs=None):
    """The mean over rows of the sum of each unit's log-probability given the others."""
    off, on = values(model)
    logits = (on - off) * (V @ couplings(model) + drive(model, inputs))
    return log_expit(np.where(V == 1, logits, -logits)).sum(axis=1).mean()
