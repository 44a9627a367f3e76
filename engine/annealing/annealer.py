"""Reads that cool by the Metropolis rule, on the sampler's kernels."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels import descent
from ...kernels.gibbs.metropolis import LONGEST_THRESHOLD
from ..driver import Driver, Span
from ..sampling.chain_set import ChainSet
from ..sampling.ensemble import Ensemble
from ..sampling.packing import Precision
from ..sampling.plan import Plan, make_plan
from ..sampling.target import Target

_FLIPS = 0.1  # of the updates, over a whole schedule
_HEADROOM = 0.9873  # no simple ratio, so that no weight lies halfway between two integers
_BLUR = 1 / 8  # of the temperature: what rounding may add to a flip's cost
_WEIGHTS_SEEN = 2**16
_DESCENDING_SWEEPS = 24

_NO_UPHILL = np.array([[0, 0, 0]], np.int16)
_ONLY_DOWNHILL = np.array([[16, 0, 1]], np.int16)  # in int64, by more than float64 can round


class Annealer(Ensemble):
    """Its integers are the narrowest that can tell energies apart at the beta `coldest`."""

    _schedule = _NO_UPHILL

    def __init__(
        self,
        target: Target,
        states: NDArray[np.int8],
        coldest: float,
        random: np.random.Generator,
        driver: Driver,
        crowd: int | None = None,
    ) -> None:
        self._coldest = coldest
        # At this beta, no logit is above 1.
        target = replace(target, beta=1 / (target.reach or 1.0))
        super().__init__(target, states, "sweep", random, driver, crowd=crowd)
        self._writing_to(np.zeros((0, 0, 0), np.uint32))((0, 0), (0, 0), (0, 0), 1)  # compiles

    def cool(self, betas: NDArray[np.float64]) -> None:
        """A sweep at each of these."""
        with np.errstate(divide="ignore", over="ignore"):
            longest = LONGEST_THRESHOLD * self._fixed.scale * (self.target.beta / betas)
            shifts = np.ceil(np.log2(longest / 32767)).clip(0, np.iinfo(self._fixed.dtype).bits - 1)
        longest = np.minimum(np.rint(longest / 2**shifts), 32767)
        # A small toll makes some free flips fail. Otherwise domain walls could march in step.
        self._follow(np.column_stack([shifts, longest, longest // 128]).astype(np.int16))

    def minima(self) -> NDArray[np.int8]:
        """The states, after flipping units until no flip lowers the energy."""
        if self._fixed.dtype is not np.int64:
            self._follow(_NO_UPHILL.repeat(2, axis=0))
            self._coldest = math.inf
            self.retarget(self.target)
        for _ in range(_DESCENDING_SWEEPS):
            before = self._state.words.copy()
            self._follow(_ONLY_DOWNHILL)
            if np.array_equal(before, self._state.words):
                return self.states()
        # A domain wall that slides down a slope could take a whole sweep for each step.
        return descend_one_by_one(self.target, self.states(), self._driver)

    def recipe(self) -> Callable[..., ChainSet]:
        return partial(Annealer, coldest=self._coldest, crowd=self.crowd)

    def _follow(self, schedule: NDArray[np.int16]) -> None:
        self._state = self._state._replace(schedule=schedule)
        self.advance(len(schedule))

    def _plan(self, order: str, extra_flips: float) -> Plan:
        return make_plan(self.target.graph, self.crowd, order, _FLIPS)

    def _precision(self) -> Precision:
        target, graph = self.target, self.target.graph
        weights = graph.rows.weights if graph.dense is None else graph.dense.reshape(-1)
        weights = weights[:: len(weights) // _WEIGHTS_SEEN | 1]
        logits = target.gain * (1 - target.off_value) * weights[weights != 0]
        degree = int(graph.degrees.max(initial=0))
        dtype: Any
        for dtype in (np.int16, np.int32, np.int64):
            scale = _scale(logits, _HEADROOM * np.iinfo(dtype).max)
            errors = np.append(np.rint(logits * scale) - logits * scale, 0)
            blur = (1 + abs(errors.mean()) * degree + errors.std() * math.sqrt(degree)) / 2
            fits = degree < (1 - _HEADROOM) * np.iinfo(dtype).max or not np.abs(errors).max() > 1e-3
            if fits and blur / scale * self._coldest <= _BLUR * target.beta:
                break
        self._fixed = Precision(dtype, 0, scale, 1.0, 0.0)
        return self._fixed


def descend_one_by_one(
    target: Target, states: NDArray[np.int8], driver: Driver
) -> NDArray[np.int8]:
    """In place. It leaves alone any state that the sweeps' descent would."""
    graph, n = target.graph, target.model.n_units
    rules = *graph.rows, target.biases[0], target.off_value, 2**-44 * target.reach

    def descend(reads: Span) -> None:
        scratch = np.empty(n, np.uint32), np.empty(n, np.uint8)
        for read in range(*reads):
            descent.descend(*rules, states[read], *scratch)

    driver.map(descend, len(states), 5e-9 * (graph.entries + n))
    return states


def _scale(logits: NDArray[np.float64], most: float) -> float:
    """If it can, it makes the smallest weight even, so that whole multiples of it stay exact."""
    smallest = float(np.abs(logits).min(initial=1))
    even = 2 * math.floor(most * smallest / 2)
    return even / smallest * (1 + 1e-9) if even else most
