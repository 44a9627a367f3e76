"""Learning from a stream, by the contrastive Hebbian rule and in the model's own units."""

from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from ...kernels.fitting.hebbian import WIDTH, Memory, Rule, learn
from ...kernels.streams import STREAM_WORDS, Stream
from ..driver import Driver
from ..errors import ConvergenceError
from ..memory import frozen
from .layout import Layout
from .rows import Reals, Rows

_HIDDEN_SPREAD = 0.1
_SWEEPS_ON, _SWEEPS_AFRESH = 2, 10


@dataclass(frozen=True)
class Progress:
    """All that the rule remembers. The arrays are as in `Memory`, without padding."""

    weights: Reals
    mean: Reals
    seen: Reals
    made: Reals
    stream: Stream
    samples: float
    powers: Reals  # (2, inputs) the sums of their squares and fourth powers
    heaviest: float  # the largest sample weight, or 0 before the first pass

    @classmethod
    def start(cls, layout: Layout, table: Reals | None, samples: float, seed: int) -> Self:
        """From a table that so many samples have taught, or from nothing."""
        random = np.random.default_rng([seed, 2])
        if table is None:
            to_hidden = layout.is_coupling & (layout.columns >= layout.visible)
            table = layout.table(random.normal(0, _HIDDEN_SPREAD, len(to_hidden)) * to_hidden)
        ones, stream = np.ones(layout.shape[1]), random.bit_generator.random_raw(STREAM_WORDS)
        return cls(table, table, ones, ones, stream, samples, np.zeros((2, layout.inputs)), 0.0)

    @property
    def input_sizes(self) -> Reals:
        """The typical square of each input where it matters: 1 for a flag, however rare."""
        return np.asarray(self.powers[1] / np.maximum(self.powers[0], 1e-300))


@dataclass(frozen=True)
class HebbianRule:
    layout: Layout
    off_value: int
    rate: float | None
    sweeps: int | None
    l2: float
    l1: float

    def apply(self, past: Progress, rows: Rows, driver: Driver) -> Progress:
        """The progress after one pass over the rows, in order."""
        layout, (n, width) = self.layout, self.layout.shape
        past = self._prepared(past, rows)
        plasticity = layout.table(np.ones(len(layout.rows)))
        times = past.samples + np.arange(len(rows))
        if self.rate is None:
            # No sample moves a logit by much over 1, and the running mean smooths the rest.
            plasticity[:, n:-1] /= np.where(past.input_sizes > 0, past.input_sizes, 1)
            rates = 2 / (1 - self.off_value) ** 2 / np.sqrt(times + width**2)
            rates, shares = rates * rows.weights / (past.heaviest or 1), 3 / (times + 3)
        else:
            rates, shares = self.rate * rows.weights, np.ones(len(rows))

        # A chain cannot keep up with inputs that change at every sample.
        persistent, is_weight = not layout.inputs, np.arange(width) < width - 1
        sweeps = self.sweeps or (_SWEEPS_ON if persistent else _SWEEPS_AFRESH)
        sweeps = sweeps if layout.entangled else 1
        l2, l1 = _padded(self.l2 * is_weight), _padded(self.l1 * is_weight)
        rule = Rule(_padded(plasticity), l2, l1, float(self.off_value), sweeps, persistent)
        weights, mean, seen, made = map(_padded, (past.weights, past.mean, past.seen, past.made))
        memory = Memory(weights, mean, seen, made, past.stream.copy())
        call = partial(learn, frozen(rows.states), frozen(rows.inputs), rates, shares, rule, memory)
        driver.begin("learning", len(rows), "samples")
        seconds = n * (sweeps * (3e-8 + 2e-10 * width) + 1e-9 * width)
        driver.run(lambda _, span: call(span), 1, len(rows), seconds, len(rows))

        if not np.abs(weights).max() < 1e100:
            raise ConvergenceError(
                "the weights diverged, and were left as they were: lower l2 or learning_rate"
            )
        learned = {name: getattr(memory, name)[..., :width] for name in Memory._fields[:4]}
        return replace(past, stream=memory.stream, samples=past.samples + len(rows), **learned)

    def _prepared(self, past: Progress, rows: Rows) -> Progress:
        n, squares = self.layout.n_units, rows.inputs**2
        now = replace(
            past,
            powers=past.powers + np.array([squares.sum(axis=0), (squares**2).sum(axis=0)]),
            heaviest=max(past.heaviest, float(rows.weights.max())),
        )
        if not past.heaviest:  # the chain starts where the data are
            first = np.where(rows.states[0] == 1, 1.0, self.off_value)
            return replace(now, made=np.append(first, past.made[n:]))
        # Weights learned while an input seemed tiny are far too large once it proves not to be.
        before, after = past.input_sizes, now.input_sizes
        is_outgrown = (before > 0) & (after > 16 * before) & (self.rate is None)
        shrink = np.ones(self.layout.shape[1])
        shrink[n:-1][is_outgrown] = np.sqrt(before[is_outgrown] / after[is_outgrown])
        return replace(now, weights=past.weights * shrink, mean=past.mean * shrink)


def _padded(array: NDArray[Any]) -> Reals:
    result = np.zeros((*array.shape[:-1], -(-array.shape[-1] // WIDTH) * WIDTH))
    result[..., : array.shape[-1]] = array
    return result
