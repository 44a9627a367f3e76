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
from ..tickets import Board, Worker, claim, opens, report, reported
from ..tile import window
from .layers import Layers, Singles, draw, draw_visible, sigmoid
from .products import SIDE, STRIP, add_product, transpose
from .rows import Rows, read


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


class _Round(NamedTuple):
    batch: int
    turn: int  # among the batch's rounds
    samples: int
    chains: int
    rate: float
    chain_rate: float  # the chains together weigh as much as the samples, with the other sign
    low: int  # the rows from `low` to `high` get new hidden logits
    high: int


@inlined
def _round(rule: Rule, work: Work, count: int, number: int) -> _Round:
    batch, turn = number // rule.rounds, number % rule.rounds
    samples = max(0, min(rule.batch, count - batch * rule.batch))
    chains = len(work.hidden) if rule.persistent else samples
    low, high = samples if turn else 0, samples + (chains if turn or rule.persistent else 0)
    return _Round(batch, turn, samples, chains, rule.rate, -rule.rate * samples / chains, low, high)


@kernel
def train(
    layers: Layers,
    rows: Rows,
    order: NDArray[np.int64],
    rule: Rule,
    work: Work,
    square: Singles,
    board: Board,
    tickets: int,
    worker: Worker,
) -> None:
    """Do those of the first so many tickets that no other thread takes. `square` is scratch."""
    tasks = len(work.streams)
    for phase in range(reported(board) // tasks, (tickets - 1) // tasks + 1):
        if not opens(board, phase * tasks, worker.patience):
            return
        now = _round(rule, work, order.size, phase // 2)
        for task in worker.preference:
            ticket = phase * tasks + task
            if ticket >= tickets or not claim(board, task, ticket):
                continue
            if phase % 2:
                _hidden_task(layers, work, now, task, now.turn == rule.rounds - 1)
            else:
                _visible_task(layers, rows, order, rule, work, now, task, square)
            report(board)


@inlined
def _visible_task(
    layers: Layers,
    rows: Rows,
    order: NDArray[np.int64],
    rule: Rule,
    work: Work,
    now: _Round,
    task: int,
    square: Singles,
) -> None:
    shares, stream, start = work.logits[task], work.streams[task], now.batch * rule.batch
    for k in range(now.low * shares.shape[1], now.high * shares.shape[1], 16):
        store(shares, k, splat(np.float32(0), 16))
    first, last = _share(layers.visible.size, task, len(work.streams))
    for unit in range(first, last, STRIP):
        states = work.visible[unit // STRIP]
        if now.batch and not now.turn:
            before = _round(rule, work, order.size, now.batch * rule.rounds - 1)
            _update_strip(layers, unit, states, work.terms, before, square)
        if not now.samples:
            continue
        for row in range(now.low, now.samples):
            later = order[min(start + row + rule.batch, order.size - 1)]
            read(states, row, rows, order[start + row], unit, later)
        if now.high > now.samples:
            chains = window(states, now.samples, ZERO)
            draw_visible(chains, layers, unit, work.hidden, now.chains, square, stream)
        out, given = window(shares, now.low, ZERO), window(states, now.low, ZERO)
        weights = window(layers.weights, unit, ZERO)
        add_product(out, given, weights, now.high - now.low, SIDE, layers.hidden.size)


@inlined
def _hidden_task(layers: Layers, work: Work, now: _Round, task: int, ends_batch: bool) -> None:
    first, last = _share(layers.hidden.size, task, len(work.streams))
    stride = work.terms.shape[1]
    for row in range(now.low, now.high):
        for unit in range(first, last, LANES):
            at, logits = row * stride + unit, load(layers.hidden, unit, LANES)
            for share in range(len(work.logits)):
                logits += load(work.logits, share * work.terms.size + at, LANES)
            store(work.logits, at, logits)  # in the place of the first share
            store(work.terms, at, sigmoid(logits) * _rate(now, row))

    # The last rows are the chains, or else the samples that they start from.
    given = window(work.logits[0], now.high - now.chains, first)
    draw(window(work.hidden, ZERO, first), given, now.chains, last - first, work.streams[task])
    if ends_batch:
        for unit in range(first, last, STRIP):
            change = splat(np.float32(0), STRIP)
            for row in range(now.high):
                change += load(work.terms, row * stride + unit, STRIP)
            store(layers.hidden, unit, load(layers.hidden, unit, STRIP) + change)


@inlined
def _update_strip(
    layers: Layers, unit: int, states: Singles, terms: Singles, last: _Round, square: Singles
) -> None:
    """Learn from the states and terms that a batch's last round has left."""
    change = splat(np.float32(0), STRIP)
    for row in range(last.high):
        change = multiply_add(load(states, row * STRIP, STRIP), _rate(last, row), change)
    store(layers.visible, unit, load(layers.visible, unit, STRIP) + change)

    weights, by_unit = window(layers.weights, unit, ZERO), window(square, ZERO, ZERO)
    for row in range(0, last.high, STRIP):
        depth = min(STRIP, last.high - row)
        transpose(square, window(states, row, ZERO), depth)
        add_product(weights, by_unit, window(terms, row, ZERO), SIDE, depth, layers.hidden.size)


@inlined
def _rate(now: _Round, row: int) -> float:
    return now.rate if row < now.samples else now.chain_rate


@inlined
def _share(units: int, task: int, tasks: int) -> Span:
    strips = units // STRIP
    return strips * task // tasks * STRIP, strips * (task + 1) // tasks * STRIP
