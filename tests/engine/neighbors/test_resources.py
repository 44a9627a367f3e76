"""Memory, the choice of path, other CPUs, threads, fork and Ctrl-C."""

import multiprocessing
import os
import platform
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import glauber as gl
from glauber.engine import memory
from glauber.engine.neighbors import scans
from glauber.kernels.compiler import host_has
from glauber.kernels.neighbors import forms
from tests.cases import assert_ctrl_c_is_prompt, peak_bytes
from tests.neighbor_cases import assert_nearest, make
from tests.reference import neighbors as reference


@pytest.mark.parametrize("name", ["gaussian", "float64_shifted", "pixels", "signed_bytes", "flags"])
def test_a_read_only_memory_map_is_searched_in_place(name, tmp_path):
    points, queries = make(name, 100_000, 600, 128)
    np.save(tmp_path / "points.npy", points)
    mapped = np.load(tmp_path / "points.npy", mmap_mode="r")
    model = gl.NearestNeighbors(10, n_jobs=2)
    assert peak_bytes(lambda: model.fit(mapped).kneighbors(queries)) < points.size * 4 / 2
    np.testing.assert_array_equal(
        model.kneighbors(queries[:2]), reference.nearest(queries[:2], points, 10)
    )


def test_binary_data_is_kept_at_a_bit_a_value():
    points = make("spins", 100_000, 1, 256)[0]
    assert peak_bytes(lambda: gl.NearestNeighbors(metric="hamming").fit(points)) < points.size / 3


def test_working_memory_does_not_grow_with_the_queries():
    points, queries = make("gaussian", 500, 100_000, 16)
    model = gl.NearestNeighbors(1, n_jobs=2).fit(points)
    few, many = (peak_bytes(lambda n=n: model.kneighbors(queries[:n])) for n in (2000, 100_000))
    assert many - few < 100_000 * 64


@pytest.mark.parametrize("metric", ["cosine", "hamming"])
def test_large_images_are_never_all_held_in_float(metric):
    images = make("pixels", 200, 1, 224 * 224 * 3)[0]
    search = gl.NearestNeighbors(metric=metric, n_jobs=1).fit(images).kneighbors
    for call in search, lambda: gl.pairwise_distances(images, metric=metric, threads=1):
        assert peak_bytes(call) < 100e6  # they would take 240 MB in float64


def test_voting_needs_little_more_than_the_neighbours():
    points, queries = make("gaussian", 1000, 20_000, 16)
    model = gl.KNeighborsClassifier(100, n_jobs=1).fit(points, np.arange(1000) % 3)
    assert peak_bytes(lambda: model.predict(queries)) < 20_000 * 100 * 24


def test_a_hot_spot_in_a_tree_is_refused_before_it_is_listed(monkeypatch):
    monkeypatch.setattr(memory, "_available", lambda: 2**26)
    points = np.random.default_rng(0).random((400_000, 2))
    points[:6000] = 0.37 + points[:6000] * 1e-5
    model = gl.NearestNeighbors(radius=1e-4, n_jobs=1).fit(points)

    def refused():
        with pytest.raises(MemoryError):
            model.radius_neighbors()

    assert peak_bytes(refused) < 2**27


@pytest.mark.parametrize("width", [3, 10])
def test_a_tree_serves_points_that_fill_few_dimensions(width, monkeypatch):
    walk = np.cumsum(make("gaussian", 200_000, 1, width)[0], axis=0)
    model = gl.NearestNeighbors().fit(walk)
    monkeypatch.delattr(scans.Scan, "answer")
    found = model.kneighbors(walk[::10])
    np.testing.assert_array_equal(
        [each[:3] for each in found], reference.nearest(walk[:30:10], walk, 5)
    )


def test_answers_too_large_for_memory_are_refused(monkeypatch):
    monkeypatch.setattr(memory, "_available", lambda: 2**27)
    model = gl.NearestNeighbors(9000, radius=np.inf).fit(make("gaussian", 10_000, 1, 16)[0])
    for search in model.kneighbors, model.radius_neighbors:
        with pytest.raises(MemoryError, match="search in batches"):
            search()


@pytest.mark.parametrize(
    ("name", "width", "spread", "last"),
    [
        ("gaussian", 32, 0, forms.byte_products),
        ("float32_shifted", 32, 0, forms.byte_products),
        ("one_outlier", 32, 0, forms.byte_products),
        ("tiny", 32, 0, forms.byte_products),
        ("whole_ties", 32, 0, forms.byte_products),
        ("zero_rows", 64, 0, forms.byte_products),
        ("exact_duplicates", 32, 0, forms.byte_products),
        ("gaussian", 32, 100, forms.float32_products),
        ("gaussian", 32, 1e4, forms.float32_squares),
        ("float64_shifted", 32, 1e9, forms.float64_squares),
    ],
)
def test_the_search_goes_no_further_than_the_data_needs(name, width, spread, last, monkeypatch):
    used, answer = [], scans.Scan.answer

    def spy(scan, *arguments):
        used.append(scan.copier.form)
        return answer(scan, *arguments)

    monkeypatch.setattr(scans.Scan, "answer", spy)
    points, queries = make(name, 20_000, 40, width)
    points[::2] += spread * np.linspace(0.5, 1, width)
    assert_nearest(points, queries, 5)
    assert used[-1] is last


@pytest.mark.long
@pytest.mark.parametrize(
    ("cpu", "features", "tests"),
    [
        ("haswell", "+avx2,+fma,+bmi,+bmi2", "test"),
        ("skylake-avx512", "+avx2,+fma,+avx512f,+avx512bw,+avx512vl,+avx512dq", "euclidean-0"),
        ("generic", "", "each"),
    ],
)
def test_the_kernels_of_other_cpus_with_every_index_checked(python, cpu, features, tests):
    if features and not (platform.machine() == "x86_64" and host_has(features.split("+")[-1])):
        pytest.skip("this CPU cannot run that code")
    files = [f"tests/engine/neighbors/test_{name}.py" for name in ("search", "pairwise")]
    arguments = ["-qx", "-pno:cacheprovider", "-k", tests, *files]
    code = f"import pytest; raise SystemExit(pytest.main({arguments}))"
    result = python(code, NUMBA_CPU_NAME=cpu, NUMBA_CPU_FEATURES=features, NUMBA_BOUNDSCHECK=1)
    assert " passed" in result.stdout


POINTS, QUERIES = make("gaussian", 20_000, 600, 32)


def _search(model):
    return model.kneighbors(QUERIES)


def test_one_estimator_serves_many_threads_at_once():
    model = gl.NearestNeighbors().fit(POINTS)
    with ThreadPoolExecutor(6) as pool:
        np.testing.assert_array_equal(list(pool.map(_search, [model] * 6)), [_search(model)] * 6)


@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
@pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")
def test_searches_after_a_fork():
    model = gl.NearestNeighbors(n_jobs=2).fit(POINTS)
    expected = _search(model)
    with multiprocessing.get_context("fork").Pool(2) as pool:
        np.testing.assert_array_equal(pool.map_async(_search, [model] * 2).get(60), [expected] * 2)


def search_from_inside_a_sphere(points):
    shell = points / np.linalg.norm(points, axis=1, keepdims=True)
    gl.NearestNeighbors().fit(shell).kneighbors(shell / 100)


@pytest.mark.parametrize(
    ("name", "size", "call"),
    [
        ("gaussian", (500_000, 32), lambda X: gl.NearestNeighbors().fit(X).kneighbors()),
        ("all_equal", (500_000, 32), lambda X: gl.NearestNeighbors().fit(X).kneighbors()),
        ("whole_ties", (500_000, 32), lambda X: gl.NearestNeighbors().fit(X * 0).kneighbors(X)),
        ("gaussian", (500_000, 32), lambda X: gl.NearestNeighbors().fit(X).radius_neighbors()),
        ("gaussian", (400_000, 6), lambda X: gl.NearestNeighbors(20).fit(X).kneighbors()),
        ("zero_rows", (1_000_000, 3), lambda X: gl.NearestNeighbors().fit(X).kneighbors()),
        ("gaussian", (500_000, 3), search_from_inside_a_sphere),
        ("gaussian", (20_000_000, 2), lambda X: gl.NearestNeighbors().fit(X)),
        ("gaussian", (10_000, 3000), gl.pairwise_distances),
    ],
)
def test_ctrl_c_returns_within_half_a_second(name, size, call):
    points = make(name, size[0], 1, size[1])[0]
    call(points[: 10_000 if size[1] < 100 else 40])  # compiles
    assert_ctrl_c_is_prompt(lambda: call(points))
