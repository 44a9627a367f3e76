"""Searching by a scan: cuts it into jobs, and drives each between scanning and settling."""

import functools
import math
from collections.abc import Iterator

import numpy as np

from ...kernels.neighbors.encode import Codes, Reals
from ...kernels.neighbors.exact import Points
from ...kernels.neighbors.scan import OVERSHOOT, scanner
from ...kernels.neighbors.settle import choose, settler
from ...kernels.neighbors.shortlist import DROPPED, ENTRY, NO_ROW, STATE, Shortlists
from ...kernels.neighbors.tiles import STRIP
from .. import checks, driver
from ..driver import Driver, Job, Span
from .answers import Answers, Indices, Nearest, Question, Within
from .copies import Copier, rows_of
from .metrics import Metric

BLOCK_QUERIES = 256
BLOCK_BYTES = 2**20
"""Panels, and a chunk of references, should each stay within this, to share the L2 cache."""

SPARE_ROOM = 256
_LISTED_ROWS = 2**19
OFFER_SECONDS = 15e-9
EXACT_SECONDS = 30e-9, 0.15e-9
"""An exact distance takes the first, and the second for each feature."""

_QUERY_SECONDS = 5e-6
_COPY_SECONDS = 0.3e-9


class Scan:
    """One way to scan the references. A compact copy is kept, and others are made as needed."""

    def __init__(self, references: Points, metric: Metric, copier: Copier, driver: Driver) -> None:
        self.references, self.copier = references, copier
        self.scan, self.settle = scanner(copier.form), settler(metric.distance, metric.rough)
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
        copying = (self.codes is None) * (self.copier.width + 32) * _COPY_SECONDS
        return self.copier.seconds(queries) + copying

    def answer(
        self, question: Question, pending: Indices, answers: Answers, driver: Driver
    ) -> Indices:
        """Answer the pending queries. Returns those for which this scan is too coarse."""
        total = len(self.references)
        seconds = total * self.seconds(len(pending)) + len(pending) * _QUERY_SECONDS
        # A third, as each thread also has its own shortlists to set up and settle.
        threads = driver.threads_for(seconds / 3, len(pending) * total)
        blocks, parts = self._cut(question, pending, threads)
        dropped: list[Indices] = []

        def job(block: Indices, part: Span, finished: list[_Search]) -> Job:
            search = _Search(self, question, block, part, answers)
            yield from search.run()
            finished.append(search)
            if len(finished) == len(parts):  # two parts may both see this, which does no harm
                dropped.extend(block[each.lists.states["limit"] == DROPPED] for each in finished)
                if isinstance(answers, Nearest):
                    found = zip(*(each.listed(question.k) for each in finished), strict=True)
                    answers.add(block, *map(np.hstack, found))

        def jobs() -> Iterator[Job]:
            for block in blocks:
                finished: list[_Search] = []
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
        largest = max(1, min(largest // wide * wide or wide, _LISTED_ROWS // (4 * question.k + 1)))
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
        states = lists.states
        queries, sums = copier.queries(self.points), copier.sums()
        seconds = STRIP * self.scan.seconds(len(self.block))
        at_once, seen = max(1, int(driver.CALL_SECONDS / seconds)), 0
        share = len(self.block) * STRIP / len(self.scan.references)
        step = (
            16 if len(self.block) > 16 else 128
        )  # few queries wait on memory, which dislikes jumps
        for first_row, codes in self._chunks():
            strips = _scattered(math.ceil(len(codes.errors) / STRIP), step)
            while len(strips):
                batch = strips[:at_once]
                allowance = self._allowance(seen + STRIP * len(batch))
                taken = self.scan.scan(
                    queries, codes, first_row, batch, copier.ruler, lists, allowance, sums
                )
                strips, seen = strips[taken:], seen + STRIP * taken
                yield taken * share
                if (states["listed"] >= 2 * lists.room).any() or (
                    taken < len(batch) or states["wasted"].max() > allowance
                ):
                    yield from self._settle(self._allowance(seen), to_the_end=lists.k == 0)
                    if (states["limit"] == DROPPED).all():
                        return
        states["wasted"] = 0  # what is spent is no reason to start again now
        yield from self._settle(self._allowance(end - start), to_the_end=True)

    def listed(self, count: int) -> tuple[Reals, Indices]:
        """The first entries of each list, with infinite distances past its end."""
        filled = np.arange(count) < self.lists.states["listed"][:, None]
        distances, rows = (self.lists.entries[field][:, :count] for field in ("low", "row"))
        return np.where(filled, distances, np.inf), np.where(filled, rows, NO_ROW)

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

    def _allowance(self, seen: int) -> float:
        """A query may waste a little less than the next scan would have cost it so far."""
        if self.scan.fallback is None:
            return math.inf
        rows = seen / 2 + (self.part[1] - self.part[0]) / 4
        seconds = rows * self.scan.fallback.seconds(len(self.block)) / len(self.block)
        seconds += self.lists.k * self.exact_seconds
        return 2 * OVERSHOOT + 8 * self.lists.k + seconds / OFFER_SECONDS

    def _settle(self, allowance: float, to_the_end: bool) -> Job:
        """Shorten the long lists, or make every list exact. Give up where that costs too much."""
        lists, states = self.lists, self.lists.states
        short_enough = 0 if to_the_end else (lists.room + lists.k) // 2
        # The leaders go first: their exact distances rule out most of the others.
        yield from self._make_exact(self._choose(short_enough, leaders_only=True))
        tasks = self._choose(short_enough, leaders_only=False)
        states["wasted"] += states["chosen"] * (self.exact_seconds / OFFER_SECONDS)
        if (hopeless := states["wasted"] > allowance).any():
            tasks = tasks[np.repeat(~hopeless, states["chosen"])]
            states[hopeless] = (DROPPED, NO_ROW, 0, 0, 0, NO_ROW, 0)
        yield from self._make_exact(tasks)
        self._choose(short_enough, leaders_only=False)  # prunes what is now known to be too far
        if isinstance(self.answers, Within):
            self.answers.add(self.block, *self.listed(int(states["listed"].max())))
            states["listed"] = 0

    def _choose(self, longer_than: int, leaders_only: bool) -> Indices:
        tasks = np.empty(int(self.lists.states["listed"].sum()) + 1, np.int64)
        work = np.empty(self.lists.entries.shape[1])
        return tasks[: choose(self.lists, longer_than, leaders_only, tasks, work)]

    def _make_exact(self, tasks: Indices) -> Job:
        tasks.sort()
        data = self.points, self.scan.references, self.scan.copier.frame.order
        at_once = math.ceil(driver.CALL_SECONDS / self.exact_seconds)
        for first in range(0, len(tasks), at_once):
            if not self.scan.settle(*data, self.lists, tasks[first : first + at_once]):
                raise RuntimeError("the array given to fit has been changed since: call fit again")
            yield 0


def _empty_lists(question: Question, block: Indices, references: int) -> Shortlists:
    count, k = len(block), question.k
    states = np.zeros(count, STATE)
    states["limit"], states["limit_row"] = question.radius, NO_ROW
    states["own"] = block if question.themselves else NO_ROW
    room = min(
        SPARE_ROOM * min(1 + question.queries.shape[1] // 256, 4) + 2 * k if k else 4 * SPARE_ROOM,
        references + k,
    )
    shape = count, 2 * room + OVERSHOOT + 1
    pools = np.empty((count, k + k // 2 + 1))
    return Shortlists(states, k, pools, np.empty(shape, ENTRY), room)


@functools.lru_cache(8)
def _scattered(count: int, step: int = 16) -> Indices:
    """0 to `count`, with the multiples of `step ** 2` and then those of `step` first.

    Sorted references would otherwise beat the best so far at nearly every row.
    """
    index = np.arange(count)
    return np.argsort((index % step**2 > 0).astype(np.int8) + (index % step > 0), kind="stable")
