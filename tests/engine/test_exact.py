import tracemalloc

import numpy as np
import pytest
from scipy.special import entr

import glauber as gl
from glauber.engine.sampling import exact
from tests.cases import changed, random_model
from tests.reference import boltzmann


def assert_equals_brute_force(model, beta=1.0, inputs=None):
    result = gl.exact(model, beta=beta, inputs=inputs)
    probabilities, log_z = boltzmann.distribution(model, beta, inputs)
    states = boltzmann.all_states(model)
    close = {"rtol": 1e-11, "atol": 1e-11}
    np.testing.assert_allclose(result.probabilities, probabilities, rtol=1e-9, atol=1e-300)
    np.testing.assert_allclose(result.log_z, log_z, **close)
    np.testing.assert_allclose(result.means, probabilities @ states, **close)
    np.testing.assert_allclose(result.correlations, states.T * probabilities @ states, **close)
    energies = boltzmann.energy(model, states, inputs)
    np.testing.assert_allclose(result.mean_energy, probabilities @ energies, **close)
    np.testing.assert_allclose(result.entropy, entr(probabilities).sum(), **close)


@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("beta", [0, 0.7, 500])
@pytest.mark.parametrize("n", [0, 1, 4, 5, 8, 16])
def test_small_models(n, beta, units):
    assert_equals_brute_force(random_model(n, units, inputs=2), beta, np.array([0.3, -1.0]))


@pytest.mark.parametrize("units", ["spin", "binary"])
@pytest.mark.parametrize("beta", [0.7, 500])
def test_models_that_span_many_boxes(beta, units, monkeypatch):
    monkeypatch.setattr(exact, "_GROUP_BITS", (1, 2, 5))
    assert_equals_brute_force(random_model(15, units, density=0.5), beta)


def test_penalties_and_feed_forward_networks():
    matrix = np.array(random_model(10).couplings)
    matrix[0, 9] = matrix[9, 0] = matrix[2, 3] = matrix[3, 2] = -1e8
    assert_equals_brute_force(gl.BoltzmannMachine(matrix))
    network = gl.BoltzmannMachine(None, input_weights=[[1.0], [-2.0]]).with_units("spin")
    assert_equals_brute_force(network, inputs=np.array([0.4]))


def test_an_offset_changes_no_probability():
    model = random_model(6)
    shifted = gl.exact(changed(model, offset=1e18))
    np.testing.assert_array_equal(shifted.probabilities, gl.exact(model).probabilities)


def test_the_four_by_four_lattice():
    result = gl.exact(gl.lattice((4, 4)), beta=0.3)
    assert result.log_z / 16 == pytest.approx(0.7990952078571051, rel=1e-13)
    assert result.mean_energy / 16 == pytest.approx(-0.8440540736238566, rel=1e-13)


def test_a_ring_of_thirty_in_constant_memory():
    gl.exact(gl.lattice(3))  # compiles
    tracemalloc.start()
    result = gl.exact(gl.lattice(30), beta=0.8, threads=2)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    t, distance = np.tanh(0.8), np.abs(np.arange(30)[:, None] - np.arange(30))
    assert result.log_z == pytest.approx(30 * np.log(2 * np.cosh(0.8)) + np.log1p(t**30), rel=1e-13)
    expected = (t**distance + t ** (30 - distance)) / (1 + t**30)
    np.testing.assert_allclose(result.correlations, expected, atol=1e-12)
    assert peak < 20e6


def test_threads_change_nothing():
    one, five = (gl.exact(random_model(25), threads=threads) for threads in (1, 5))
    assert one.log_z == five.log_z
    np.testing.assert_array_equal(one.correlations, five.correlations)


def test_refusals(monkeypatch):
    with pytest.raises(ValueError, match="at most 36 units"):
        gl.exact(gl.lattice(37))
    with pytest.raises(ValueError, match="cannot be negative"):
        gl.exact(gl.lattice(3), beta=-1)
    with pytest.raises(ValueError, match="one vector"):
        gl.exact(random_model(3, inputs=1), inputs=[[1], [2]])
    monkeypatch.setattr("glauber.engine.memory._available", lambda: 10**8)
    with pytest.raises(MemoryError, match=r"0\.3 GB"):
        _ = gl.exact(gl.lattice(25)).probabilities
