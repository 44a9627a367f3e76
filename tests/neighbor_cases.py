"""Data that is hard on a nearest-neighbour search, and ways to force each path through it."""

import dataclasses

import numpy as np

import glauber as gl
from glauber.engine import driver
from glauber.engine.neighbors import candidates, duplicates, index, metrics, scans, tree
from tests.reference import neighbors as reference

KINDS = {}


def kind(make):
    KINDS[make.__name__] = make
    return make


@kind
def gaussian(random, shape):
    return random.normal(size=shape).astype(np.float32)


@kind
def float32_shifted(random, shape):
    return (random.normal(size=shape) + 1e4).astype(np.float32)


@kind
def float64_shifted(random, shape):
    return random.normal(size=shape) + 1e8


@kind
def exact_duplicates(random, shape):
    return random.normal(size=(7, shape[1]))[random.integers(7, size=shape[0])]


@kind
def near_duplicates(random, shape):
    noise = random.normal(size=shape) * 10.0 ** random.integers(-16, -2, size=(shape[0], 1))
    return exact_duplicates(random, shape) + noise


@kind
def all_equal(random, shape):
    return np.full(shape, 0.1, np.float32)


@kind
def whole_ties(random, shape):
    return random.integers(3, size=shape).astype(np.float32)


@kind
def decimal_ties(random, shape):
    return random.integers(4, size=shape) / 10


@kind
def nearly_whole(random, shape):
    """Centring rounds the tiny values away."""
    return np.where(random.random(shape) < 0.002, 1e-20, 200.0 * (random.random(shape) < 0.1))


@kind
def heavy_tails(random, shape):
    return (random.standard_cauchy(shape) ** 3).astype(np.float32)


@kind
def one_outlier(random, shape):
    points = gaussian(random, shape)
    points[random.integers(shape[0]), random.integers(shape[1])] = 3e38
    return points


@kind
def wild_columns(random, shape):
    return random.normal(size=shape) * 10.0 ** random.uniform(-12, 12, shape[1])


@kind
def wild_rows(random, shape):
    return random.normal(size=shape) * 10.0 ** random.uniform(-140, 140, (shape[0], 1))


@kind
def subnormal_squares(random, shape):
    return np.where(np.arange(shape[1]), random.normal(size=shape) * 3e-162, 1)


@kind
def tiny(random, shape):
    return gaussian(random, shape) * np.float32(1e-30)


@kind
def huge(random, shape):
    return gaussian(random, shape) * np.float32(1e30)


@kind
def far_clusters(random, shape):
    return gaussian(random, shape) + np.float32(1e5) * random.integers(
        2, size=(shape[0], 1), dtype="i1"
    )


@kind
def on_a_line(random, shape):
    """Sorted, and with rounding errors that can lie along the differences."""
    return np.sort(random.normal(size=(shape[0], 1)), axis=0) * np.r_[3.0, np.ones(shape[1] - 1)]


@kind
def zero_rows(random, shape):
    return gaussian(random, shape) * (random.random((shape[0], 1)) < 0.8)


@kind
def pixels(random, shape):
    return random.choice(np.array([0, 1, 128, 254, 255], np.uint8), shape)


@kind
def signed_bytes(random, shape):
    return random.integers(-128, 128, shape, dtype=np.int8)


@kind
def spins(random, shape):
    return random.choice(np.array([-1, 1], np.int8), shape)


@kind
def flags(random, shape):
    return random.random(shape) < 0.3


def make(name, references, queries, width, seed=0):
    random = np.random.default_rng(seed)
    points = KINDS[name](random, (references + queries, width))
    is_query = random.permutation(len(points)) < queries
    return points[~is_query], points[is_query]


PATHS = [
    (name, path)
    for name, metric in metrics.METRICS.items()
    for path in ["auto", *range(len(metric.forms)), *["tree"] * (name in tree.METRICS)]
]


def force_path(monkeypatch, metric, path):
    """Make searches use the tree, or one scan to its end, however badly it suits the data."""
    if path == "tree":
        monkeypatch.setattr(tree, "surely_pays", lambda *_: True)
        monkeypatch.setattr(tree, "SHARE_OF_A_SCAN", 1e9)
        monkeypatch.setattr(tree, "WIDEST", 1000)
    elif path != "auto":
        monkeypatch.setattr(tree, "WIDEST", 0)
        whole = metrics.METRICS[metric]
        forms = whole.forms[path], whole.forms[-1]
        monkeypatch.setitem(metrics.METRICS, metric, dataclasses.replace(whole, forms=forms))
        monkeypatch.setattr(index, "_worth_its_memory", lambda _: True)
        monkeypatch.setattr(candidates, "OFFER_SECONDS", 1e-100)
        monkeypatch.setattr(candidates, "EXACT_SECONDS", (1e-100, 0))


def cut_finely(monkeypatch):
    """Make small searches meet every seam: blocks, chunks, parts, calls and crowded lists."""
    monkeypatch.setattr(driver, "_WORTH_A_THREAD", 1e-12)
    monkeypatch.setattr(driver, "CALL_SECONDS", 1e-6)
    monkeypatch.setattr(scans, "BLOCK_BYTES", 1)
    monkeypatch.setattr(duplicates, "_FEWEST_ROWS", 0)
    monkeypatch.setattr(candidates, "SPARE_ROOM", 2)


def assert_nearest(references, queries, k, metric="euclidean", **options):
    found = gl.NearestNeighbors(k, metric=metric, **options).fit(references).kneighbors(queries)
    distances, rows = reference.nearest(queries, references, k, metric)
    np.testing.assert_array_equal(found[1], rows)
    np.testing.assert_array_equal(found[0], distances)


def assert_within(references, queries, radius, metric="euclidean", **options):
    model = gl.NearestNeighbors(radius=radius, metric=metric, **options).fit(references)
    expected = reference.within(queries, references, radius, metric)
    for distances, rows, pair in zip(*model.radius_neighbors(queries), expected, strict=True):
        assert (distances.tolist(), rows.tolist()) == (pair[0].tolist(), pair[1].tolist())
