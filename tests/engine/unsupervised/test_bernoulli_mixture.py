import itertools

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import glauber as gl
from tests.reference.unsupervised import bernoulli_step


def classes(rows=900, width=40, count=3, missing=0.0):
    random = np.random.default_rng(0)
    means = random.choice([0.1, 0.85], (count, width))
    X = 1.0 * (random.random((rows, width)) < means[random.integers(count, size=rows)])
    X[random.random(X.shape) < missing] = np.nan
    return X, means


def fitted(X, **options):
    return gl.BernoulliMixture(3, random_state=0, **options).fit(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("missing", [0, 0.3])
@pytest.mark.parametrize(("width", "count"), [(1, 1), (5, 2), (32, 4), (77, 11)])
def test_each_step_is_the_references(width, count, missing):
    X, random = classes(701, width, count, missing)[0], np.random.default_rng(1)
    weights = random.exponential(size=len(X))
    parameters = np.full(count, 1 / count), random.uniform(0.3, 0.7, (count, width))
    model = gl.BernoulliMixture(count, weights_init=parameters[0], means_init=parameters[1])
    model.set_params(tol=0, max_iter=8).fit(X, sample_weight=weights)
    for reported in model.lower_bounds_:
        objective, *parameters = bernoulli_step(X, *parameters, sample_weight=weights)
        assert reported == pytest.approx(objective, rel=1e-10)
    assert np.diff(model.lower_bounds_).min() > -1e-12
    assert_allclose(model.weights_, parameters[0], rtol=1e-8)
    assert_allclose(model.means_, parameters[1], atol=1e-8)


@pytest.mark.parametrize("missing", [0, 0.4])
def test_planted_classes_are_found_and_counted(missing):
    X, means = classes(3000, missing=missing)
    errors = np.abs(fitted(X).means_[:, None] - means).max(axis=2)
    assert sorted(errors.argmin(axis=1)) == [0, 1, 2]
    assert errors.min(axis=1).max() < 0.06
    bics = [gl.BernoulliMixture(n, random_state=0).fit(X).bic(X) for n in range(1, 6)]
    assert np.argmin(bics) == 2


def test_probabilities_sum_to_one_and_a_gap_is_summed_out():
    model = fitted(classes(width=6)[0])
    states = np.array(list(itertools.product([0.0, 1.0], repeat=6)))
    chances = np.exp(model.score_samples(states))
    assert chances.sum() == pytest.approx(1)
    gapped = np.column_stack([states[::2, :5], np.full(32, np.nan)])
    assert_allclose(np.exp(model.score_samples(gapped)), chances[::2] + chances[1::2])
    assert_allclose(model.predict_proba(np.full((1, 6), np.nan))[0], model.weights_)
    drawn, _ = model.sample(100_000)
    assert_allclose(np.bincount(drawn @ 2 ** np.arange(5, -1, -1)) / 1e5, chances, atol=0.005)
    assert model.aic(states) == pytest.approx(2 * 20 - 2 * np.log(chances).sum())


@pytest.mark.parametrize(
    "form",
    [
        lambda X: X.astype(np.float32),
        lambda X: 2 * X - 1,
        lambda X: X + 1,
        lambda X: X * 255,
        np.asfortranarray,
        lambda X: pd.DataFrame(X).astype("Int8"),
        lambda X: pd.DataFrame(X).astype("boolean"),
    ],
)
@pytest.mark.parametrize("missing", [0, 0.2])
def test_any_two_values_in_any_form_give_one_model(form, missing):
    X, _ = classes(missing=missing)
    plain, other = fitted(X), fitted(form(X))
    assert_array_equal(plain.means_, other.means_)
    assert_array_equal(plain.predict_proba(X), other.predict_proba(form(X)))


def test_samples_are_coded_as_the_data_was():
    assert set(fitted(classes()[0] * 2 - 1).sample(20)[0].ravel()) == {-1, 1}
    assert set(fitted(classes()[0] * 255, binarize=127).sample(20)[0].ravel()) == {0, 255}


def test_the_defaults_reach_the_maximum_where_classes_overlap():
    random, means = (
        np.random.default_rng(1),
        np.array([[0.8] * 8, [0.8] * 4 + [0.3] * 4, [0.3] * 8]),
    )
    X = random.random((5000, 8)) < means[random.choice(3, 5000, p=[0.15, 0.15, 0.7])]
    assert_allclose(np.sort(fitted(X).weights_), [0.15, 0.15, 0.7], atol=0.03)


def test_other_values_need_a_threshold():
    X, _ = classes()
    grey = X * 200 + np.random.default_rng(0).integers(50, size=X.shape)
    assert_array_equal(fitted(grey.astype(np.uint8), binarize=100).means_, fitted(X).means_)
    with pytest.warns(UserWarning, match="up to 124.5"):
        assert_array_equal(fitted(grey).means_, fitted(X).means_)
    with pytest.warns(UserWarning, match="from 1 to 2, and those up to 0.5"):
        fitted(X).predict(X + 1)


def test_constant_and_wholly_missing_columns_and_empty_components_are_harmless():
    X = np.repeat([[0, 1, np.nan, 0], [0, 1, np.nan, 1]], 20, axis=0)
    model = gl.BernoulliMixture(5, random_state=0, tol=1e-9).fit(X)
    assert model.score(X) == pytest.approx(np.log(0.5))
    assert_allclose(model.means_[:, 2], 0.5)
    assert model.score([[1, 1, 1, 1]]) == pytest.approx(np.log(1e-10 / 4))


@pytest.mark.parametrize("options", [{}, {"binarize": 0.5}])
def test_infinity_is_refused(options):
    X, _ = classes()
    X[7, 3] = -np.inf
    with pytest.raises(ValueError, match=r"X\[7, 3\] is infinite"):
        fitted(X, **options)
