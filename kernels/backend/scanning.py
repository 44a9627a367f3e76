"""The way that takes blocks of open queries between the scan and the settling of their lists."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, inlined, kernel
from ..neighbors import patience
from ..neighbors.bounds import Queries, Ruler
from ..neighbors.encode import Codes, Frame, Reals, Style
from ..neighbors.exact import Points
from ..neighbors.order import Indices
from ..neighbors.pack import TwoValues
from ..neighbors.scan import Chunk
from ..neighbors.shortlist import DROPPED, NO_ROW, Shortlists
from ..neighbors.tiles import STRIP
from .addresses import Held, Linked, array_at, call, contents, read_only
from .buffers import Buffers, Status, copy
from .nearest import arrays_of

_allowance_at = inlined(patience.allowance_at)


class Panelling(NamedTuple):
    """Room for the copies of the largest block."""

    frame: Frame | TwoValues
    style: Style
    codes: Codes
    work: Reals
    encode: Linked
    queries: Queries
    words: NDArray[Any]  # the values of `queries.codes`, in the type of the sums
    panel_words: NDArray[Any]  # the same for its panels
    lanes: tuple[int, int]
    bias: int
    most_few: int  # more queries are worth a panel


class Scanning(NamedTuple):
    kept: Codes  # of all references, or else room for a chunk's
    copies: bool  # whether it is the latter
    style: Style
    earlier_copies: NDArray[np.uint16]
    ruler: Ruler
    sums: NDArray[Any]
    passes: Indices  # (passes, 4) a chunk's first and last row, and a stretch of `strips`
    strips: Indices
    # For each size of block: its stretch of `passes`, the strips of a call, and a restart's cost.
    paces: Indices
    restarts: Reals
    scan: Linked


class Settling(NamedTuple):
    lists: Shortlists
    usual_waste: float
    exact_cost: float
    order: Indices
    tasks: Indices  # (2, room)
    buckets: Indices  # empty unless rows are long enough to be fetched in order
    work: Reals
    spare_rows: Indices  # (2, k + 1)
    edges: Indices  # 0 and k
    choose: Linked
    by_row: Linked
    settle: Linked
    sort: Linked


class ScanJob(NamedTuple):
    references: Points
    points: Points  # room for a block of queries
    askers: Indices  # and for their places among all
    panelling: Panelling
    scanning: Scanning
    settling: Settling


@inlined
def _first_rows(codes: Codes, count: int, values: int) -> Codes:
    errors, scales, squares = codes.errors[:count], codes.scales[:count], codes.squares[:count]
    return Codes(codes.values[:values], errors, scales, squares)


@inlined
def _panels(room: Panelling, points: Points) -> Queries:
    count, (wide, narrow), own = len(points), room.lanes, room.queries
    columns, few = -(-count // narrow) * narrow, count * (count <= room.most_few)
    call(room.encode, (points, room.frame, room.style, room.codes, room.work))
    for column in range(count):
        given, values, total = room.codes.values[column], own.codes.values[column], 0
        copy(given, values)
        for at in range(len(given) if room.bias else 0):
            total += given[at]
        own.starts[column] = -room.bias * total
    own.starts[count:columns], own.codes.errors[count:columns] = 0, 0
    own.codes.scales[count:columns], own.codes.squares[count:columns] = 0, 0
    # The lanes without a query keep a bar that no sum passes.
    own.bars[:columns], own.per_grain[:columns], own.per_span[:columns] = -np.inf, 0, 0

    depth, first = room.words.shape[1], 0
    while first < columns and not few:
        lanes = wide if columns - first >= wide else narrow
        for lane in range(lanes):
            words, panel = room.words[first + lane], room.panel_words[first * depth + lane :]
            for at in range(depth):
                panel[np.uint64(at * lanes)] = words[at] if first + lane < count else 0
        first += lanes
    codes = _first_rows(own.codes, columns, few)
    return Queries(own.panels, own.starts[:columns], codes, own.bars, own.per_grain, own.per_span)


@inlined
def _empty_lists(room: Shortlists, count: int) -> Shortlists:
    for state in room.states[:count]:
        state["limit"], state["limit_row"], state["own"] = np.inf, NO_ROW, NO_ROW
        state["listed"] = state["pooled"] = state["chosen"] = state["wasted"] = 0
    return Shortlists(room.states[:count], room.k, room.pools, room.entries, room.room)


@inlined
def _give_up(lists: Shortlists, tasks: Indices, exact_cost: float, allowance: float) -> int:
    """Drop the queries whose tasks would cost too much. Returns how many tasks remain."""
    seen = kept = 0
    for state in lists.states:
        own = tasks[seen : seen + state["chosen"]]
        state["wasted"] += len(own) * exact_cost
        seen += len(own)
        if state["wasted"] > allowance:
            state["listed"] = state["pooled"] = state["limit_row"] = state["wasted"] = 0
            state["limit"] = DROPPED
        else:
            copy(own, tasks[kept:])
            kept += len(own)
    return kept


@inlined
def _settle(
    job: ScanJob, points: Points, lists: Shortlists, allowance: float, to_the_end: bool
) -> bool:
    """The leaders, then the rest, then a last pruning. False if the references have changed."""
    room, references = job.settling, job.references
    short_enough = 0 if to_the_end else (lists.room + lists.k) // 2
    for turn in range(3):
        tasks = room.tasks[0]
        count = call(room.choose, (lists, short_enough, turn == 0, tasks, room.work))
        if turn == 1:
            count = _give_up(lists, tasks, room.exact_cost, allowance)
        if turn == 2 or (turn == 1 and count == 0):
            break
        if len(room.buckets) and len(points) > 1 and count:
            shift = 0
            while len(references) // count >> shift:
                shift += 1
            starts = room.buckets[: (len(references) >> shift) + 2]
            starts[:] = 0
            call(room.by_row, (lists, tasks[:count], shift, starts, room.tasks[1]))
            tasks = room.tasks[1]
        if not call(room.settle, (points, references, room.order, lists, tasks[:count])):
            return False
    return True


@inlined
def _search(job: ScanJob, points: Points, lists: Shortlists) -> bool:
    way, room, total, count = job.scanning, job.panelling, len(job.references), len(points)
    queries, usual, restart = _panels(room, points), job.settling.usual_waste, way.restarts[count]
    if len(queries.codes.values):  # few queries leave the other lanes as they are
        way.sums[: min(STRIP, total) * room.lanes[1]] = 0
    seen, ready, pace = ZERO, -1, way.paces[count]
    for turn in range(pace[0], pace[1]):
        first, last = way.passes[turn, 0], way.passes[turn, 1]
        strips = way.strips[way.passes[turn, 2] : way.passes[turn, 3]]
        if way.copies and first != ready:
            rows, ready = job.references[first:last], first
            call(room.encode, (rows, room.frame, way.style, _as_encoded(way.kept, room), room.work))
        chunk = Chunk(_first_rows(way.kept, last - first, last - first), first, way.earlier_copies)
        while len(strips):
            batch = strips[: pace[2]]
            allowed = _allowance_at((seen + STRIP * len(batch)) / total, usual, restart)
            arguments = queries, chunk, batch, way.ruler, lists, allowed, way.sums
            taken, troubled = call(way.scan, arguments)
            strips, seen = strips[taken:], seen + taken * min(STRIP, last - first)
            if troubled:
                allowed, is_alive = _allowance_at(seen / total, usual, restart), False
                if not _settle(job, points, lists, allowed, not troubled):
                    return False
                for state in lists.states:
                    is_alive |= state["limit"] != DROPPED
                if not is_alive:
                    return True
    for state in lists.states:
        state["wasted"] = 0  # what is spent is no reason to start again now
    return _settle(job, points, lists, _allowance_at(1.0, usual, restart), seen > 0)


@inlined
def _as_encoded(kept: Codes, room: Panelling) -> Codes:
    """A copy that is made as needed is never widened, so the two types differ only where unused."""
    values = array_at(kept.values.ctypes.data, kept.values.shape, room.codes.values.dtype)
    return Codes(values, kept.errors, kept.scales, kept.squares)


@kernel
def scan(held: Held, buffers: Buffers, total: int, _: float) -> int:
    job, query = contents(held), 0
    room, k = job.settling, job.settling.lists.k
    queries, distances, indices = arrays_of(buffers, job.references, total, k)
    while query < total:
        count = ZERO
        while query < total and count < len(job.points):
            if indices[query, 0] == NO_ROW:
                copy(queries[query], job.points[count])
                job.askers[count], count = query, count + 1
            query += 1
        lists = _empty_lists(room.lists, count)
        if count and not _search(job, read_only(job.points[:count]), lists):
            return Status.CHANGED.value
        for place in range(count):
            if lists.states[place]["listed"] >= k:
                found, rows = distances[job.askers[place]], indices[job.askers[place]]
                for at in range(k):
                    entry = lists.entries[place, at]
                    found[at], rows[at] = entry["low"], entry["row"]
                spare, ends = room.spare_rows[0], room.spare_rows[1]
                call(room.sort, (found, rows, room.edges, room.work, spare, ends))
    return Status.OK.value
