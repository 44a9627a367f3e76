"""Arrays that stay on disk until they are indexed."""

import copy
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from .. import memory
from ..sampling.draws import from_bits
from .chunks import opened
from .columns import Column
from .folder import check_identity, damaged
from .keys import split_key

_BYTES_A_POINT = 200  # that Zarr takes to read scattered values


class StoredArray(np.lib.mixins.NDArrayOperatorsMixin):
    """Indexing follows NumPy's rules, and reads only what it needs. Any other use reads it all.

    With `units`, a number of them and their value when off, the last axis is unpacked from bits.
    """

    def __init__(
        self, source: tuple[Path, str, Column, int], identity: str, units: tuple[int, int] | None
    ) -> None:
        self._source, self._identity, self._units = source, identity, units
        self._rung: tuple[int, ...] = ()
        shape = source[2].metadata(source[3])["shape"]
        self.shape: tuple[int, ...] = (*shape[:-1], shape[-1] if units is None else units[0])
        self.dtype = np.dtype(np.float64 if units is None else np.int8)

    def at_rung(self, rung: int) -> "StoredArray":
        part = copy.copy(self)
        part._rung, part.shape = (rung,), self.shape[1:]
        return part

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def nbytes(self) -> int:
        return self.size * self.dtype.itemsize

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, key: Any) -> Any:
        picks, rest = split_key(key, self.shape)
        shape = tuple(map(len, picks))
        size = math.prod(shape) * self.dtype.itemsize
        if sum(np.ndim(part) > 0 for part in rest) > 1:
            # Lists of indices go in pairs, which may be a tiny part of the block that they span.
            grids = [np.broadcast_to(grid, shape) for grid in np.ix_(*picks)]
            if 0 < _BYTES_A_POINT * np.broadcast_to(False, shape)[rest].size < size:
                return self._points([grid[rest] for grid in grids])
        memory.require(size, f"reading {self._source[1]} of shape {shape}", "take a slice")
        return (self._block(picks) if size else np.empty(shape, self.dtype))[rest]

    def __contains__(self, value: Any) -> bool:
        return value in self[...]

    def __iter__(self) -> Iterator[Any]:
        return map(self.__getitem__, range(len(self)))

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise ValueError("a stored array has to be read, which makes a copy")
        return np.asarray(self[...], dtype)

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **options: Any) -> Any:
        if any(isinstance(out, StoredArray) for out in options.get("out", ())):
            raise ValueError("a stored array is read-only")
        arrays = (value[...] if isinstance(value, StoredArray) else value for value in inputs)
        return getattr(ufunc, method)(*arrays, **options)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_") or not hasattr(np.ndarray, name):
            raise AttributeError(f"a stored array has no attribute {name!r}")
        whole = self[...]
        whole.flags.writeable = False  # or `sort` would seem to work
        return getattr(whole, name)

    def __repr__(self) -> str:
        return f"<{self._source[1]} of shape {self.shape}, {self.dtype}, in {self._source[0]}>"

    def _block(self, picks: list[Any]) -> NDArray[Any]:
        *rows, units = [
            slice(p.start, p.stop, p.step) if isinstance(p, range) else p for p in picks
        ]
        if self._units is None:
            return self._read("oindex", *rows, units)
        n, off = self._units
        if len(picks[-1]) == n:
            return from_bits(self._read("oindex", *rows, slice(None)), n, off)
        units = np.asarray(picks[-1])
        needed, places = np.unique(np.append(units, n) // 8, return_inverse=True)
        return _bit_of(self._read("oindex", *rows, needed)[..., places[:-1]], units, off)

    def _points(self, indices: list[NDArray[np.intp]]) -> NDArray[Any]:
        if self._units is None:
            return self._read("vindex", *indices)
        (n, off), units = self._units, indices.pop()
        needed = np.stack([units // 8, np.full_like(units, n // 8)], axis=-1)
        rows = (np.broadcast_to(index[..., None], needed.shape) for index in indices)
        return _bit_of(self._read("vindex", *rows, needed)[..., 0], units, off)

    def _read(self, kind: str, *key: Any) -> NDArray[Any]:
        """Of states, the last axis must end in a draw's last byte, which has its mark."""
        root, name = self._source[:2]
        try:
            with opened(*self._source) as array:
                values = np.asarray(getattr(array, kind)[(*self._rung, *key)])
        finally:
            check_identity(root, self._identity)
        marks = ~np.isnan(values) if self._units is None else values[..., -1] >> self._units[0] % 8
        if not marks.all():
            raise damaged(root, f"a chunk of {name}")
        return values


def _bit_of(bytes_: NDArray[np.uint8], units: NDArray[np.intp], off: int) -> NDArray[np.int8]:
    return from_bits((bytes_ >> (units % 8).astype(np.uint8))[..., None], 1, off)[..., 0]
