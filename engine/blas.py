"""Keeps BLAS on one thread while our own threads call it."""

import contextlib
import functools
import threading
from collections.abc import Iterator

from threadpoolctl import ThreadpoolController

_lock = threading.Lock()
_limit = contextlib.ExitStack()
_holders = 0
_libraries = functools.cache(ThreadpoolController)  # finding them takes milliseconds


@contextlib.contextmanager
def one_blas_thread() -> Iterator[None]:
    """Its idle threads would spin on our cores, and its sums would depend on their number.

    The limit is the whole process's, so the last of any concurrent holders lifts it.
    """
    global _holders
    with _lock:
        if not _holders:
            _limit.enter_context(_libraries().limit(limits=1, user_api="blas"))
        _holders += 1
    try:
        yield
    finally:
        with _lock:
            _holders -= 1
            if not _holders:
                _limit.close()
