"""The contrastive Hebbian rule, one sample at a time.

The weights change at every sample, so they are never packed: each logit is summed in float64, and
the sampler's exact decision takes it from there.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import inlined, kernel
from ..gibbs.decision import turns_on
from ..lanes import load, multiply_add, splat, total
from ..pages import Span
from ..streams import Stream, draw_word
from .completions import FREE, Reals

WIDTH = 8
"""Rows of weights, and of the features that they multiply, are a multiple of this long."""


class Rule(NamedTuple):
    plasticity: Reals  # (units, features) a factor on the rate; 0 where there is no weight
    l2: Reals  # (features)
    l1: Reals  # (features)
    off_value: float
    sweeps: int
    persistent: bool  # the generated state goes on from the last one, and not from the sample


class Memory(NamedTuple):
    weights: Reals  # (units, features)
    mean: Reals  # a running mean of the weights
    seen: Reals  # (features) the last sample, completed: units, inputs and a 1
    made: Reals  # (features) the last generated state
    stream: Stream


@kernel
def learn(
    states: NDArray[np.int8],
    inputs: Reals,
    rates: Reals,
    shares: Reals,
    rule: Rule,
    memory: Memory,
    samples: Span,
) -> None:
    """Each sample has its own learning rate, and its own share in the running mean."""
    seen, made, n = memory.seen, memory.made, states.shape[1]
    for sample in range(samples[0], samples[1]):
        state = states[sample]
        for source in range(inputs.shape[1]):
            seen[n + source] = made[n + source] = inputs[sample, source]
        for unit in range(n):
            if state[unit] != FREE:
                seen[unit] = 1.0 if state[unit] else rule.off_value
        for _ in range(rule.sweeps):
            for unit in range(n):
                if state[unit] == FREE:
                    _update(seen, unit, rule, memory)
        if not rule.persistent:
            for unit in range(n):
                made[unit] = seen[unit]
        for _ in range(rule.sweeps):
            for unit in range(n):
                _update(made, unit, rule, memory)
        _adapt(rates[sample], shares[sample], rule, memory)


@inlined
def _update(features: Reals, unit: int, rule: Rule, memory: Memory) -> None:
    sums, row = splat(0.0, WIDTH), memory.weights[unit]
    for k in range(0, features.size, WIDTH):
        sums = multiply_add(load(row, k, WIDTH), load(features, k, WIDTH), sums)
    uniform = np.int64(draw_word(memory.stream) >> np.uint64(48))
    is_on = turns_on((1.0 - rule.off_value) * total(sums), uniform, memory.stream)
    features[unit] = 1.0 if is_on else rule.off_value


@inlined
def _adapt(rate: float, share: float, rule: Rule, memory: Memory) -> None:
    """Hebbian on what was seen, and anti-Hebbian on what was generated."""
    seen, made = memory.seen, memory.made
    for unit in range(len(memory.weights)):
        row, mean, plasticity = memory.weights[unit], memory.mean[unit], rule.plasticity[unit]
        was_seen, was_made = seen[unit], made[unit]
        for k in range(row.size):
            step = rate * plasticity[k]
            weight = row[k] + step * (was_seen * seen[k] - was_made * made[k] - rule.l2[k] * row[k])
            row[k] = weight - min(max(weight, -step * rule.l1[k]), step * rule.l1[k])
            mean[k] = (1.0 - share) * mean[k] + share * row[k]
