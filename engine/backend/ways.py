"""An index's ladder as jobs for compiled code. Each seat gets scratch of its own."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...kernels.backend import scanning
from ...kernels.backend.addresses import Linked
from ...kernels.backend.scanning import Panelling, ScanJob, Scanning, Settling
from ...kernels.backend.walking import CELLS, NODE, TreeJob, walker
from ...kernels.neighbors.bounds import Queries
from ...kernels.neighbors.exact import STEP, summing_order
from ...kernels.neighbors.order import SLACK, Indices, sort_neighbors
from ...kernels.neighbors.scan import Chunk, scanner
from ...kernels.neighbors.settle import by_row, choose, settler
from ..memory import aligned_zeros, frozen, rounded_up
from ..neighbors import tree
from ..neighbors.answers import Question
from ..neighbors.candidates import Candidates
from ..neighbors.copies import Copier
from ..neighbors.index import Index
from ..neighbors.scans import FEW_QUERIES, Scan, rounds_of
from .handle import Entered

Way = Callable[[], Entered]

_VISIT_SECONDS = 1e-8, 1.2e-9
"""A step of a walk takes the first, and the second for each feature."""

_MANY_QUERIES = 256
_ARRANGED_AT_ONCE = 2**17


def scan_way(scan: Scan, k: int) -> Way:
    references, copier, total = scan.references, scan.copier, len(scan.references)
    size = scan.block_sizes(Question(references, k, math.inf, False))[1]
    widened = None if scan.codes is None else copier.widened(scan.codes)
    chunks = scan.chunks(0, total) if widened is None else [(0, total)]
    passes, strips, many = _passes(chunks)
    paces, restarts = np.zeros((size + 1, 3), np.int64), np.zeros(size + 1)
    for count in range(1, size + 1):
        paces[count, :2] = (many, len(passes)) if count > FEW_QUERIES else (0, many)
        at_once, restarts[count] = scan.pace(total, count)
        paces[count, 2] = min(at_once, total)

    def for_a_seat() -> Entered:
        points, askers = np.zeros((size, copier.width), references.dtype), np.arange(size)
        found = Candidates(Question(points, k, math.inf, False), askers, references, scan.metric)
        panelling, sums = _panelling(copier, found.points), copier.sums()
        kept = widened or copier.blank(max(last - first for first, last in chunks))
        chunk, ruler = Chunk(kept, 0, scan.earlier_copies), scan.ruler
        examples = panelling.queries, chunk, strips, ruler, found.lists, 0.0, sums
        way = Scanning(
            *(kept, widened is None, copier.style(False), scan.earlier_copies, ruler, sums),
            *(passes, strips, paces, restarts / found.offer_seconds),
            scan=Linked(scanner(copier.form), *examples),
        )
        job = ScanJob(references, points, askers, panelling, way, _settling(scan, found))
        return Entered(scanning.scan, job)

    return for_a_seat


def _passes(chunks: list[tuple[int, int]]) -> tuple[Indices, Indices, int]:
    """`Scanning`'s tables for few queries and then for many, and where the latter begin."""
    strips: list[Indices] = []
    passes, done = [], 0
    for queries in FEW_QUERIES, FEW_QUERIES + 1:
        many = len(strips)
        for first, last in chunks:
            for some in rounds_of(last - first, queries):
                passes.append((first, last, done, done := done + len(some)))
                strips.append(some)
    return np.array(passes, np.int64), np.concatenate(strips), many


def _panelling(copier: Copier, points: Any) -> Panelling:
    form, (wide, narrow), style = copier.form, copier.form.lanes, copier.style(True)
    encode, frame = copier.encoder
    columns, work = rounded_up(len(points), narrow), np.zeros(rounded_up(copier.width, STEP))
    codes, example = copier.blank(columns), copier.queries(points[:1])
    # Nothing is written here, so a seat that is never taken costs next to no memory.
    values, panels = (aligned_zeros(codes.values.shape, form.values) for _ in range(2))
    by_column = example.starts, example.bars, example.per_grain, example.per_span
    starts, *bars = (np.zeros(columns, each.dtype) for each in by_column)
    return Panelling(
        *(frame, style, codes, work),
        encode=Linked(encode, points, frame, style, codes, work),
        queries=Queries(panels, starts, codes._replace(values=values), *bars),
        words=values.view(form.sums),
        panel_words=panels.view(form.sums).reshape(-1),
        lanes=(wide, narrow),
        bias=form.bias,
        most_few=sum(map(copier.are_few, range(1, narrow))),
    )


def _settling(scan: Scan, found: Candidates) -> Settling:
    lists, references, metric = found.lists, scan.references, scan.metric
    tasks = np.empty((2, lists.entries.size + 1), np.int64)
    work, edges = np.empty(lists.entries.shape[1] + SLACK), np.array([0, lists.k])
    order = summing_order(references.shape[1])
    examples = found.points, references, order, lists, edges
    return Settling(
        *(lists, found.usual_waste, found.exact_cost, order, tasks),
        buckets=np.empty((lists.entries.size + 2) * found.fetches_in_order, np.int64),
        work=work,
        spare_rows=np.empty((2, lists.k + 1), np.int64),
        edges=edges,
        choose=Linked(choose, lists, 0, False, edges, work),
        by_row=Linked(by_row, lists, edges, 0, edges, edges),
        settle=Linked(settler(metric.distance, metric.rough), *examples),
        sort=Linked(sort_neighbors, work, edges, edges, work, edges, edges),
    )


def tree_way(index: Index, k: int) -> list[Way]:
    """Empty where a tree cannot pay."""
    if not (built := index.tree and index.tree.built()):
        return []
    metric, width, rows = index.metric, index.references.shape[1], built[0][built[1].indices]
    points, (nodes, depth) = frozen(index.references.take(rows, axis=0)), _nodes(built[1].tree)
    panels = np.resize(points, (-(-len(points) // STEP), STEP, width)).transpose(0, 2, 1).copy()
    seconds = [index.scans[0].query_seconds(max(count, 1)) for count in range(_MANY_QUERIES + 1)]
    visit = _VISIT_SECONDS[0] + _VISIT_SECONDS[1] * width
    budgets = tree.SHARE_OF_A_SCAN * np.array(seconds) / visit

    def for_a_seat() -> Entered:
        job = TreeJob(
            *(points, panels, rows, nodes, summing_order(width), k, metric.power == 2),
            root=metric.finish(width).root,
            budgets=budgets,
            waiting=np.zeros(depth + 8, np.int64),  # a spare line, which no other seat writes
            gaps=np.zeros((depth + 8, width + 1)),
            turns=np.empty(_ARRANGED_AT_ONCE, np.int64),
            cells=np.empty(_ARRANGED_AT_ONCE, np.int64),
            starts=np.empty(CELLS + 1, np.int64),
        )
        return Entered(walker(metric.distance), job)

    return [for_a_seat]


def _nodes(root: Any) -> tuple[Any, int]:
    """SciPy's nodes, level by level, and the number of levels."""
    nodes: list[tuple[float, int, int, int]] = []
    level, depth, numbered = [root], 0, 1
    while level:
        below = []
        for node in level:
            if node.split_dim < 0:
                nodes.append((0.0, -1, node.start_idx, node.end_idx))
            else:
                nodes.append((node.split, node.split_dim, numbered, numbered + 1))
                below += [node.lesser, node.greater]
                numbered += 2
        level, depth = below, depth + 1
    return np.array(nodes, NODE), depth
