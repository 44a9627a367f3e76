import numpy as np
import pytest
from matplotlib import pyplot
from numpy.testing import assert_allclose, assert_array_equal
from scipy.spatial.distance import cdist
from sklearn.datasets import load_digits

import glauber as gl
from tests.reference.unsupervised import batch_map, grid_positions, online_map

SQUARE = np.random.default_rng(0).random((2000, 2))
every_grid = pytest.mark.parametrize("topology", ["rectangular", "hexagonal"])
every_method = pytest.mark.parametrize("method", ["online", "batch"])
shapes = pytest.mark.parametrize(
    ("shape", "width"), [((1, 1), 1), ((1, 9), 3), ((6, 1), 2), ((7, 11), 30), ((9, 10), 301)]
)


def problem(shape, width, topology):
    random = np.random.default_rng(0)
    X, start = 1e3 + random.normal(size=(103, width)), 1e3 + random.normal(size=(*shape, width))
    return X, start, grid_positions(*shape, topology == "hexagonal")


@every_grid
@shapes
def test_online_training_is_the_per_sample_rule(shape, width, topology):
    X, start, positions = problem(shape, width, topology)
    model = gl.SelfOrganizingMap(shape, topology=topology, init=start, sigma=3, epochs=3)
    schedule = np.geomspace(3, 0.2, 309), np.geomspace(0.5, 0.05, 309)
    wanted = online_map(np.r_[X, X, X], start.reshape(-1, width), positions, *schedule)
    weights = model.set_params(shuffle=False).fit(X).weights_
    assert_allclose(weights, wanted.reshape(start.shape), rtol=1e-13)
    assert_allclose(model.positions_.reshape(-1, 2), positions)


@every_grid
@shapes
def test_batch_training_is_the_weighted_mean(shape, width, topology):
    X, start, positions = problem(shape, width, topology)
    options = {"method": "batch", "sigma": 2, "final_sigma": 0.7, "epochs": 4}
    model = gl.SelfOrganizingMap(shape, topology=topology, init=start, **options).fit(X)
    wanted = batch_map(X, start.reshape(-1, width), positions, np.geomspace(2, 0.7, 4))
    assert_allclose(model.weights_, wanted.reshape(start.shape), rtol=1e-13)


@every_grid
@pytest.mark.parametrize(
    ("method", "init"), [("online", "pca"), ("online", "random"), ("batch", "pca")]
)
@pytest.mark.parametrize("seed", range(3))
def test_a_map_unfolds_a_square(seed, method, init, topology):
    options = {"method": method, "init": init, "topology": topology, "random_state": seed}
    model = gl.SelfOrganizingMap((10, 10), **options).fit(SQUARE)
    w = model.weights_
    one, other = w[1:, 1:] - w[:-1, :-1], w[:-1, 1:] - w[1:, :-1]  # each cell's diagonals
    turns = np.sign(one[..., 0] * other[..., 1] - one[..., 1] * other[..., 0])
    assert abs(turns.mean()) > 0.97  # a fold or a twist would turn some cells over
    assert model.quantization_error(SQUARE) < 0.0362  # a perfect square grid has 0.0383
    assert model.topographic_error(SQUARE) < 0.1


@every_method
def test_the_digits_are_covered_as_well_as_by_minisom(method):
    """MiniSom 2.3.6 reaches 18.15 in as many steps, with a topographic error of 0.33."""
    X = load_digits().data
    model = gl.SelfOrganizingMap((10, 10), method=method, random_state=0).fit(X.astype(np.uint8))
    assert model.quantization_error(X) < 18.15
    assert model.topographic_error(X) < 0.25


@every_grid
@pytest.mark.parametrize("shape", [(4, 5), (5, 1), (3, 2), 6])
def test_the_measures_equal_brute_force(shape, topology):
    model = gl.SelfOrganizingMap(shape, topology=topology, init="random", epochs=0).fit(SQUARE)
    weights = model.weights_.reshape(-1, 2)
    positions = grid_positions(*model.weights_.shape[:2], topology == "hexagonal")
    reach = 1.01 if topology == "hexagonal" else 1.42
    touching = (cdist(positions, positions) < reach) & ~np.eye(len(weights), dtype=bool)
    distances = cdist(SQUARE, weights)
    first, second = distances.argsort(axis=1)[:, :2].T
    assert_allclose(model.transform(SQUARE), distances)
    assert_array_equal(model.predict(SQUARE), first)
    assert model.quantization_error(SQUARE) == pytest.approx(distances.min(axis=1).mean())
    assert model.topographic_error(SQUARE) == pytest.approx(1 - touching[first, second].mean())
    heights = np.average(cdist(weights, weights), axis=1, weights=touching)
    assert_allclose(model.u_matrix().ravel(), heights)
    figure = model.plot()
    assert_allclose(figure.axes[0].collections[0].get_array(), heights)
    pyplot.close(figure)


@every_method
@pytest.mark.parametrize(("scale", "shift"), [(1e-100, 0), (1e100, 0), (1, 1e7)])
def test_units_and_origin_change_nothing(method, scale, shift):
    model = gl.SelfOrganizingMap((5, 6), method=method, epochs=5, random_state=0)
    plain = model.fit(SQUARE).weights_
    assert_allclose((model.fit(SQUARE * scale + shift).weights_ - shift) / scale, plain, atol=1e-3)


@every_method
def test_a_large_map_of_one_point_lies_on_it(method):
    model = gl.SelfOrganizingMap((3, 40), method=method, random_state=0).fit([[2.0, 3.0]])
    assert_allclose(model.weights_, np.broadcast_to([2, 3], (3, 40, 2)))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"shape": (2, 2, 2)}, r"\(rows, columns\)"),
        ({"shape": (0, 2)}, "at least 1"),
        ({"shape": (10**6, 10**6)}, "at most"),
        ({"learning_rate": 2.5}, "learning_rate must be from"),
        ({"sigma": 0}, "sigma must be from"),
        ({"init": np.zeros((100, 2))}, r"shape \(10, 10, 2\)"),
        ({"topology": "torus"}, "topology must be"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(ValueError, match=message):
        gl.SelfOrganizingMap(**options).fit(SQUARE)


def test_a_large_map_finds_the_same_winners_through_an_index():
    X = np.random.default_rng(0).random((2500, 300))
    model = gl.SelfOrganizingMap((20, 20), init="random", epochs=0).fit(X[:500] + 0.01)
    assert_array_equal(model.predict(X), model.transform(X).argmin(axis=1))
