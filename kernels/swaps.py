"""Parallel tempering's two steps between sweeps: measure every rung, and swap neighbours.

Even and odd pairs of rungs take turns, so a state that is swapped tends to keep its direction.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .compiler import inlined, kernel
from .elementary import exp_minus
from .energy import Edges, Reals, count_slots, sum_drives, sum_edges, sum_units
from .gibbs.decision import each_happens, leading_bits
from .lanes import LANES, count_bits, lane, load, maximum, splat, store, view
from .pages import Span, Words
from .streams import close_stream, open_stream, step


class Terms(NamedTuple):
    """The energy, less that of all units being off, by position."""

    edges: Edges
    biases: Reals  # empty if they are zero or differ between chains
    drives: Reals  # (chains, positions) where they differ, else empty
    spins: bool


class Readings(NamedTuple):
    """Each is (draws, blocks, 32), with a lane for each chain."""

    energy: Reals
    on: NDArray[np.int32]
    differing: NDArray[np.int32]  # from the next chain


class Traffic(NamedTuple):
    """Each has a row for each team."""

    streams: NDArray[np.uint64]
    in_use: Words
    turns: NDArray[np.int64]
    swaps: NDArray[np.int64]  # (teams, rungs - 1)
    trips: NDArray[np.int64]
    passports: Words  # (teams, rungs, 2) has a state been at the hot end, and since then the cold?


@kernel
def measure(
    terms: Terms,
    words: Words,
    width: int,
    rungs: int,
    energy: Reals,
    readings: Readings,
    blocks: Span,
    draw: int,
) -> None:
    """Write the blocks' readings at a draw, and their `energy` (blocks, 32, 1) for the next swap.

    `words` is (blocks, 1, positions).
    """
    for block in range(blocks[0], blocks[1]):
        page, sums = words[block], readings.energy[draw, block : block + 1]
        sum_units(page, terms.biases, (0, page.size), readings.on[draw, block : block + 1], sums)
        singles = load(sums, 0, LANES)
        drives = terms.drives[block // rungs * width :][:width]
        if drives.size:
            sum_drives(words[block:], width, drives, energy[block], (0, len(drives)), (0, 1))
            singles = load(energy[block], 0, LANES)
        sum_edges(page, terms.edges, (0, terms.edges.weights.size), terms.spins, sums)
        total = 0.0 - load(sums, 0, LANES) - singles * (2.0 if terms.spins else 1.0)
        store(sums, 0, total)
        store(energy[block], 0, total)
        store(readings.differing[draw, block], 0, count_slots(page[0], True))


@kernel
def swap(betas: Reals, energy: Reals, words: Words, traffic: Traffic, teams: Span) -> None:
    """Offer each chain's states on neighbouring rungs a swap, by the Metropolis rule."""
    for team in range(teams[0], teams[1]):
        stream, passports = traffic.streams[team], traffic.passports[team]
        generators = open_stream(stream)
        for hotter in range(traffic.turns[team] % 2, betas.size - 1, 2):
            block = team * betas.size + hotter
            rise = load(energy[block], 0, LANES) - load(energy[block + 1], 0, LANES)
            chances = exp_minus(maximum(rise * (betas[hotter + 1] - betas[hotter]), 0.0))
            generators, bits = step(generators)
            chosen = each_happens(chances, leading_bits(chances), view(bits, np.uint16), stream)
            chosen = np.uint32(chosen & traffic.in_use[team])
            traffic.swaps[team, hotter] += _chains_in(chosen)
            _exchange(words[block], words[block + 1], chosen)
            _exchange(passports[hotter], passports[hotter + 1], chosen)
        close_stream(stream, generators)
        traffic.turns[team] += 1
        passports[-1, 1] |= passports[-1, 0]
        traffic.trips[team] += _chains_in(passports[0, 1])
        passports[0, 0], passports[0, 1] = traffic.in_use[team], 0


@inlined
def _chains_in(word: np.uint32) -> int:
    return int(lane(count_bits(splat(word, 1)), 0))


@inlined
def _exchange(first: Words, second: Words, chosen: np.uint32) -> None:
    for k in range(first.size):
        change = (first[k] ^ second[k]) & chosen
        first[k] ^= change
        second[k] ^= change
