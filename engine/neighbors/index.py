"""References made ready for exact searches."""

import itertools
import math

import numpy as np

from ...kernels.neighbors import forms
from ...kernels.neighbors.exact import Points
from ...kernels.neighbors.shortlist import NO_ROW
from ..driver import Driver
from . import duplicates, tree
from .answers import Answers, Nearest, Question, Within
from .candidates import changed_since_fit
from .copies import Copier, copiers
from .metrics import Metric
from .points import refuse_vanishing, survey
from .scans import Scan


class Index:
    """A ladder of ways to search. Each hands the queries that it serves badly to the next.

    Any number of searches can run at once.
    """

    def __init__(self, references: Points, metric: Metric, driver: Driver, name: str = "X") -> None:
        self.references, self.metric = references, metric
        extent = survey(name, references, metric, driver)
        if metric.power == 2:
            refuse_vanishing(name, extent)
        chosen = filter(_worth_its_memory, copiers(references, metric, extent))
        scans = [Scan(references, metric, copier, driver) for copier in chosen]
        scans = [scan for scan in scans if not _lacks_bits(scan)]
        exact = scans[0].ruler.exact  # such a scan gets past ties by itself
        copies = duplicates.NONE if exact else duplicates.earlier_copies(references, driver)
        for scan, fallback in itertools.zip_longest(scans, scans[1:]):
            scan.fallback, scan.earlier_copies = fallback, copies
        self.scans = scans
        self.tree: tree.Tree | None = None
        self._ladder: list[tree.Tree | Scan] = [*scans]
        if metric.name in tree.METRICS and references.shape[1] <= tree.WIDEST:
            self.tree = tree.Tree(scans[0])
            self._ladder.insert(0, self.tree)
        self._witnesses = self._some_rows()

    def _some_rows(self) -> bytes:
        """Enough to notice that the caller has rescaled or shuffled the array in place."""
        return self.references[:: witness_step(self.references)].tobytes()

    def nearest(self, queries: Points | None, k: int, driver: Driver) -> Nearest:
        """The k nearest references of each query or, with None, of each reference but itself."""
        question = self._ask(queries, k, math.inf, driver)
        self._answer(question, answers := Nearest(question), driver)
        if (answers.rows[:, -1] == NO_ROW).any():
            raise changed_since_fit()
        return answers

    def within(self, queries: Points | None, radius: float, driver: Driver) -> Within:
        """The references at `radius` or nearer."""
        question = self._ask(queries, 0, min(radius, np.finfo(float).max), driver)
        self._answer(question, answers := Within(question), driver)
        answers.gather(driver)
        return answers

    def _ask(self, queries: Points | None, k: int, radius: float, driver: Driver) -> Question:
        if self._some_rows() != self._witnesses:
            raise changed_since_fit()
        if queries is None:
            return Question(self.references, k, float(radius), themselves=True)
        survey("X", queries, self.metric, driver)
        return Question(queries, k, float(radius), themselves=False)

    def _answer(self, question: Question, answers: Answers, driver: Driver) -> None:
        pending = np.arange(len(question.queries))
        for way in self._ladder:
            if len(pending):
                pending = way.answer(question, pending, answers, driver)


def witness_step(references: Points) -> int:
    return len(references) // 4 + 1


def _worth_its_memory(copier: Copier) -> bool:
    """Bytes are kept only if they take at most half the size of the references in float32."""
    if not copier.compact or copier.form is forms.bit_mismatches:
        return True
    return sum(field.nbytes for field in copier.blank(1)) <= 2 * copier.width


def _lacks_bits(scan: Scan) -> bool:
    """Whether the scan is for binary data, and the references are not."""
    packs = scan.copier.form is forms.bit_mismatches
    return packs and scan.codes is not None and bool(scan.codes.errors.any())
