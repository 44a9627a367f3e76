"""The ways to make a call. Each gives a function that times so many, in CPU seconds for each."""

import ctypes
import subprocess
import sysconfig
import time
from pathlib import Path

import numba
import numpy as np

import glauber as gl
from glauber.backend import DeltaRule, Searcher, Status, delta, gibbs, nearest
from glauber.kernels.backend.buffers import BUFFER, DELTA, GIBBS, NEAREST, NOTHING, TYPE_CODES


def build_timer(folder):
    source, library = Path(__file__).with_name("timer.c"), folder / "timer.so"
    includes = [f"-I{gl.get_include()}", f"-I{sysconfig.get_path('include')}"]
    subprocess.run(["cc", "-O2", "-shared", "-fPIC", *includes, source, "-o", library], check=True)
    repeat, word = ctypes.PyDLL(library).repeat, ctypes.c_int64
    repeat.argtypes = ctypes.py_object, ctypes.c_int, ctypes.c_void_p, word, ctypes.c_double, word
    repeat.restype = ctypes.c_double
    return repeat


def from_c(timer, handle, arrays, sweeps=0, rate=0.0):
    kind = {gl.Stepper: GIBBS, DeltaRule: DELTA, Searcher: NEAREST}[type(handle)]

    def fields(array):
        if array is None:
            return 0, 0, 0, NOTHING
        return array.ctypes.data, *np.atleast_2d(array).shape, TYPE_CODES[array.dtype.name]

    def repeat(times):
        buffers = np.array([fields(array) for array in arrays], BUFFER)
        return timer(handle, kind, buffers.ctypes.data, sweeps, rate, times)

    return repeat


@numba.njit
def _gibbs(times, stepper, start, end, sweeps, rate):
    for _ in range(times):
        assert gibbs(stepper, start, sweeps, end) == Status.OK


@numba.njit
def _delta(times, rule, x, y, coef, intercept, sweeps, rate):
    for _ in range(times):
        assert delta(rule, x, y, rate, coef, intercept) == Status.OK


@numba.njit
def _nearest(times, searcher, queries, distances, indices, sweeps, rate):
    for _ in range(times):
        assert nearest(searcher, queries, distances, indices) == Status.OK


def from_numba(handle, arrays, sweeps=0, rate=0.0):
    loop = {gl.Stepper: _gibbs, DeltaRule: _delta, Searcher: _nearest}[type(handle)]
    return timed(lambda times: loop(times, handle, *arrays, sweeps, rate))


def from_python(call):
    def loop(times):
        for _ in range(times):
            call()

    return timed(loop)


def timed(loop):
    def repeat(times):
        start = time.process_time()
        loop(times)
        return (time.process_time() - start) / times

    return repeat
