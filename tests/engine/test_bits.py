"""The kernel with one chain to a bit."""

import numpy as np
import pytest
import scipy.sparse
import scipy.stats
from scipy.special import expit

import glauber as gl
from glauber.engine.sampling import dynamics
from glauber.engine.sampling.bit_ensemble import BitEnsemble, suits_bits
from glauber.engine.sampling.target import Target
from glauber.engine.sampling.upsets import upset_chances
from tests.cases import SIGNIFICANCE, changed, chi_square, random_model, uncorrelated
from tests.reference import boltzmann


def every_degree(size=0.7):
    """Its units have 6, 5, 4, 3, 3, 2, 1 and no neighbours."""
    first, second = np.array([0] * 6 + [1] * 4 + [2] * 2), [1, 2, 3, 4, 5, 6, 2, 3, 4, 5, 3, 4]
    signs = np.random.default_rng(0).choice([-size, size], 12)
    half = scipy.sparse.csr_array((signs, (first, second)), shape=(8, 8))
    return gl.BoltzmannMachine(half + half.T, units="spin", offset=1.5)


CASES = {
    "every-degree": (every_degree(), 0.6, None),
    "clamped": (every_degree(), 1.0, {0: -1, 3: 1}),
    "hot": (every_degree(), 0.0, None),
    "binary": (every_degree(0.5).with_units("binary"), 0.7, None),
    "ring": (gl.lattice(8), 0.5, None),
    "dense": (gl.BoltzmannMachine(np.eye(7) - 1, units="spin"), 0.3, None),
}


@pytest.fixture(autouse=True)
def only_bits(monkeypatch):
    monkeypatch.delattr(dynamics, "Ensemble")


@pytest.mark.parametrize("case", CASES)
def test_states_follow_the_boltzmann_distribution(case):
    model, beta, clamp = CASES[case]
    run = gl.sample(model, 1, chains=300_007, beta=beta, clamp=clamp, warmup=200, seed=0)
    expected = boltzmann.distribution(model, beta, None, clamp)[0]
    assert chi_square(boltzmann.state_index(run.states), expected) > SIGNIFICANCE


@pytest.mark.parametrize("units", ["spin", "binary"])
def test_what_is_recorded_is_of_the_states(units):
    model = gl.lattice((9, 7, 5), 0.25, disorder="bimodal", periodic=False, seed=0).with_units(
        units
    )
    options = {"chains": 555, "thin": 2, "seed": 0}
    run = gl.sample(model, 6, keep=("states", "moments"), **options)
    states = run.states.reshape(-1, model.n_units)
    np.testing.assert_allclose(run.energy.ravel(), boltzmann.energy(model, states), atol=1e-10)
    np.testing.assert_allclose(run.magnetization, run.states.mean(axis=2))
    np.testing.assert_allclose(run.means, states.mean(axis=0))
    np.testing.assert_array_equal(run.final, run.states[:, -1])
    np.testing.assert_array_equal(gl.sample(model, 6, keep=(), **options).energy, run.energy)
    still = gl.sample(model, 0, chains=555, warmup=0, initial=run.final)
    np.testing.assert_array_equal(still.final, run.final)


def test_chains_are_uncorrelated(monkeypatch):
    def independence():
        run = gl.sample(gl.lattice((6, 6)), 2000, chains=600, beta=0.1, warmup=9, thin=5, seed=0)
        return uncorrelated(run.magnetization)

    def sharing(*arguments):
        chains = BitEnsemble(*arguments)
        chains._state.streams[0, 0, 1:32:8] = chains._state.streams[0, 0, 0:32:8]
        return chains

    assert independence() > SIGNIFICANCE
    monkeypatch.setattr(dynamics, "BitEnsemble", sharing)
    assert independence() < 1e-30


def test_rare_upsets_happen_at_their_true_rate():
    pairs = scipy.sparse.kron(scipy.sparse.eye_array(1000), [[0, 1], [1, 0]], format="csr")
    model, beta = gl.BoltzmannMachine(pairs, units="spin"), 8.0
    run = gl.sample(model, 1000, chains=512, beta=beta, warmup=1, keep=(), seed=0)
    low, high = scipy.stats.poisson.interval(0.999, expit(-2 * beta) * 1000 * run.energy.size)
    assert 30 < low <= ((run.energy + 1000) / 2).sum() <= high


@pytest.mark.parametrize("logit", [0, 1e-9, 0.2, 0.44, 0.88, 2, 4])
def test_tosses_and_sparks_add_up_to_the_exact_chance(logit):
    tosses, changes, tails = upset_chances(logit, 6)
    digits = (changes[..., None] >> np.arange(tosses) & 1).cumsum(axis=2) % 2
    assert not digits[..., -1].any()
    tossed = digits @ 0.5 ** np.arange(2, tosses + 2)
    sparked = -np.expm1(-(tails / 2.0**64).sum(axis=2) / (512 * 64))  # a count's mean
    expected = expit(-logit * np.array([[2, 4, 6], [1, 3, 5]]))
    np.testing.assert_allclose(tossed + (1 - tossed) * sparked, expected, rtol=1e-10)


def test_it_takes_only_what_it_can_sample():
    def suits(model, chains=512, inputs=None):
        return suits_bits(Target.checked(model, 1.0, inputs, None, chains), chains)

    square = gl.lattice((4, 4))
    assert suits(square)
    assert not suits(square, 64)
    assert not suits(gl.lattice((4, 4), field=1e-9))
    assert not suits(changed(square, units="binary"))
    assert not suits(changed(square, input_weights=np.ones((16, 1))), inputs=np.ones(1))
    assert not suits(gl.lattice((3, 3, 3, 3)))
    assert not suits(changed(random_model(5), biases=None))
