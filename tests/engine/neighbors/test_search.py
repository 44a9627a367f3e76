"""Every path gives float64 brute force, bit for bit, on data that breaks other searches."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.neighbor_cases import (
    KINDS,
    PATHS,
    assert_nearest,
    assert_within,
    cut_finely,
    force_path,
    make,
)
from tests.reference import neighbors as reference


@pytest.mark.parametrize(("metric", "path"), PATHS)
def test_each_path_on_each_kind_of_data(metric, path, monkeypatch):
    force_path(monkeypatch, metric, path)
    for name in KINDS:
        for width in 3, 21:
            references, queries = make(name, 1300, 19, width)
            assert_nearest(references, queries, 7, metric)
            on_the_boundary = reference.nearest(queries[:1], references, 20, metric)[0][0, -1]
            assert_within(references, queries, on_the_boundary, metric)


@st.composite
def searches(draw):
    count = draw(st.integers(2, 400))
    width = draw(st.integers(1, 40) | st.sampled_from([63, 64, 65, 129, 300]))
    sizes = count, draw(st.integers(1, 90)), width
    references, queries = make(
        draw(st.sampled_from(list(KINDS))), *sizes, draw(st.integers(0, 999))
    )
    match draw(st.sampled_from(["alike", "alike", "themselves", "far", "other"])):
        case "themselves":
            queries = None
        case "far":
            queries = queries + np.float64(10.0 ** draw(st.integers(1, 40)))
        case "other":
            queries = make(draw(st.sampled_from(list(KINDS))), *sizes)[1]
    most = count - (queries is None)
    return references, queries, draw(st.integers(1, min(most, 12)) | st.just(most))


def check_any_search(search, way, fine, threads):
    (references, queries, k), (metric, path) = search, way
    with pytest.MonkeyPatch.context() as monkeypatch:
        force_path(monkeypatch, metric, path)
        if fine:
            cut_finely(monkeypatch)
        assert_nearest(references, queries, k, metric, n_jobs=threads)
        radius = reference.pairwise(references[:1], references[1:2], metric).item()
        assert_within(references, queries, radius, metric, n_jobs=threads)


any_search = given(searches(), st.sampled_from(PATHS), st.booleans(), st.sampled_from([1, 2, 5]))
test_any_search = settings(max_examples=200)(any_search(check_any_search))
test_many_more_searches = pytest.mark.long(
    settings(max_examples=1200)(any_search(check_any_search))
)


@pytest.mark.parametrize("width", [127, 128, 129, 257, 1000, 3073])
@pytest.mark.parametrize("metric", reference.METRICS)
def test_long_rows_are_summed_as_numpy_sums_them(metric, width):
    assert_nearest(*make("decimal_ties", 100, 3, width), 100, metric)


@pytest.mark.parametrize("metric", reference.METRICS)
@pytest.mark.parametrize("count", [1, 2])
def test_a_few_queries_on_long_rows(metric, count):
    for name in KINDS:
        assert_nearest(*make(name, 700, count, 301), 3, metric)


@pytest.mark.parametrize("width", [1, 2, 4])
def test_a_tree_large_enough_to_reorder_its_points_and_queries(width):
    for name in "gaussian", "decimal_ties", "wild_rows", "signed_bytes", "one_outlier":
        references, queries = make(name, 5000, 20, width)
        assert_nearest(references, queries, 4)
        assert_within(references, queries, 0.2)
    assert_nearest(make("gaussian", 2100, 1, width)[0], None, 3)


def test_rows_too_long_for_int32_sums():
    references = np.zeros((4, 140_000), np.uint8)
    references[1], references[2, ::2], references[3, :5] = 255, 255, 1
    assert_nearest(references, references[::-1], 4)


@pytest.mark.parametrize("metric", reference.METRICS)
def test_queries_that_a_scan_gives_up_on_do_not_disturb_the_others(metric):
    references, queries = make("gaussian", 6000, 130, 16)
    queries[1::5], queries[2::7] = queries[1::5] * 1e30, 0
    assert_nearest(references, queries, 5, metric, n_jobs=1)
