"""Neighbours among references in a Dask array, against one index of the same rows."""

import pickle

import dask.array
import numpy as np
import pytest

import glauber as gl
from glauber.engine.neighbors import shards

RANDOM = np.random.default_rng(0)
DATA = {
    "ties": RANDOM.integers(3, size=(300, 4)).astype(np.uint8),
    "shifted": (1000 + RANDOM.normal(size=(300, 40))).astype(np.float32),
}
UNEVEN = (1, 0, 2, 150, *[7] * 21)


def assert_same(ours, theirs):
    for our_part, their_part in zip(ours, theirs, strict=True):
        for our_row, their_row in zip(our_part, their_part, strict=True):
            np.testing.assert_array_equal(our_row, their_row, strict=True)


@pytest.mark.parametrize("metric", ["euclidean", "cosine", "manhattan", "hamming"])
@pytest.mark.parametrize("name", DATA)
def test_shards_answer_as_one_index_does(name, metric, monkeypatch):
    monkeypatch.setattr(shards, "_QUERIES_A_TASK", 16)
    points, queries = DATA[name], DATA[name][::9, ::-1]
    whole = gl.NearestNeighbors(metric=metric).fit(points)
    split = gl.NearestNeighbors(metric=metric).fit(dask.array.from_array(points, (UNEVEN, 3)))
    for k in 1, 9, 300:
        assert_same(split.kneighbors(queries, k), whole.kneighbors(queries, k))
    radius = whole.kneighbors(queries)[0].mean()
    assert_same(split.radius_neighbors(queries, radius), whole.radius_neighbors(queries, radius))
    split.fit(dask.array.from_array(points, ((1, 199, 100), -1)))
    assert_same(split.kneighbors(), whole.kneighbors())
    assert_same(split.radius_neighbors(None, radius), whole.radius_neighbors(None, radius))


def test_predictors_on_a_cluster_and_their_pickles(processes):
    points, labels = DATA["shifted"], np.arange(300) % 3
    array = dask.array.from_array(points, 70)
    kept = array[:, 0] > 999  # which leaves the blocks' lengths unknown
    for kind in gl.KNeighborsClassifier, gl.KNeighborsRegressor:
        expected = kind().fit(points[kept.compute()], labels[kept.compute()]).predict(points)
        with dask.config.set(scheduler=processes), processes.as_current():
            model = kind().fit(array[kept], dask.array.from_array(labels, 70)[kept])
            assert any(processes.has_what().values())
            np.testing.assert_array_equal(model.predict(points), expected)
            saved = pickle.dumps(model)
        assert b"dask" not in saved
        np.testing.assert_array_equal(pickle.loads(saved).predict(points), expected)


def test_a_pickle_holds_the_rows_that_were_fitted():
    source = DATA["ties"].copy()
    array = dask.array.from_delayed(dask.delayed(lambda: source.copy())(), (300, 4), np.uint8)
    search = gl.NearestNeighbors().fit(array)
    source[:] = 0
    assert_same(pickle.loads(pickle.dumps(search)).kneighbors(), search.kneighbors())


def test_mistakes_are_named_at_the_fit():
    points = DATA["shifted"].copy()
    points[205, 3] = np.nan
    array = dask.array.from_array(points, 100)
    with pytest.raises(ValueError, match=r"X\[5, 3\] is NaN .rows count from row 200"):
        gl.NearestNeighbors().fit(array)
    with pytest.raises(ValueError, match="inconsistent numbers of samples"):
        gl.KNeighborsRegressor().fit(array, np.zeros(5))
    with pytest.raises(ValueError, match="Expected 2D"):
        gl.NearestNeighbors().fit(array[0])
