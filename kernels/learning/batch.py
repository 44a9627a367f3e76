"""Scores, losses and gradients of many samples under fixed weights."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..compiler import ZERO, inlined, kernel, named
from ..elementary import exp_minus, log
from ..lanes import Vector, load, maximum, splat, store, total, where
from ..shuffles import maxima, repeat, stacked, store_some, stretch, totals
from .arrays import BIAS, BLOCK, Block, Form, Layer, Reals, Targets
from .blocks import block_from, tiling, weights_of
from .rules import SOFTMAX, ZERO_ONE, Term


@functools.cache
def _block_scorer(form: Form) -> Callable[[Any, Block, Layer, int], Vector]:
    tile, pairs, measure = form.outputs, BLOCK * form.outputs, form.measure

    def score_block(rows: Any, block: Block, layer: Layer, output: int) -> Vector:
        bias = load(layer.state[BIAS], output, tile)
        return measure(rows, block, layer, output)[0] + repeat(bias, pairs)

    return inlined(named(score_block, form.name))


@functools.cache
def scorer(form: Form) -> Callable[[Any, int, Layer, Reals], bool]:
    tile, pairs, score_block = form.outputs, BLOCK * form.outputs, _block_scorer(form)
    split = tiling(tile)[1]

    def score(rows: Any, lead: int, layer: Layer, scores: Reals) -> bool:
        """Fill `scores` (samples, outputs), and say whether all are finite."""
        (count, outputs), faults = scores.shape, splat(0.0, pairs)
        for first in range(0, count, BLOCK):
            block = block_from(first, count, lead, ZERO)
            for output in range(0, outputs, tile):
                found = score_block(rows, block, layer, output)
                faults += found - found
                for i in range(block.size):
                    at = (first + i) * outputs + output
                    store_some(scores, at, outputs - output, split(found)[i], tile)
        return bool(total(faults) == 0)

    return kernel(named(score, form.name))


@functools.cache
def evaluator(form: Form, term: Term) -> Callable[[Any, Targets, int, Layer, Layer, Reals], None]:
    tile, add, score_block = form.outputs, form.add, _block_scorer(form)
    pairs = BLOCK * tile
    targets_of, split = tiling(tile)
    error, loss = term.error, term.loss
    is_softmax, has_slope = term is SOFTMAX, term is not ZERO_ONE

    def log_partition(scores: Reals, odds: Reals) -> tuple[Vector, Vector]:
        """For each sample: log(sum(exp(scores))), and what turns its `odds` into probabilities."""
        top = splat(-np.inf, pairs)
        for at in range(0, len(scores), pairs):
            top = maximum(top, load(scores, at, pairs))
        tops, sums = maxima(top, BLOCK), splat(0.0, pairs)
        for at in range(0, len(scores), pairs):
            some = exp_minus(stretch(tops, pairs) - load(scores, at, pairs))
            store(odds, at, some)
            sums += some
        partition = totals(sums, BLOCK)
        return stretch(tops + log(partition), pairs), stretch(1.0 / partition, pairs)

    normalised = inlined(named(log_partition, form.name))

    def evaluate(
        rows: Any, targets: Targets, lead: int, layer: Layer, sums: Layer, notes: Reals
    ) -> None:
        """Add the weighted `error * x` to `sums`, and each output's weighted loss to `notes[0]`.

        `notes` is (3, BLOCK * outputs), and its other rows are scratch.
        """
        outputs = len(layer.goals) if tile > 1 else 1
        count = max(len(targets.labels), len(targets.values))
        losses, kept, odds, biases = notes[0], notes[1], notes[2], sums.state[BIAS]
        for first in range(0, count, BLOCK):
            block = block_from(first, count, lead, int(has_slope))
            weights = stretch(weights_of(targets, block), pairs)
            for output in range(0, outputs, tile):
                store(kept, BLOCK * output, score_block(rows, block, layer, output))
            if is_softmax:
                log_z, norm = normalised(kept, odds)
            for output in range(0, outputs, tile):
                scores = load(kept, BLOCK * output, pairs)
                goals = targets_of(targets, block, layer, output)
                if is_softmax:
                    errors = maximum(goals, 0.0) - load(odds, BLOCK * output, pairs) * norm
                    costs = where(goals >= 0.0, log_z - scores, scores - scores)
                else:
                    errors = error(scores, goals, splat(0.0, pairs))
                    costs = loss(scores, goals, errors)
                store(losses, output, load(losses, output, tile) + stacked(costs * weights, tile))
                if has_slope:
                    add(rows, block, sums, output, split(errors * weights))
                    store(
                        biases, output, load(biases, output, tile) + stacked(errors * weights, tile)
                    )

    return kernel(named(evaluate, form.name, term.name))
