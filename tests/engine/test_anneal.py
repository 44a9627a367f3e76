"""`anneal`, against enumeration and the best known values of public instances."""

import time

import numba
import numpy as np
import pytest
import scipy.sparse

import glauber as gl
from glauber.engine.annealing.annealer import Annealer
from glauber.engine.sampling import plan, sweeping
from glauber.kernels.gibbs.metropolis import LONGEST_THRESHOLD, flips
from glauber.kernels.lanes import LANES, load, splat
from tests.cases import BEST_KNOWN, KERNELS, changed, force_kernel, random_model, read_public
from tests.reference import boltzmann


def penalised(n=14):
    """Independent sets, with exclusions of 1e8 beside prizes near 1."""
    graph = random_model(n, density=0.3).couplings != 0
    return gl.BoltzmannMachine(-1e8 * graph, 1 + np.arange(n) / 1e4)


MODELS = {
    "glass": random_model(14),
    "qubo": random_model(14, "binary", density=0.4, scale=30),
    "penalties": penalised(),
    "two-scales": gl.BoltzmannMachine(
        scipy.sparse.block_diag([random_model(7, scale=s).couplings for s in (1e5, 1)]),
        units="spin",
    ),
    "near-ties": gl.BoltzmannMachine(None, [1e3, 1e-9, -1e-9, 0]),
    "flat": gl.BoltzmannMachine(np.zeros((3, 3)), offset=2),
    "empty": gl.BoltzmannMachine(np.zeros((0, 0)), offset=2),
}


def assert_local_minima(model, found):
    np.testing.assert_allclose(found.energies, boltzmann.energy(model, found.states), atol=1e-9)
    inputs = found.states @ boltzmann.couplings(model) + model.biases
    assert (np.where(found.states == 1, inputs, -inputs) > -1e-12).all()
    assert found.best_energy == found.energies.min() == model.energy(found.best_state)


@pytest.mark.parametrize("name", MODELS)
def test_it_finds_the_ground_state(name):
    model = MODELS[name]
    found, energies = gl.anneal(model, seed=0), boltzmann.energy(model, boltzmann.all_states(model))
    assert found.best_energy == pytest.approx(energies.min(), abs=1e-9)
    assert_local_minima(model, found)
    highest = gl.anneal(model, maximize=True, seed=0)
    assert highest.best_energy == pytest.approx(energies.max(), rel=1e-12)
    assert highest.best_energy == highest.energies.max()


@pytest.mark.parametrize("name", [name for name in KERNELS if "random" not in name])
def test_every_kernel_cools_and_threads_change_nothing(name, monkeypatch):
    model = random_model(150, density=1 if force_kernel(monkeypatch, name).dense else 0.05)
    monkeypatch.setattr(plan, "PART_NANOSECONDS", 100)
    quenched, found = (gl.anneal(model, reads=40, sweeps=n, seed=0, threads=1) for n in (0, 200))
    assert_local_minima(model, quenched)
    assert_local_minima(model, found)
    assert found.energies.mean() < quenched.energies.mean() - 1.5 * quenched.energies.std()
    monkeypatch.setattr(sweeping, "CALL_SECONDS", 1e-7)
    again = gl.anneal(model, reads=40, sweeps=200, seed=0, threads=3)
    np.testing.assert_array_equal(again.states, found.states)


@pytest.mark.parametrize("dtype", [np.int16, np.int64])
@pytest.mark.parametrize("cost", [-2, 0.3, 1, 3, 6])
def test_a_flip_is_about_as_likely_as_metropolis_says(cost, dtype):
    @numba.njit
    def share(logit, state, uniforms):
        chill, count = (0, int(1000 * LONGEST_THRESHOLD), 0), 0
        for k in range(0, uniforms.size, LANES):
            word = flips(splat(logit, LANES), load(uniforms, k, LANES), state, chill)
            for bit in range(LANES):
                count += word >> bit & 1
        return count / uniforms.size

    for sign, state in (1, 2**32 - 1), (-1, 0):
        found = share(
            dtype(1000 * sign * cost), np.uint32(state), np.arange(65536, dtype=np.uint16)
        )
        assert found == pytest.approx(min(1, np.exp(-cost)), rel=0.07)


def test_domain_walls_do_not_march_in_step():
    assert gl.anneal(gl.lattice(60), sweeps=3000, seed=0).hits > 56


@pytest.mark.parametrize("factor", [1e-6, 1e6])
@pytest.mark.parametrize(
    "model",
    [
        gl.lattice((12, 12), disorder="bimodal", seed=0),
        random_model(90, "binary"),
        random_model(90, density=0.05),
        penalised(60),
    ],
)
def test_the_scale_of_the_couplings_changes_nothing(model, factor):
    scaled = changed(model, couplings=model.couplings * factor, biases=model.biases * factor)
    ours, theirs = (gl.anneal(each, sweeps=30, seed=0) for each in (model, scaled))
    np.testing.assert_array_equal(ours.states, theirs.states)
    assert len(np.unique(ours.states, axis=0)) > 8


def test_given_betas_starts_and_inputs():
    model = changed(gl.lattice(50), input_weights=np.ones((50, 1)))
    options = {"initial": np.ones(50), "inputs": [-0.2], "seed": 0}
    assert (gl.anneal(model, betas=[50], **options).states == 1).all()
    melted = gl.anneal(model, betas=[0, 5], **options)
    assert (melted.states == -1).all()
    assert (melted.best_energy, melted.beta_range) == (pytest.approx(-60), (0, 5))


def test_units_that_their_fields_decide_take_no_share_of_the_schedule():
    glass = gl.lattice((6, 6, 6), disorder="gaussian", seed=1)
    couplings = scipy.sparse.block_diag([glass.couplings, scipy.sparse.csr_array((5000, 5000))])
    biases = np.r_[np.zeros(216), np.tile([100, 0.01], 2500)]
    padded = gl.BoltzmannMachine(couplings, biases, units="spin", offset=biases.sum())
    plain, found = (gl.anneal(model, sweeps=200, seed=0).energies for model in (glass, padded))
    assert found.mean() < plain.mean() + plain.std()


def test_a_descent_down_a_long_slope_takes_few_sweeps(monkeypatch):
    weights, sweeps, follow = np.linspace(1, 2, 2999), [], Annealer._follow
    couplings = scipy.sparse.diags_array([weights, weights], offsets=[1, -1])
    model = gl.BoltzmannMachine(couplings, units="spin")
    monkeypatch.setattr(Annealer, "_follow", lambda *rows: sweeps.append(follow(*rows)))
    found = gl.anneal(model, sweeps=0, seed=0)
    assert (found.hits, len(sweeps) < 100) == (64, True)
    assert found.best_energy == pytest.approx(-weights.sum())


@pytest.mark.parametrize("offset", [0, 1e13])
def test_hits_allow_for_rounding_and_no_more(offset):
    sizes = np.tile(np.random.default_rng(0).random(6), 2)  # to be split in equal halves
    couplings = -2 * np.outer(sizes, sizes) * (1 - np.eye(12))
    model = gl.BoltzmannMachine(couplings, units="spin", offset=sizes @ sizes + offset)
    found = gl.anneal(model, seed=0)
    assert 2 < found.hits == (found.energies - found.best_energy < 1e-12).sum() < 64


@pytest.mark.parametrize("sweeps", [0, 10, 10**12])
def test_a_time_limit_is_used_and_kept(sweeps):
    model = gl.lattice((30, 30), disorder="gaussian", seed=0)
    short = gl.anneal(model, sweeps=10, seed=0)
    start = time.monotonic()
    found = gl.anneal(model, sweeps=sweeps, time_limit=0.6, seed=0)
    assert 0.3 < time.monotonic() - start < 1.2
    assert found.energies.max() < short.energies.mean()
    assert_local_minima(model, found)


@pytest.mark.parametrize("name", BEST_KNOWN)
def test_public_instances_reach_their_best_known_values(data, name):
    """A fixed effort, of at most a few seconds, stands in for a time limit."""
    found = gl.anneal(read_public(data, name), reads=256, sweeps=4000, seed=0)
    assert found.best_energy <= (-1422 if name == "G14.txt" else BEST_KNOWN[name] + 1e-4)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"reads": 0}, ValueError, "reads must be at least 1"),
        ({"reads": 10**13}, MemoryError, "fewer reads"),
        ({"sweeps": 1.5}, TypeError, "sweeps must be an integer"),
        ({"time_limit": 0}, ValueError, "time_limit must be above 0"),
        ({"betas": [1, -1]}, ValueError, "cannot be negative"),
        ({"initial": [0, 1, 1]}, ValueError, "spin unit is -1 or 1"),
        ({"maximize": "yes"}, TypeError, "maximize must be True or False"),
    ],
)
def test_mistakes_are_named(options, error, message):
    with pytest.raises(error, match=message):
        gl.anneal(gl.lattice(3), **options)
