"""Each contender gives its seconds and its models."""

import os
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import scipy.sparse
from sklearn.linear_model import LogisticRegression

import glauber as gl
from glauber.engine.fitting import monte_carlo
from glauber.engine.fitting.chains import FEWEST_CHAINS
from glauber.engine.fitting.frame import WEIGHT_VARIANCE, machine_of
from glauber.engine.fitting.rows import Rows
from glauber.engine.sampling.starts import scattered_states
from tests.reference.gibbs import Sampler

from .cases import CASES, SEEDS


class NumPyChains:
    """`Chains` on the reference sampler. It is spared the judging of its warm-up."""

    fewest_draws = FEWEST_CHAINS

    def __init__(self, rows, layout, random, driver):
        self.state, self.random = np.zeros((layout.n_units, FEWEST_CHAINS)), random

    def moments(self, table, draws):
        sampler, sweeps = Sampler(machine_of(table, "binary")), round(draws / FEWEST_CHAINS)
        pairs = np.zeros((len(table), len(table)))
        for _ in range(sweeps):
            sampler.sweep(self.state, 1, self.random)
            pairs += self.state @ self.state.T
        return np.column_stack([pairs, pairs.diagonal()]) / (sweeps * FEWEST_CHAINS)

    def some(self, count):
        return Rows(self.state.T[:count].astype(np.int8), np.zeros((count, 0)), np.ones(count))

    def restart(self, table, examples):
        model = machine_of(table, "binary")
        self.state = scattered_states(model, FEWEST_CHAINS, self.random).T.astype(float, order="C")
        for _ in range(64):
            Sampler(model).sweep(self.state, 1, self.random)


def regressions(V, contender):
    """One for each unit, with the same prior, and each pair's two estimates averaged."""
    n = V.shape[1]
    X = (
        scipy.sparse.csc_array(V, dtype=np.float32)
        if "sparse" in contender
        else V.astype(np.float32)
    )
    solver = "newton-cholesky" if "Newton" in contender else "lbfgs"

    def row(unit):
        peer = LogisticRegression(C=WEIGHT_VARIANCE, solver=solver, max_iter=1000)
        peer.fit(X[:, np.arange(n) != unit], V[:, unit])
        return np.append(np.insert(peer.coef_[0], unit, 0), peer.intercept_)

    with ThreadPoolExecutor(os.cpu_count()) as pool:
        table = np.array(list(pool.map(row, range(n))), float)
    table[:, :n] = (table[:, :n] + table[:, :n].T) / 2
    return machine_of(table, "binary")


def prepare(name, contender):
    case = CASES[name]
    V, inputs = case.data()
    if contender == "NumPy":
        monte_carlo.Chains = NumPyChains
    # How many draws a Monte Carlo fit takes is a matter of luck.
    seeds = range(SEEDS if case.method == "monte-carlo" and case.ratio else 1)

    def fit(seed, rows=slice(None)):
        if "scikit-learn" in contender:
            return regressions(V, contender)
        learner = gl.BoltzmannLearner(case.method, random_state=seed)
        return learner.fit(V[rows], inputs if inputs is None else inputs[rows]).model_

    def call():
        start = time.perf_counter()
        models = [fit(seed) for seed in seeds]
        return (time.perf_counter() - start) / len(seeds), models

    if contender in ("Glauber", "AVX2"):
        fit(0, slice(20_000))  # compiles
    return call
