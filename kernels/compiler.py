"""The decorators that compile every kernel, and the cache behind them.

Numba's own cache misses a change to a helper in another file, and shares one index between
signatures, which two processes can mix up. Here each compiled kernel is one file, written
atomically and named by everything that its machine code depends on.
"""

import contextlib
import functools
import hashlib
import logging
import os
import pickle
import sys
import uuid
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from numba.core import caching, config
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.compiler_lock import global_compiler_lock

Function = TypeVar("Function", bound=Callable[..., Any])

ZERO = cast(int, np.int64(0))
"""For a counter that is passed to a piece. A literal 0 would make Numba compile the piece twice."""

COMPILED: list[Path | None] = []
"""Where each kernel that this process has compiled was saved. None if it could not be."""

# Kernels never allocate, so they run without Numba's reference counting.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: Function) -> Function:
    """Compile on first call an entry point that Python calls. It runs without the GIL."""
    return _cached(function, _OPTIONS)


def callback(function: Function) -> Function:
    """A kernel that C can call as well. There an exception is printed, and the result is 0."""
    return _cached(function, _OPTIONS | {"no_cfunc_wrapper": False})


def _cached(function: Function, options: dict[str, Any]) -> Function:
    dispatcher = numba.njit(nogil=True, **options)(function)
    dispatcher._cache = _KernelCache(function)
    return cast(Function, dispatcher)


def inlined(function: Function) -> Function:
    """Mark a piece of a kernel. Only compiled code can call it."""
    options: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True, **_OPTIONS}
    return cast(Function, numba.njit(**options)(function))


def named(function: Function, *parts: object) -> Function:
    """Add to a closure's name what it was made from: the cache and the linker go by names."""
    words = [getattr(part, "__name__", str(part)).strip("_") for part in parts]
    function.__name__ = function.__qualname__ = "_".join([function.__name__, *words])
    return function


def host_has(feature: str) -> bool:
    """Whether the CPU that Numba compiles for has an LLVM feature, such as "avx512bw"."""
    features = numba.core.registry.cpu_target.target_context.codegen().magic_tuple()[2]
    return f"+{feature}" in features.split(",")


class _KernelCache(NullCache):
    def __init__(self, function: Callable[..., Any]) -> None:
        self._function = function

    @functools.cached_property
    def _folders(self) -> list[Path]:
        """Numba's usual places, up to the first that is writable.

        Numba would pass over the others, but a read-only install may have been filled in advance.
        """
        kinds: list[Any] = [caching.InTreeCacheLocator, caching.UserWideCacheLocator]
        if vars(config)["CACHE_DIR"]:
            kinds.insert(0, caching.UserProvidedCacheLocator)
        folders = []
        for kind in kinds:
            locator = kind(self._function, self._function.__code__.co_filename)
            folders.append(Path(locator.get_cache_path()))
            with contextlib.suppress(OSError):
                locator.ensure_cache_path()
                break
        return folders

    def _name(self, signature: Any, codegen: Any) -> str:
        name = f"{self._function.__module__}.{self._function.__qualname__}"
        target = (codegen.magic_tuple(), vars(config)["BOUNDSCHECK"], vars(config)["OPT"])
        versions = (sys.version_info[:2], numba.__version__, llvmlite.__version__)
        key = repr((_source_digest(), str(signature), target, versions))
        return f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:32]}.nbc"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        name = self._name(sig, target_context.codegen())
        for folder in self._folders:
            with contextlib.suppress(OSError, EOFError, pickle.UnpicklingError):
                payload = pickle.loads((folder / name).read_bytes())
                return CompileResult._rebuild(target_context, *payload)
        _announce_compilation()
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        path: Path | None = None
        goal = self._folders[-1] / self._name(sig, cres.codegen)
        draft = goal.with_suffix(f".{uuid.uuid4().hex}")
        with contextlib.suppress(OSError):  # a full disk only costs the next process time
            try:
                draft.write_bytes(numba.core.serialize.dumps(cres._reduce()))
                path = draft.replace(goal)
            finally:
                draft.unlink(missing_ok=True)
        COMPILED.append(path)


@functools.cache
def _source_digest() -> str:
    sources = sorted(Path(__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"\0".join(source.read_bytes() for source in sources)).hexdigest()


@functools.cache
def _announce_compilation() -> None:
    logging.getLogger("glauber").warning(
        "Glauber is compiling its kernels for this CPU, which can take from seconds to minutes. "
        "They are cached for later runs."
    )


# Read now: a process that outlives an upgrade must not file its old code under the new digest.
_source_digest()

if hasattr(os, "register_at_fork"):
    # A child forked while another thread compiles would inherit a lock that nobody releases.
    os.register_at_fork(
        before=global_compiler_lock._lock.acquire,
        after_in_parent=global_compiler_lock._lock.release,
        after_in_child=global_compiler_lock._lock.release,
    )
