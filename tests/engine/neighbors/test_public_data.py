import numpy as np
import pytest

import glauber as gl
from tests.neighbor_cases import assert_nearest
from tests.reference import neighbors as reference


def test_sift_gives_the_published_neighbours(data):
    with np.load(data / "vectors" / "sift10k.npz") as file:
        base, published = file["base"], file["neighbors"]
    distances, _ = gl.NearestNeighbors(100).fit(base).kneighbors(base[:100])
    table = reference.pairwise(base[:100], base)
    np.testing.assert_array_equal(distances, np.take_along_axis(table, published, axis=1))
    assert_nearest(base, base[:100], 100)


@pytest.mark.parametrize("metric", reference.METRICS)
def test_mnist(data, metric):
    table = np.loadtxt(data / "vectors" / "mnist_5k.csv.gz", np.uint8, delimiter=",")
    images, labels, held_out = table[:, :-1], table[:, -1], np.arange(len(table)) % 5 == 0
    if metric == "hamming":
        images = images > 127
    for points in images, images / np.float32(255):
        assert_nearest(points[~held_out], points[::250], 10, metric)
    model = gl.KNeighborsClassifier(3, metric=metric).fit(images[~held_out], labels[~held_out])
    assert model.score(images[held_out], labels[held_out]) > 0.91
