"""An epoch of contrastive divergence.

A *round* is a Gibbs step of all the chains, in two phases. The visible phase takes a strip of
weights at a time and does everything that needs it while it is in the cache: the last batch's
update, the draw of its visible units, and its share of the hidden logits. The hidden phase adds up
the shares, and draws. A batch takes one round or more, and a last visible phase only updates.

Each phase is cut into the same number of tasks, by units. A task has its own random stream.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel
from ..lanes import LANES, load, multiply_add, splat, store
from ..pages import Span
from .rbm_layers import Layers, Singles, draw, draw_visible, sigmoid
from .rbm_products import STRIP, add_product, transpose, window
from .rbm_rows import Rows, read
from .rbm_tickets import Board, claim, opens, report, reported


class Rule(NamedTuple):
    rate: float  # the weight of one sample in an update
    batch: int
    rounds: int  # for each batch. Without persistence, the first only starts the chains.
    persistent: bool


class Work(NamedTuple):
    """Its rows are a batch's samples, and then the chains."""

    visible: Singles  # (strips, rows, STRIP)
    logits: Singles  # (tasks, rows, hidden) each task's share
    terms: Singles  # (rows, hidden) probabilities, times the row's weight in the update
    hidden: Singles  # (chains, hidden)
    streams: NDArray[np.uint64]  # (tasks, STREAM_WORDS)


class Worker(NamedTuple):
    square: Singles  # (STRIP, STRIP) scratch
    tasks: NDArray[np.int64]  # in the order that it tries them
    patience: int


class Batch(NamedTuple):
    start: int  # its place in the order
    samples: int
    chains: int
    rate: float
    chain_rate: float  # the chains together weigh as much as the samples, with the other sign


@kernel
def train(
    layers: Layers,
    rows: Rows,
    order: NDArray[np.int64],
    rule: Rule,
    work: Work,
    board: Board,
    tickets: Span,
    worker: Worker,
) -> None:
    """Do those of the tickets that no other thread takes first."""
    tasks = len(work.streams)
    for phase in range(reported(board) // tasks, (tickets[1] - 1) // tasks + 1):
        if not opens(board, phase * tasks, worker.patience):
            return
        for task in worker.tasks:
            ticket = phase * tasks + task
            if ticket < tickets[1] and claim(board, task, ticket):
                _do(layers, rows, order, rule, work, phase, task, worker.square)
                report(board)


@inlined
def _do(
    layers: Layers,
    rows: Rows,
    order: NDArray[np.int64],
    rule: Rule,
    work: Work,
    phase: int,
    task: int,
    square: Singles,
) -> None:
    number, turn = phase // 2 // rule.rounds, phase // 2 % rule.rounds
    batch, tasks = _batch(rule, work, order.size, number), len(work.streams)
    # The rows that move in this round.
    low = batch.samples if turn else ZERO
    high = batch.samples + (batch.chains if turn or rule.persistent else 0)
    if phase % 2:
        first, last = _share(layers.hidden.size, task, tasks)
        _gather(layers, work, batch, low, high, first, last)
        logits = window(work.logits[0], high - batch.chains, first)
        draw(
            window(work.hidden, ZERO, first), logits, batch.chains, last - first, work.streams[task]
        )
        if turn == rule.rounds - 1:
            _update_hidden(layers, work, high, first, last)
        return

    shares = work.logits[task]
    for k in range(low * shares.shape[1], high * shares.shape[1], 16):
        store(shares, k, splat(np.float32(0), 16))
    first, last = _share(layers.visible.size, task, tasks)
    for unit in range(first, last, STRIP):
        states = work.visible[unit // STRIP]
        if number and not turn:
            previous = _batch(rule, work, order.size, number - 1)
            _update_strip(layers, unit, states, work.terms, previous, square)
        if not batch.samples:
            continue
        for row in range(low, batch.samples):
            later = order[min(batch.start + row + rule.batch, order.size - 1)]
            read(states, row, rows, order[batch.start + row], unit, later)
        if high > batch.samples:
            chains = window(states, batch.samples, ZERO)
            draw_visible(
                chains, layers, unit, work.hidden, batch.chains, square, work.streams[task]
            )
        out, weights = window(shares, low, ZERO), window(layers.weights, unit, ZERO)
        add_product(
            out, window(states, low, ZERO), weights, high - low, ZERO + STRIP, layers.hidden.size
        )


@inlined
def _batch(rule: Rule, work: Work, count: int, number: int) -> Batch:
    samples = max(0, min(rule.batch, count - number * rule.batch))
    chains = len(work.hidden) if rule.persistent else samples
    return Batch(number * rule.batch, samples, chains, rule.rate, -rule.rate * samples / chains)


@inlined
def _share(units: int, task: int, tasks: int) -> Span:
    strips = units // STRIP
    return strips * task // tasks * STRIP, strips * (task + 1) // tasks * STRIP


@inlined
def _gather(
    layers: Layers, work: Work, batch: Batch, low: int, high: int, first: int, last: int
) -> None:
    """Add up the hidden logits, in the place of the first task's shares, and set the terms."""
    for row in range(low, high):
        rate = batch.rate if row < batch.samples else batch.chain_rate
        for unit in range(first, last, LANES):
            at, logits = row * work.terms.shape[1] + unit, load(layers.hidden, unit, LANES)
            for task in range(len(work.logits)):
                logits += load(work.logits, task * work.terms.size + at, LANES)
            store(work.logits, at, logits)
            store(work.terms, at, sigmoid(logits) * rate)


@inlined
def _update_hidden(layers: Layers, work: Work, rows: int, first: int, last: int) -> None:
    for unit in range(first, last, STRIP):
        change = splat(np.float32(0), STRIP)
        for row in range(rows):
            change += load(work.terms, row * work.terms.shape[1] + unit, STRIP)
        store(layers.hidden, unit, load(layers.hidden, unit, STRIP) + change)


@inlined
def _update_strip(
    layers: Layers, unit: int, states: Singles, terms: Singles, batch: Batch, square: Singles
) -> None:
    rows, change = batch.samples + batch.chains, splat(np.float32(0), STRIP)
    for row in range(rows):
        rate = batch.rate if row < batch.samples else batch.chain_rate
        change = multiply_add(load(states, row * STRIP, STRIP), rate, change)
    store(layers.visible, unit, load(layers.visible, unit, STRIP) + change)

    weights, by_unit = window(layers.weights, unit, ZERO), window(square, ZERO, ZERO)
    for row in range(0, rows, STRIP):
        depth = min(STRIP, rows - row)
        transpose(square, window(states, row, ZERO), depth)
        add_product(
            weights, by_unit, window(terms, row, ZERO), ZERO + STRIP, depth, layers.hidden.size
        )
