"""Each contender's way to do a job from the same start."""

import time
import warnings

import numpy as np
from minisom import MiniSom
from sklearn import mixture
from stepmix import StepMix

import glauber as gl
from tests.reference import unsupervised as reference

from .cases import CASES

RATE = 1e-4
SIGMAS, RATES = (5.0, 0.2), (0.5, 0.05)
BATCH_EPOCHS = 2


def _jobs(contender):
    return 1 if "one thread" in contender else None


def _gaussian(case, X, contender):
    steps = 2 if case.width == 100 else 5 if case.rows > 1000 else 50
    weights, means = np.full(case.size, 1 / case.size), X[: case.size] / case.width**0.5
    is_full = case.variant in ("full", "tied")
    spelt_out = np.array([np.eye(case.width) if is_full else np.ones(case.width)] * case.size)
    precisions = {"tied": spelt_out[0], "spherical": spelt_out[:, 0]}.get(case.variant, spelt_out)
    options = {"weights_init": weights, "means_init": means, "precisions_init": precisions}
    options |= {"covariance_type": case.variant, "tol": 0, "max_iter": steps}

    def by_numpy():
        parameters = weights, means, spelt_out
        for _ in range(steps):
            _, *parameters = reference.gaussian_step(X, *parameters, case.variant)
        return parameters[1]

    if "scikit-learn" in contender:
        model = mixture.GaussianMixture(case.size, **options)
        # Its fit ends with one more E step, for labels. That is not held against it.
        e_step, calls = model._e_step, iter(range(10**9))
        spare = 0.0, np.zeros((1, 1))
        model._e_step = lambda *a, **k: (
            spare if next(calls) % (steps + 1) == steps else e_step(*a, **k)
        )
    else:
        model = gl.GaussianMixture(case.size, n_jobs=_jobs(contender), **options)
    return by_numpy if contender == "NumPy" else lambda: model.fit(X).means_, steps


def _bernoulli(case, X, contender):
    steps, has_gaps = 30, bool(np.isnan(X).any())
    weights = np.full(case.size, 1 / case.size)
    # Near the data, or a component would empty, and the others divide by zero.
    means = 0.01 + 0.8 * np.nanmean(X, axis=0) + 0.1 * np.nan_to_num(X[: case.size])

    def by_numpy():
        parameters = weights, means
        for _ in range(steps):
            _, *parameters = reference.bernoulli_step(X, *parameters, least=1e-15)
        return parameters[1]

    class FromTheStart(StepMix):
        def _initialize_parameters(self, *arguments, **options):
            super()._initialize_parameters(*arguments, **options)
            self.weights_, self._mm.parameters["pis"] = weights, means.copy()

    def by_stepmix():
        kind, quiet = (
            "bernoulli_nan" if has_gaps else "bernoulli",
            {"verbose": 0, "progress_bar": 0},
        )
        model = FromTheStart(case.size, measurement=kind, max_iter=steps, abs_tol=0, **quiet)
        return model.fit(X).get_parameters()["measurement"]["pis"]

    options = {"weights_init": weights, "means_init": means, "min_probability": 1e-15}
    model = gl.BernoulliMixture(
        case.size, tol=0, max_iter=steps, n_jobs=_jobs(contender), **options
    )
    if "StepMix" in contender:
        return by_stepmix, steps
    return by_numpy if contender == "NumPy" else lambda: model.fit(X).means_, steps


def _hebbian(case, X, contender):
    start = np.random.default_rng(0).normal(size=(case.size, case.width)) / case.width**0.5
    if contender == "NumPy":
        return lambda: reference.hebbian(case.variant, X, start, RATE), len(X)
    options = {"learning_rate": RATE, "epochs": 1, "shuffle": False, "center": False}
    model = gl.HebbianNetwork(case.size, case.variant, n_jobs=_jobs(contender), **options)
    return lambda: model.fit(X, components_init=start).components_, len(X)


def _map(case, X, contender):
    side, is_batch = case.size, case.variant == "batch"
    start = X[np.random.default_rng(0).choice(len(X), side**2, replace=False)]
    epochs, positions = BATCH_EPOCHS if is_batch else 1, reference.grid_positions(side, side)

    def by_numpy():
        if is_batch:
            return reference.batch_map(X, start, positions, np.geomspace(*SIGMAS, epochs))
        schedule = (np.geomspace(*ends, len(X)) for ends in (SIGMAS, RATES))
        return reference.online_map(X, start, positions, *schedule)

    def by_minisom():
        som = MiniSom(
            side, side, case.width, SIGMAS[0], sigma_decay_function="inverse_decay_to_one"
        )
        som.get_weights()[:] = start.reshape(side, side, -1)
        som.train_batch_offline(X, epochs) if is_batch else som.train(X, len(X))
        return som.get_weights()

    options = {"method": case.variant, "epochs": epochs, "shuffle": False, "sigma": SIGMAS[0]}
    model = gl.SelfOrganizingMap((side, side), init=start.reshape(side, side, -1), **options)
    model.set_params(n_jobs=_jobs(contender))
    others = {"NumPy": by_numpy, "MiniSom": by_minisom}
    return others.get(contender, lambda: model.fit(X).weights_), epochs * len(X)


def prepare(name, contender):
    warnings.simplefilter("ignore")  # a fixed number of steps does not converge
    case = CASES[name]
    make = {"Gaussian": _gaussian, "Bernoulli": _bernoulli, "Hebbian": _hebbian, "map": _map}
    call, repeats = make[case.job](case, case.data(), contender)
    if "Glauber" in contender or contender == "AVX2":
        call()  # compiles

    def timed():
        start = time.perf_counter()
        answer = call()
        return (time.perf_counter() - start) / repeats, answer

    return timed
