"""The bounds hold where they are tightest: when every rounding error points the same way."""

import numba
import numpy as np
import pytest

from glauber.engine.neighbors import copies
from glauber.kernels.neighbors import rough
from tests.neighbor_cases import KINDS, assert_within, force_path, make
from tests.reference import neighbors as reference


@pytest.mark.parametrize("metric", ["euclidean", "manhattan"])
@pytest.mark.parametrize("width", [16, 300])
@pytest.mark.parametrize("apart", [1, 3, 200])
def test_errors_that_line_up_with_the_gap_between_two_rows(metric, width, apart, monkeypatch):
    monkeypatch.setattr(copies, "_centred", lambda _, plain, extent: plain)
    force_path(monkeypatch, metric, 0)
    random = np.random.default_rng(0)
    signs = random.choice([-1, 1], width)
    signs[0] = 0  # this column holds the peak, so that the step is 1
    for inward in 0.499, -0.499:
        query = np.r_[127, np.zeros(width - 1)] - signs * (apart // 2 - inward)
        point = np.r_[127, np.zeros(width - 1)] + signs * (apart - apart // 2 - inward)
        radius = reference.pairwise([query], [point], metric).item()
        assert_within(np.array([point, -point]), query[None], radius, metric)


@pytest.mark.parametrize("metric", ["euclidean", "sqeuclidean", "manhattan", "cosine"])
def test_a_rough_distance_is_never_too_large_and_usually_close(metric):
    bound = getattr(rough, metric)

    def bound_of(left, right, row):
        return bound(left, 0, right, row)

    compiled = numba.njit(bound_of)
    for name in KINDS:
        points, query = make(name, 40, 1, 1001)
        if points.dtype == np.float32:
            bounds = np.array([compiled(query, points, row) for row in range(40)])
            distances = reference.pairwise(query, points, metric)[0]
            assert not (np.isfinite(bounds) & (bounds > distances)).any()
            if name == "gaussian":
                assert (bounds > 0.9999 * distances).all()


@pytest.mark.parametrize(("metric", "path"), [("euclidean", 1), ("euclidean", 2), ("manhattan", 1)])
def test_float32_roundings_that_all_widen_the_gap(metric, path, monkeypatch):
    monkeypatch.setattr(copies, "_centred", lambda _, plain, extent: plain)
    force_path(monkeypatch, metric, path)
    query, point = (np.full((1, 300), 1 + share * 2.0**-23) for share in (0.499, 0.501))
    assert_within(point, query, reference.pairwise(query, point, metric).item(), metric)
