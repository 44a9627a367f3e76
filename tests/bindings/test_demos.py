"""Both columns of each demo's table, against values that were worked out apart from it."""

import itertools
import json

import numpy as np
import pytest
from matplotlib.image import imread
from scipy.optimize import linprog, minimize
from scipy.special import log_softmax
from scipy.stats import norm

from glauber.bindings.demos import boltzmann, capacity, gibbs, ising, search

approx = pytest.approx


@pytest.fixture(params=[0, pytest.param(1, marks=pytest.mark.long)])
def table(request, glauber):
    def run(name):
        status, out, _ = glauber("demo", name, "--json", "--seed", request.param)
        assert status == 0
        assert imread(f"{name}.png").std() > 0.05  # not blank
        rows = json.loads(out)["numbers"]
        return {label: (row["found"], row["expected"]) for label, row in rows.items()}

    return run


def check(rows, known, digits=5):
    """`known` has each row's true value, and how far from it the experiment may land."""
    for label, (value, tolerance) in known.items():
        found, expected = rows[label]
        assert expected == approx(value, abs=10**-digits), label
        assert found == approx(value, abs=tolerance), label


def test_sine(table):
    rows = table("sine")
    medians = {0: (0.879926, 0.04), 20: (0.508402, 0.04), 100: (0.157348, 0.012)}
    check(rows, {f"median RMSE, {n} samples": row for n, row in medians.items()}, digits=2)
    far = np.sqrt(0.5 - (np.sin(2040) - np.sin(2000)) / 80)
    known = {
        "RMSE, Hebbian": (0.241940, 1e-5),
        "RMSE, delta rule at its end": (0.109475, 1e-5),
        "RMSE on [1000, 1020]": (far, 1e-5),
        "the same, periodic": (0, 1e-5),
    }
    check(rows, known)
    found, ridge = rows["RMSE, 41 curves, penalised"]
    assert found == approx(ridge, rel=1e-3)
    assert 0.04 < found < 0.15


def test_gibbs(table):
    states = np.array(list(itertools.product((0, 1), repeat=4)))
    energies = -np.sum(states @ gibbs.COUPLINGS * states, 1) / 2 - states @ gibbs.MODEL.biases
    chances, rows = np.exp(log_softmax(-energies)), table("gibbs")
    known = {
        "mean energy": (chances @ energies, 0.005),
        "share of state 1100": (chances[12], 0.002),
    }
    check(rows, known)
    for sweeps in 100, 1000, 10_000:
        found, expected = rows[f"mean KL, {sweeps:,} sweeps"]
        assert found == approx(expected, rel=0.15)
        assert expected > 15 / (2 * sweeps)  # what independent draws would give


def test_the_kl_of_a_lone_unit_is_that_of_independent_draws(monkeypatch):
    monkeypatch.setattr(gibbs, "BITS", [1])
    assert gibbs.kl_times_sweeps(np.array([0.3, 0.7])) == approx(1 / 2)


def test_ising(table):
    known = {
        "energy, beta 0.3": (-0.704499, 0.002),
        "specific heat, beta 0.3": (0.286290, 0.012),
        "energy, beta 0.4407": (-1.433658, 0.007),
        "specific heat, beta 0.4407": (1.846768, 0.1),
        "energy, beta 0.6": (-1.909086, 0.001),
        "specific heat, beta 0.6": (0.313445, 0.015),
    }
    check(table("ising"), known, digits=4)


@pytest.mark.parametrize("beta", [0.25, 0.4, ising.CRITICAL, 0.6])
def test_kaufmans_solution_matches_enumeration(beta):
    spins = np.array(list(itertools.product((-1, 1), repeat=16))).reshape(-1, 4, 4)
    energies = -np.sum(spins * (np.roll(spins, 1, 1) + np.roll(spins, 1, 2)), axis=(1, 2))
    chances = np.exp(log_softmax(-beta * energies))
    mean = chances @ energies
    heat = beta**2 * chances @ (energies - mean) ** 2
    assert ising.kaufman(4, beta) == approx((mean / 16, heat / 16), abs=1e-5)


def test_likelihood(table):
    known = {
        "class: best theta": 1 / 3,
        "class: log L at best": -19.095425,
        "class: log L at 0.7": -27.646206,
        "class: KL at 0.7": 0.285026,
        "election: best theta": 0.5,
        "election: log L at best": -6931.471806,
        "election: log L at 0.6": -7135.581778,
        "election: KL at 0.6": 0.020411,
    }
    check(table("likelihood"), {label: (value, 1e-5) for label, value in known.items()})


def test_boltzmann(table):
    teacher, v, u = boltzmann.TEACHER, boltzmann.STATES, boltzmann.INPUTS
    fields = teacher.biases + u @ teacher.input_weights.T
    log_p = log_softmax(fields @ v.T + np.sum(v @ teacher.couplings * v, 1) / 2, axis=1)

    def kl_of_independent_units(w):
        log_q = log_softmax((w[:3] + u @ w[3:].reshape(2, 3)) @ v.T, axis=1)
        return np.sum(np.exp(log_p) * (log_p - log_q)) / len(u)

    weights = {"M[0, 1]": 2, "M[0, 2]": -1.5, "M[1, 2]": 1, "W[0, 0]": 1, "W[0, 1]": -0.5}
    known = {
        "KL, 10,000 samples": (12e-4, 4e-3),
        "KL, 100,000 samples": (12e-5, 4e-4),
        "KL, no couplings": (minimize(kl_of_independent_units, np.zeros(9)).fun, 1e-3),
    }
    check(table("boltzmann"), known | {name: (value, 0.08) for name, value in weights.items()})


def test_em(table):
    rows, known = table("em"), {"steps that lowered it": (0, 0)}
    for k, (weight, x, y) in enumerate([(0.5, -2.5, 0), (0.3, 1.5, 2), (0.2, 2, -2)], start=1):
        known[f"weight {k}"] = weight, 0.05
        known |= {f"mean {k}, x": (x, 0.2), f"mean {k}, y": (y, 0.2)}
    check(rows, known)
    found, expected = rows["mean log-likelihood"]
    assert found == approx(expected, abs=0.006)


def test_hebb(table):
    rows = table("hebb")
    major = np.degrees(np.arctan2(2 * -0.6, 1 - 0.6)) / 2 + 180
    with_mean = np.degrees(np.arctan2(2 * (1.5**2 - 0.6), 1 - 0.6)) / 2
    angles = {"Sanger, output 1": major, "Sanger, output 2": major - 90}
    for name, angle in (angles | {"covariance rule": major, "Hebb's rule": with_mean}).items():
        found, of_the_samples = rows[f"angle, {name}"]
        assert found == approx(of_the_samples, abs=0.5)
        assert found == approx(angle, abs=2.5)
    assert rows["growth / rate, Hebb's rule"] == approx([0.8 + np.hypot(0.2, 0.6)] * 2, abs=0.2)
    check(rows, {"length of w, Oja's rule": (1, 0.002)})


def test_ocular_dominance(table):
    d, frequencies = np.linspace(-2, 2, 2001), np.linspace(1, 1.5, 1001)
    kernel = np.exp(-(d**2) / (2 * 0.066**2)) - np.exp(-(d**2) / (18 * 0.066**2)) / 9
    peak = frequencies[np.argmax(np.cos(2 * np.pi * np.outer(frequencies, d)) @ kernel)]
    known = {
        "dominance, Hebb's rule": (0, 0.02),
        "dominance, subtractive": (1, 0.02),
        "stripes, cycles per mm": (peak, 0.2),
        "right eye's share of cells": (0.5, 0.07),
    }
    check(table("ocular-dominance"), known, digits=3)


def test_som(table):
    offsets = (np.arange(500) + 0.5) / 500 / 24
    units = list(itertools.product(range(12), repeat=2))
    apart = [max(abs(a - c), abs(b - d)) > 1 for (a, b), (c, d) in itertools.combinations(units, 2)]
    known = {
        "quantisation error": (np.hypot(offsets, offsets[:, None]).mean(), 6e-4),
        "topographic error, start": (np.mean(apart), 0.08),
        "topographic error, end": (0, 0.001),
    }
    check(table("som"), known)


def test_capacity(table):
    chances = {"plain, N = 4, P = 6": 26 / 32, "plain, N = 4, P = 8": 0.5}
    chances["plain, N = 4, P = 10"] = 130 / 512
    for rule in "plain", "robust":
        for count, chance in (30, 0.969286), (40, 0.5), (50, 0.076204):
            chances[f"{rule}, N = 20, P = {count}"] = chance
    known = {label: (p, 3.5 * np.sqrt(p * (1 - p) / 120)) for label, p in chances.items()}
    check(table("capacity"), known)


def is_separable(signed):
    bounds = None, None
    return linprog(0 * signed[0], -signed, -np.ones(len(signed)), bounds=bounds).success


def test_the_perceptron_learns_separable_sets_and_misses_few(monkeypatch):
    monkeypatch.setattr(capacity, "TRIALS", 30)
    sets = np.random.default_rng([0, 20]).normal(size=(30, 60, 20))[:, :40]
    separable = np.array([is_separable(X) for X in sets * np.resize([-1, 1], 40)[:, None]])
    learnt = np.isfinite(capacity.epochs_needed(20, 0, seed=0)[:, 3])
    assert separable[learnt].all()
    assert learnt.sum() >= separable.sum() - 2 > 5


def test_search(table):
    rows = table("search")
    slack = {"squared loss, analytic": 1e-9, "surrogate, gradient": 5e-4}
    for label, most in (slack | {"0-1 loss, random": 0.03, "0-1 loss, grid": 0.03}).items():
        found, least = rows[label]
        assert -1e-9 < found - least < most
    bayes = norm.sf(np.sqrt(0.808 / 0.84))  # at half the Mahalanobis distance between the means
    check(rows, {f"true error, {solver}": (bayes, 0.07) for solver in search.SOLVERS})


@pytest.mark.parametrize("seed", range(4))
def test_the_best_line_keeps_the_largest_separable_subset(seed):
    X, y = np.random.default_rng(seed).normal(size=(8, 2)), np.resize([-1, 1], 8)
    signed = y[:, None] * np.column_stack([X, np.ones(8)])
    subsets = (kept for size in range(8, 0, -1) for kept in itertools.combinations(signed, size))
    largest = next(kept for kept in subsets if is_separable(np.array(kept)))
    assert search.fewest_errors(X, y) == (8 - len(largest)) / 8
