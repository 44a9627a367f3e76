"""Each contender's way to do a job, and the likelihoods that its training reaches."""

import time

import numpy as np
from sklearn import neural_network

import glauber as gl

from .cases import CASES, EPOCHS, STREAM_CALLS

SEEDS = 8
FEW_HIDDEN = 16  # so that log Z is exact


def machine(contender, **options):
    if "scikit-learn" in contender:
        return neural_network.BernoulliRBM(**options)
    return gl.BernoulliRBM(n_jobs=1 if "one thread" in contender else None, **options)


def with_weights_of(trained, model):
    for name in "components_", "intercept_visible_", "intercept_hidden_":
        setattr(model, name, getattr(trained, name))
    return model


def likelihoods(case, contender):
    """For each seed, on unseen samples: the pseudo-likelihood, and a small machine's likelihood."""
    X = case.data()
    seen, unseen = X[:-500], X[-500:]

    def trained(**options):
        model = machine(contender, n_iter=EPOCHS, **case.options | options).fit(seen)
        return with_weights_of(model, gl.BernoulliRBM())

    return {
        "pseudo-likelihood": [
            trained(random_state=seed).score_samples(unseen).mean() for seed in range(SEEDS)
        ],
        "log-likelihood": [
            trained(random_state=seed, n_components=FEW_HIDDEN).score(unseen)
            for seed in range(SEEDS)
        ],
    }


def prepare(name, contender):
    case = CASES[name]
    X, model = case.data(), machine(contender, n_iter=EPOCHS, random_state=0, **case.options)
    starts = range(0, STREAM_CALLS * case.batch, case.batch)
    batches = [X[first : first + case.batch] for first in starts]
    if case.job != "fit":  # from weights of the data's type, which is scikit-learn's best
        model.fit(batches[0])
    if case.job == "transform":
        random = np.random.default_rng(0)
        model.components_[:] = random.normal(0, 0.05, model.components_.shape)
        model.intercept_hidden_[:] = -1
    call, repeats = {
        "fit": (lambda: model.fit(X), EPOCHS),
        "partial_fit": (lambda: [model.partial_fit(batch) for batch in batches], STREAM_CALLS),
        "transform": (lambda: model.transform(X), 1),
    }[case.job]
    if "scikit-learn" not in contender:
        call()  # compiles

    def timed():
        start = time.perf_counter()
        result = call()
        seconds = time.perf_counter() - start
        return seconds / repeats, result[::97] if case.job == "transform" else None

    return timed
