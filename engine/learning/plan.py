"""What a per-sample learner is told, and what it remembers."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...kernels.learning.rules import Term
from .moments import Moments, Units
from .samples import Samples, Use


class Plan(NamedTuple):
    term: Term
    goals: NDArray[np.int64]
    intercept: bool
    rate: float | None  # None standardises the inputs, and sets a falling rate
    seed: int
    l2: float = 0.0  # on the raw weights
    # A penalty on the standardised weights is the first of these divided by the samples' total
    # weight, or by the second if that is less.
    l2_in_all: float = 0.0
    l2_samples: float = math.inf
    margin: float = 0.0

    @property
    def use(self) -> Use:
        return Use.SCALED if self.rate is None else Use.RAW

    def units(self, samples: Samples) -> Units:
        return Units(self.intercept, bool(samples.encoding and samples.encoding.uniform), self.l2)


class Past(NamedTuple):
    """What learning must remember beside the weights. Its fields are part of the pickle format."""

    moments: Moments | None = None
    steps: int = 0
    epochs: int = 0
    yardstick: float = 0.0  # the greatest loss that a model which had learnt nothing has met
    excused: int = 0  # the step at which a stream's sample was last taken for an outlier
