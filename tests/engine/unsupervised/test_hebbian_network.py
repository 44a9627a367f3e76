import numpy as np
import pytest
import scipy.sparse
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_digits, load_iris, load_wine

import glauber as gl
from tests.reference.unsupervised import hebbian

IRIS = load_iris().data


def network(*args, **options):
    return gl.HebbianNetwork(*args, random_state=0, **options)


def axes_of(X, count):
    return np.linalg.svd(X - X.mean(axis=0), full_matrices=False)[2][:count]


def cosines(weights, axes):
    return np.abs((weights * axes).sum(axis=1)) / np.linalg.norm(weights, axis=1)


def eyes(count):
    """Each sample comes again with the eyes swapped, so that chance favours neither."""
    X = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], count // 2)
    return np.concatenate([X, X[:, ::-1]])


@pytest.mark.parametrize("width", [3, 37])
@pytest.mark.parametrize("extra", ["plain", "bounds", "lateral"])
@pytest.mark.parametrize("rule", ["hebb", "covariance", "oja", "sanger", "bcm", "subtractive"])
def test_a_numeric_rate_is_the_textbook_rule(rule, extra, width):
    random, count = np.random.default_rng(0), 3 if rule == "sanger" else 19
    X, start = random.normal(0.3, 1, (150, width)), random.uniform(0.1, 0.2, (count, width))
    options = {"bounds": (0.05, 0.22)} if extra == "bounds" or rule == "subtractive" else {}
    if extra == "lateral" and rule != "sanger":
        options["lateral"] = np.eye(count) + random.normal(0, 0.1, (count, count))
    model = network(count, rule, learning_rate=2e-3, epochs=2, shuffle=False, window=20, **options)
    mean = X.mean(axis=0) * (rule in ("covariance", "oja", "sanger"))
    wanted = hebbian(rule, np.r_[X, X], start, 2e-3, mean, window=20, **options)
    assert_allclose(model.fit(X, components_init=start).components_, wanted, atol=1e-10)
    outputs = (X - mean) @ (options.get("lateral", np.eye(count)) @ wanted).T
    assert_allclose(model.transform(X), outputs, atol=1e-8)


@pytest.mark.parametrize("rule", ["sanger", "bcm"])
def test_a_stream_in_pieces_is_one_pass(rule):
    options = {"learning_rate": 1e-4, "shuffle": False, "center": False}
    start = network(2, rule, epochs=0, **options).fit(IRIS)
    wanted = hebbian(rule, IRIS, start.components_, 1e-4)
    for piece in np.split(IRIS, [1, 8, 100]):
        start.partial_fit(piece)
    assert_allclose(start.components_, wanted, rtol=1e-11)


@pytest.mark.parametrize(
    ("X", "count"),
    [
        (IRIS, 4),
        (load_wine().data, 13),  # whose variances span seven decades
        (load_breast_cancer().data, 30),  # twelve
        (load_breast_cancer().data, 12),
        (load_digits().data.astype(np.uint8), 8),
        (IRIS * 1e-80, 3),
        ((IRIS + 1e4).astype(np.float32), 3),
    ],
)
def test_oja_and_sanger_reach_the_principal_components(X, count):
    axes = axes_of(X.astype(float), count)
    found = network(count, "sanger").fit(X).components_
    assert cosines(found, axes).min() > 0.999
    assert_allclose(found @ found.T, np.eye(count), atol=1e-12)
    assert cosines(network().fit(X).components_, axes[:1]) > 0.999


@pytest.mark.parametrize("size", [1, 500])
def test_a_stream_reaches_them_too(size):
    random = np.random.default_rng(0)
    X = 5 + random.normal(size=(3000 if size == 1 else 50_000, 6)) * [8, 4, 2, 1, 1, 1]
    model = network(2, "sanger")
    for first in range(0, len(X), size):
        model.partial_fit(X[first : first + size])
    assert cosines(model.components_, np.eye(6)[:2]).min() > 0.99
    assert_allclose(model.mean_, X.mean(axis=0))


@pytest.mark.parametrize("start", [np.eye(64)[:3], np.zeros((3, 64))], ids=["blank pixel", "zeros"])
def test_a_start_that_sees_nothing_is_left_behind(start):
    X = load_digits().data
    model, axes = network(3, "sanger").fit(X, components_init=start), axes_of(X, 3)
    assert cosines(model.components_, axes).min() > 0.999
    projected = model.mean_ + (X - model.mean_) @ axes.T @ axes
    assert_allclose(model.inverse_transform(model.transform(X)), projected, atol=0.3)


def test_bcm_comes_to_rest_on_real_data_or_says_that_it_runs_away():
    outputs = network(2, "bcm").fit(IRIS).transform(IRIS)
    assert_allclose((outputs**3).mean(axis=0), (outputs**2).mean(axis=0) ** 2, rtol=0.05)
    with pytest.raises(gl.ConvergenceError, match="longer window"):  # it chases one rare pixel
        network(2, "bcm", epochs=4000).fit(load_digits().data)


def test_outputs_past_the_rank_see_nothing():
    X = np.column_stack([IRIS[:, :2], IRIS[:, :2].sum(axis=1), np.ones(150)])
    variances = network(4, "sanger").fit(X).transform(X).var(axis=0)
    assert_allclose(variances, np.linalg.eigvalsh(np.cov(X.T, bias=True))[::-1], 1e-3, 1e-9)


@pytest.mark.parametrize(("rate", "few", "more"), [("auto", "auto", "auto"), (1e-4, 3, 9)])
def test_a_mean_misleads_the_hebb_rule_and_not_the_covariance_rule(rate, few, more):
    X = eyes(2000) * [2, -2] + 2.5  # the principal axis is at right angles to the mean
    plain = network(1, "hebb", learning_rate=rate, epochs=few).fit(X)
    centred = network(1, "covariance", learning_rate=rate, epochs=more).fit(X)
    assert cosines(plain.components_, [0.5**0.5, 0.5**0.5]) > 0.99
    assert cosines(centred.components_, [0.5**0.5, -(0.5**0.5)]) > 0.99


def test_subtractive_normalisation_lets_one_eye_win_where_the_hebb_rule_keeps_both():
    assert_allclose(network(5, "hebb", bounds=(0, 1)).fit(eyes(2000)).components_, 1, atol=0.01)
    weights = network(20, "subtractive").fit(eyes(2000)).components_
    assert_allclose(weights.sum(axis=1), 1, atol=1e-10)
    assert weights.max(axis=1).min() > 0.99
    assert 3 < (weights[:, 0] > 0.5).sum() < 17


@pytest.mark.parametrize("rate", ["auto", 1e-3, 1e3])
def test_the_sum_is_kept_at_the_bounds(rate):
    start = np.random.default_rng(0).random((3, 64))
    model = network(3, "subtractive", learning_rate=rate, epochs=2)
    weights = model.fit(load_digits().data, components_init=start).components_
    assert_allclose(weights.sum(axis=1), start.sum(axis=1), rtol=1e-8)
    assert (weights.min(), weights.max()) == (0, 1)


@pytest.mark.long
def test_the_ring_forms_stripes_at_the_predicted_frequency():
    gaps = np.abs(np.subtract.outer(*[np.arange(512) * 10 / 512] * 2))
    squares = (np.minimum(gaps, 10 - gaps) / 0.066) ** 2
    lateral = np.exp(-squares / 2) - np.exp(-squares / 18) / 9
    assert np.fft.rfft(lateral[0]).real.argmax() == 13
    model, spectrum = network(512, "subtractive", lateral=scipy.sparse.csr_array(lateral)), 0
    for seed in range(4):
        dominance = model.set_params(random_state=seed).fit(eyes(2000)).components_ @ [1, -1]
        assert np.mean(np.abs(dominance) > 0.9) > 0.9
        assert 10 <= (dominance * np.roll(dominance, 1) < 0).sum() / 2 <= 16
        spectrum += np.abs(np.fft.rfft(dominance)) ** 2
    assert 11 <= spectrum.argmax() <= 15


def test_bcm_answers_one_pattern_as_strongly_as_theory_says():
    patterns = np.eye(5) + 0.2
    model = network(4, "bcm").fit(patterns)
    outputs = np.sort(model.transform(patterns), axis=0)
    assert_allclose(outputs, np.outer([0, 0, 0, 0, 5], np.ones(4)), atol=0.15)
    assert_allclose(model.thresholds_, 5, atol=0.3)


@pytest.mark.parametrize(
    ("rule", "rate", "cure"),
    [("hebb", 1e-5, "set bounds"), ("covariance", 1e-3, "set bounds")]
    + [(rule, 1.0, "too high") for rule in ("oja", "sanger", "bcm")],
)
def test_unbounded_growth_raises_and_leaves_the_weights(rule, rate, cure):
    model = network(2, rule, learning_rate=1e-9, epochs=1).fit(IRIS)
    before = model.components_.copy()
    with pytest.raises(gl.ConvergenceError, match=cure):
        model.set_params(learning_rate=rate, epochs="auto").fit(IRIS)
    assert_allclose(model.components_, before, rtol=0)


def test_growth_over_many_calls_raises_too():
    model = network(1, "hebb", learning_rate=1e-4)
    with pytest.raises(gl.ConvergenceError):
        [model.partial_fit(IRIS) for _ in range(30)]
    assert 1e5 < np.abs(model.components_).max() < 1e6


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rule": "ojas"}, "rule must be"),
        ({"rule": "sanger", "n_components": 5}, "n_features=4"),
        ({"rule": "sanger", "lateral": [[1]]}, "lateral must be None"),
        ({"lateral": np.eye(2)}, r"shape \(1, 1\)"),
        ({"lateral": scipy.sparse.csr_array([[np.nan]])}, "must be finite"),
        ({"bounds": (1, 0)}, "low < high"),
        ({"window": 0}, "window"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        network(**options).fit(IRIS)
