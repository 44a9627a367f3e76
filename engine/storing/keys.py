"""Turns any NumPy index into what to read from disk, and what to pick from that."""

from typing import Any

import numpy as np


def split_key(key: Any, shape: tuple[int, ...]) -> tuple[list[Any], tuple[Any, ...]]:
    """The rising indices to read on each axis, and a key that makes the answer of that block."""
    parts = [_as_index(part) for part in (key if isinstance(key, tuple) else (key,))]
    spare = len(shape) - sum(map(_axes_taken, parts))
    if spare < 0:
        raise IndexError(f"too many indices for an array of shape {shape}")
    picks: list[Any] = []
    rest: list[Any] = []
    for part in parts:
        sizes = shape[len(picks) :]
        if not _axes_taken(part):
            picks += map(range, sizes[: spare if part is Ellipsis else 0])
            rest.append(part)
        elif isinstance(part, slice):
            span = range(sizes[0])[part]
            rest.append(slice(None, None, 1 if span.step > 0 else -1))
            picks.append(span[rest[-1]])
        else:
            if part.dtype == bool and part.shape != sizes[: part.ndim]:
                raise IndexError(f"a mask of shape {part.shape} does not fit axes of {sizes}")
            for indices, size in zip(
                part.nonzero() if part.dtype == bool else [part], sizes, strict=False
            ):
                if ((indices < -size) | (indices >= size)).any():
                    raise IndexError(f"index {indices} is out of bounds for an axis of size {size}")
                needed, places = np.unique(indices.astype(np.intp) % size, return_inverse=True)
                is_run = needed.size and needed[-1] - needed[0] < needed.size
                picks.append(range(needed[0], needed[-1] + 1) if is_run else needed)
                rest.append(places.reshape(indices.shape) if indices.ndim else 0)
    return [*picks, *map(range, shape[len(picks) :])], tuple(rest)


def _as_index(part: Any) -> Any:
    if part is None or part is Ellipsis or isinstance(part, slice):
        return part
    array = np.asarray(part, None if np.size(part) else np.intp)
    if array.dtype.kind not in "biu":
        raise IndexError(f"an index must be integers, a slice or a mask, not {part!r}")
    return array


def _axes_taken(part: Any) -> int:
    if isinstance(part, np.ndarray):
        return part.ndim if part.dtype == bool else 1
    return int(isinstance(part, slice))
