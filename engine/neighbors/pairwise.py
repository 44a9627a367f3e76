"""The full matrix of distances."""

import math
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from ...kernels.neighbors.encode import Reals
from ...kernels.neighbors.exact import Points
from ...kernels.neighbors.forms import whole_products
from ...kernels.neighbors.table import tabulator
from ...kernels.neighbors.tiles import STRIP
from .. import checks, memory
from .. import driver as drivers
from ..driver import Driver, Job, Span, threads_of_jobs
from .copies import Copier, copiers, rows_of
from .metrics import Metric, metric_named
from .points import (
    ARRAY_RULES,
    Extent,
    as_points,
    refuse_vanishing,
    survey,
)
from .scans import BLOCK_BYTES

_WORTH_MIRRORING = 2.5e-9
_WORTH_PACKING = 32


def pairwise_distances(
    X: ArrayLike,
    Y: ArrayLike | None = None,
    metric: str = "euclidean",
    *,
    p: float = 2,
    threads: int | None = None,
    n_jobs: int | None = None,
    progress: bool | None = None,
) -> Reals:
    """The float64 distance from each row of `X` to each row of `Y`, which defaults to `X`.

    `metric` and `p` are as for `NearestNeighbors`. Distances come from differences, so they stay
    accurate for near and for shifted points. `n_jobs` is scikit-learn's name for `threads`.
    """
    chosen = metric_named(metric, p)
    left = _checked("X", X)
    right = left if Y is None or Y is X else _checked("Y", Y)
    if left.shape[1] != right.shape[1]:
        raise ValueError(f"X has {left.shape[1]} features, but Y has {right.shape[1]}")
    what = f"a matrix of {len(left):,} x {len(right):,} distances"
    memory.require(8 * len(left) * len(right), what, "use NearestNeighbors, or work in batches")

    with Driver(threads_of_jobs(n_jobs) if threads is None else threads, progress) as driver:
        return distances_between(left, right, chosen, driver)


def distances_between(left: Points, right: Points, metric: Metric, driver: Driver) -> Reals:
    sides = {"X": left} if right is left else {"X": left, "Y": right}
    extents = [survey(*side, metric, driver) for side in sides.items()]
    extent = Extent(min(each.low for each in extents), max(each.high for each in extents))
    if metric.power == 2:
        refuse_vanishing(" and ".join(sides), extent)
    compact, *_, copier = copiers(left, metric, extent)
    if compact.form.saturates:
        compact = replace(compact, form=whole_products)
    worthwhile = min(len(left), len(right)) >= _WORTH_PACKING
    if worthwhile and all(_is_exact(compact, points) for points in sides.values()):
        copier = compact
    return _tabulate(left, right, copier, driver)


def _checked(name: str, values: ArrayLike) -> Points:
    from sklearn.utils import check_array

    checks.refuse_sparse_or_masked(name, values)
    return as_points(name, check_array(values, input_name=name, **ARRAY_RULES))


def _is_exact(copier: Copier, points: Points) -> bool:
    scratch = copier.blank(height := max(1, BLOCK_BYTES // copier.width))
    chunks = (points[first : first + height] for first in range(0, len(points), height))
    return not any(copier.copy(chunk, scratch).errors.any() for chunk in chunks)


def _tabulate(left: Points, right: Points, copier: Copier, driver: Driver) -> Reals:
    table, pair_seconds = np.empty((len(left), len(right))), copier.seconds(256) / 256 + 1e-9
    mirrored = right is left and pair_seconds > _WORTH_MIRRORING
    tabulate, wide = tabulator(copier.form), copier.form.lanes[0]
    width = min(max(BLOCK_BYTES // copier.row_bytes // wide, 4), 32) * wide
    width = min(width, copier.most_rows())
    threads = driver.threads_for(table.size * pair_seconds, table.size)
    height = min(4096, math.ceil(len(left) / ((8 if mirrored else 2) * threads)))
    height = min(height + -height % STRIP, copier.most_rows())
    at_once = math.ceil(drivers.CALL_SECONDS / (STRIP * width * pair_seconds)) * STRIP

    def fill(rows: Span, columns: Span) -> Job:
        top, bottom = rows
        codes = copier.widened(copier.copy(left[top:bottom], copier.blank(bottom - top)))
        sums, finish = copier.sums(), copier.ruler.finish
        for first in range(*columns, width):
            last = min(first + width, columns[1])
            queries = copier.queries(right[first:last])
            for start in range(0, bottom - top, at_once):
                end = min(start + at_once, bottom - top)
                part, out = rows_of(codes, start, end), table[top + start : top + end]
                tabulate(queries, last - first, part, finish, out, first, sums)
                yield (end - start) * (last - first)
            # A row of zeros has no direction, and its cosine distance to anything is 1.
            block = table[top:bottom, first:last]
            block[np.isinf(codes.errors)] = 1
            block[:, np.isinf(queries.codes.errors[: last - first])] = 1
            if mirrored and last > bottom:
                start = max(first, bottom)
                table[start:last, top:bottom] = table[top:bottom, start:last].T
                yield (bottom - top) * (last - start)

    bands = [(top, min(top + height, len(left))) for top in range(0, len(left), height)]
    length = math.ceil(len(right) / max(1, threads // len(bands)))
    jobs = [
        fill(band, (first, min(first + length, len(right))))
        for band in bands
        for first in range(band[0] * mirrored, len(right), length)
    ]
    driver.begin("measuring", table.size, "pairs")
    driver.finish(jobs, threads)
    if right is left:
        np.fill_diagonal(table, 0)
    return table
