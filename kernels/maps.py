"""The self-organising map's rule, `w += h * (x - w)`, for one sample after another.

Taken literally it reads and writes every weight for each sample. Here the weights are visited once
for a *block* of samples. The squared distances to the block come from the neighbour search's tile.
When a unit moves a share h of the way to sample i, Stewart's theorem gives its new squared distance
to a later sample j:

    (1 - h) * d[j] + h * |x[i] - x[j]|^2 - h * (1 - h) * d[i]

So each winner is that of the per-sample rule, and the block's updates are then one matrix product.
The lanes take a *panel* of units. Threads share the panels, through `tickets`.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiler import ZERO, inlined, kernel
from .elementary import exp_minus
from .lanes import (
    Vector,
    greatest,
    lane,
    load,
    minimum,
    multiply_add,
    splat,
    store,
    where,
)
from .learning.arrays import Order, Reals
from .neighbors.exact import Points, sqeuclidean
from .neighbors.forms import float64_squares
from .neighbors.tiles import strip_summer
from .pages import Span
from .shuffles import repeat
from .tickets import Board, Worker, claim, opens, report, reported
from .tile import HEIGHT, Window, tile_product

PANEL = float64_squares.lanes[0]
STEP = 4
"""The units of a row whose shares are written at once."""

_TILE = HEIGHT * PANEL
_PLACES = np.arange(float(PANEL))
_FAINT = 60.0  # a neighbourhood below exp(-60) is 0, so that no product is subnormal

_distances_to_panel = strip_summer(float64_squares, PANEL)
_product = tile_product(np.float64, PANEL, turned=True)


class Sheet(NamedTuple):
    weights: Reals  # (panels, features, PANEL), with the features padded to a multiple of `HEIGHT`
    handicaps: Reals  # added to each squared distance: 0, or a huge number past the last unit
    rows: int
    columns: int
    # Where each row lies, then each column of an even row, then of an odd one: three stretches of
    # equal length, filled up with infinities.
    places: Reals


class Lesson(NamedTuple):
    order: Order
    rates: Reals
    sharpness: Reals  # 1 / (2 sigma^2)


class Work(NamedTuple):
    blocks: Reals  # (2, block, features): this block's samples, and the next one's
    gaps: Reals  # (2, block, block): their squared distances from each other
    distances: Reals  # (panels, block and more, PANEL)
    shares: Reals  # (block, units and more): h
    factors: Reals  # shaped like `Sheet.places`
    summing_order: NDArray[np.int64]


@inlined
def _copy(row: Points, copy: Reals) -> None:
    for j in range(len(row)):
        copy[j] = row[j]


@inlined
def _gather(X: Points, picks: Order, block: Reals, gaps: Reals, order: NDArray[np.int64]) -> None:
    for i, pick in enumerate(picks):
        _copy(X[pick], block[i])
        for earlier in range(i):
            gaps[earlier, i] = sqeuclidean(block, earlier, block, i, order)


@inlined
def _nearest(distances: Reals, sample: int) -> int:
    """The first of the nearest units."""
    least, found = splat(np.inf, PANEL), splat(0.0, PANEL)
    for panel in range(len(distances)):
        own = load(distances[panel], sample * PANEL, PANEL)
        found = where(own >= least, found, splat(float(panel * PANEL), PANEL))
        least = minimum(own, least)
    is_least = least <= _least_of(least)
    return int(_least_of(where(is_least, found + load(_PLACES, 0, PANEL), splat(np.inf, PANEL))))


@inlined
def _least_of(vector: Vector) -> Any:
    return -lane(greatest(0.0 - vector, 1), 0)


@inlined
def _spread(
    sheet: Sheet, winner: int, rate: float, sharpness: float, factors: Reals, shares: Reals
) -> None:
    """A Gaussian on the grid is one along the rows times one along the columns."""
    places, (row, column) = sheet.places, divmod(winner, sheet.columns)
    for axis in range(3):
        centre = places[1 + row % 2, column] if axis else places[0, row]
        for at in range(0, sheet.columns if axis else sheet.rows, STEP):
            gap = load(places[axis], at, STEP) - centre
            exponent = gap * gap * sharpness
            store(factors[axis], at, where(exponent >= _FAINT, 0.0, exp_minus(exponent)))
    for row in range(sheet.rows):
        along, factor = factors[1 + row % 2], rate * factors[0, row]
        for at in range(0, sheet.columns, STEP):  # zeros run on into the next row
            store(shares, row * sheet.columns + at, load(along, at, STEP) * factor)


@inlined
def _choose(sheet: Sheet, rates: Reals, sharpness: Reals, gaps: Reals, work: Work) -> None:
    """Find each sample's winner in turn, and so its shares."""
    for i in range(len(rates)):
        shares, apart = work.shares[i], gaps[i]
        _spread(sheet, _nearest(work.distances, i), rates[i], sharpness[i], work.factors, shares)
        for panel in range(len(work.distances) if i + 1 < len(rates) else 0):
            distances, share = work.distances[panel], load(shares, panel * PANEL, PANEL)
            kept = 1.0 - share
            closer = (0.0 - share) * kept * load(distances, i * PANEL, PANEL)
            for j in range(i + 1, len(rates)):
                rest = multiply_add(share, apart[np.uint64(j)], closer)
                later = multiply_add(load(distances, j * PANEL, PANEL), kept, rest)
                store(distances, j * PANEL, later)


@inlined
def _move(weights: Reals, block: Reals, count: int, shares: Window) -> None:
    """Each sample keeps what the later ones leave of its share."""
    kept = splat(1.0, PANEL)
    for i in range(count - 1, -1, -1):
        share = load(shares.values, shares.start + i * shares.stride, PANEL)
        store(shares.values, shares.start + i * shares.stride, share * kept)
        kept = kept * (1.0 - share)
    for j in range(0, len(weights), HEIGHT):
        old = load(weights, j * PANEL, _TILE) * repeat(kept, _TILE)
        store(
            weights, j * PANEL, _product(old, Window(block, j, len(weights)), shares, count, ZERO)
        )


@inlined
def _visit(sheet: Sheet, work: Work, turn: int, sizes: Span, panels: Span) -> None:
    """While a panel is in the cache, move it by the last block and measure it against the next."""
    last, following = work.blocks[1 - turn], work.blocks[turn]
    for panel in range(panels[0], panels[1]):
        column = panel * PANEL
        if sizes[0]:
            shares = Window(work.shares, column, work.shares.shape[1])
            _move(sheet.weights[panel], last, sizes[0], shares)
        out = work.distances[panel]
        _distances_to_panel(following, ZERO, sizes[1], sheet.weights, sheet.handicaps, column, out)


@kernel
def organise(
    X: Points, lesson: Lesson, sheet: Sheet, work: Work, board: Board, tickets: int, worker: Worker
) -> None:
    """Do those of the first so many tickets that no other thread takes.

    Each block has two phases, and so has one more after the last. In the first, one task finds the
    winners of the block before, and one gathers this block. In the second, all visit panels.
    """
    tasks, size, count = len(worker.preference), work.blocks.shape[1], len(lesson.rates)
    for phase in range(reported(board) // tasks, (tickets - 1) // tasks + 1):
        if not opens(board, phase * tasks, worker.patience):
            return
        first, turn = phase // 2 * size, phase // 2 % 2
        before = slice(max(0, first - size), min(first, count))
        picks = lesson.order[min(first, count) : min(first + size, count)]
        for task in worker.preference:
            ticket = phase * tasks + task
            if ticket >= tickets or not claim(board, task, ticket):
                continue
            if phase % 2:
                panels = len(sheet.weights)
                own = task * panels // tasks, (task + 1) * panels // tasks
                _visit(sheet, work, turn, (len(lesson.rates[before]), len(picks)), own)
            else:
                if task == 0:
                    rates, sharpness = lesson.rates[before], lesson.sharpness[before]
                    _choose(sheet, rates, sharpness, work.gaps[1 - turn], work)
                if task == tasks - 1:
                    _gather(X, picks, work.blocks[turn], work.gaps[turn], work.summing_order)
            report(board)


@kernel
def find_winners(
    X: Points, sheet: Sheet, block: Reals, distances: Reals, units: Order, squares: Reals
) -> None:
    """Fill `units` with each sample's nearest few, and `squares` with their squared distances."""
    for first in range(0, len(X), len(block)):
        count = min(len(block), len(X) - first)
        for i in range(count):
            _copy(X[first + i], block[i])
        for panel, out in enumerate(distances):
            _distances_to_panel(
                block, ZERO, count, sheet.weights, sheet.handicaps, panel * PANEL, out
            )
        for i in range(count):
            for rank in range(units.shape[1]):
                units[first + i, rank] = unit = _nearest(distances, i)
                place = unit // PANEL, i, unit % PANEL
                squares[first + i, rank], distances[place] = distances[place], np.inf


@kernel
def add_to_winners(X: Points, winners: NDArray[np.int64], sums: Reals) -> None:
    for row, winner in enumerate(winners):
        values, own = X[row], sums[winner]
        for j in range(len(values)):
            own[j] += values[j]
