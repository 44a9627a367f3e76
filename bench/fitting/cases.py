"""The fits that are timed."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tests.fitting_cases import draws_of, planted, with_gaps

SEEDS = 4


class Case(NamedTuple):
    method: str
    units: int
    samples: int
    source: str = "planted"
    seconds: float | None = None  # targets
    ratio: float | None = None

    @property
    def title(self):
        return f"{self.method}, {self.source}, {self.units} units x {self.samples:,}"

    @property
    def model(self):
        inputs = 10 * ("inputs" in self.source)
        return planted(self.units, "spin", scale=0.7 / self.units**0.5, inputs=inputs)

    def data(self):
        """0/1 states, and inputs or None."""
        if self.source == "example50":
            path = Path(os.environ["GLAUBER_DATA"], "binary", "example50.npz")
            return np.load(path)["spikes"][:, : self.units], None
        states, inputs = draws_of(self.model, self.samples)
        states = (states == 1).view(np.uint8)
        return with_gaps(states, 0.1) if "missing" in self.source else states, inputs


_ALL = [
    Case("monte-carlo", 50, 40_000, "example50", 3, 20),
    Case("monte-carlo", 200, 200_000, seconds=60),
    Case("monte-carlo", 50, 20_000, "planted, 10 inputs"),
    Case("monte-carlo", 50, 20_000, "planted, 10% missing"),
    Case("exact", 20, 40_000, "example50", 2),
    Case("exact", 20, 40_000, seconds=2),
    Case("pseudolikelihood", 50, 40_000, "example50", ratio=5),
    Case("pseudolikelihood", 100, 20_000, ratio=5),
    Case("pseudolikelihood", 15, 400, ratio=5),
]
CASES = {case.title: case for case in _ALL}
