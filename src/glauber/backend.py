"""Glauber's three hot loops for other libraries: the handles, and the calls for Numba."""

from .bindings.numba_calls import delta, gibbs, message, nearest
from .engine.backend.delta_rule import DeltaRule
from .engine.backend.handle import VERSION
from .engine.backend.searcher import Searcher
from .engine.sampling.stepper import Stepper
from .kernels.backend.buffers import Status

__all__ = [
    "VERSION",
    "DeltaRule",
    "Searcher",
    "Status",
    "Stepper",
    "delta",
    "gibbs",
    "message",
    "nearest",
]
