"""The per-sample loop."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from ..compiler import ZERO, inlined, kernel, named
from ..lanes import (
    Vector,
    greatest,
    lane,
    load,
    maximum,
    multiply_add,
    splat,
    stack_array,
    store,
    to_bits,
    total,
)
from ..shuffles import join, part, repeat, stacked, store_rows, stretch
from .arrays import (
    BIAS,
    BLOCK,
    FADE,
    LONGEST,
    OVERLAPS,
    TARGETS_SQUARED,
    Block,
    Form,
    Layer,
    Order,
    Reals,
    Targets,
)
from .blocks import SCOUTED, block_at, scouting, tiling, weights_of
from .rules import PERCEPTRON, SHORTFALL, SQUARED, Term

_TURNS = np.arange(float(BLOCK))
_WORTH_SKIPPING = 256  # weights. Fewer cost less to update than a wrongly guessed branch does.


class Rule(NamedTuple):
    slope: float  # the change of rate for each sample
    damping: float  # a rate r becomes r / (1 + r * damping * |x|^2), which cannot overshoot
    intercept: float  # the square of a constant input
    margin: float
    l2: float


class Lesson(NamedTuple):
    """One call's work."""

    order: Order  # the epochs end to end, then `SPARE` more valid samples
    samples: int  # in an epoch
    shuffled: bool
    lead: int  # how many samples ahead to fetch
    rate: float
    losses: Reals  # (epochs, outputs), added to
    # Empty, or the errors (positions and `BLOCK` more, outputs), or how many steps' worth of each
    # sample the Adatron's weights hold (samples, outputs).
    ledger: Reals


@inlined
def damped(rates: Vector, lengths: Vector, damping: float) -> Vector:
    return rates / (1.0 + rates * damping * lengths) if damping else rates


@inlined
def _decayed(overlaps: Vector, sizes: Vector, fade: float, kept: float) -> tuple[Vector, ...]:
    """Where each update keeps only a share of the weights: the overlaps, fades and stored sizes."""
    one = splat(1.0, 1)
    powers = join(one, one * kept, one * (kept * kept), one * (kept * kept * kept))
    fades = fade * powers
    return overlaps * stretch(powers / kept, OVERLAPS), fades, sizes / (fades * kept)


@functools.cache
def learner(form: Form, term: Term) -> Callable[[Any, Targets, Layer, Rule, Lesson], None]:
    tile, stride, measure, add = form.outputs, form.stride, form.measure, form.add
    pairs = BLOCK * tile
    targets_of, split = tiling(tile)
    error, loss = term.error, term.loss
    is_delta = term is SQUARED
    is_adatron = term is SHORTFALL
    often_still = term in (PERCEPTRON, SHORTFALL)

    scout = scouting(form)

    def piece(function: Any) -> Any:
        return inlined(named(function, form.name, term.name))

    @piece
    def in_turn(
        scores: Vector, goals: Vector, limits: Vector, effects: Reals
    ) -> tuple[Vector, ...]:
        """The scores and errors of four samples, each after the updates of those before it.

        An error of 1 in sample i moves the score of sample i + k by `effects[BLOCK * k + i]`.
        """
        (z0, z1, z2, z3), goal, limit = split(scores), split(goals), split(limits)
        e0 = error(z0, goal[0], limit[0])
        if stride == 1:
            return join(z0, z0, z0, z0), e0, e0, e0, e0
        z1 = multiply_add(e0, effects[4], z1)
        e1 = error(z1, goal[1], limit[1])
        z2 = multiply_add(e1, effects[5], multiply_add(e0, effects[8], z2))
        e2 = error(z2, goal[2], limit[2])
        z3 = multiply_add(e1, effects[9], multiply_add(e0, effects[12], z3))
        z3 = multiply_add(e2, effects[6], z3)
        return join(z0, z1, z2, z3), e0, e1, e2, error(z3, goal[3], limit[3])

    @piece
    def held(ledger: Reals, block: Block, output: int) -> Vector:
        a, b, c, d = block.rows
        first, second = load(ledger[a], output, tile), load(ledger[b], output, tile)
        return join(first, second, load(ledger[c], output, tile), load(ledger[d], output, tile))

    def learn(rows: Any, targets: Targets, layer: Layer, rule: Rule, lesson: Lesson) -> None:
        outputs, biases = len(layer.goals) if tile > 1 else 1, layer.state[BIAS]
        skips = often_still and (stride == 1 or tile * layer.weights.shape[1] > _WORTH_SKIPPING)
        effects, rate, fade = stack_array(OVERLAPS, np.float64), lesson.rate, layer.numbers[FADE]
        longest, targets_squared = splat(layer.numbers[LONGEST], BLOCK), splat(0.0, pairs)
        for epoch in range(len(lesson.losses)):
            losses, end = lesson.losses[epoch], (epoch + 1) * lesson.samples
            for first in range(end - lesson.samples, end, stride):
                # What all outputs share: the overlaps, and each sample's step for an error of 1.
                size = min(stride, end - first) if stride > 1 else 1
                block = block_at(lesson.order, first, size, lesson.lead, 1 - skips)
                if lesson.shuffled and first % SCOUTED < stride:
                    scout(rows, targets, lesson.order, first)
                scores, overlaps = measure(rows, block, layer, ZERO)
                weights = weights_of(targets, block)
                lengths = part(overlaps, 0, BLOCK) + rule.intercept
                longest = maximum(longest, weights * lengths)
                rates = multiply_add(load(_TURNS, 0, BLOCK), rule.slope, rate)
                sizes = damped(rates * weights, lengths, rule.damping)
                fades, stored = splat(fade, BLOCK), sizes
                if rule.l2:
                    kept = 1.0 - rate * rule.l2
                    overlaps, fades, stored = _decayed(overlaps, sizes, fade, kept)
                    fade = lane(fades, block.size - 1) * kept
                store(effects, 0, (overlaps + rule.intercept) * repeat(sizes, OVERLAPS))
                rate += rule.slope * block.size

                # Then, for each tile of outputs: the scores, the errors in turn, and the update.
                for output in range(0, outputs, tile):
                    if tile > 1 and (stride > 1 or output):
                        scores = measure(rows, block, layer, output)[0]
                    bias = load(biases, output, tile)
                    goals = targets_of(targets, block, layer, output)
                    start, limits = repeat(bias, pairs), splat(rule.margin, pairs)
                    if is_delta:  # with the targets taken off first, an error is just a negation
                        targets_squared += goals * goals * stretch(weights, pairs)
                        start, goals = start - goals, splat(-0.0, pairs)
                    if is_adatron:
                        limits = 0.0 - held(lesson.ledger, block, output)
                    scores = multiply_add(scores, stretch(fades, pairs), start)
                    scores, a, b, c, d = in_turn(scores, goals, limits, effects)
                    errors = join(a, b, c, d)

                    if not skips or to_bits(errors != 0.0):
                        a, b = a * lane(stored, 0), b * lane(stored, 1)
                        c, d = c * lane(stored, 2), d * lane(stored, 3)
                        add(rows, block, layer, output, (a, b, c, d))
                    moved = stacked(errors * stretch(sizes, pairs), tile)
                    store(biases, output, multiply_add(moved, rule.intercept, bias))
                    costs = stacked(loss(scores, goals, errors) * stretch(weights, pairs), tile)
                    store(losses, output, load(losses, output, tile) + costs)
                    if is_delta and len(lesson.ledger):
                        store_rows(lesson.ledger, first * outputs + output, outputs, tile, errors)
                    if is_adatron:
                        shares = split(errors * goals - limits)
                        for i in range(block.size):
                            store(lesson.ledger[block.rows[i]], output, shares[i])
        layer.numbers[FADE], layer.numbers[LONGEST] = fade, lane(greatest(longest, 1), 0)
        layer.numbers[TARGETS_SQUARED] += total(targets_squared)

    return kernel(named(learn, form.name, term.name))
