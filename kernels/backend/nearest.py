"""The entry for nearest neighbours, which hands the queries down a ladder of *ways*.

A way is an entry too. It answers what it can of the *open* queries, whose first index is `NO_ROW`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel
from ..neighbors.exact import Points
from ..neighbors.shortlist import NO_ROW
from .addresses import Held, array_at, contents
from .buffers import (
    FLOAT64,
    INT64,
    Buffers,
    Status,
    all_finite,
    all_within,
    has_shape,
    overlaps,
)
from .handles import enter


class NearestJob(NamedTuple):
    references: Points
    witnesses: Points  # a copy of every `step`th
    step: int
    type_code: int
    k: int
    largest: float
    least: float  # a query that is not all zeros must have a larger value
    ways: NDArray[np.int64]  # (ways, 2) each one's entry and job


@inlined
def arrays_of(buffers: Buffers, references: Points, count: int, k: int) -> tuple[Any, Any, Any]:
    """The queries, the distances and the indices."""
    return (
        array_at(buffers[0].data, (count, references.shape[1]), references.dtype),
        array_at(buffers[1].data, (count, k), np.float64),
        array_at(buffers[2].data, (count, k), np.int64),
    )


@inlined
def _has_changed(job: NearestJob) -> bool:
    changed = False
    for turn in range(len(job.witnesses)):
        then, now = job.witnesses[turn], job.references[turn * job.step]
        for at in range(len(then)):
            changed |= then[at] != now[at]
    return changed


@kernel
def nearest(held: Held, buffers: Buffers, _: int, rate: float) -> int:
    """The buffers are the queries, and room for their neighbours' distances and indices."""
    job, count = contents(held), buffers[0].rows
    width, codes = job.references.shape[1], (job.type_code, np.int64(FLOAT64), np.int64(INT64))
    if width == 1:
        count *= buffers[0].columns
    for k in range(3):
        if buffers[k].type != codes[k]:
            return Status.WRONG_TYPE.value
        if not has_shape(buffers[k], count, job.k if k else width):
            return Status.WRONG_SIZE.value
    if overlaps(buffers, ZERO + 1):
        return Status.WRONG_LAYOUT.value
    queries, _distances, indices = arrays_of(buffers, job.references, count, job.k)
    if not all_within(queries, job.largest):
        return Status.OUT_OF_RANGE.value if all_finite(queries) else Status.NOT_FINITE.value
    for query in range(count if job.least else 0):
        if all_within(queries[query], job.least) and not all_within(queries[query], 0.0):
            return Status.OUT_OF_RANGE.value
    if _has_changed(job):
        return Status.CHANGED.value

    indices[:, 0] = NO_ROW
    for way in range(len(job.ways)):
        status: int = enter(job.ways[way, 0], job.ways[way, 1], buffers, count, rate)
        is_open = False
        for query in range(count):
            is_open |= indices[query, 0] == NO_ROW
        if status != Status.OK.value or not is_open:
            return status
    return Status.CHANGED.value  # the last way gives up on nothing
