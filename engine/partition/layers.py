"""The exact log Z of a model in which all but a few units can be summed out."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.special import logsumexp

from ...kernels.enumeration import LAYER_LANES, sum_out_layer
from ..driver import Driver, Span
from ..sampling.target import Target

Reals = NDArray[np.float64]

_MOST_ENUMERATED = 32
_LOW_VALUES = 2**15  # the logits of the low units' states stay in the cache
_TERMS_AT_ONCE = 2**22
_NEVER_ON = -1e4


@dataclass(frozen=True)
class Layers:
    """A target of 0/1 units, split so that every coupling has an end in `core`."""

    target: Target
    core: NDArray[np.intp]  # the units to enumerate
    layer: NDArray[np.intp]  # their other neighbours, which are independent once they are fixed

    @classmethod
    def find(cls, target: Target) -> Self | None:
        """Takes the unit with the most couplings left, until none has any."""
        starts, columns, _ = target.graph.rows
        left = target.graph.degrees.copy()
        core: list[np.intp] = []
        while left.max(initial=0) > 0:
            if len(core) == _MOST_ENUMERATED:
                return None
            core.append(unit := left.argmax())
            left[columns[starts[unit] : starts[unit + 1]]] -= 1
            left[unit] = 0
        layer = np.setdiff1d(np.flatnonzero(target.graph.degrees), core)
        return cls(target, np.array(core, np.intp), layer)

    @property
    def _width(self) -> int:
        return (len(self.layer) // LAYER_LANES + 1) * LAYER_LANES

    @property
    def seconds(self) -> float:
        return 2.0 ** len(self.core) * (2e-8 + 8e-10 * self._width)

    def log_partition(self, driver: Driver) -> float:
        target, core, layer = self.target, self.core, self.layer
        biases = target.beta * target.biases[0]
        rows: Any = target.graph.matrix[core]
        rows = target.beta * (rows if isinstance(rows, np.ndarray) else rows.toarray())
        within, outward = rows[:, core], np.zeros((len(core), self._width))
        outward[:, : len(layer)] = rows[:, layer]
        resting = np.append(biases[layer], np.full(self._width - len(layer), _NEVER_ON))

        def states(indices: NDArray[np.int64]) -> tuple[Reals, Reals, Reals]:
            """The core's values, their log weights and what they send to the layer."""
            values = (indices[:, None] >> np.arange(len(core)) & 1).astype(np.float64)
            fields = np.einsum("sa,ab->sb", values, within) / 2 + biases[core]
            return values, (fields * values).sum(axis=1), np.einsum("sa,ab->sb", values, outward)

        # A state of the core is a low part plus a high part, and each is worked out once.
        lows = 2 ** min(len(core), (_LOW_VALUES // self._width + 1).bit_length())
        low_values, low_weights, low_logits = states(np.arange(lows))
        low_fields, low_logits = np.einsum("sa,ab->bs", low_values, within), low_logits + resting
        size = 2 ** min(len(core), (lows + _TERMS_AT_ONCE // self._width).bit_length() - 1)
        parts = np.empty(2 ** len(core) // size)

        def work(span: Span) -> None:
            for part in range(*span):
                values, weights, logits = states(np.arange(part * size, (part + 1) * size, lows))
                table = np.einsum("sb,bt->st", values, low_fields, order="C")
                table += weights[:, None] + low_weights
                sum_out_layer(logits, low_logits, table)
                parts[part] = table.max() + np.log(np.exp(table - table.max()).sum())

        driver.begin("enumerating", 2 ** len(core), "states")
        driver.map(work, len(parts), self.seconds / len(parts), 2 ** len(core))
        alone = np.logaddexp(0, biases[target.graph.degrees == 0]).sum()
        return float(logsumexp(parts) + alone - target.beta * target.offsets[0])
