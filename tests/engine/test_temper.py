"""`temper`. Its draws are tested with those of `sample`, in test_distribution.py."""

import numpy as np
import pytest
import scipy.stats

import glauber as gl
from glauber.engine.sampling import warmup
from glauber.engine.tempering import tuning
from tests.cases import changed, random_model, two_modes
from tests.reference import boltzmann


@pytest.mark.parametrize(("n", "units"), [(12, "spin"), (40, "binary")])
def test_it_weighs_two_modes_where_plain_chains_do_not(n, units):
    model, weight = two_modes(n, 0.6 / n)
    model = model.with_units(units)
    plain = gl.sample(model, 100, chains=512, warmup=1000, seed=0).states == 1
    assert weight - plain.mean() > 0.15
    upper = (gl.temper(model, seed=0).states == 1).mean(axis=(1, 2))
    assert abs(upper.mean() - weight) < 4 * scipy.stats.sem(upper) < 0.04


def exact_observables(model, beta):
    states, n = boltzmann.all_states(model), model.n_units
    p, spins = boltzmann.distribution(model, beta)[0], np.where(states == 1, 1, -1)
    energy, m, q = boltzmann.energy(model, states), spins.mean(axis=1), spins @ spins.T / n
    centre = m if model.with_units("spin").biases.any() else np.abs(m)
    return {
        "energy": p @ energy / n,
        "specific_heat": beta**2 * (p @ energy**2 - (p @ energy) ** 2) / n,
        "susceptibility": beta * n * (p @ m**2 - (p @ centre) ** 2),
        "binder": 1 - p @ m**4 / (3 * (p @ m**2) ** 2),
        "overlap": p @ q**2 @ p,
        "overlap_binder": 1 - p @ q**4 @ p / (3 * (p @ q**2 @ p) ** 2),
    }


@pytest.mark.parametrize("chains", [2, 41])
@pytest.mark.parametrize("model", [random_model(8, "binary", scale=2), gl.lattice((3, 3))])
def test_observables_and_their_errors_match_enumeration(model, chains):
    scores = []
    for seed in range(4):
        ladder = gl.temper(model, 30_000 // chains, chains=chains, beta=0.8, seed=seed).ladder
        for rung, beta in enumerate(ladder.betas[1:], 1):
            exact = exact_observables(model, beta)
            scores += [
                (value[rung] - exact[name]) / error[rung]
                for name, (value, error) in ladder.observables().items()
            ]
    assert np.abs(scores).max() < 5
    assert 0.6 < np.sqrt(np.mean(np.square(scores))) < 1.5


def test_swap_rates_match_enumeration_and_round_trips_their_count():
    model, betas = random_model(6), [0, 0.4, 1]
    ladder = gl.temper(model, betas=betas, chains=70, seed=0).ladder
    energy = boltzmann.energy(model, boltzmann.all_states(model))
    for rung, rate in enumerate(ladder.swap_rates):
        hot, cold = (boltzmann.distribution(model, beta)[0] for beta in betas[rung : rung + 2])
        chances = np.exp((betas[rung + 1] - betas[rung]) * (energy - energy[:, None])).clip(max=1)
        assert rate == pytest.approx(hot @ chances @ cold, abs=0.015)
    # Where every swap is made, each of the 4 states of a chain goes round once in 8 sweeps.
    flat = gl.BoltzmannMachine(np.zeros((2, 2)))
    run = gl.temper(flat, 80, betas=[0, 0.1, 0.2], chains=70, warmup=16, seed=0)
    assert run.ladder.round_trips == 70 * 4 * 10


@pytest.mark.parametrize("scale", [1e-6, 1, 1e6])
def test_the_ladder_evens_out_its_swap_rates(scale):
    model = gl.lattice((4, 4, 4), scale, disorder="gaussian", seed=0)
    run = gl.temper(model, 500, beta=1.5 / scale, seed=0)
    assert (run.ladder.betas[0], run.ladder.betas[-1]) == (0, run.beta)
    assert run.ladder.swap_rates.min() > 0.3
    assert run.ladder.swap_rates.mean() < 0.7
    assert run.ladder.round_trips > 64


def test_it_crosses_hard_constraints():
    costs = np.array([0.0, 1, -1, 0.5])
    one_of_four = gl.BoltzmannMachine(-2e8 * (1 - np.eye(4)), 1e8 - costs)
    means = gl.temper(one_of_four, 2000, seed=0).means
    np.testing.assert_allclose(means, np.exp(-costs) / np.exp(-costs).sum(), atol=0.02)


@pytest.mark.parametrize("chains", [1, 5, 33])
def test_every_rung_records_its_own_states(chains):
    model, inputs = random_model(40, density=0.2, inputs=2), np.eye(chains, 2)
    options = {"chains": chains, "inputs": inputs, "warmup": 5, "thin": 3, "seed": 0}
    options |= {"beta": 0.3, "betas": [0.4, 0.1, 0.3 + 1e-13]}
    run = gl.temper(model, 50, keep=("states", "moments", "ladder"), **options)
    assert run.ladder.betas.tolist() == [0.1, 0.3, 0.4]
    for rung, overlap in zip(run.ladder.runs, run.ladder.overlaps, strict=True):
        np.testing.assert_allclose(rung.energy, model.energy(rung.states, inputs), atol=1e-12)
        np.testing.assert_allclose(rung.magnetization, rung.states.mean(axis=2))
        np.testing.assert_allclose(rung.means, rung.states.mean(axis=(0, 1)))
        np.testing.assert_array_equal(rung.final, rung.states[:, -1])
        pairs = rung.states[: chains - 1 : 2] * rung.states[1::2]
        np.testing.assert_allclose(overlap, pairs.mean(axis=2), atol=1e-15)
    assert run.states is run.ladder.runs[1].states
    lean = gl.temper(model, 50, keep=(), **options)
    np.testing.assert_array_equal(lean.ladder.final, run.ladder.final)
    if chains > 1:
        with pytest.raises(ValueError, match="different inputs"):
            run.ladder.observables()


def test_a_run_goes_on_from_the_whole_ladder():
    model = random_model(9)
    ladder = gl.temper(model, 5, chains=3, seed=0).ladder
    more = gl.temper(model, 0, chains=3, betas=ladder.betas, initial=ladder.final, warmup=0)
    np.testing.assert_array_equal(more.ladder.final, ladder.final)
    assert len(ladder.plot().axes) == 6


def test_a_ladder_that_cannot_work_is_an_error(monkeypatch):
    monkeypatch.setattr(warmup, "PATIENCE_SECONDS", 0)
    with pytest.raises(gl.ConvergenceError, match="Leave betas to 'auto'") as caught:
        gl.temper(two_modes()[0], 10, betas=[0.8, 0.9], seed=0)
    assert caught.value.run.ladder.betas.tolist() == [0.8, 0.9, 1]
    monkeypatch.setattr(tuning, "MOST_RUNGS", 8)
    with pytest.raises(gl.ConvergenceError, match="over 8 temperatures"):
        gl.temper(gl.lattice((30, 30)))


@pytest.mark.parametrize("beta", [0, 1])
@pytest.mark.parametrize("n", [0, 1])
@pytest.mark.parametrize("moves", ["gibbs", "cluster"])
def test_trivial_models(n, beta, moves):
    model = gl.BoltzmannMachine(None, np.ones(n), offset=2)
    run = gl.temper(model, beta=beta, moves=moves, seed=0)
    assert run.energy.mean() == pytest.approx(2 - n / (1 + np.exp(-beta)), abs=0.01)
    assert len(run.ladder.specific_heat.value) == len(run.ladder.betas)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"betas": "geometric"}, ValueError, "betas must be 'auto' or a list"),
        ({"betas": 8}, ValueError, "betas must be 'auto' or a list"),
        ({"betas": []}, ValueError, "betas is empty"),
        ({"betas": [-1, 1]}, ValueError, "cannot be negative"),
        ({"betas": [np.nan]}, ValueError, "betas must be finite"),
        ({"betas": [1e308]}, ValueError, "overflows"),
        ({"betas": np.arange(9999)}, ValueError, "at most 2,048"),
        ({"initial": np.ones((2, 64, 4))}, ValueError, "states for 2 temperatures"),
        ({"keep": ("all",)}, ValueError, "'moments' or 'ladder'"),
        ({"draws": 10**12}, MemoryError, "would take"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        gl.temper(changed(random_model(4), biases=None), **options)
