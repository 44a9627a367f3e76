"""Planted models, their data, and measures of a fit."""

import numpy as np
import scipy.sparse

import glauber as gl
from tests.cases import changed, random_model
from tests.reference import boltzmann as reference


def planted(n, units="binary", **options):
    """Dense, so that it compares with a fit entry by entry."""
    model = random_model(n, units, **options)
    return changed(model, couplings=scipy.sparse.csr_array(model.couplings).toarray())


def draws_of(model, count, seed=0):
    """States, and inputs or None. Small models without inputs are drawn from by enumeration."""
    random = np.random.default_rng(seed)
    if model.input_weights is None and model.n_units <= 16:
        probabilities = reference.distribution(model)[0]
        return random.choice(reference.all_states(model), count, p=probabilities), None
    inputs = None
    if model.input_weights is not None:
        inputs = random.normal(size=(count, model.input_weights.shape[1]))
    run = gl.sample(model, 1, chains=count, inputs=inputs, warmup=50, seed=seed)
    return run.states[:, 0], inputs


def with_gaps(V, share, seed=1):
    return np.where(np.random.default_rng(seed).random(V.shape) < share, np.nan, V)


def weights_of(model):
    """Every parameter once."""
    parts = [model.biases]
    if model.couplings is not None:
        parts.append(model.couplings[np.triu_indices(model.n_units, 1)])
    if model.input_weights is not None:
        parts.append(model.input_weights.ravel())
    return np.concatenate(parts)


def distance(one, other):
    return np.sqrt(np.mean((weights_of(one) - weights_of(other)) ** 2))


def misfits(model, V):
    """How often each unit and each pair is on, in the model less the data, in standard errors."""
    on, binary = (np.asarray(V) == 1).astype(float), model.with_units("binary")
    if model.n_units <= 20:
        expected = gl.exact(binary).correlations
    else:
        expected = gl.sample(binary, len(on) // 4, chains=256, keep="moments", seed=0).correlations
    seen = on.T @ on / len(on)
    errors = np.sqrt((seen * (1 - seen) + 1 / len(on)) / len(on))
    return ((expected - seen) / errors)[np.triu_indices(len(seen))]


def assert_within_noise(model, V):
    scores = misfits(model, V)
    assert np.sqrt(np.mean(scores**2)) < 0.8
    assert np.abs(scores).max() < 3.5
