"""What `sample` returns, and what it refuses."""

import pickle

import numpy as np
import pytest
import scipy.sparse
from hypothesis import given
from hypothesis import strategies as st

import glauber as gl
from glauber.engine.sampling.plan import Method, flip_rate, make_plan
from glauber.engine.sampling.target import Target
from tests.cases import random_model
from tests.engine.test_models import models
from tests.reference import boltzmann


@given(
    models,
    st.sampled_from([1, 2, 3, 17, 32, 33, 70]),
    st.sampled_from([1, 5, 41]),
    st.sampled_from(["sweep", "random"]),
    st.sampled_from([("states",), ("states", "moments")]),
)
def test_everything_recorded_describes_the_states(model, chains, draws, order, keep):
    n, inputs = model.n_units, None
    if model.input_weights is not None:
        inputs = np.random.default_rng(0).normal(size=(chains, model.input_weights.shape[1]))
    run = gl.sample(
        model, draws, chains=chains, warmup=1, order=order, inputs=inputs, keep=keep, seed=0
    )

    assert (run.states.shape, run.states.dtype) == ((chains, draws, n), np.int8)
    assert np.isin(run.states, boltzmann.values(model)).all()
    np.testing.assert_array_equal(run.final, run.states[:, -1])
    states = run.states.reshape(chains * draws, n).astype(float)
    energy = boltzmann.energy(model, states, None if inputs is None else inputs.repeat(draws, 0))
    np.testing.assert_allclose(run.energy, energy.reshape(chains, draws), rtol=0, atol=1e-11)
    np.testing.assert_array_equal(run.magnetization, run.states.sum(axis=2) / max(n, 1))
    np.testing.assert_array_equal(run.means, states.mean(axis=0))
    products = states.T @ states / len(states)
    if scipy.sparse.issparse(model.couplings):
        assert run.correlations.nnz == model.couplings.nnz
        on_edges = products * (model.couplings.toarray() != 0)
        np.testing.assert_array_equal(run.correlations.toarray(), on_edges)
    else:
        np.testing.assert_array_equal(run.correlations, products)


def test_what_is_kept_changes_no_draw_and_what_is_not_says_so():
    model = random_model(9)
    states, moments, neither = (
        gl.sample(model, 50, keep=k, seed=0) for k in ("states", "moments", ())
    )
    np.testing.assert_array_equal(moments.correlations, states.correlations)
    np.testing.assert_array_equal(neither.energy, states.energy)
    with pytest.raises(AttributeError, match=r'keep=\("states",\)'):
        _ = moments.states
    with pytest.raises(AttributeError, match=r'keep=\("moments",\)'):
        _ = neither.means


def test_a_feed_forward_network_follows_its_sigmoid():
    model = gl.BoltzmannMachine(None, [0.5, -1], input_weights=[[1.0], [2.0]])
    inputs = np.array([[-1.0], [0.0], [2.0]])
    run = gl.sample(model, 40_000, chains=3, beta=0.5, inputs=inputs, seed=0)
    expected = 1 / (1 + np.exp(-0.5 * (model.biases + inputs * [1, 2])))
    np.testing.assert_allclose(run.states.mean(axis=1), expected, atol=0.01)


def test_chains_start_from_initial_which_is_left_alone(kernel):
    initial = np.repeat(np.int8([[1], [-1], [-1], [1], [-1]]), 36, axis=1)
    before = initial.copy()
    options = {"chains": 5, "beta": 50, "warmup": 0, "clamp": {7: 1}, "seed": 0}
    run = kernel.sample(gl.lattice((6, 6)), 2, initial=initial, **options)
    np.testing.assert_array_equal(initial, before)
    before[:, 7] = 1
    np.testing.assert_array_equal(run.states[:, 0], before)


def test_a_clamp_holds_against_any_input(kernel):
    model = gl.lattice(5, 1e12, field=1e15)
    run = kernel.sample(model, 2000, warmup=30, clamp={2: -1}, seed=0)
    np.testing.assert_array_equal(run.means, [1, 1, -1, 1, 1])


@pytest.mark.parametrize("scale", [1e-200, 1e-6, 1e6, 1e200])
def test_only_beta_times_the_weights_matters(scale):
    model = random_model(8)
    scaled = gl.BoltzmannMachine(model.couplings * scale, model.biases * scale, units="spin")
    run, expected = gl.sample(scaled, beta=1 / scale, seed=0), gl.sample(model, seed=0)
    np.testing.assert_array_equal(run.states, expected.states)
    error = expected.summary()["energy"]["mcse"]
    assert run.summary()["energy"]["mcse"] / scale == pytest.approx(error)


@pytest.mark.parametrize("order", ["sweep", "random"])
@pytest.mark.parametrize("couplings", [None, np.zeros, scipy.sparse.csr_array])
@pytest.mark.parametrize("n", [0, 1])
def test_empty_and_one_unit_models(n, couplings, order):
    model = gl.BoltzmannMachine(couplings and couplings((n, n)), np.ones(n), offset=2)
    run = gl.sample(model, order=order, seed=0)
    on = n / (1 + np.exp(-1))
    assert run.states.shape == (64, 1000, n)
    assert run.summary()["energy"]["mean"] == pytest.approx(2 - on, abs=0.01)
    assert run.means.sum() == pytest.approx(on, abs=0.01)


def test_no_draws_gives_just_the_final_states():
    run = gl.sample(gl.lattice(5, field=50), 0, chains=2, warmup=1)
    assert run.energy.shape == (2, 0)
    assert (run.final == 1).all()


@pytest.mark.parametrize(
    ("model", "chains", "beta", "method"),
    [
        (lambda: gl.lattice((8, 8, 8), disorder="gaussian", seed=0), 64, 1, Method.ACROSS_CHAINS),
        (lambda: gl.lattice((90, 90, 90), disorder="gaussian", seed=0), 1, 1, Method.ACROSS_UNITS),
        (lambda: gl.sherrington_kirkpatrick(100, seed=0), 64, 1, Method.ACROSS_CHAINS),
        (lambda: gl.sherrington_kirkpatrick(100, seed=0), 1, 1, Method.RUNNING),
        (lambda: gl.sherrington_kirkpatrick(1000, seed=0), 64, 3, Method.RUNNING),
    ],
)
def test_the_library_picks_the_kernel(model, chains, beta, method):
    target = Target.checked(model(), beta, None, None, chains)
    assert make_plan(target.graph, chains, "sweep", flip_rate(target)).method is method


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"beta": -1}, ValueError, "beta .* cannot be negative"),
        ({"beta": np.nan}, ValueError, "beta must be finite"),
        ({"beta": np.inf}, ValueError, "beta must be finite"),
        ({"beta": 1e308}, ValueError, "overflows"),
        ({"draws": -1}, ValueError, "draws must be at least 0"),
        ({"draws": 1e3}, TypeError, "draws must be an integer"),
        ({"chains": 0}, ValueError, "chains must be at least 1"),
        ({"thin": 0}, ValueError, "thin must be at least 1"),
        ({"thin": 10**30}, ValueError, "at most"),
        ({"warmup": "long"}, ValueError, "'auto' or a number"),
        ({"warmup": -1}, ValueError, "warmup must be at least 0"),
        ({"order": "parallel"}, ValueError, "order must be 'sweep' or 'random'"),
        ({"moves": "metropolis"}, ValueError, "moves must be"),
        ({"keep": ("energy",)}, ValueError, "'states' or 'moments'"),
        ({"keep": None}, TypeError, "keep must be"),
        ({"seed": -1}, ValueError, "seed must be at least 0"),
        ({"threads": 0}, ValueError, "threads must be at least 1"),
        ({"initial": [1, 0, 1]}, ValueError, r"initial\[1\] is 0, .* spin unit is -1 or 1"),
        ({"initial": [1, np.nan, 1]}, ValueError, r"initial\[1\] is nan"),
        ({"initial": [1, 1]}, ValueError, "initial has shape"),
        ({"initial": np.ones((5, 3))}, ValueError, "each of the 64 chains"),
        ({"clamp": {3: 1}}, ValueError, "clamp names unit 3"),
        ({"clamp": {-1: 1}}, ValueError, "clamp must be at least 0"),
        ({"clamp": {0: 0}}, ValueError, r"clamp\[0\] is 0"),
        ({"clamp": [1]}, TypeError, "clamp must map"),
        ({"inputs": None}, ValueError, "needs inputs of length 2"),
        ({"inputs": [1]}, ValueError, "has 2 inputs"),
        ({"inputs": [1, np.inf]}, ValueError, r"inputs\[1\] is infinite"),
        ({"inputs": [1e308, 1e308]}, ValueError, "overflow"),
        ({"inputs": np.ones((5, 2))}, ValueError, "each of the 64 chains"),
        ({"model": gl.lattice(3)}, ValueError, "no input_weights"),
        ({"model": np.zeros((2, 2))}, TypeError, "must be a BoltzmannMachine"),
        ({"temperature": 1}, TypeError, "temperature"),
        ({"draws": 10**13}, MemoryError, "10,240,000.0 GB.*fewer draws"),
        ({"chains": 10**13}, MemoryError, "fewer chains"),
    ],
)
def test_bad_arguments_are_named(options, error, message):
    with pytest.raises(error, match=message):
        gl.sample(**{"model": random_model(3, inputs=2), "inputs": [0, 1]} | options)


def test_states_that_cannot_fit_are_refused_with_their_size_and_the_way_out():
    with pytest.raises(MemoryError, match=r'6,400.3 GB.*keep=\("moments",\)'):
        gl.sample(gl.lattice(10**6), 10**5)


def test_the_summary_is_arviz_own():
    from arviz_stats.base import array_stats

    run = gl.sample(random_model(6), 200, chains=4, seed=0)
    data = run.to_arviz()
    assert data.posterior["states"].dims == ("chain", "draw", "unit")
    row, energy = run.summary()["energy"], data.posterior["energy"].values
    assert row["mean"] == run.energy.mean()
    assert row["r_hat"] == pytest.approx(array_stats.rhat(energy), rel=1e-3)
    assert row["ess"] == pytest.approx(array_stats.ess(energy))
    assert row["mcse"] == pytest.approx(array_stats.mcse(energy))
    assert f"{row['ess']:,.0f}" in repr(run.summary())


@pytest.mark.parametrize("chains", [1, 8])
def test_the_monte_carlo_error_is_honest(chains):
    model = random_model(6)
    truth = gl.exact(model).mean_energy
    rows = [gl.sample(model, chains=chains, seed=seed).summary()["energy"] for seed in range(100)]
    scores = np.array([(row["mean"] - truth) / row["mcse"] for row in rows])
    assert abs(scores.mean()) < 0.35
    assert 0.75 < scores.std() < 1.3
    assert max(row["r_hat"] for row in rows) < 1.1


def test_chains_with_different_inputs_are_not_said_to_disagree():
    inputs = np.linspace(-2, 2, 16)[:, None]
    run = gl.sample(random_model(6, inputs=1, scale=0.2), chains=16, inputs=inputs, seed=0)
    assert run.summary()["energy"]["r_hat"] < 1.05


@pytest.mark.parametrize("beta", [0.2, 100])
@pytest.mark.parametrize("draws", [1, 5000])
def test_the_plot_shows_the_traces(draws, beta):
    from matplotlib import pyplot

    run = gl.sample(gl.lattice(9, field=3), draws, beta=beta, seed=0)
    figure = run.plot()
    figure.canvas.draw()
    shown, energy = figure.axes[0].lines[0].get_data()
    np.testing.assert_array_equal(energy, run.energy[0, shown])
    edges = figure.axes[1].patches[0].get_data().edges
    assert edges[0] < run.energy.min() <= run.energy.max() < edges[-1]
    pyplot.close(figure)


def test_a_run_can_be_pickled():
    run = gl.sample(random_model(5), 10, keep="moments", seed=0)
    np.testing.assert_array_equal(pickle.loads(pickle.dumps(run)).means, run.means)


def test_names_load_lazily(python):
    python(
        "import sys, glauber as gl\n"
        "assert not {'numpy', 'numba'} & set(sys.modules)\n"
        "gl.sample(gl.lattice(4), 5)\n"
        "assert not {'arviz_stats', 'matplotlib', 'sklearn', 'typer', 'tqdm'} & set(sys.modules)\n"
        "assert all(getattr(gl, name) for name in dir(gl))"
    )
