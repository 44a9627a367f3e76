"""Streams with an automatic rate, whose units change as they go."""

import numpy as np
import pytest
from sklearn.datasets import load_digits
from sklearn.metrics import log_loss

import glauber as gl
from tests.learning_cases import FORMS, TEACHER, assert_weights, badly_scaled, separable, taught


def streamed(model, X, y, batch=1, weights=None, **options):
    for first in range(0, len(y), batch):
        some = slice(first, first + batch)
        given = {} if weights is None else {"sample_weight": weights[some]}
        model.partial_fit(X[some], y[some], **given, **options)
    return model


@pytest.mark.parametrize(("width", "batch"), [(5, 1), (5, 500), (200, 50)])
def test_raw_samples_for_a_regressor(width, batch):
    random = np.random.default_rng(0)
    X = random.normal(size=(max(2000, 40 * width), width))
    y, X = 1e6 + X @ random.normal(size=width), badly_scaled(X)
    assert streamed(gl.DeltaRegressor(), X, y, batch).score(X, y) > 0.995


@pytest.mark.parametrize("batch", [1, 7])
@pytest.mark.parametrize("model", [gl.LinearClassifier, gl.Perceptron, gl.MLPClassifier])
def test_raw_samples_for_a_classifier(model, batch):
    X, y = separable(3000, 10, gap=0.2)
    X, y = badly_scaled(X), np.array(["no", "yes"])[y]
    assert streamed(model(random_state=0), X, y, batch, classes=["no", "yes"]).score(X, y) > 0.99


@pytest.mark.parametrize(("count", "shift"), [(1, 1000), (200, 10), (2000, 10), (2000, 1e4)])
def test_samples_that_agree_with_a_model_leave_it_alone(count, shift):
    X, _ = taught(3000)
    model = gl.DeltaRegressor().fit(X, X @ TEACHER)
    model.partial_fit(X[:count] + shift, (X[:count] + shift) @ TEACHER)
    np.testing.assert_allclose(model.coef_, TEACHER, 1e-6)


def test_an_input_that_keeps_growing():
    time = np.arange(3000.0)
    model = streamed(gl.DeltaRegressor(), time[:, None], 2 * time + 1)
    assert model.coef_ == pytest.approx(2, rel=0.01)


@pytest.mark.parametrize("batch", [1, 100])
@pytest.mark.parametrize("model", [gl.DeltaRegressor, gl.LinearClassifier, gl.MLPClassifier])
def test_learning_goes_on_after_an_outlier(model, batch):
    X, y = taught(4000)
    X[130], y[130] = 99_999, 99_999 * TEACHER.sum()
    y[:200] *= -1  # so that there is much to learn afterwards
    y, options = (y, {}) if model is gl.DeltaRegressor else (y > 0, {"classes": [False, True]})
    assert streamed(model(random_state=0), X, y, batch, **options).score(X[200:], y[200:]) > 0.95


def test_inputs_that_are_tiny_until_they_are_not():
    s = np.random.default_rng(0).uniform(-10, 10, (4000, 1))
    X, y = gl.TuningCurves(np.linspace(-10, 10, 41), 0.4).fit_transform(s), np.sin(s[:, 0])
    assert streamed(gl.DeltaRegressor(), X, y).score(X, y) > 0.99
    assert streamed(gl.LinearClassifier(), X, y > 0, classes=[False, True]).score(X, y > 0) > 0.95


@pytest.mark.parametrize("slight", [1e-6, 0])
def test_weights_count_across_calls(slight):
    X, y = taught(2000)
    wrong = np.arange(2000) % 2 == 0
    model = streamed(gl.DeltaRegressor(), X, np.where(wrong, -y, y), 1, np.where(wrong, slight, 1))
    assert model.score(X, y) > 0.99


@pytest.mark.parametrize("loss", ["logistic", "squared"])
def test_a_stream_after_a_fit_keeps_the_probabilities(loss):
    X, y = load_digits(return_X_y=True)
    model = gl.LinearClassifier(loss=loss, random_state=0).fit(X, y)
    before = log_loss(y, model.predict_proba(X))
    for some in slice(1), slice(None):
        model.partial_fit(X[some], y[some])
        assert log_loss(y, model.predict_proba(X)) == pytest.approx(before, rel=0.1)


def test_a_fixed_rate_recovers_from_an_outlier_in_pieces_too():
    X, y = taught(500)
    X[200] *= 30
    whole = gl.DeltaRegressor(0.05, 1, False).fit(X, y)
    np.testing.assert_allclose(streamed(gl.DeltaRegressor(0.05), X, y).coef_, whole.coef_)


def test_a_sparse_stream_whose_mean_passes_through_zero():
    X = np.array([[1.0], [3], [-4], [2], [-2], [5]])
    dense, sparse = (
        streamed(gl.DeltaRegressor(), rows, 2 * X[:, 0]) for rows in (X, FORMS["csr"](X))
    )
    assert_weights(sparse, dense.coef_, dense.intercept_)
