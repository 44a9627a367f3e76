"""The regressors' defaults, the bases, and the sine experiment."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import PolynomialFeatures

import glauber as gl
from tests.learning_cases import (
    CANCER,
    CENTERS,
    FORMS,
    assert_weights,
    badly_scaled,
    small_integers,
    taught,
)
from tests.reference import learning as reference

GRID = np.linspace(-10, 10, 20_001)[:, None]


def sine_error(model, points=GRID):
    return np.sqrt(np.mean((model.predict(points) - np.sin(points[:, 0])) ** 2))


def on_curves(*arguments, centers=CENTERS, **options):
    return gl.DeltaRegressor(
        *arguments, fit_intercept=False, basis=gl.TuningCurves(centers), **options
    )


def test_the_sine_experiment():
    curves, errors = gl.TuningCurves(CENTERS).fit_transform(GRID[::10]), []
    for seed in range(200):
        random = np.random.default_rng(seed)
        start, s = random.uniform(-1, 1, 11), random.uniform(-10, 10, 10_000)
        fits = [
            on_curves(0.5, 1, False).fit(s[:n, None], np.sin(s[:n]), start)
            for n in (20, 100, 10_000)
        ]
        weights = np.array([start, *(fit.coef_ for fit in fits)])
        errors.append(np.sqrt(np.mean((weights @ curves.T - np.sin(GRID[::10, 0])) ** 2, axis=1)))
    np.testing.assert_allclose(
        np.median(errors, axis=0), [0.879926, 0.508402, 0.157348, 0.123449], 1e-3
    )


@pytest.mark.parametrize(("count", "floor"), [(11, 0.109475), (21, 0.006924)])
def test_the_defaults_reach_the_least_squares_floor(count, floor):
    model = on_curves(centers=np.linspace(-10, 10, count), random_state=0).fit(
        GRID, np.sin(GRID[:, 0])
    )
    assert sine_error(model) == pytest.approx(floor, rel=2e-3)


def test_outside_the_range_only_periodic_curves_hold():
    model = on_curves(random_state=0).fit(GRID, np.sin(GRID[:, 0]))
    np.testing.assert_allclose(
        model.predict([[11], [13], [20]]), [-0.347528, -0.006609, -1.14825e-22], 0.02
    )
    ring = gl.TuningCurves(
        np.arange(11) * 2 * np.pi / 11, np.sqrt(0.5), period=2 * np.pi
    )  # kappa is 2
    model = gl.DeltaRegressor(fit_intercept=False, basis=ring, random_state=0).fit(
        GRID, np.sin(GRID[:, 0])
    )
    assert sine_error(model, GRID + 1010) == pytest.approx(1.359e-7, rel=0.05)


def test_the_hebbian_rule():
    model = gl.HebbRegressor(basis=gl.TuningCurves(CENTERS)).fit(GRID, np.sin(GRID[:, 0]))
    assert model.alpha_ == pytest.approx(0.069853, rel=1e-3)
    assert sine_error(model) == pytest.approx(0.241940, rel=1e-3)
    model.set_params(alpha=0.75, l2=0.25).fit(GRID, np.sin(GRID[:, 0]))
    assert sine_error(model) == pytest.approx(0.648639, rel=1e-3)


def test_the_hebbian_rule_is_exact_on_a_fourier_basis():
    s = np.arange(64)[:, None] / 8
    y = np.hstack([3 + np.sin(np.pi * s / 2), np.cos(np.pi * s / 4)])
    model = gl.HebbRegressor(basis=gl.FourierBasis(3, 8)).fit(s, y)
    np.testing.assert_allclose(model.predict(s + 800), y, atol=1e-12)
    np.testing.assert_allclose(model.alpha_, 0.5)


def test_a_duplicated_basis_keeps_what_the_samples_cannot_see():
    start = np.random.default_rng(0).uniform(-1, 1, 22)
    for rule in (), (0.25, 2):
        model = on_curves(*rule, centers=np.tile(CENTERS, 2), random_state=0).fit(
            GRID, np.sin(GRID[:, 0]), start
        )
        np.testing.assert_allclose(
            model.coef_[:11] - model.coef_[11:], start[:11] - start[11:], atol=1e-9
        )
        assert sine_error(model) < 0.14


def test_an_overcomplete_basis_with_a_penalty():
    errors = []
    for seed in range(60):
        random = np.random.default_rng(seed)
        s = random.uniform(-10, 10, (50, 1))
        model = on_curves(centers=np.linspace(-10, 10, 41), l2=0.01 / 50, random_state=0)
        errors.append(
            sine_error(model.fit(s, np.sin(s[:, 0]) + 0.1 * random.normal(size=50)), GRID[::20])
        )
    assert np.median(errors) == pytest.approx(0.076, abs=0.008)


@pytest.mark.parametrize("form", ["float64", "float32", "csr"])
@pytest.mark.parametrize("epochs", ["auto", 20])
def test_the_raw_breast_cancer_data(form, epochs):
    X, y = CANCER
    model = gl.DeltaRegressor(epochs=epochs, random_state=0).fit(FORMS[form](X), y)
    assert model.score(X, y) > LinearRegression().fit(X, y).score(X, y) - 0.01


@pytest.mark.parametrize("width", [8, 1100])
def test_defaults_are_blind_to_scale_and_offset(width):
    random = np.random.default_rng(0)
    X = random.normal(size=(3 * width, width))
    y = (X @ random.normal(size=(width, 2)) + 1e3) * [1e-8, 1e8]
    model = gl.DeltaRegressor(random_state=0).fit(badly_scaled(X), y)
    assert model.score(badly_scaled(X), y) > 1 - 1e-9


def test_defaults_cope_where_the_rule_alone_stalls():
    basis, y = PolynomialFeatures(11), np.sin(GRID[:, 0])
    best = np.polynomial.Polynomial.fit(GRID[:, 0], y, 11)(GRID[:, 0])
    for model in gl.DeltaRegressor(basis=basis), make_pipeline(basis, gl.DeltaRegressor()):
        np.testing.assert_allclose(model.fit(GRID, y).predict(GRID), best, atol=1e-4)


def test_very_sparse_rows_beside_a_column_with_a_huge_mean():
    random = np.random.default_rng(0)
    X = random.normal(size=(3000, 60)) * (random.random((3000, 60)) < 0.02)
    X[:, 0], X[:, 1] = 1e5 + random.normal(size=3000), 7
    y = X @ random.normal(size=60)
    model = gl.DeltaRegressor(random_state=0).fit(
        FORMS["csr"](X), y, sample_weight=random.random(3000)
    )
    np.testing.assert_allclose(model.predict(X), y, 0, 1e-6)


@pytest.mark.parametrize("form", ["float64", "csr"])
@pytest.mark.parametrize("epochs", ["auto", 300])
def test_the_penalty_is_ridge_regression_on_the_raw_weights(form, epochs):
    random = np.random.default_rng(0)
    X, weights = small_integers(400, 6) * [0.01, 0.1, 1, 1, 10, 100], 5 * random.random(400)
    y = (X / X.std(axis=0)).sum(axis=1) + random.normal(size=400)
    model = gl.DeltaRegressor(epochs=epochs, l2=0.2, random_state=0).fit(
        FORMS[form](X), y, sample_weight=weights
    )
    ridge = Ridge(0.2 * weights.sum()).fit(X, y, weights)
    np.testing.assert_allclose(model.predict(X), ridge.predict(X), atol=0.15)


@pytest.mark.parametrize(
    ("curves", "count", "noise", "median"),
    [(11, 20, 0, 0.3), (21, 20, 0.1, 0.3), (41, 50, 0.1, 0.12)],
)
def test_few_samples_give_a_tame_fit(curves, count, noise, median):
    errors = []
    for seed in range(30):
        random = np.random.default_rng(seed)
        s, model = (
            random.uniform(-10, 10, (count, 1)),
            on_curves(centers=np.linspace(-10, 10, curves), random_state=0),
        )
        errors.append(
            sine_error(
                model.fit(s, np.sin(s[:, 0]) + noise * random.normal(size=count)), GRID[::20]
            )
        )
    assert np.median(errors) < median
    assert max(errors) < 2


def test_smooth_spectra_of_many_inputs():
    random = np.random.default_rng(0)
    X = random.normal(size=(1300, 1030)).cumsum(axis=1).cumsum(axis=1)
    y = X[:, 500] - X[:, 490] + random.normal(size=1300)
    assert np.std(gl.DeltaRegressor(random_state=0).fit(X, y).predict(X) - y) < 1.05


@pytest.mark.parametrize("columns", [slice(1), slice(None)])
def test_an_outlier_is_fitted_as_least_squares_fits_it(columns):
    X, y = taught(1000)
    X[0, columns] = 99_999
    model, exact = gl.DeltaRegressor(random_state=0).fit(X, y), LinearRegression().fit(X, y)
    assert model.score(X, y) > exact.score(X, y) - 0.01


def test_a_numeric_rate_runs_until_the_error_settles():
    X = small_integers(100, 4)
    model = gl.DeltaRegressor(1e-4, random_state=0).fit(X, X @ [1, 2, 3, 4] + 5)
    assert_weights(model, [1, 2, 3, 4], 5, 1e-5)
    with pytest.warns(UserWarning, match="still falling"):
        gl.DeltaRegressor(1e-10).fit(X, X @ [1, 2, 3, 4])


def test_tuning_curves():
    random = np.random.default_rng(0)
    for inputs, count in (1, 1), (1, 11), (2, 8), (3, 19):
        points = 5 * random.normal(size=(33, inputs))
        centers = random.normal(size=(count, inputs))
        width = 0.5 + random.random(inputs)
        found = gl.TuningCurves(centers, width).fit_transform(points)
        np.testing.assert_allclose(
            found, reference.tuning_curves(points, centers, width), 1e-12, 1e-300
        )
    each = [reference.tuning_curves(points[:, [k]], CENTERS, 2) for k in range(3)]
    np.testing.assert_allclose(
        gl.TuningCurves(CENTERS, 2).fit_transform(points), np.hstack(each), 1e-12
    )
    assert gl.TuningCurves([0]).fit_transform([[1e200], [0]]).tolist() == [[0], [1]]


def test_one_periodic_input_beside_a_plain_one():
    points, kappa = np.array([[350.0, 1], [-10, 1], [170, 3]]), (360 / (2 * np.pi * 30)) ** 2
    found = gl.TuningCurves([[10, 2]], [30, 2], period=[360, None]).fit_transform(points)
    turn = kappa * (np.cos(np.radians(points[:, 0] - 10)) - 1)
    np.testing.assert_allclose(found[:, 0], np.exp(turn - (points[:, 1] - 2) ** 2 / 8))


def test_harmonics():
    points = np.random.default_rng(0).normal(size=(9, 2))
    angles = 2 * np.pi * (points / [3, 5])[:, :, None] * np.arange(1, 41)
    waves = np.stack([np.cos(angles), np.sin(angles)], axis=3).reshape(9, -1)
    basis = gl.FourierBasis(40, [3, 5])
    np.testing.assert_allclose(
        basis.fit_transform(points), np.insert(waves, 0, 0.5**0.5, 1), atol=1e-12
    )
    assert len(basis.get_feature_names_out()) == 161
