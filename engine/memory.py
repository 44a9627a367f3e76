"""Allocation: refusing what cannot fit, and laying out what kernels stream through."""

import contextlib
import math
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

_ALWAYS_FITS = 2**26
_CACHE_LINE = 64


def require(size: int, what: str, way_out: str) -> None:
    """Raise now if `size` bytes cannot fit. The system would grant them, and kill us later."""
    if size > _ALWAYS_FITS and size > (free := _available()):
        raise MemoryError(
            f"{what} would take {_in_gigabytes(size)}, and only {_in_gigabytes(free)} of memory "
            f"is available: {way_out}"
        )


def rounded_up(count: int, multiple: int) -> int:
    return -(-count // multiple) * multiple


def aligned_zeros(shape: tuple[int, ...], dtype: DTypeLike) -> NDArray[Any]:
    """Zeros that start on a cache line, so that no vector load straddles two."""
    size = math.prod(shape) * np.dtype(dtype).itemsize
    raw = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -raw.ctypes.data % _CACHE_LINE
    return raw[start : start + size].view(dtype).reshape(shape)


def frozen(array: NDArray[Any]) -> NDArray[Any]:
    """Contiguous, aligned and read-only, so that all arrays of a type share one kernel."""
    flags = array.flags
    in_place = flags.c_contiguous and flags.aligned
    view: NDArray[Any] = array.view(np.ndarray) if in_place else np.array(array, order="C")
    view.setflags(write=False)
    return view


def _available() -> int:
    import psutil

    free = psutil.virtual_memory().available
    with contextlib.suppress(OSError, ValueError):  # outside a container there is no such limit
        free = min(free, int(Path("/sys/fs/cgroup/memory.max").read_text()))
    return free


def _in_gigabytes(size: int) -> str:
    return f"{size / 1e9:,.1f} GB"
