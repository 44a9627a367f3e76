import copy
import pickle
import tracemalloc

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import glauber as gl
from tests.cases import random_model
from tests.reference import boltzmann

PAIR = np.array([[0.0, 2.0], [2.0, 0.0]])

models = st.builds(
    random_model,
    st.sampled_from([0, 1, 2, 7, 31, 32, 33, 50, 97]),
    st.sampled_from(["spin", "binary"]),
    density=st.sampled_from([0.0, 0.1, 0.9, 1.0]),
    inputs=st.integers(0, 3),
    seed=st.integers(0, 99),
)


def states_and_inputs(model, count):
    random = np.random.default_rng(count)
    states = random.choice(boltzmann.values(model), (count, model.n_units))
    if model.input_weights is None:
        return states, None
    return states, random.normal(size=(count, model.input_weights.shape[1]))


def test_energy_by_hand():
    model = gl.BoltzmannMachine(PAIR, [1, -3], input_weights=[[10], [100]], offset=0.5)
    assert model.energy([1, 1], [2]) == 0.5 - 2 - (1 - 3) - 220
    assert isinstance(model.energy([1, 0], [0]), float)
    assert gl.BoltzmannMachine(PAIR, [1, -3], units="spin").energy([1, -1]) == 2 - 4


@given(models, st.sampled_from([0, 1, 31, 33, 1100]))
def test_energy_equals_the_definition(model, count):
    states, inputs = states_and_inputs(model, count)
    expected = boltzmann.energy(model, states, inputs)
    np.testing.assert_allclose(model.energy(states, inputs), expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("density", [0.9, 1.0])
def test_energy_of_a_model_whose_sums_come_in_parts(density):
    model = random_model(1500, density=density)
    states, _ = states_and_inputs(model, 40)
    np.testing.assert_allclose(model.energy(states), boltzmann.energy(model, states), atol=1e-8)


def test_energy_takes_one_input_for_all_states_or_for_each_chain():
    model = random_model(5, inputs=2)
    states, inputs = states_and_inputs(model, 12)
    expected = boltzmann.energy(model, states, inputs[:3].repeat(4, axis=0))
    np.testing.assert_allclose(model.energy(states.reshape(3, 4, 5), inputs[:3]).ravel(), expected)
    np.testing.assert_allclose(model.energy(states, inputs[0])[:4], expected[:4])
    np.testing.assert_allclose(
        model.energy(states[0], inputs), model.energy(states[[0] * 12], inputs)
    )
    with pytest.raises(ValueError, match="do not match"):
        model.energy(states, inputs[:5])


@pytest.mark.parametrize("n", [3, 40])
def test_an_unused_penalty_costs_no_precision(n):
    matrix = np.full((n, n), -1e30)
    matrix[0, 1] = matrix[1, 0] = 0.1
    np.fill_diagonal(matrix, 0)
    assert gl.BoltzmannMachine(matrix).energy(np.arange(n) < 2) == -0.1


@given(models)
def test_with_units_keeps_every_energy(model):
    other = model.with_units("spin" if model.units == "binary" else "binary")
    states, inputs = states_and_inputs(model, 20)
    matching = boltzmann.values(other)[(states == 1).astype(int)]
    expected = boltzmann.energy(model, states, inputs)
    np.testing.assert_allclose(boltzmann.energy(other, matching, inputs), expected, atol=1e-10)
    assert scipy.sparse.issparse(other.couplings) == scipy.sparse.issparse(model.couplings)


def test_a_feed_forward_network_has_no_couplings():
    model = gl.BoltzmannMachine(None, input_weights=np.ones((3, 2)), labels=["a", "b", "c"])
    assert (model.n_units, model.couplings, model.labels) == (3, None, ("a", "b", "c"))
    assert model.with_units("spin").couplings is None
    assert model.energy([1, 0, 1], [1, 2]) == -6


@pytest.mark.parametrize("form", [np.array, scipy.sparse.csr_array])
@pytest.mark.parametrize(
    "clone", [lambda m: m, copy.deepcopy, lambda m: pickle.loads(pickle.dumps(m))]
)
def test_a_model_is_immutable(form, clone):
    matrix, biases = form(PAIR), np.ones(2)
    model = clone(gl.BoltzmannMachine(matrix, biases))
    matrix[0, 1] = biases[0] = 9
    with pytest.raises(AttributeError, match="immutable"):
        model.offset = 1
    for array in (model.couplings, model.biases[None]):
        with pytest.raises(ValueError, match="read-only"):
            array[0, 1] = 9
    assert model.energy([1, 1]) == -4


@pytest.mark.parametrize(
    "couplings",
    [
        PAIR.tolist(),
        PAIR.astype(np.uint8),
        np.asfortranarray(PAIR, np.float32),
        PAIR + np.array([[0, 4e-16], [0, 0]]),
        scipy.sparse.csc_matrix(PAIR),
        scipy.sparse.lil_array(PAIR),
        scipy.sparse.dia_array(PAIR),
        scipy.sparse.coo_array(([1, 1, 2, 0], ([0, 0, 1, 1], [1, 1, 0, 1]))),
        scipy.sparse.csr_array(([2.0, 2.0], np.int64([1, 0]), np.int64([0, 1, 2]))),
    ],
)
def test_couplings_in_any_usual_form(couplings):
    model = gl.BoltzmannMachine(couplings)
    assert model.energy([1, 1]) == pytest.approx(-2, abs=1e-15)
    assert model.couplings[0, 1] == model.couplings[1, 0]


@pytest.mark.parametrize("form", [np.array, scipy.sparse.coo_array])
@pytest.mark.parametrize(
    ("matrix", "message"),
    [
        ([[0, np.nan], [np.nan, 0]], r"couplings\[0, 1\] is NaN"),
        ([[0, 1], [-np.inf, 0]], r"couplings\[1, 0\] is infinite"),
        ([[0, 1], [0, 0]], r"symmetric, but couplings\[0, 1\] is 1.0 and couplings\[1, 0\] is 0"),
        ([[0, 1e-20], [2e-20, 0]], "symmetric"),
        ([[0, 1e30, 1], [1e30, 0, 0], [1.001, 0, 0]], "symmetric"),
        ([[0, 1], [1, 3]], r"zero diagonal, but couplings\[1, 1\] is 3"),
        ([[0, 1, 0], [1, 0, 0]], r"square matrix, but has shape \(2, 3\)"),
        ([[0, 1e308], [1e308, 0]], "overflow"),
        ([[0, 1j], [1j, 0]], "real numbers"),
    ],
)
def test_bad_couplings_are_named(form, matrix, message):
    with pytest.raises((ValueError, TypeError), match=message):
        gl.BoltzmannMachine(form(np.array(matrix)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: gl.BoltzmannMachine(None), "must give the units"),
        (lambda: gl.BoltzmannMachine([[0, 1], [1]]), "different lengths"),
        (lambda: gl.BoltzmannMachine(scipy.sparse.coo_array((10**12, 10**12))), "at most"),
        (lambda: gl.BoltzmannMachine(PAIR, [1, 2, 3]), r"biases has shape \(3,\).* 2 units"),
        (lambda: gl.BoltzmannMachine(PAIR, [[1, 2]]), "biases must have shape"),
        (lambda: gl.BoltzmannMachine(PAIR, [0, np.nan]), r"biases\[1\] is NaN"),
        (lambda: gl.BoltzmannMachine(PAIR, np.ma.masked_equal([1, 2], 2)), "masked"),
        (lambda: gl.BoltzmannMachine(PAIR, input_weights=np.ones((3, 2))), "input_weights has"),
        (lambda: gl.BoltzmannMachine(PAIR, input_offsets=[1]), "input_offsets"),
        (lambda: gl.BoltzmannMachine(PAIR, offset=np.inf), "offset must be finite"),
        (lambda: gl.BoltzmannMachine(PAIR, units="ising"), "'binary' or 'spin'"),
        (lambda: gl.BoltzmannMachine(PAIR, labels=["a", "a"]), "distinct"),
        (lambda: gl.BoltzmannMachine(PAIR, labels=["a"]), "1 labels"),
        (lambda: gl.BoltzmannMachine(PAIR).energy([1, -1]), r"states\[1\] is -1.* 0 or 1"),
        (lambda: gl.BoltzmannMachine(PAIR).energy([257, 0]), "is 257"),
        (lambda: gl.BoltzmannMachine(PAIR).energy([1, 0, 1]), "has shape"),
        (lambda: gl.lattice(3).energy([1, 0, 1]), "-1 or 1"),
        (lambda: gl.lattice((4, -1)), "at least 0"),
        (lambda: gl.lattice((10**6, 10**6)), "at most"),
        (lambda: gl.lattice(4, np.nan), "coupling must be finite"),
        (lambda: gl.lattice(4, disorder="uniform"), "disorder must be"),
        (lambda: gl.lattice(4, field=[1, 2]), "field must be"),
        (lambda: gl.hopfield([[1, 0, -1]]), r"patterns\[0, 1\] is 0"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(ValueError, match=message):
        call()


@pytest.mark.parametrize("periodic", [True, False])
@pytest.mark.parametrize("shape", [(1,), (2,), (5,), (3, 4), (2, 1, 3), (3, 3, 2, 4)])
def test_a_lattice_couples_exactly_the_neighbours(shape, periodic):
    field = np.random.default_rng(0).normal(size=shape)
    model = gl.lattice(shape, -0.5, field=field, periodic=periodic)
    points = np.array(list(np.ndindex(shape)))
    steps = np.abs(points[:, None] - points)
    distance = (np.minimum(steps, shape - steps) if periodic else steps).sum(axis=2)
    np.testing.assert_array_equal(model.couplings.toarray(), -0.5 * (distance == 1))
    np.testing.assert_array_equal(model.biases, field.ravel())


def test_disorder():
    bimodal = gl.lattice((50, 50), 2.0, disorder="bimodal", seed=0).couplings.data
    assert set(bimodal) == {-2, 2}
    assert abs(bimodal.mean()) < 0.1
    gaussian, again = (gl.lattice((50, 50), 2.0, disorder="gaussian", seed=0) for _ in range(2))
    assert gaussian.couplings.data.std() == pytest.approx(2, rel=0.04)
    np.testing.assert_array_equal(gaussian.couplings.data, again.couplings.data)


def test_sherrington_kirkpatrick_has_its_high_temperature_energy():
    model = gl.sherrington_kirkpatrick(400, seed=0)
    run = gl.sample(model, 100, beta=0.5, seed=0)
    assert run.energy.mean() / 400 == pytest.approx(-0.5 / 2, rel=0.03)


def test_a_hopfield_network_recalls_its_patterns():
    random = np.random.default_rng(0)
    patterns = random.choice([-1, 1], (4, 200))
    model = gl.hopfield(patterns)
    assert model.couplings[0, 1] == patterns[:, 0] @ patterns[:, 1] / 200
    np.testing.assert_array_equal(gl.hopfield(patterns > 0).couplings, model.couplings)
    noisy = patterns * random.choice([-1, 1], patterns.shape, p=[0.2, 0.8])
    run = gl.sample(model, 1, chains=4, beta=20, warmup=5, initial=noisy, seed=0)
    np.testing.assert_array_equal(run.final, patterns)


def test_memory_follows_the_edges_and_chains_and_not_the_draws():
    gl.sample(gl.lattice(4), 1, warmup=0, keep="moments")  # compiles
    tracemalloc.start()
    model = gl.lattice((500, 500), disorder="gaussian", seed=0).with_units("binary")
    run = gl.sample(model, 100, warmup=0, keep="moments", seed=0)
    assert run.correlations.nnz == 1_000_000
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 200 * 500_000 + 4 * 250_000 * 64  # the states alone would take 1.6 GB
