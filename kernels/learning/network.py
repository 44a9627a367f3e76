"""The generalised delta rule: the layers above supply the first layer's error term."""

import functools
import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel, named
from ..elementary import exp_minus
from ..lanes import (
    Vector,
    absolute,
    lane,
    load,
    multiply_add,
    splat,
    stack_array,
    store,
    total,
    where,
)
from ..shuffles import load_rows, store_rows
from .arrays import BIAS, BLOCK, LONGEST, OVERLAPS, Form, Layer, Reals, Targets
from .blocks import block_at, tiling, weights_of
from .online import Lesson, Rule, damped

UNITS = 8
"""Every layer's units are padded to a multiple of this."""

ACTIVATIONS = ("identity", "relu", "logistic", "tanh")
_IDENTITY, _RELU, _LOGISTIC, _TANH = range(4)
_PLACES = np.arange(UNITS)


class Upper(NamedTuple):
    """The layers above the first, and scratch. One output unit stands for two classes."""

    sizes: NDArray[np.int64]  # the units of every layer, from the first to the output
    activation: int
    weights: Reals  # (layers - 1, units, units below)
    biases: Reals  # (layers - 1, units)
    values: Reals  # (layers, units)
    errors: Reals  # (layers, units)
    block: Reals  # (BLOCK, units of the first layer): its scores, each then replaced by its steps


@inlined
def _activated(x: Vector, activation: int) -> Vector:
    if activation == _IDENTITY:
        return x
    if activation == _RELU:
        return where(x <= 0.0, 0.0, x)
    odds = exp_minus(absolute(x + x if activation == _TANH else x))
    logistic = where(x >= 0.0, 1.0, odds) / (1.0 + odds) + (x - x)
    return 2.0 * logistic - 1.0 if activation == _TANH else logistic


@inlined
def _times_slope(error: Vector, value: Vector, activation: int) -> Vector:
    if activation == _IDENTITY:
        return error
    if activation == _RELU:
        return where(value <= 0.0, 0.0, error)
    return error * (1.0 - value) * (1.0 + value if activation == _TANH else value)


@inlined
def _dot(left: Reals, right: Reals, count: int) -> float:
    sums = splat(0.0, UNITS)
    for at in range(0, count, UNITS):
        sums = multiply_add(load(left, at, UNITS), load(right, at, UNITS), sums)
    return float(total(sums))


@inlined
def _forward(upper: Upper) -> None:
    """From the first layer's scores in `values[0]` to the output's in `values[-1]`."""
    for level in range(len(upper.weights)):
        values, count = upper.values[level], upper.sizes[level]
        for at in range(0, count, UNITS):
            active = _activated(load(values, at, UNITS), upper.activation)
            store(values, at, where(load(_PLACES, 0, UNITS) >= count - at, 0.0, active))
        for k in range(upper.sizes[level + 1]):
            score = _dot(upper.weights[level, k], values, count)
            upper.values[level + 1, k] = score + upper.biases[level, k]


@inlined
def _compare(upper: Upper, label: int) -> float:
    """Set the output's errors, and give the log loss."""
    count = upper.sizes[-1]
    scores, errors = upper.values[-1], upper.errors[-1]
    top = 0.0 if count == 1 else scores[0]
    for k in range(count):
        top = max(top, scores[k])
    for at in range(0, count, UNITS):
        store(errors, at, exp_minus(absolute(top - load(scores, at, UNITS))))
    partition, chosen = math.exp(-top) if count == 1 else 0.0, 0.0
    for k in range(count):
        partition += errors[k]
    for k in range(count):
        is_label = k + (count == 1) == label
        errors[k] = is_label - errors[k] * (1 / partition)
        chosen += is_label * scores[k]
    return top + math.log(partition) - chosen


@inlined
def _backward(upper: Upper, rate: float, damping: float) -> None:
    """Update the upper layers, and leave the first layer's errors in `errors[0]`."""
    for level in range(len(upper.weights) - 1, -1, -1):
        values, count = upper.values[level], upper.sizes[level]
        above, errors, weights = upper.errors[level + 1], upper.errors[level], upper.weights[level]
        size = damped(rate, _dot(values, values, count) + 1.0, damping)
        for at in range(0, count, UNITS):
            store(errors, at, splat(0.0, UNITS))
        for k in range(upper.sizes[level + 1]):
            error, row = above[k], weights[k]
            if error != 0:  # a rectifier that is off has none
                upper.biases[level, k] += size * error
                for at in range(0, count, UNITS):
                    some = load(row, at, UNITS)
                    store(errors, at, multiply_add(some, error, load(errors, at, UNITS)))
                    store(row, at, multiply_add(load(values, at, UNITS), size * error, some))
        for at in range(0, count, UNITS):
            value = load(values, at, UNITS)
            store(errors, at, _times_slope(load(errors, at, UNITS), value, upper.activation))


@inlined
def _teach(
    upper: Upper, biases: Reals, overlaps: Reals, i: int, label: int, rate: float, rule: Rule
) -> float:
    """Take sample i of a block through the network, and give its loss."""
    for at in range(0, len(biases), UNITS):
        scores = load(upper.block[i], at, UNITS) + load(biases, at, UNITS)
        for earlier in range(i):
            overlap = overlaps[BLOCK * (i - earlier) + earlier]
            scores = multiply_add(load(upper.block[earlier], at, UNITS), overlap, scores)
        store(upper.values[0], at, scores)
    _forward(upper)
    loss = _compare(upper, label)
    _backward(upper, rate, rule.damping)
    size = damped(rate, overlaps[i] + rule.intercept, rule.damping)
    for at in range(0, len(biases), UNITS):
        steps = load(upper.errors[0], at, UNITS) * size
        store(upper.block[i], at, steps)
        store(biases, at, load(biases, at, UNITS) + steps * rule.intercept)
    return loss


@functools.cache
def network_learner(form: Form) -> Callable[[Upper, Any, Targets, Layer, Rule, Lesson], None]:
    tile, stride, measure, add = form.outputs, form.stride, form.measure, form.add
    pairs, split = BLOCK * tile, tiling(tile)[1]

    def learn(
        upper: Upper, rows: Any, targets: Targets, layer: Layer, rule: Rule, lesson: Lesson
    ) -> None:
        """The first loss of each epoch is the network's. A penalty is left to the caller."""
        units, overlaps, rate = len(layer.goals), stack_array(OVERLAPS, np.float64), lesson.rate
        biases, longest = layer.state[BIAS], layer.numbers[LONGEST]
        for epoch in range(len(lesson.losses)):
            end = (epoch + 1) * lesson.samples
            for first in range(end - lesson.samples, end, stride):
                block = block_at(lesson.order, first, min(stride, end - first), lesson.lead, 1)
                store(overlaps, 0, measure(rows, block, layer, ZERO)[1])
                for unit in range(0, units, tile):
                    store_rows(upper.block, unit, units, tile, measure(rows, block, layer, unit)[0])
                weights = weights_of(targets, block)
                for i in range(block.size):
                    weight, label = lane(weights, i), targets.labels[block.rows[i]]
                    longest = max(longest, weight * (overlaps[i] + rule.intercept))
                    loss = _teach(upper, biases, overlaps, i, label, rate * weight, rule)
                    lesson.losses[epoch, 0] += weight * loss
                    rate += rule.slope
                if stride > 1:
                    upper.block[block.size :] = 0
                for unit in range(0, units, tile):
                    steps = split(load_rows(upper.block, unit, units, tile, pairs))
                    add(rows, block, layer, unit, steps)
        layer.numbers[LONGEST] = longest

    return kernel(named(learn, form.name))
