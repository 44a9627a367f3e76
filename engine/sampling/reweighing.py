"""Gives running chains new weights, in the arrays that they already read."""

from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
import scipy.sparse
from numpy.typing import ArrayLike, NDArray

from ...kernels import graph as graph_kernels
from ...kernels.backend.addresses import Linked
from ...kernels.gibbs.reweighing import Reals, Slots, refill, survey
from .. import checks
from ..memory import frozen
from ..models.couplings import Couplings
from ..models.machine import LARGEST_ENERGY, BoltzmannMachine
from .ensemble import Ensemble
from .packing import Precision, make_network, make_packed, precision_for
from .plan import Method

_NONE = np.zeros(0, np.uint64)


class Reweigher:
    """The ensemble's first target fixes the edges, and the units that are clamped."""

    def __init__(self, ensemble: Ensemble) -> None:
        self._ensemble, self._first, network = ensemble, ensemble.target, ensemble.arguments[0]
        self._n, self._graph = self._first.model.n_units, self._first.graph
        self._terms = int(self._graph.degrees.max(initial=0)) + 1
        self._starts, self._is_full = network.starts, network.shared_columns
        self._weights, self._sums = network.weights.copy(), np.zeros(self._n)
        self._biases = frozen(np.nan_to_num(self._first.biases, posinf=0, neginf=0))
        self.pins = np.where(np.isinf(network.biases), network.biases, 0.0)
        if not self.pins.any():
            self.pins = self.pins[:1]
        self._format: tuple[Any, ...] = ()

    def take(self, couplings: Any, biases: ArrayLike | None) -> None:
        """None keeps what there is. After an error nothing has changed. Logits are not renewed."""
        weights = frozen(self._weights) if couplings is None else self._in_rows(couplings)
        rows = self._biases if biases is None else self._checked_biases(biases)
        largest, energy = survey(self._starts, self._mirrors, weights, rows, self._sums)
        beta, step = self._first.beta, 1 - self._first.off_value
        if not energy * max(beta, 1) < LARGEST_ENERGY:
            if biases is not None:
                checks.finite_array("biases", biases)
            weights = self._in_rows(Couplings.checked(self._matrix(weights)).matrix)
            largest, energy = survey(self._starts, self._mirrors, weights, rows, self._sums)
            if not energy * max(beta, 1) < LARGEST_ENERGY:
                raise ValueError("couplings and biases are so large that the energy would overflow")

        if self._ensemble.is_tempered:  # its swaps hold the weights in yet another form
            self._weights[:] = weights
            model = BoltzmannMachine(Couplings(self._matrix(weights.copy())))
            self._ensemble.retarget(replace(self._first, model=model, biases=rows + self.pins))
        else:
            fixed = precision_for(beta * step**2 * largest, self._terms)
            form = fixed.dtype, fixed.shift, fixed.margin, max(len(rows), len(self.pins))
            if form != self._format:
                self._make_room(fixed, form[-1])
                self._format = form
            per_weight = beta * step**2 * fixed.scale if largest else 0.0
            rules = per_weight, fixed.saturation, fixed.scale
            self._refill(weights, rows, *rules)
        self._biases = rows

    def _make_room(self, fixed: Precision, rows: int) -> None:
        """For other integers, or another number of rows of biases."""
        ensemble, plan = self._ensemble, self._ensemble.plan
        blank = replace(self._first, biases=np.zeros((rows, self._n)))
        network = make_network(blank, ensemble.betas, plan)._replace(weights=frozen(self._weights))
        driver = ensemble.sweeping.driver
        packed = make_packed(blank, plan, network, fixed._replace(scale=0.0), driver)
        width = plan.width if rows > 1 and plan.method is Method.ACROSS_CHAINS else 1
        arrays = self._weights, self._places, packed.weights, packed.biases
        slots = Slots(*arrays, width, self.pins, self._sums)
        linked = Linked(refill, network, slots, network.weights, self._biases, 0.0, 0.0, 0.0)
        ensemble.install(network, packed)
        self._refill = partial(linked.unchecked, network, slots)

    def _checked_biases(self, values: ArrayLike) -> Reals:
        """A copy."""
        rows, chains = (
            np.array(_numbers("biases", values), float, order="C", ndmin=2),
            self._ensemble.chains,
        )
        if rows.shape != (1, self._n) and rows.shape != (chains, self._n):
            raise ValueError(
                f"biases must have the shape ({self._n},), or ({chains}, {self._n}) with a row for "
                f"each chain, not {np.shape(values)}"
            )
        return checks.read_only(rows)

    def _in_rows(self, values: Any) -> Reals:
        """The couplings as the network lists them."""
        n, is_sparse = self._n, type(values) is not np.ndarray and scipy.sparse.issparse(values)
        matrix: Any = values if is_sparse else _numbers("couplings", values)
        if not is_sparse and matrix.shape == (self._graph.entries,) and self._graph.dense is None:
            return frozen(np.asarray(matrix, float))
        if matrix.shape != (n, n):
            listed = f" or ({self._graph.entries},)" * (self._graph.dense is None)
            raise ValueError(f"couplings must have the shape {n, n}{listed}, not {matrix.shape}")
        if is_sparse:
            if not self._is_full and self._has_the_same_edges(matrix):
                return frozen(np.asarray(_numbers("couplings", matrix.data), float))
            matrix = Couplings.checked(matrix).matrix
        if self._is_full:
            return frozen(np.asarray(matrix.toarray() if is_sparse else matrix, float).ravel())
        weights = np.asarray(matrix[self._edges] if self._graph.entries else (), float)
        if np.count_nonzero(weights) != np.count_nonzero(matrix.data if is_sparse else matrix):
            raise self._new_edge(matrix)
        return frozen(weights)

    def _has_the_same_edges(self, matrix: Any) -> bool:
        if matrix.format != "csr" or matrix.data.shape != self._weights.shape:
            return False
        return (matrix.indptr.tobytes(), matrix.indices.tobytes()) == self._pattern

    def _new_edge(self, matrix: Any) -> ValueError:
        given: Any = Couplings.checked(matrix).matrix != 0  # which names any other fault
        extra = scipy.sparse.csr_array(given) > scipy.sparse.csr_array(self._graph.matrix).astype(
            bool
        )
        a, b = (int(ends[0]) for ends in extra.nonzero())
        return ValueError(
            f"couplings[{a}, {b}] is not zero, but the stepper's model has no such edge: start "
            "from a model that has every edge, or from a dense one"
        )

    def _matrix(self, weights: NDArray[Any]) -> Any:
        if self._is_full:
            return weights.reshape(self._n, self._n)
        arrays = weights, self._graph.rows.columns.astype(np.int64), self._starts.astype(np.int64)
        return scipy.sparse.csr_array(arrays, shape=(self._n, self._n))

    @cached_property
    def _pattern(self) -> tuple[bytes, bytes]:
        matrix = scipy.sparse.csr_array(self._graph.matrix)
        return matrix.indptr.tobytes(), matrix.indices.tobytes()

    @cached_property
    def _edges(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        units = np.arange(self._n).repeat(self._graph.degrees)
        return units, self._graph.rows.columns.astype(np.intp)

    @cached_property
    def _mirrors(self) -> NDArray[np.uint64]:
        if self._is_full:
            return _NONE
        places = np.arange(self._graph.entries, dtype=np.uint64)
        return np.asarray(self._matrix(places).tocsc().data)

    @cached_property
    def _places(self) -> NDArray[np.uint64]:
        """Found by packing each weight's own number."""
        if self._is_full:
            return _NONE
        plan, (starts, columns, _) = self._ensemble.plan, self._graph.rows
        numbers, length = np.arange(1.0, len(columns) + 1), int(plan.starts[-1])
        packed, layout = (
            np.zeros(length, np.int64),
            (plan.position_of, plan.interleave, plan.starts),
        )
        unused = np.empty(length, np.uint32)
        graph_kernels.pack_rows(starts, columns, numbers, 1.0, *layout, unused, packed, 0, self._n)
        places, filled = np.empty(len(columns), np.uint64), np.flatnonzero(packed)
        places[packed[filled] - 1] = filled
        return places


def _numbers(name: str, values: Any) -> NDArray[Any]:
    is_plain = type(values) is np.ndarray and values.dtype.kind == "f"
    return values if is_plain else checks.numeric_array(name, values)
