"""How rows are copied for one kind of scan, and what that scan's sums then mean."""

import functools
import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...kernels.neighbors import forms, tiles
from ...kernels.neighbors.bounds import Queries, Ruler
from ...kernels.neighbors.encode import Codes, Frame, Style
from ...kernels.neighbors.exact import STEP, Points, summing_order
from ...kernels.neighbors.forms import Form
from ...kernels.neighbors.pack import TwoValues, to_single_bits
from ..memory import aligned_zeros, rounded_up
from .metrics import Metric
from .points import Extent, sample_of

_MOST_BYTES = 2**24


@dataclass(frozen=True)
class Copier:
    form: Form
    frame: Frame
    ruler: Ruler
    extent: Extent
    width: int

    @functools.cached_property
    def compact(self) -> bool:
        """Whether a copy takes a byte or less for each value."""
        return issubclass(self.form.values, np.integer)

    @functools.cached_property
    def row_bytes(self) -> int:
        """The size of a row as the scan reads it."""
        return self.widened(self.blank(1)).values.nbytes

    def most_rows(self) -> int:
        """The most rows that a thread should hold in this form, however long they are."""
        narrow = self.form.lanes[1]
        return max(_MOST_BYTES // self.row_bytes // narrow, 1) * narrow

    @property
    def copy_seconds(self) -> float:
        """The rough time to copy one row."""
        return (self.width + 48) * 0.3e-9

    def seconds(self, queries: int) -> float:
        """The rough time to scan one reference for a block of queries."""
        lanes = self.form.lanes[1]
        steps = min(
            rounded_up(queries, lanes) // lanes * self._panel_steps, self._row_steps(queries)
        )
        return steps * (0.3e-9 if self.form.multiplies else 0.5e-9) + self.row_bytes * 0.02e-9

    @functools.cached_property
    def _panel_steps(self) -> int:
        return int(self.row_bytes // np.dtype(self.form.sums).itemsize) + 4

    def _row_steps(self, queries: int) -> float:
        lines = self.row_bytes / forms.LINE_BYTES[1]
        possible = lines >= 1 and queries < self.form.lanes[1]
        return queries * (4 * lines + 3) + 4 if possible else math.inf

    def blank(self, rows: int) -> Codes:
        form = self.form
        if form is forms.bit_mismatches:
            values = np.empty((rows, -(-self.width // np.iinfo(form.values).bits)), form.values)
        elif self.compact:
            values = aligned_zeros(
                (rows, rounded_up(self.width, np.dtype(form.sums).itemsize)), np.int8
            )
        else:
            values = np.empty((rows, self.width), form.values)
        extras = rows * form.multiplies
        squares = np.zeros(extras, np.uint32 if self.compact else np.float32)
        return Codes(values, np.zeros(rows, np.float32), np.zeros(extras, np.float32), squares)

    def copy(self, points: Points, codes: Codes, as_queries: bool = False) -> Codes:
        """Copy the points to the first rows of `codes`, and return those rows."""
        codes = rows_of(codes, 0, len(points))
        encode, frame = self.encoder
        encode(points, frame, self.style(as_queries), codes, np.zeros(rounded_up(self.width, STEP)))
        return codes

    @property
    def encoder(self) -> tuple[Callable[..., None], Any]:
        """The kernel that copies, and the frame that it takes."""
        if self.form.encoder is None:
            return to_single_bits, TwoValues(*self.extent)
        return self.form.encoder, self.frame

    def style(self, as_queries: bool) -> Style:
        return Style(0, self.form.saturates) if as_queries else Style(self.form.bias, False)

    def are_few(self, queries: int) -> bool:
        """Whether so many queries are not worth a panel."""
        return self._row_steps(queries) < self._panel_steps

    def widened(self, codes: Codes) -> Codes:
        """The codes in the type that the scan reads."""
        return codes._replace(values=codes.values.astype(self.form.values, copy=False))

    def queries(self, points: Points) -> Queries:
        form, (wide, narrow) = self.form, self.form.lanes
        columns = rounded_up(len(points), narrow)
        codes = self.blank(columns)
        self.copy(points, codes, as_queries=True)
        codes.values[len(points) :] = 0
        values = self.widened(codes).values
        words = values.view(form.sums)
        panels, split = aligned_zeros(words.shape, form.sums), columns - columns % wide
        for part, lanes in (slice(split), wide), (slice(split, None), narrow):
            rows = words[part].reshape(-1, lanes, words.shape[1])
            panels[part].reshape(-1, words.shape[1], lanes)[...] = rows.transpose(0, 2, 1)
        starts = np.zeros(columns, form.sums)
        if form.bias:
            starts -= form.bias * codes.values.sum(axis=1, dtype=np.int32)
        # The lanes without a query keep a bar that no sum passes.
        bars = np.full(columns, -np.inf, np.float64 if form.sums == np.float64 else np.float32)
        few = len(points) * self.are_few(len(points))
        codes = codes._replace(values=values[:few].copy())
        return Queries(
            panels.view(form.values), starts, codes, bars, *np.zeros((2, columns), np.float32)
        )

    def sums(self) -> NDArray[Any]:
        """Scratch for the sums of one strip and one panel."""
        return aligned_zeros((tiles.STRIP * self.form.lanes[0],), self.form.sums)


def copiers(references: Points, metric: Metric, extent: Extent) -> list[Copier]:
    """One copier for each of the metric's scans, fitted to the references."""
    width, directions = references.shape[1], metric.name == "cosine"
    plain = Frame(np.zeros(width), 1.0, False, directions, summing_order(width))
    centred = _centred(references, plain, extent) if metric.power else plain
    # Squares can underflow, and unit vectors are rounded.
    floor = 2.0**-64 if directions else 2.0**-1020

    def copier(form: Form) -> Copier:
        frame = plain if form.values == np.float64 else centred
        if np.dtype(form.sums).kind == "f" and metric.power:
            tolerance = (width + 8) * float(np.finfo(form.sums).eps) / 2
            tolerance = tolerance / (1 - tolerance) if tolerance < 0.25 else math.inf
        else:
            tolerance = 2.0**-21 * form.multiplies  # for the rounding of the scales
        stretch = math.sqrt(width) if form is forms.float32_gaps else 1.0
        unit = frame.gain**-metric.power
        ruler = Ruler(metric.finish(width), metric.power == 2, stretch, unit, tolerance, floor)
        return Copier(form, frame, ruler, extent, width)

    return [each for each in map(copier, metric.forms) if each.ruler.tolerance < math.inf]


def rows_of(codes: Codes, first: int, last: int) -> Codes:
    return Codes(*(field[first:last] for field in codes))


def _centred(references: Points, plain: Frame, extent: Extent) -> Frame:
    """A frame in which nearly all values lie within a byte's range, judged from a sample."""
    sample = sample_of(references).astype(np.float64)
    count = len(sample)
    if plain.unit:
        sample /= np.maximum(np.linalg.norm(sample, axis=1, keepdims=True), 1e-300)
    whole = not plain.unit and extent.high - extent.low <= 255 and max(map(abs, extent)) < 2**50
    whole = whole and bool((sample == np.rint(sample)).all())

    # The rows farthest from a rough median are left out, so that no outlier moves the centre.
    few = np.sort(sample[:: max(1, count // 8)], axis=0)
    sample -= (median := few[len(few) // 2])
    reach = np.maximum(sample.max(axis=1), -sample.min(axis=1))
    sample = sample[reach <= np.sort(reach)[count * 7 // 8 - 1]]
    mean = sample.mean(axis=0)
    if whole:
        lowest, highest = math.ceil(extent.high) - 127, math.floor(extent.low) + 128
        return plain._replace(centre=np.clip(np.rint(median + mean), lowest, highest), whole=True)
    sizes = np.abs(sample[:: max(1, sample.size >> 15)] - mean).ravel()
    usual = np.partition(sizes, rank := int(sizes.size * 0.998))[rank] or sizes.max()
    usual = usual or reach.max() or 1.0
    return plain._replace(centre=median + mean, gain=127 / max(float(usual), 1e-148))
