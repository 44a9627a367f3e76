"""The Bernoulli mixture, as a scikit-learn estimator."""

import warnings
from dataclasses import KW_ONLY, dataclass
from typing import Any

import numpy as np

from ...kernels.learning.arrays import Reals
from ...kernels.mixtures.bernoulli import Events
from .. import checks
from ..driver import Driver
from ..learning.samples import Samples
from .bernoulli import BernoulliSteps, Coins
from .events import BITS, Coding, events_of, range_of
from .mixture import Mixture


@dataclass(repr=False, eq=False)
class BernoulliMixture(Mixture):
    """Latent classes, in each of which the features are independent bits. NaN is a missing value.

    Data of any two values is read as 0 and 1. For other data, what lies above `binarize` is a 1.
    No fitted probability comes nearer to 0 or 1 than `min_probability`.
    """

    __module__ = "glauber"

    _: KW_ONLY
    tol: float = 1e-8  # latent classes overlap, so EM creeps long before it arrives
    max_iter: int = 10_000
    binarize: float | None = None
    min_probability: float = 1e-10

    _values = BITS.zero, BITS.one  # as the last fit found them

    def _refuse_bad_values(self, samples: Samples) -> None:
        range_of(samples)

    def _steps(self, samples: Samples, driver: Driver, learning: bool) -> BernoulliSteps:
        if not 1e-15 <= (least := checks.real("min_probability", self.min_probability)) < 0.5:
            raise ValueError(f"min_probability must be from 1e-15 to below 0.5, not {least}")
        return BernoulliSteps(samples, self._events(samples, driver, learning), least, driver)

    def _events(self, samples: Samples, driver: Driver, learning: bool) -> Events:
        if learning:
            self._values = BITS.zero, BITS.one
        events, plain = events_of(samples, self._coding, driver)
        if plain:
            return events
        low, high = range_of(samples)
        if self.binarize is not None:
            if learning and low <= self.binarize < high:
                self._values = low, high
            return events
        if learning and low < high:
            self._values = low, high
            events, plain = events_of(samples, self._coding, driver)
        if not plain:
            warnings.warn(
                f"X is not binary: it has values from {low:g} to {high:g}, and those up to "
                f"{self._coding.threshold:g} were read as 0. Set binarize to choose the threshold, "
                "and mark missing values with NaN",
                stacklevel=5,
            )
        return events

    @property
    def _coding(self) -> Coding:
        zero, one = self._values
        if self.binarize is None:
            return Coding(zero, zero / 2 + one / 2, one)
        return Coding(zero, checks.real("binarize", self.binarize), one)

    def _given(self, count: int, width: int) -> dict[str, Reals]:
        given = super()._given(count, width)
        _refuse_improbable("means_init", given.get("means", np.zeros(1)))
        return given

    def _start(self, steps: BernoulliSteps, centres: Reals, given: dict[str, Reals]) -> Coins:
        is_whole = len(given) == len(Coins._fields)
        return steps.bounded(
            Coins(**given) if is_whole else steps.around(centres)._replace(**given)
        )

    def _keep(self, parameters: Coins) -> None:
        self.weights_, self.means_ = parameters

    def _parameters(self) -> Coins:
        coins = Coins(*self._weights_and_means())
        _refuse_improbable("means_", coins.means)
        return coins

    def _n_parameters(self) -> int:
        return len(self.weights_) - 1 + int(np.size(self.means_))

    def _draw(self, parameters: Coins, k: int, count: int, random: np.random.Generator) -> Any:
        bits = random.random((count, parameters.means.shape[1])) < parameters.means[k]
        if self._values == (0, 1):
            return bits.astype(np.int8)
        return np.where(bits, self._values[1], self._values[0])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags


def _refuse_improbable(name: str, means: Reals) -> None:
    if means.min() < 0 or means.max() > 1:
        raise ValueError(f"{name} must hold probabilities, from 0 to 1")
