import numpy as np
import pytest
from scipy.spatial.distance import cdist

import glauber as gl
from glauber.engine.neighbors import pairwise
from tests.neighbor_cases import KINDS, cut_finely, make
from tests.reference import neighbors as reference


@pytest.mark.parametrize("metric", reference.METRICS)
def test_each_kind_of_data_equals_brute_force(metric):
    for name in KINDS:
        for sizes in (101, 75, 21), (50, 3, 1), (1, 1, 70):
            left, right = make(name, *sizes)
            np.testing.assert_allclose(
                gl.pairwise_distances(left, right, metric),
                reference.pairwise(left, right, metric),
                rtol=1e-11 if metric == "cosine" else 1e-14,
                atol=1e-29 if metric == "cosine" else 0,
                err_msg=name,
            )


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "cosine", "cityblock", "hamming"])
@pytest.mark.parametrize("name", ["gaussian", "signed_bytes", "spins"])
def test_equals_scipy(metric, name):
    left, right = make(name, 60, 70, 33)
    expected = cdist(left.astype(float), right.astype(float), metric)
    np.testing.assert_allclose(gl.pairwise_distances(left, right, metric), expected, rtol=1e-13)


@pytest.mark.parametrize(
    ("name", "metric"),
    [("gaussian", "euclidean"), ("pixels", "euclidean"), ("zero_rows", "cosine")],
)
def test_threads_batches_and_mirroring_change_no_bit(name, metric, monkeypatch):
    points = make(name, 700, 1, 130)[0]
    whole = gl.pairwise_distances(points, points.copy(), metric, threads=1)
    np.fill_diagonal(whole, 0)
    np.testing.assert_array_equal(whole, whole.T)
    cut_finely(monkeypatch)
    monkeypatch.setattr(pairwise, "BLOCK_BYTES", 1)
    monkeypatch.setattr(pairwise, "_WORTH_MIRRORING", 0)
    for count in 700, 40:
        table = gl.pairwise_distances(points[:count], metric=metric, threads=3)
        np.testing.assert_array_equal(table, whole[:count, :count])
    table = gl.pairwise_distances(points[:2], points[2:], metric, n_jobs=5)
    np.testing.assert_array_equal(table, whole[:2, 2:])


def test_mixed_types_are_not_squeezed_into_bytes():
    left, right = make("pixels", 40, 40, 20)[0], make("signed_bytes", 40, 40, 20)[0]
    np.testing.assert_array_equal(
        gl.pairwise_distances(left, right), reference.pairwise(left, right)
    )


def test_refusals():
    with pytest.raises(ValueError, match="X has 2 features, but Y has 3"):
        gl.pairwise_distances([[1, 2]], [[1, 2, 3]])
    with pytest.raises(ValueError, match=r"Y\[0, 1\] is NaN"):
        gl.pairwise_distances([[1, 2]], [[1, np.nan]])
    with pytest.raises(MemoryError, match="use NearestNeighbors"):
        gl.pairwise_distances(np.zeros((5_000_000, 1), bool))
