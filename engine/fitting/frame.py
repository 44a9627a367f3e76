"""From the user's units and inputs to a `Problem`, and from its solution back to a model."""

from collections.abc import Hashable, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import logit

from ...kernels.fitting.completions import FREE
from ..driver import Driver
from ..models.machine import OFF_VALUES, BoltzmannMachine, with_hidden_labels
from .layout import Layout
from .problem import Problem
from .rows import Reals, Rows

WEIGHT_VARIANCE, LOGIT_VARIANCE, SCARCE = 4.0, 16.0, 10
"""The prior behind l2="auto": on one weight and, with fewer than `SCARCE` samples for each weight
that a unit receives, on their sum. With more samples that second part fades."""

MOST_SAMPLES = 1e9
"""Larger weights count as this many samples: float64 could not reach their sampling noise."""

_FARTHEST = 20  # typical deviations


class Frame:
    """Leaves out the units that never change, standardises the inputs, and merges equal rows."""

    def __init__(self, rows: Rows, units: str, labels: Sequence[Hashable] | None) -> None:
        self._units, self._labels, total = units, labels, rows.weights.sum()
        # Weights are counts. Shares of 1 could not be, and stand for their effective number.
        self._count = float(min(max(total, 1 / ((rows.weights / total) ** 2).sum()), MOST_SAMPLES))
        rows = rows[rows.weights > 0].merged()[0] if not rows.weights.all() else rows.merged()[0]
        weights = rows.weights / total
        on, off = (np.einsum("r,ra->a", weights, rows.states == value) for value in (1, 0))
        if (unseen := np.flatnonzero(on + off == 0)).size:
            raise ValueError(f"{self._name(unseen[0])} has only missing values")
        self._varies, self._rates = (on > 0) & (off > 0), on / (on + off)
        half = 0.5 / (self._count * (on + off) + 1)  # as if half a sample had been otherwise
        self._lone_biases = np.where(on > 0, -1, 1) * logit(half)

        scales = np.array([_scale(column, weights) for column in rows.inputs.T]).reshape(-1, 4).T
        self._centres, self._spreads = scales[:2]
        self._fences = (scales[2:] - self._centres) / self._spreads
        inputs = (rows.inputs - self._centres) / self._spreads
        self._rows = Rows(rows.states.compress(self._varies, axis=1), inputs, weights)

    def _name(self, unit: int) -> str:
        return f"column {self._labels[unit]!r}" if self._labels else f"column {unit}"

    def problem(
        self, hidden: int, recurrent: bool, l2: float | None, l1: float | None, driver: Driver
    ) -> Problem:
        """None is the default prior as `l2`, and as `l1` a strength of 1 for EBIC to scale."""
        rates, rows = self._rates[self._varies], self._rows
        layout = Layout(len(rates), hidden if len(rates) else 0, len(self._spreads), recurrent)
        n, step = layout.n_units, 1 - OFF_VALUES[self._units]
        # Each weight of the finished model, for a weight of 1 here.
        sizes = np.concatenate([np.full(n, step**-2.0), 1 / (step * self._spreads), [0]])
        if l2 is None:
            kinds = np.array([n, layout.inputs])
            received = np.array([(rates * (1 - rates)).sum() * recurrent + hidden / 4, kinds[1]])
            received *= np.minimum(1, SCARCE * kinds / self._count)
            precisions = np.maximum(1 / WEIGHT_VARIANCE, received / LOGIT_VARIANCE)
            ridge = np.append(precisions.repeat(kinds), 0) / self._count
        else:
            ridge = l2 * sizes**2 if l2 else np.zeros_like(sizes)
        lasso = sizes * (1 if l1 is None else l1)
        if l1 is None:  # whatever its size, an input costs as a unit that is on half the time
            lasso[n:-1] = 2 / step**2
        data = Rows(with_hidden(rows.states, layout.hidden), rows.inputs, rows.weights)
        columns = layout.columns
        return Problem(
            layout, data, self._count, rates, self._fences, ridge[columns], lasso[columns], driver
        )

    def require_finite_optimum(self, recurrent: bool) -> None:
        """For a fit without any penalty."""
        way_out = "so there is no finite fit without a penalty: leave l2 at 'auto'"
        if not self._varies.all():
            raise ValueError(f"{self._name(int(self._varies.argmin()))} never changes, {way_out}")
        if not recurrent:
            return
        may_be = {"on": self._rows.states != 0, "off": self._rows.states != 1}
        for one, other in [("on", "on"), ("on", "off"), ("off", "off")]:
            seen = may_be[one].T.astype(np.float32) @ may_be[other].astype(np.float32)
            np.fill_diagonal(seen, 1)
            if not seen.all():
                a, b = map(self._name, divmod(int(seen.argmin()), len(seen)))
                raise ValueError(f"{a} is never {one} while {b} is {other}, {way_out}")

    def model(self, table: Reals, hidden: int, recurrent: bool) -> BoltzmannMachine:
        """In the data's coding, and with no constant terms in its energy."""
        n, size = len(table), len(self._varies) + hidden
        kept = np.flatnonzero(np.append(self._varies, np.ones(hidden, bool)))[:n]
        full = np.zeros((size, size + len(self._spreads) + 1))
        full[: len(self._varies), -1] = self._lone_biases
        full[np.ix_(kept, np.append(kept, np.arange(size, full.shape[1])))] = table
        full[:, size:-1] /= self._spreads
        full[:, -1] -= full[:, size:-1] @ self._centres
        return machine_of(
            in_units(full, "binary", self._units), self._units, self._labels, hidden, recurrent
        )


def _scale(values: Reals, weights: Reals) -> tuple[float, float, float, float]:
    """An input's mean and deviation, with outliers drawn in to two fences, and those fences."""
    deviations = values - (median := float(np.median(values)))
    if not deviations.any():
        return median, 1.0, median, median
    farthest = _FARTHEST * float(np.median(np.abs(deviations[deviations != 0])))
    drawn_in = deviations.clip(-farthest, farthest) / farthest
    mean = float(weights @ drawn_in)
    spread = float(np.sqrt(weights @ (drawn_in - mean) ** 2))
    return median + mean * farthest, spread * farthest, median - farthest, median + farthest


def with_hidden(states: NDArray[np.int8], hidden: int) -> NDArray[np.int8]:
    return np.pad(states, ((0, 0), (0, hidden)), constant_values=FREE) if hidden else states


def in_units(table: Reals, old: str, new: str) -> Reals:
    return table if old == new else table_of(machine_of(table, old).with_units(new))


def table_of(model: BoltzmannMachine) -> Reals:
    """Of a fitted model, whose couplings are dense or None."""
    n = model.n_units
    couplings = np.zeros((n, n)) if model._graph.dense is None else model._graph.dense
    inputs = np.zeros((n, 0)) if model.input_weights is None else model.input_weights
    return np.hstack([couplings, inputs, model.biases[:, None]])


def machine_of(
    table: Reals,
    units: str,
    labels: Sequence[Hashable] | None = None,
    hidden: int = 0,
    recurrent: bool = True,
) -> BoltzmannMachine:
    """`labels` name the visible units."""
    n = len(table)
    return BoltzmannMachine(
        table[:, :n] if recurrent or hidden else None,
        table[:, -1],
        input_weights=table[:, n:-1] if table.shape[1] > n + 1 else None,
        units=units,
        labels=with_hidden_labels(labels, hidden),
    )
