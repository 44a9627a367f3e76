import numpy as np
import pytest
import scipy.stats
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import mixture
from sklearn.datasets import load_breast_cancer, load_digits, load_iris
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics import adjusted_rand_score

import glauber as gl
from tests.reference.unsupervised import gaussian_step

KINDS = "full", "tied", "diag", "spherical"
every_kind = pytest.mark.parametrize("kind", KINDS)
unfinished = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def blobs(rows=600, width=3, count=3, apart=6.0, seed=0):
    random = np.random.default_rng(seed)
    labels = random.integers(count, size=rows)
    centres = random.normal(size=(count, width)) * apart
    noise = random.normal(size=(rows, width)) @ (np.eye(width) + 0.3 / width)
    return centres[labels] + noise * random.uniform(0.7, 1.3, count)[labels, None], labels


def start(X, count, kind):
    width = X.shape[1]
    precisions = {
        "full": np.tile(np.eye(width) + 0.1, (count, 1, 1)),
        "tied": np.eye(width) + 0.1,
        "diag": np.full((count, width), 0.5),
        "spherical": np.full(count, 0.5),
    }[kind]
    weights = np.arange(count, 2 * count) / np.arange(count, 2 * count).sum()
    return {"weights_init": weights, "means_init": X[:count] / 2, "precisions_init": precisions}


def matrices(model):
    covariances, (count, width) = model.covariances_, model.means_.shape
    if model.covariance_type in ("diag", "spherical"):
        return np.eye(width) * covariances.reshape(count, 1, -1)
    return np.broadcast_to(covariances, (count, width, width))


def assert_rises(model):
    assert len(model.lower_bounds_) > 1
    assert np.diff(model.lower_bounds_).min() > -1e-9 * max(1, abs(model.lower_bound_))


@unfinished
@every_kind
@pytest.mark.parametrize(("width", "count"), [(1, 2), (3, 5), (7, 1), (16, 3), (21, 9)])
def test_each_step_is_scikit_learns(kind, width, count):
    X, _ = blobs(1237, width, count, apart=2 / width**0.5)
    options = start(X, count, kind) | {"covariance_type": kind, "reg_covar": 1e-4, "max_iter": 7}
    ours = gl.GaussianMixture(count, tol=0, **options).fit(X)
    theirs = mixture.GaussianMixture(count, tol=0, **options).fit(X)
    for name in ["weights_", "means_", "covariances_", "precisions_", "precisions_cholesky_"]:
        assert getattr(ours, name).shape == getattr(theirs, name).shape
        assert_allclose(getattr(ours, name), getattr(theirs, name), rtol=1e-8, atol=1e-10)
    assert ours.lower_bound_ == pytest.approx(theirs.lower_bound_, rel=1e-11)
    for name in ["predict", "predict_proba", "score_samples", "score", "bic", "aic"]:
        assert_allclose(getattr(ours, name)(X[:131]), getattr(theirs, name)(X[:131]), rtol=1e-7)


@unfinished
@every_kind
def test_each_weighted_step_is_the_references(kind):
    X, _ = blobs(apart=1.5)
    weights, options = np.random.default_rng(1).exponential(size=len(X)), start(X, 3, kind)
    model = gl.GaussianMixture(3, covariance_type=kind, tol=0, max_iter=6, **options)
    model.fit(X, sample_weight=weights)
    is_full = kind in ("full", "tied")
    covariances = [np.linalg.inv(np.eye(3) + 0.1) if is_full else np.full(3, 2.0)] * 3
    parameters = options["weights_init"], options["means_init"], covariances
    for reported in model.lower_bounds_:
        objective, *parameters = gaussian_step(X, *parameters, kind, weights)
        assert reported == pytest.approx(objective, rel=1e-12)
    assert_allclose(model.means_, parameters[1], rtol=1e-10)
    assert_allclose(
        matrices(model), parameters[2] if is_full else np.eye(3) * parameters[2][:, None]
    )


def test_it_stops_where_scikit_learn_does_and_warns_if_it_cannot():
    X, _ = blobs(apart=1.5)
    ours = gl.GaussianMixture(3, **start(X, 3, "full")).fit(X)
    theirs = mixture.GaussianMixture(3, **start(X, 3, "full")).fit(X)
    assert ours.converged_
    assert ours.n_iter_ == theirs.n_iter_ > 3
    assert_allclose(ours.covariances_, theirs.covariances_, atol=1e-4)
    with pytest.warns(ConvergenceWarning, match="max_iter=2"):
        assert not ours.set_params(max_iter=2).fit(X).converged_


@unfinished
def test_a_warm_start_goes_on():
    X, _ = blobs(apart=1.5)
    whole = gl.GaussianMixture(3, tol=0, max_iter=6, random_state=0).fit(X)
    parts = gl.GaussianMixture(3, tol=0, max_iter=3, random_state=0, warm_start=True).fit(X).fit(X)
    assert_allclose(parts.lower_bounds_, whole.lower_bounds_[3:], rtol=1e-13)


@every_kind
@pytest.mark.parametrize("method", ["kmeans", "k-means++", "random_from_data"])
def test_each_start_finds_clear_clusters(kind, method):
    X, labels = blobs()
    model = gl.GaussianMixture(3, covariance_type=kind, init_params=method, random_state=0)
    assert adjusted_rand_score(labels, model.set_params(n_init=5).fit_predict(X)) > 0.99


def test_seeding_finds_many_clusters_and_a_rare_one():
    X, labels = blobs(4000, 5, 15, apart=30)
    X[:8], labels[:8] = X[:8] % 1 + 1000, 15
    found = gl.GaussianMixture(16, covariance_type="diag", random_state=0).fit_predict(X)
    assert adjusted_rand_score(labels, found) == 1


def test_restarts_keep_the_likeliest():
    X = load_iris().data
    bounds = [
        gl.GaussianMixture(6, n_init=n, random_state=1).fit(X).lower_bound_ for n in range(1, 9)
    ]
    assert bounds == sorted(bounds)
    assert bounds[-1] > bounds[0] + 0.01


@unfinished
@every_kind
@pytest.mark.parametrize("load", [load_iris, load_breast_cancer, load_digits])
def test_the_objective_never_falls(kind, load):
    """The digits have constant pixels, so there the floors are always at work."""
    model = gl.GaussianMixture(7, covariance_type=kind, tol=0, max_iter=25, random_state=0)
    assert_rises(model.fit(load().data[:600]))


@every_kind
@pytest.mark.parametrize(
    ("scale", "shift", "dtype", "rtol"),
    [(1e-4, 0, float, 1e-9), (1e100, 0, float, 1e-9), (1, 1e9, float, 1e-5), (1, 1e4, "f4", 2e-3)],
)
def test_units_and_origin_change_nothing(kind, scale, shift, dtype, rtol):
    X, _ = blobs()
    X = np.column_stack([X, np.full(len(X), 0.1)])
    moved = (X * scale + shift).astype(dtype)
    plain, other = (gl.GaussianMixture(3, covariance_type=kind, random_state=0) for _ in "ab")
    assert_array_equal(plain.fit_predict(X), other.fit_predict(moved))
    wanted = matrices(plain)[:, :3, :3]
    assert_allclose(matrices(other)[:, :3, :3] / scale**2, wanted, atol=rtol)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_tight_clusters_far_apart_keep_their_variances(kind):
    """A floor by the columns' variances would swamp them. So would one sum about a far start."""
    X = np.random.default_rng(0).normal(size=(2000, 2))
    X[1000:] += 1e9
    options = {"covariance_type": kind, "means_init": [[-1e8, 0], [2e9, 2e9]], "max_iter": 0}
    variances = matrices(gl.GaussianMixture(2, **options).fit(X)).diagonal(0, 1, 2)
    assert_allclose(variances, [X[:1000].var(axis=0), X[1000:].var(axis=0)], rtol=1e-6)


@pytest.mark.parametrize("kind", ["full", "diag"])
def test_a_narrow_peak_on_a_broad_one_keeps_its_width(kind):
    random = np.random.default_rng(0)
    X = np.r_[random.normal(1, 0.005, 300), random.normal(5000, 1000, 4700)][:, None]
    model = gl.GaussianMixture(2, covariance_type=kind, tol=1e-9, random_state=0).fit(X)
    assert model.covariances_.min() == pytest.approx(X[:300].var(), rel=1e-3)


@pytest.mark.parametrize(("kind", "count"), [("full", 1), ("tied", 1), ("full", 2)])
def test_columns_that_follow_each_other_closely_keep_their_gap(kind, count):
    random = np.random.default_rng(0)
    starts = random.normal(0, 1e6, (count, 3000)) + 2e7 * np.arange(count)[:, None]
    ends = starts * np.arange(1, count + 1)[:, None] + random.normal(60, 10, starts.shape)
    X = np.column_stack([starts.ravel(), ends.ravel()])
    ours = gl.GaussianMixture(count, covariance_type=kind, random_state=0).fit(X)
    theirs = mixture.GaussianMixture(count, covariance_type=kind, random_state=0).fit(X)
    assert_rises(ours)
    assert ours.score(X) == pytest.approx(theirs.score(X), abs=1e-3)


@pytest.mark.parametrize("seed", range(4))
def test_units_do_not_decide_the_ties_of_whole_numbers(seed):
    X = np.random.default_rng(0).integers(1, 6, (1000, 5))
    model = gl.GaussianMixture(4, random_state=seed)
    assert_array_equal(model.fit_predict(X), model.fit_predict(X * 1e-4))


def _awkward():
    X, _ = blobs(200)
    return {
        "duplicates": np.concatenate([X, np.repeat(X[:2] + 20, 100, axis=0)]),
        "fewer points than components": np.repeat(X[:3], 20, axis=0),
        "one point": np.full((20, 3), 0.1),
        "zeros": np.zeros((20, 3)),
        "constant column": np.column_stack([X, np.full(200, 1e9 + 0.1)]),
        "dependent columns": np.column_stack([X, X.sum(axis=1)]),
        "dependent columns and outliers": np.r_[X[:, [0, 0, 1]], 1e9 * X[:20, [0, 0, 1]]],
        "wider than long": np.random.default_rng(0).normal(size=(12, 30)),
        "bytes": (X > 0).astype(np.uint8),
    }


@every_kind
@pytest.mark.parametrize("name", _awkward())
def test_awkward_data_gives_a_usable_model(kind, name):
    X = _awkward()[name]
    model = gl.GaussianMixture(5, covariance_type=kind, random_state=0).fit(X)
    scales = np.sqrt(matrices(model).diagonal(0, 1, 2))
    assert np.linalg.eigvalsh(matrices(model) / scales[:, None] / scales[..., None]).min() > 1e-13
    assert np.isfinite(model.score_samples(model.sample(50)[0])).all()
    assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert model.weights_.sum() == pytest.approx(1)


@every_kind
def test_an_empty_component_stays_out_of_the_way(kind):
    X, _ = blobs()
    options = start(X, 3, kind)
    options["means_init"][2] = 1e6
    model = gl.GaussianMixture(3, covariance_type=kind, **options).fit(X)
    assert_rises(model)
    assert model.weights_[2] == 0
    assert np.isfinite(model.precisions_).all()
    assert model.predict_proba([[1e6] * 3])[0, 2] == 0


@every_kind
def test_weights_count_as_repeats(kind):
    X, _ = blobs(apart=1.5)
    counts = np.random.default_rng(0).integers(4, size=len(X))
    X[counts == 0] = 1e200
    repeated = np.repeat(X, counts, axis=0)
    one, other = (gl.GaussianMixture(3, covariance_type=kind, random_state=0) for _ in "ab")
    one.fit(X, sample_weight=counts * 1e-200), other.fit(repeated)
    assert_allclose(one.covariances_, other.covariances_, rtol=1e-9)
    assert one.bic(X[counts > 0], counts[counts > 0]) == pytest.approx(other.bic(repeated))


@every_kind
def test_samples_follow_the_model(kind):
    model = gl.GaussianMixture(3, covariance_type=kind, random_state=0).fit(blobs()[0])
    X, labels = model.sample(60_000)
    assert_allclose(np.bincount(labels) / len(X), model.weights_, atol=0.01)
    for k, covariance in enumerate(matrices(model)):
        assert_allclose(X[labels == k].mean(axis=0), model.means_[k], atol=0.05)
        assert_allclose(np.cov(X[labels == k].T), covariance, atol=0.08)


def test_the_bic_picks_the_true_number():
    X, _ = blobs(2000, count=4)
    assert (
        np.argmin([gl.GaussianMixture(n, random_state=0).fit(X).bic(X) for n in range(1, 8)]) == 3
    )


def test_parameters_can_be_set_by_hand_with_either_triangle():
    model, covariance = gl.GaussianMixture(), np.array([[2.0, 0.9], [0.9, 1.0]])
    model.weights_, model.means_, model.covariances_ = [1.0], [[1.0, 2.0]], [covariance]
    X = model.sample(5)[0]
    by_covariances = model.score_samples(X)
    model.precisions_cholesky_ = [np.linalg.cholesky(np.linalg.inv(covariance))]
    assert_allclose(model.score_samples(X), by_covariances)
    assert_allclose(
        model.score_samples(X), scipy.stats.multivariate_normal([1, 2], covariance).logpdf(X)
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_components": 601}, "n_samples=600"),
        ({"covariance_type": "ful"}, "covariance_type must be"),
        ({"reg_covar": -1}, "reg_covar must be at least 0"),
        ({"weights_init": [0.5, 0.6]}, "sum to 1"),
        ({"means_init": [[0, 0, 0]]}, r"shape \(2, 3\)"),
        ({"precisions_init": -np.ones((2, 3, 3))}, "positive definite"),
        ({"precisions_init": np.tril(np.ones((2, 3, 3)))}, "symmetric"),
        ({"reg_covar": 0, "n_components": 300}, "singular"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gl.GaussianMixture(**{"n_components": 2} | options).fit(blobs()[0])
