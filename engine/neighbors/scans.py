"""Searching by a scan: cuts it into jobs, and drives each between scanning and settling."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from ...kernels.neighbors.encode import Codes
from ...kernels.neighbors.exact import Points
from ...kernels.neighbors.scan import scanner
from ...kernels.neighbors.settle import Patience, settler
from ...kernels.neighbors.shortlist import DROPPED, NO_ROW, Shortlists
from ...kernels.neighbors.tiles import STRIP
from .. import checks, driver
from ..driver import Driver, Job, Span
from .answers import Answers, Indices, Nearest, Question, Within
from .copies import Copier, rows_of
from .metrics import Metric

BLOCK_QUERIES = 256
BLOCK_BYTES = 2**19
"""Panels, and a chunk of references, should each stay within this, to share the L2 cache."""

SPARE_ROOM = 256
_LISTED_ROWS = 2**19
OFFER_SECONDS = 15e-9
EXACT_SECONDS = 30e-9, 0.15e-9
"""An exact distance takes the first, and the second for each feature."""

_COPY_SECONDS = 0.3e-9


class Scan:
    """One way to scan the references. A compact copy is kept, and others are made as needed."""

    def __init__(self, references: Points, metric: Metric, copier: Copier, driver: Driver) -> None:
        self.references, self.copier = references, copier
        self.scan, self.settle = scanner(copier.form), settler(metric.distance)
        self.fallback: Scan | None = None
        self.codes = self._copy_all(driver) if copier.compact else None

    def _copy_all(self, driver: Driver) -> Codes:
        codes = self.copier.blank(len(self.references))
        height = max(1, 2 * BLOCK_BYTES // self.copier.width)

        def copy(span: Span) -> None:
            for first in range(*span, height):
                last = min(first + height, span[1])
                self.copier.copy(self.references[first:last], rows_of(codes, first, last))

        driver.map(copy, len(self.references), (self.copier.width + 64) * _COPY_SECONDS)
        return codes

    def seconds(self, queries: int) -> float:
        """The rough time that a block of queries takes for each reference."""
        scanning = max(queries, self.copier.form.lanes[1]) * self.copier.pair_seconds
        return scanning + (self.codes is None) * (self.copier.width + 32) * _COPY_SECONDS

    def answer(
        self, question: Question, pending: Indices, answers: Answers, driver: Driver
    ) -> Indices:
        """Answer the pending queries. Returns those for which this scan is too coarse."""
        total = len(self.references)
        threads = driver.threads_for(total * self.seconds(len(pending)), len(pending) * total)
        blocks, parts = self._cut(question, pending, threads)
        dropped: list[Indices] = []

        def job(block: Indices, part: Span, finished: list[Shortlists]) -> Job:
            search = _Search(self, question, block, part, answers)
            yield from search.run()
            finished.append(search.lists)
            if len(finished) == len(parts):  # two parts may both see this, which does no harm
                lost = np.any([lists.best[:, 0] == DROPPED for lists in finished], axis=0)
                dropped.append(block[lost])
                if isinstance(answers, Nearest):
                    best = np.hstack([lists.best for lists in finished])
                    answers.add(block, best, np.hstack([lists.best_rows for lists in finished]))

        def jobs() -> Iterator[Job]:
            for block in blocks:
                finished: list[Shortlists] = []
                yield from (job(block, part, finished) for part in parts)

        driver.begin("searching", len(pending), "queries")
        driver.finish(jobs(), threads)
        left = np.unique(np.concatenate(dropped))
        if isinstance(answers, Within) and len(left):
            answers.forget(left)
        return left

    def _cut(
        self, question: Question, pending: Indices, threads: int
    ) -> tuple[list[Indices], list[Span]]:
        """Blocks of queries and, if those are too few for the threads, parts of the references."""
        wide, narrow = self.copier.form.lanes
        least = wide // 2 if self.codes is not None else BLOCK_QUERIES // 2  # to share each copy
        largest = min(max(BLOCK_BYTES // self.copier.row_bytes, 2 * least), BLOCK_QUERIES)
        largest = max(1, min(largest // wide * wide or wide, _LISTED_ROWS // (3 * question.k + 1)))
        count = max(math.ceil(len(pending) / largest), min(threads, len(pending) // least))
        if count > threads:
            count += -count % threads
        size = math.ceil(len(pending) / count)
        if size > narrow:
            size += -size % narrow
        blocks = [pending[first : first + size] for first in range(0, len(pending), size)]
        total = len(self.references)
        height = math.ceil(total / max(1, threads // len(blocks)))
        return blocks, [(first, min(first + height, total)) for first in range(0, total, height)]


class _Search:
    """One block of queries against one part of the references."""

    def __init__(
        self, scan: Scan, question: Question, block: Indices, part: Span, answers: Answers
    ) -> None:
        self.scan, self.block, self.part, self.answers = scan, block, part, answers
        if block[-1] - block[0] == len(block) - 1 and (np.diff(block) == 1).all():
            self.points = question.queries[block[0] : block[-1] + 1]
        else:
            self.points = checks.read_only(question.queries[block])
        self.lists = _empty_lists(question, block, part[1] - part[0])
        self.exact_seconds = EXACT_SECONDS[0] + EXACT_SECONDS[1] * scan.copier.width

    def run(self) -> Job:
        copier, lists, (start, end) = self.scan.copier, self.lists, self.part
        queries, sums = copier.queries(self.points), copier.sums()
        seconds = STRIP * self.scan.seconds(len(self.block))
        at_once, seen = max(1, int(driver.CALL_SECONDS / seconds)), 0
        share = len(self.block) * STRIP / len(self.scan.references)
        for first_row, codes in self._chunks():
            strips = _scattered(math.ceil(len(codes.errors) / STRIP))
            while len(strips):
                batch = strips[:at_once]
                allowance = self._patience(seen + STRIP * len(batch)).allowance
                taken = self.scan.scan(
                    queries, codes, first_row, batch, copier.ruler, lists, allowance, sums
                )
                strips, seen = strips[taken:], seen + STRIP * taken
                yield taken * share
                if lists.counts.max() > lists.room or lists.wasted.max() > allowance:
                    yield from self._settle(self._patience(seen), finally_=lists.fixed)
                    if (lists.best[:, 0] == DROPPED).all():
                        return
        lists.wasted[:] = 0  # what is spent is no reason to start again now
        yield from self._settle(self._patience(end - start), finally_=True)

    def _chunks(self) -> Iterator[tuple[int, Codes]]:
        scan, copier, (start, end) = self.scan, self.scan.copier, self.part
        if scan.codes is not None and scan.codes.values.dtype == copier.form.values:
            yield start, rows_of(scan.codes, start, end)
            return
        height = max(1, BLOCK_BYTES // copier.row_bytes // STRIP) * STRIP
        scratch = copier.blank(min(height, end - start))
        for chunk in _scattered(math.ceil((end - start) / height)).tolist():
            first = start + chunk * height
            last = min(first + height, end)
            if scan.codes is None:
                yield first, copier.copy(scan.references[first:last], scratch)
            else:
                yield first, copier.widened(rows_of(scan.codes, first, last))

    def _patience(self, seen: int) -> Patience:
        """A query may waste a little less than the next scan would have cost it so far."""
        exact_cost = self.exact_seconds / OFFER_SECONDS
        if self.scan.fallback is None:
            return Patience(math.inf, exact_cost)
        rows = seen / 2 + (self.part[1] - self.part[0]) / 4
        seconds = rows * self.scan.fallback.seconds(len(self.block)) / len(self.block)
        unavoidable = 2 * STRIP + self.lists.best.shape[1] * (4 + exact_cost)
        return Patience(unavoidable + seconds / OFFER_SECONDS, exact_cost)

    def _settle(self, patience: Patience, finally_: bool) -> Job:
        scan, lists, count = self.scan, self.lists, len(self.block)
        settle, order = scan.settle, scan.copier.frame.order
        todo = np.zeros(lists.rows.shape[1] + 1, np.int64)
        seconds = (1 + lists.counts.mean()) * self.exact_seconds
        at_once = max(1, int(driver.CALL_SECONDS / seconds))
        for first in range(0, count, at_once):
            span = first, min(first + at_once, count)
            if not settle(
                self.points, scan.references, order, lists, span, patience, finally_, todo
            ):
                raise RuntimeError("the array given to fit has been changed since: call fit again")
            yield 0
        if isinstance(self.answers, Within):
            longest = lists.counts.max()
            listed = np.arange(longest) < lists.counts[:, None]
            found = lists.lows[:, :longest][listed], lists.rows[:, :longest][listed]
            self.answers.extend(self.block, lists.counts.copy(), *found)
            lists.counts[:] = 0


def _empty_lists(question: Question, block: Indices, references: int) -> Shortlists:
    count, k = len(block), question.k
    room = min(SPARE_ROOM + k + k // 2 if k else 4 * SPARE_ROOM, references + k)
    shape = count, 2 * room + STRIP
    return Shortlists(
        best=np.full((count, k or 1), question.radius),
        best_rows=np.full((count, k or 1), NO_ROW),
        fixed=k == 0,
        lows=np.empty(shape),
        highs=np.empty(shape),
        rows=np.empty(shape, np.int64),
        counts=np.zeros(count, np.int64),
        room=room,
        own=block if question.themselves else np.full(count, -1),
        wasted=np.zeros(count),
    )


@functools.lru_cache(8)
def _scattered(count: int) -> Indices:
    """0 to `count`, with every 256th and then every 16th first.

    Sorted references would otherwise beat the best so far at nearly every row.
    """
    index = np.arange(count)
    return np.argsort((index % 256 > 0).astype(np.int8) + (index % 16 > 0), kind="stable")
