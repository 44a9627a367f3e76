"""Searching by a scan: cuts the work into jobs, and takes each between scanning and settling."""

import functools
import itertools
import math
from collections.abc import Iterator

import numpy as np

from ...kernels.neighbors.encode import Codes
from ...kernels.neighbors.exact import Points
from ...kernels.neighbors.patience import allowance_at
from ...kernels.neighbors.scan import Chunk, scanner
from ...kernels.neighbors.tiles import STRIP
from .. import driver as drivers
from ..driver import Driver, Job, Span
from . import duplicates
from .answers import Answers, Indices, Nearest, Question, Within
from .candidates import Candidates, list_length
from .copies import Copier, rows_of
from .metrics import Metric

BLOCK_BYTES = 2**20
"""The size of a block's panels, and of a chunk of references that is copied as it is needed."""

FEW_QUERIES = 16

_BLOCK_QUERIES = 256
_BLOCK_ENTRIES = 2**20
_QUERY_SECONDS = 5e-6


class Scan:
    """One way to scan the references. A compact copy is kept, and others are made as needed."""

    def __init__(self, references: Points, metric: Metric, copier: Copier, driver: Driver) -> None:
        self.references, self.metric, self.copier = references, metric, copier
        self.fallback: Scan | None = None
        self.earlier_copies = duplicates.NONE
        self.codes = self._copy_all(driver) if copier.compact else None
        exact = copier.ruler.tolerance == 0 if self.codes is None else not self.codes.errors.any()
        self.ruler, self._scan = copier.ruler._replace(exact=exact), scanner(copier.form)

    def _copy_all(self, driver: Driver) -> Codes:
        codes = self.copier.blank(len(self.references))
        height = max(1, BLOCK_BYTES // 2 // self.copier.width)

        def copy(span: Span) -> None:
            for first in range(*span, height):
                last = min(first + height, span[1])
                self.copier.copy(self.references[first:last], rows_of(codes, first, last))

        driver.begin("indexing", len(self.references), "rows")
        driver.map(copy, len(self.references), self.copier.copy_seconds, len(self.references))
        return codes

    def seconds(self, queries: int) -> float:
        """The rough time that a block of queries takes for each reference."""
        return self.copier.seconds(queries) + (self.codes is None) * self.copier.copy_seconds

    def query_seconds(self, queries: int) -> float:
        """The rough time for each of so many queries."""
        block = min(queries, _BLOCK_QUERIES)
        return len(self.references) * self.seconds(block) / block + _QUERY_SECONDS

    def answer(
        self, question: Question, pending: Indices, answers: Answers, driver: Driver
    ) -> Indices:
        """Answer the pending queries. Returns those for which this scan is too coarse."""
        seconds = len(pending) * self.query_seconds(len(pending))
        # A third, as each thread also has its own shortlists to set up and settle.
        threads = driver.threads_for(seconds / 3, len(pending) * len(self.references))
        blocks, parts = self._cut(question, pending, threads)
        dropped: list[Indices] = []

        def job(block: Indices, part: Span, finished: list[Candidates]) -> Job:
            found = Candidates(question, block, self.references, self.metric)
            yield from self._search(block, part, found, answers)
            dropped.append(block[found.dropped])
            finished.append(found)
            if isinstance(answers, Nearest) and len(finished) == len(parts):
                # If the last two parts end together both come here, and write the same answer.
                distances, rows = zip(*(each.nearest() for each in finished), strict=True)
                answers.add(block, np.hstack(distances), np.hstack(rows))

        def jobs() -> Iterator[Job]:
            for block in blocks:
                finished: list[Candidates] = []
                yield from (job(block, part, finished) for part in parts)

        driver.begin("searching", len(pending), "queries")
        driver.finish(jobs(), threads)
        left = np.unique(np.concatenate(dropped))
        if isinstance(answers, Within) and len(left):
            answers.forget(left)
        return left

    def block_sizes(self, question: Question) -> tuple[int, int]:
        """The fewest queries that are worth a thread, and the most that a block holds."""
        wide = self.copier.form.lanes[0]
        least, largest = _BLOCK_QUERIES // 2, 2 * _BLOCK_QUERIES  # enough to share each copy
        if self.codes is not None:
            fitting = BLOCK_BYTES // self.copier.row_bytes // wide * wide
            least, largest = wide // 2, min(max(fitting, wide), _BLOCK_QUERIES)
        listed = _BLOCK_ENTRIES // list_length(question, len(self.references))
        return least, max(1, min(largest, self.copier.most_rows(), listed))

    def pace(self, rows: int, queries: int) -> tuple[int, float]:
        """The strips of one call, and the seconds that a query would cost the next scan."""
        at_once = math.ceil(drivers.CALL_SECONDS / (STRIP * self.seconds(queries)))
        restart = rows * self.fallback.seconds(queries) / queries if self.fallback else math.inf
        return at_once, restart

    def _cut(
        self, question: Question, pending: Indices, threads: int
    ) -> tuple[list[Indices], list[Span]]:
        """Blocks of queries and, if those are too few for the threads, parts of the references."""
        total, narrow = len(self.references), self.copier.form.lanes[1]
        least, largest = self.block_sizes(question)
        count = max(math.ceil(len(pending) / largest), min(threads, len(pending) // least))
        if count > threads:
            count += -count % threads
        unit = narrow if len(pending) >= count * narrow else 1  # whole panels, evenly shared
        units = math.ceil(len(pending) / unit)
        edges = sorted({units * block // count * unit for block in range(count + 1)})
        blocks = [pending[first:last] for first, last in itertools.pairwise(edges)]
        height = math.ceil(total / max(1, threads // len(blocks)))
        return blocks, [(first, min(first + height, total)) for first in range(0, total, height)]

    def _search(self, block: Indices, part: Span, found: Candidates, answers: Answers) -> Job:
        """One block of queries against one part of the references."""
        count, rows, seen = len(block), part[1] - part[0], 0
        queries, sums = self.copier.queries(found.points), self.copier.sums()
        at_once, restart = self.pace(rows, count)

        def allowance(rows_seen: int) -> float:
            return allowance_at(rows_seen / rows, found.usual_waste, restart / found.offer_seconds)

        def settle(to_the_end: bool) -> Job:
            yield from found.settle(allowance(seen), to_the_end or isinstance(answers, Within))
            if isinstance(answers, Within):
                answers.add(block, *found.take())

        for chunk, strips in self._passes(part, count):
            while len(strips):
                batch = strips[:at_once]
                allowed = allowance(seen + STRIP * len(batch))
                taken, troubled = self._scan(
                    queries, chunk, batch, self.ruler, found.lists, allowed, sums
                )
                passed = taken * min(STRIP, len(chunk.codes.errors))
                strips, seen = strips[taken:], seen + passed
                yield passed * count / len(self.references)
                if troubled:
                    yield from settle(to_the_end=False)
                    if len(found.dropped) == count:
                        return
        found.states["wasted"] = 0  # what is spent is no reason to start again now
        yield from settle(to_the_end=True)

    def _passes(self, part: Span, queries: int) -> Iterator[tuple[Chunk, Indices]]:
        """A chunk of the references, with some of its strips in ascending order."""
        copier, kept, chunks = self.copier, self.codes, self.chunks(*part)
        if kept is None:
            scratch = copier.blank(max(last - first for first, last in chunks))
        for first, last in chunks:
            if kept is None:
                codes = copier.copy(self.references[first:last], scratch)
            else:
                codes = copier.widened(rows_of(kept, first, last))
            for strips in rounds_of(last - first, queries):
                yield Chunk(codes, first, self.earlier_copies), strips

    def chunks(self, start: int, end: int) -> list[Span]:
        """The stretches of references that are ready at once, in the order of the scan."""
        copier, kept = self.copier, self.codes
        if kept is not None and kept.values.dtype == copier.form.values:
            return [(start, end)]
        height = min(max(1, BLOCK_BYTES // copier.row_bytes // STRIP) * STRIP, copier.most_rows())
        order = np.concatenate(_coarse_to_fine(math.ceil((end - start) / height), 8))
        return [(first, min(first + height, end)) for first in (start + order * height).tolist()]


def rounds_of(rows: int, queries: int) -> list[Indices]:
    """The strips of a chunk. Few queries wait on memory, which dislikes jumps."""
    return _coarse_to_fine(math.ceil(rows / STRIP), 16 if queries > FEW_QUERIES else 128)


@functools.lru_cache(8)
def _coarse_to_fine(count: int, step: int) -> list[Indices]:
    """0 to `count` in up to three rounds, each of which fills in `step` times more densely.

    Taken in order, sorted references would beat the best so far at nearly every row.
    """
    index = np.arange(count)
    rounds = sum((index % stride > 0) * (count > 2 * stride) for stride in (step**2, step))
    return [index[rounds == each] for each in np.unique(rounds)]
