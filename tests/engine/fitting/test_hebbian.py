"""`partial_fit`: the contrastive Hebbian rule."""

import pickle

import numpy as np
import pytest
from scipy.special import expit

import glauber as gl
from tests.cases import changed
from tests.fitting_cases import distance, draws_of, planted, weights_of, with_gaps


@pytest.mark.parametrize("units", ["binary", "spin"])
@pytest.mark.parametrize("inputs", [0, 2])
@pytest.mark.parametrize("gaps", [0, 0.2])
def test_it_nears_the_planted_model(units, inputs, gaps):
    model = planted(5, units, inputs=inputs, scale=0.3)
    V, U = draws_of(model, 40_000)
    learner, errors = gl.BoltzmannLearner(random_state=0), []
    for part in slice(1000), slice(1000, None):
        learner.partial_fit(with_gaps(V[part], gaps), inputs=None if U is None else U[part])
        errors.append(distance(learner.model_, model))
    assert errors[1] < min(0.08, errors[0] / 2)


def test_one_step_is_the_textbook_one():
    u, rate, steps = np.array([[2.0, -1.0]]), 0.25, []
    for seed in range(100):
        learner = gl.BoltzmannLearner(learning_rate=rate, random_state=seed)
        model = learner.partial_fit([[1, 0, 1]], u).model_
        made = [1, 0, 1] - model.biases / rate
        pairs = np.outer([1, 0, 1], [1, 0, 1]) - np.outer(made, made)
        assert np.array_equal(model.input_weights, np.outer(model.biases, u))
        assert np.array_equal(model.couplings, rate * pairs * (1 - np.eye(3)))
        steps.append(made)
    assert set(np.ravel(steps)) == {0, 1}
    assert np.mean(steps) == pytest.approx(0.5, abs=0.1)


def test_inputs_of_any_size_are_learned_from_the_first_sample_on():
    model = changed(planted(3, inputs=3), couplings=None)
    V, U = draws_of(model, 20_000)
    sizes, learner = np.array([1e-4, 1, 1e4]), gl.BoltzmannLearner(recurrent=False, random_state=0)
    U[0] *= 1e-6
    for part in [*(slice(k, k + 1) for k in range(20)), slice(20, None)]:
        learner.partial_fit(V[part], U[part] * sizes)
    np.testing.assert_allclose(learner.model_.input_weights * sizes, model.input_weights, atol=0.12)


def test_weights_and_penalties_set_the_fixed_point():
    V = np.tile([[1], [0]], (20_000, 1))
    learner = gl.BoltzmannLearner(random_state=0).partial_fit(V, sample_weight=100 + 200 * V[:, 0])
    assert expit(learner.model_.biases[0]) == pytest.approx(0.75, abs=0.02)
    V, _ = draws_of(planted(4, scale=1), 40_000)
    options = {"l2": 0.05, "l1": 0.01, "random_state": 0}
    online = gl.BoltzmannLearner(**options).partial_fit(V).model_
    assert distance(online, gl.BoltzmannLearner(**options).fit(V).model_) < 0.05
    assert distance(online, gl.BoltzmannLearner().fit(V).model_) > 0.2


def test_hidden_units_learn():
    random = np.random.default_rng(0)
    V = (random.random((30_000, 1)) < 0.5) ^ (random.random((30_000, 6)) < 0.2)
    options = {"hidden": 1, "recurrent": False, "random_state": 0}
    best = gl.BoltzmannLearner(**options).fit(V).score(V)
    assert gl.BoltzmannLearner(**options).partial_fit(V).score(V) == pytest.approx(best, abs=0.01)


def test_a_stream_is_the_same_however_it_is_cut_or_stored():
    V, _ = draws_of(planted(5), 300)
    whole = gl.BoltzmannLearner(hidden=2, random_state=0).partial_fit(V)
    cut = gl.BoltzmannLearner(hidden=2, random_state=0)
    for part in np.array_split(V, 7):
        cut = pickle.loads(pickle.dumps(cut.partial_fit(part)))
    assert np.array_equal(weights_of(cut.model_), weights_of(whole.model_))


def test_it_goes_on_from_a_fit_without_spoiling_it():
    V, _ = draws_of(planted(5), 20_000)
    learner = gl.BoltzmannLearner(random_state=0).fit(V)
    before = learner.model_
    assert 0 < distance(learner.partial_fit(V[:500]).model_, before) < 0.02
    with pytest.raises(ValueError, match="cannot change between calls"):
        learner.set_params(recurrent=False).partial_fit(V)


def test_divergence_is_an_error_and_loses_nothing():
    V, _ = draws_of(planted(5), 2000)
    learner = gl.BoltzmannLearner(learning_rate=0.1, random_state=0).partial_fit(V)
    before = pickle.dumps(learner.set_params(l2=100))
    with pytest.raises(gl.ConvergenceError, match="diverged"):
        learner.partial_fit(V)
    assert pickle.dumps(learner) == before
