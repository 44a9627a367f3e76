import copy
import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import scipy.sparse
import sklearn.neighbors
from sklearn.datasets import load_iris
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

import glauber as gl
from tests.neighbor_cases import assert_nearest, make
from tests.reference import neighbors as reference

ESTIMATORS = "NearestNeighbors", "KNeighborsClassifier", "KNeighborsRegressor"
X, QUERIES = make("gaussian", 300, 40, 16)
LABELS = np.array(["cat", "dog", "emu"])[np.arange(300) % 3]


def both(name, y=None, **options):
    """Ours and scikit-learn's, fitted to data that has no ties."""
    points = X.astype(float)
    return (getattr(home, name)(**options).fit(points, y) for home in (gl, sklearn.neighbors))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_checks(name):
    results = check_estimator(getattr(gl, name)())
    assert sum(result["status"] == "passed" for result in results) > 35


@pytest.mark.parametrize("name", ESTIMATORS)
def test_scikit_learns_parameters_and_attributes_carry_over(name):
    ours, theirs = both(name, np.arange(300) % 3)
    assert ours.get_params() == theirs.get_params() | {"progress": None}
    for attribute in (key for key in vars(theirs) if key.endswith("_") and key[0] != "_"):
        np.testing.assert_equal(getattr(ours, attribute), getattr(theirs, attribute))


@pytest.mark.parametrize("queries", [QUERIES.astype(float), None])
@pytest.mark.parametrize(
    "options",
    [{}, {"p": 1}, {"metric": "cosine"}, {"metric": "cityblock"}, {"metric": "sqeuclidean"}],
)
def test_searches_and_graphs_equal_scikit_learns(options, queries):
    ours, theirs = both("NearestNeighbors", **options)
    np.testing.assert_allclose(ours.kneighbors(queries), theirs.kneighbors(queries), rtol=1e-10)
    np.testing.assert_array_equal(
        ours.kneighbors(queries, 2, False), theirs.kneighbors(queries, 2, False)
    )
    radius = 1.001 * np.median(ours.kneighbors(queries)[0])
    found = (model.radius_neighbors(queries, radius, sort_results=True) for model in (ours, theirs))
    for mine, other in zip(*found, strict=True):
        assert (mine.dtype, mine.shape) == (other.dtype, other.shape)
        np.testing.assert_allclose(np.concatenate(mine), np.concatenate(other), rtol=1e-10)
    for mode in "connectivity", "distance":
        for method, size in ("kneighbors_graph", 3), ("radius_neighbors_graph", radius):
            mine, other = (getattr(model, method)(queries, size, mode) for model in (ours, theirs))
            assert type(mine) is type(other)
            np.testing.assert_allclose(mine.toarray(), other.toarray(), rtol=1e-10)


@pytest.mark.parametrize("weights", ["uniform", "distance", lambda distances: np.exp(-distances)])
@pytest.mark.parametrize("outputs", [(), (2,)])
def test_predictions_equal_scikit_learns(weights, outputs):
    random = np.random.default_rng(0)
    queries = np.vstack([QUERIES, X[:3]]).astype(float)
    options = {"weights": weights, "algorithm": "kd_tree"}  # whose distance to a copy is 0
    ours, theirs = both("KNeighborsRegressor", random.normal(size=(300, *outputs)), **options)
    for asked in queries, None:
        np.testing.assert_allclose(ours.predict(asked), theirs.predict(asked))
    ours, theirs = both(
        "KNeighborsClassifier", random.choice(["a", "bc"], (300, *outputs)), **options
    )
    for asked in queries, None:
        np.testing.assert_array_equal(ours.predict(asked), theirs.predict(asked))
        np.testing.assert_allclose(ours.predict_proba(asked), theirs.predict_proba(asked))


@pytest.mark.parametrize("bystanders", [0, 100])
def test_a_tied_vote_goes_to_the_class_with_the_nearest_member(bystanders):
    labels = ["m", "z", "a", "a", "z", *map(str, range(bystanders))] + ["m"] * 200
    model = gl.KNeighborsClassifier(5).fit(np.arange(len(labels))[:, None], labels)
    assert model.predict([[-1], [1.5], [1.6]]).tolist() == ["z", "z", "a"]
    shares = model.predict_proba([[-1]])[0]
    assert model.classes_[shares.argmax()] == "z"
    assert shares[-3:] == pytest.approx([0.4, 0.2, 0.4], rel=1e-15)


def test_distance_weights_survive_tiny_distances():
    model = gl.KNeighborsRegressor(2, weights="distance", p=1).fit([[1e-320], [3e-320]], [0, 4])
    assert model.predict([[0]]) == pytest.approx(1)


def test_infinite_weights_take_the_whole_vote():
    model = gl.KNeighborsRegressor(3, weights=lambda distances: np.where(distances, 1, np.inf))
    assert model.fit([[0], [0], [1]], [2, 4, 9]).predict([[0], [5]]).tolist() == [3, 5]


def test_hamming_takes_values_of_any_size():
    assert_nearest(np.array([[1e300, 0], [-1e300, 1], [1e300, 1]]), None, 2, "hamming")


def test_a_point_is_not_its_own_neighbour_but_its_copies_are():
    distances, rows = gl.NearestNeighbors(2).fit(np.ones((5, 2))).kneighbors()
    assert rows.tolist() == [[1, 2], [0, 2], [0, 1], [0, 1], [0, 1]]
    assert not distances.any()


def test_cosine_of_zero_and_of_parallel_rows():
    points = [[0, 0, 0], [7, 21, 49], [1, 3, 7], [-1, -3, -7], [0.3, 0.9, 2.1]]
    distances, rows = gl.NearestNeighbors(metric="cosine").fit(points).kneighbors([[3, 9, 21]])
    assert rows.tolist() == [[1, 2, 4, 0, 3]]
    assert distances[0].tolist() == [0, 0, 0, 1, pytest.approx(2)]
    table = gl.pairwise_distances([[3, 9, 21]], points, "cosine")
    assert table[0].tolist() == [1, 0, 0, pytest.approx(2), 0]


def test_cosine_of_a_tiny_angle_keeps_its_digits():
    distance = gl.NearestNeighbors(1, metric="cosine").fit([[1, 0]]).kneighbors([[1, 1e-9]])[0]
    assert distance.item() == pytest.approx(0.5e-18, rel=1e-9, abs=0)


@pytest.mark.parametrize(
    "convert",
    [
        np.asfortranarray,
        lambda array: np.repeat(array, 2, axis=1)[:, ::2],
        lambda array: array[::-1],
        lambda array: array.astype(">f8"),
        lambda array: array.astype(np.float16),
        lambda array: (array * 1e3).astype(np.int16),
        lambda array: (array * 1e8).astype(np.int32),
        lambda array: (array.astype(float) * 1e15).astype(np.int64),
        lambda array: array.astype(object),
        lambda array: array.tolist(),
        lambda array: np.ma.masked_invalid(array),
        lambda array: pd.DataFrame(array).assign(flag=array[:, 0] > 0).rename(columns=str),
    ],
)
def test_every_kind_of_array(convert):
    assert_nearest(convert(X), convert(QUERIES), 5)


def test_data_frames_are_matched_by_column_name():
    frame = pd.DataFrame(X).rename(columns=str)
    model = gl.KNeighborsClassifier(1).fit(frame, pd.Series(LABELS, dtype="category"))
    np.testing.assert_array_equal(model.predict(frame), LABELS)
    with pytest.raises(ValueError, match="same order"):
        model.predict(frame[frame.columns[::-1]])
    with pytest.warns(UserWarning, match="feature names"):
        model.predict(X)


def test_in_a_pipeline_and_a_grid_search():
    pipeline = make_pipeline(StandardScaler(), gl.KNeighborsClassifier())
    search = GridSearchCV(pipeline, {"kneighborsclassifier__n_neighbors": [7, 110]})
    search.fit(*load_iris(return_X_y=True))
    assert search.best_estimator_[-1].n_neighbors == 7
    assert search.best_score_ > 0.94


def test_pickles_hold_the_points_and_no_private_names():
    model = gl.KNeighborsClassifier(metric="cosine", weights="distance").fit(X, LABELS)
    stored = pickle.dumps(model)
    assert b"glauber.engine" not in stored
    assert len(stored) < X.nbytes + 5000
    for twin in pickle.loads(stored), copy.deepcopy(model):
        np.testing.assert_array_equal(twin.predict_proba(QUERIES), model.predict_proba(QUERIES))


def test_pickles_of_format_1_load():
    stored = Path(__file__).parent.parent / "formats" / "neighbors-1.pickle"
    search, classifier, regressor = pickle.loads(stored.read_bytes())
    assert search.radius_neighbors([[0, 1]], return_distance=False)[0].tolist() == [0, 1]
    assert classifier.predict(pd.DataFrame({"x": [9], "y": [9]})).tolist() == ["far"]
    assert regressor.predict([[1, 0]]).tolist() == [[1.0, 2.0]]


def test_a_pickle_from_a_later_release_is_refused():
    model = gl.NearestNeighbors()
    with pytest.raises(ValueError, match="later Glauber"):
        model.__setstate__(model.__getstate__() | {"_format": 2})


def spoiled(value):
    points = X.astype(float)
    points[17, 3] = value
    return points


@pytest.mark.parametrize(
    ("points", "error", "message"),
    [
        (spoiled(np.nan), ValueError, r"X\[17, 3\] is NaN"),
        (spoiled(-np.inf), ValueError, r"X\[17, 3\] is infinite"),
        (spoiled(1e200), ValueError, r"X\[17, 3\] is 1e\+200.*overflow"),
        (np.ma.masked_invalid(spoiled(np.nan)), ValueError, "masked"),
        (scipy.sparse.csr_array(X), TypeError, "sparse.*toarray"),
        (X[:0], ValueError, "0 sample"),
        (X[:, :0], ValueError, "0 feature"),
        (X[0], ValueError, "2D array"),
        (X + 1j, ValueError, "Complex"),
        (X.astype(str), ValueError, "strings"),
    ],
)
def test_bad_points_are_refused_and_the_last_fit_stays(points, error, message):
    model = gl.NearestNeighbors().fit(X[:, :5])
    for call in model.fit, gl.NearestNeighbors().fit(X).kneighbors, gl.pairwise_distances:
        with pytest.raises(error, match=message):
            call(points)
    expected = reference.nearest(QUERIES[:, :5], X[:, :5], 5)
    np.testing.assert_array_equal(model.kneighbors(QUERIES[:, :5]), expected)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda m: m.kneighbors(X[:, :3]), ValueError, "3 features.*expecting 16"),
        (lambda m: m.kneighbors(X, 301), ValueError, "301.*only 300 neighbours"),
        (lambda m: m.kneighbors(None, 300), ValueError, "only 299 neighbours besides"),
        (lambda m: m.kneighbors(X, 0), ValueError, "at least 1"),
        (lambda m: m.kneighbors(X, 2.0), TypeError, "integer"),
        (lambda m: m.kneighbors_graph(mode="weights"), ValueError, "mode"),
        (lambda m: m.radius_neighbors(X, -1), ValueError, "radius"),
        (lambda m: m.radius_neighbors(X, np.nan), ValueError, "radius"),
        (lambda m: m.set_params(metric="chebyshev").fit(X), ValueError, "'euclidean', "),
        (lambda m: m.set_params(p=3).fit(X), ValueError, "p must be 1"),
        (lambda m: m.set_params(metric_params={"w": 1}).fit(X), ValueError, "'w'"),
        (lambda m: m.set_params(algorithm="hnsw").fit(X), ValueError, "algorithm"),
        (lambda m: m.set_params(n_jobs=0).fit(X), ValueError, "n_jobs"),
        (lambda m: m.fit(X.astype(float) * 1e-170), ValueError, "vanish"),
        (lambda m: m.set_params(metric="cosine").fit([[1], [1e-170]]), ValueError, r"X\[1\]"),
        (lambda m: gl.NearestNeighbors().kneighbors(X), NotFittedError, "not fitted"),
        (lambda m: gl.KNeighborsClassifier(weights="rank").fit(X, LABELS), ValueError, "weights"),
        (lambda m: gl.KNeighborsRegressor().fit(X, LABELS), ValueError, "could not convert"),
        (
            lambda m: gl.KNeighborsClassifier(weights=np.zeros_like).fit(X, LABELS).predict(X),
            ValueError,
            "add up to zero",
        ),
    ],
)
def test_bad_requests_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(gl.NearestNeighbors().fit(X))


@pytest.mark.parametrize(("name", "width"), [("gaussian", 3), ("gaussian", 10), ("pixels", 30)])
def test_changing_the_fitted_array_is_noticed(name, width):
    points, queries = make(name, 3000, 3, width)
    model = gl.NearestNeighbors().fit(points)
    points[:, 1] += 1
    with pytest.raises(RuntimeError, match="changed"):
        model.kneighbors(queries)


@pytest.mark.parametrize("width", [10, 30])
@pytest.mark.parametrize("value", [np.nan, np.inf])
def test_spoiling_all_but_the_rows_that_are_watched_is_noticed(width, value):
    points, queries = make("gaussian", 1000, 3, width)
    model = gl.NearestNeighbors(10).fit(points)
    points[np.arange(1000) % 251 > 0] = value
    with pytest.raises(RuntimeError, match="changed"):
        model.kneighbors_graph(queries)
