"""The three calls, through Numba. `test_consumers.py` makes them from C and Cython."""

import gc
import re
import subprocess
import sys
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numba
import numpy as np
import pytest

import glauber as gl
from glauber import backend
from glauber.backend import DeltaRule, Searcher, Status, delta, gibbs, nearest
from glauber.bindings import capi
from glauber.engine.backend import handle, ways
from glauber.engine.neighbors import tree
from glauber.kernels.backend import buffers, handles
from tests.cases import random_model
from tests.neighbor_cases import KINDS, cut_finely, make
from tests.reference import neighbors as reference


def test_the_header_the_pxd_and_the_kernels_agree():
    header = Path(gl.get_include(), "glauber.h").read_text()
    statuses, kinds = (
        re.findall(r"GLAUBER_(\w+)", body) for body in re.findall(r"enum \{(.*?)\}", header, re.S)
    )
    assert statuses == ["PYTHON_ERROR", *(Status(number).name for number in range(len(Status)))]
    assert [getattr(buffers, name) for name in kinds] == [*range(1, 7)]
    declared = re.findall(r"GLAUBER_(\w+)", Path(gl.get_include(), "capi.pxd").read_text())
    assert {*statuses, *kinds} <= {*declared}
    assert capi.VERSION == backend.VERSION
    messages = [backend.message(status) for status in range(-1, len(Status) + 1)]
    assert len({*messages}) == len(messages)
    assert backend.message(Status.OK.value) == "success"
    assert backend.message(99) == backend.message(-99) == messages[-1]


def test_gibbs_follows_the_python_stepper_through_updates(kernel):
    model = random_model(45, density=1 if kernel.dense else 0.2)
    ours, twin = (gl.Stepper(model, 37, order=kernel.order, clamp={2: 1}, seed=0) for _ in "12")
    states = np.random.default_rng(0).choice(np.int8([-1, 1]), (37, 45))
    for scale in 1, 1.01, 0.01:  # the last needs other arrays
        for each in ours, twin:
            each.update(model.couplings * scale, -scale * model.biases)
        twin.states = states = -states
        twin.advance(7)
        assert gibbs(ours, states, 3, None) == gibbs(ours, None, 4, states) == Status.OK
        np.testing.assert_array_equal(states, twin.states)


def test_gibbs_refuses_bad_buffers_and_moves_no_chain():
    chains = gl.Stepper(random_model(5), 4, seed=0)
    good = chains.states
    read_only = good.copy()
    read_only.flags.writeable = False
    assert gibbs(chains, good[:3], 1, good) == gibbs(chains, good, 1, good[:3]) == Status.WRONG_SIZE
    assert gibbs(chains, good.astype(float), 1, good) == Status.WRONG_TYPE
    assert gibbs(chains, good * 0, 1, good) == gibbs(chains, good, -1, good) == Status.OUT_OF_RANGE
    assert gibbs(chains, good[:, ::-1], 1, good) == Status.WRONG_LAYOUT
    assert gibbs(chains, good, 1, read_only) == Status.WRONG_LAYOUT
    assert gibbs(DeltaRule(2), good, 1, good) == Status.WRONG_HANDLE
    with pytest.raises(numba.TypingError, match="a handle is a Stepper"):
        gibbs(12345, good, 1, good)
    np.testing.assert_array_equal(chains.states, read_only)


def test_a_stepper_in_use_is_busy_and_an_exception_is_no_success():
    chains = gl.Stepper(random_model(5), 4)
    assert gibbs(chains, None, 1, None) == Status.OK
    chains._sit_down(ticket=-2)
    assert gibbs(chains, None, 1, None) == Status.BUSY

    def broken(held, given, count, rate):
        if count:
            raise ValueError
        return 1

    entry = numba.njit(broken)
    (faulty := handle.Handle())._make_seats(buffers.GIBBS, 1)
    faulty._seat(1, entry, (1, 2))
    assert [gibbs(faulty, None, count, None) for count in (1, 0)] == [Status.FAILED, Status.OK]


def test_a_stepper_is_not_handed_out_half_prepared(monkeypatch):
    chains, linked = gl.Stepper(random_model(5), 4), handle.Linked

    def interrupted(function, *examples):
        if function is handles.dispatch:
            raise KeyboardInterrupt
        return linked(function, *examples)

    monkeypatch.setattr(handle, "Linked", interrupted)
    with pytest.raises(KeyboardInterrupt):
        gibbs(chains, None, 1, None)
    monkeypatch.undo()
    assert chains._address
    assert chains._table[0, handles.DISPATCH]  # or else the call would crash
    assert gibbs(chains, None, 1, None) == Status.OK


def kept_by_a_jitclass(stepper):
    @numba.experimental.jitclass([("stepper", numba.typeof(stepper))])
    class Keeper:
        def __init__(self, stepper):
            self.stepper = stepper

        def sweep(self):
            return gibbs(self.stepper, None, 1, None)

    keeper = Keeper(stepper)
    assert keeper.stepper is stepper
    return keeper.sweep


def kept_by_a_list(stepper):
    steppers = numba.typed.List([stepper])
    sweep = numba.njit(lambda steppers: gibbs(steppers[0], None, 1, None))
    return lambda: sweep(steppers)


def kept_by_a_generator(stepper):
    @numba.njit
    def sweeps(stepper):
        yield gibbs(stepper, None, 1, None)

    generator = sweeps(stepper)
    return lambda: sum(generator)  # Numba frees only what a finished generator holds


@pytest.mark.parametrize("keep", [kept_by_a_jitclass, kept_by_a_list, kept_by_a_generator])
def test_a_handle_lives_just_as_long_as_numba_keeps_it(keep):
    chains = gl.Stepper(random_model(5), 4)
    assert gibbs(chains, None, 1, None) == Status.OK
    sweep, alive = keep(chains), weakref.ref(chains)
    del chains
    gc.collect()
    assert alive() is not None
    assert sweep() == Status.OK
    del sweep
    gc.collect()
    assert alive() is None


def test_a_handle_that_is_no_argument_is_refused():
    chains = gl.Stepper(random_model(5), 4)
    with pytest.raises(numba.TypingError, match="cannot be a global"):
        numba.njit(lambda: gibbs(chains, None, 1, None))()


def regression(rows, inputs, outputs, dtype=np.float64):
    random = np.random.default_rng(0)
    x = random.normal(size=(rows, inputs))
    y = x @ random.normal(size=(inputs, outputs)) + 3
    return x.astype(dtype), y.astype(dtype), np.zeros((outputs, inputs)), np.zeros(outputs)


@pytest.mark.parametrize(
    ("inputs", "outputs", "dtype", "fit_intercept"),
    [(1, 1, np.float64, True), (40, 1, np.float32, False), (21, 5, np.float64, True)],
)
def test_delta_equals_partial_fit_bit_for_bit(inputs, outputs, dtype, fit_intercept):
    x, y, coef, intercept = regression(10_007, inputs, outputs, dtype)
    rule = DeltaRule(inputs, outputs, dtype=dtype, fit_intercept=fit_intercept)
    model = gl.DeltaRegressor(1e-4, fit_intercept=fit_intercept)
    for part in slice(1), slice(1, 8), slice(8, None):
        assert delta(rule, x[part], y[part], 1e-4, coef, intercept) == Status.OK
        model.partial_fit(x[part], y[part])
        np.testing.assert_array_equal(coef, model.coef_)
        np.testing.assert_array_equal(intercept, model.intercept_)
    assert coef.all()


def test_delta_takes_flat_arrays_and_is_the_textbook_rule():
    x, y, coef, intercept = regression(50, 3, 1)
    assert delta(DeltaRule(3), x, y[:, 0], 0.05, coef[0], intercept) == Status.OK
    weights = np.zeros(4)
    for row, target in zip(np.column_stack([x, np.ones(50)]), y[:, 0], strict=True):
        weights += 0.05 * (target - weights @ row) * row
    np.testing.assert_allclose([*coef[0], *intercept], weights, rtol=1e-12)


def test_delta_refuses_bad_input_and_keeps_the_weights():
    x, y, coef, intercept = regression(60, 3, 1)
    rule, coef = DeltaRule(3), coef + 0.5

    def status(x=x, y=y, rate=0.01, coef=coef, intercept=intercept):
        return delta(rule, x, y, rate, coef, intercept)

    for value in np.nan, np.inf:
        for name, array in {"x": x, "y": y, "coef": coef, "intercept": intercept}.items():
            (bad := array.copy()).flat[-1] = value
            assert status(**{name: bad}) == Status.NOT_FINITE
        assert status(rate=value) == Status.NOT_FINITE
    assert status(rate=0.0) == status(x=x * 1e200) == Status.OUT_OF_RANGE
    assert status(y=y[1:]) == status(x=x.reshape(90, 2)) == Status.WRONG_SIZE
    assert status(intercept=np.zeros(2)) == Status.WRONG_SIZE
    assert status(x=x.astype(np.float32)) == Status.WRONG_TYPE
    assert status(coef=x[:1]) == Status.WRONG_LAYOUT
    assert status(rate=2.0) == status(rate=1e30) == Status.DIVERGED
    assert status(x=x[:0], y=y[:0]) == Status.OK
    assert [*coef[0], *intercept] == [0.5, 0.5, 0.5, 0]
    fresh = coef.copy(), intercept.copy()
    assert status() == delta(DeltaRule(3), x, y, 0.01, *fresh) == Status.OK
    assert coef.tolist() == fresh[0].tolist()


def test_delta_notices_a_slow_divergence_one_sample_at_a_time():
    rule, coef, intercept, one = DeltaRule(1), np.zeros((1, 1)), np.zeros(1), np.ones((1, 1))
    statuses = [delta(rule, one, one, 1.05, coef, intercept) for _ in range(40)]
    assert statuses == [Status.OK] * 24 + [Status.DIVERGED] * 16  # 1.1 ** (2 * 25) > 100


def assert_exact(references, queries, k, metric="euclidean"):
    searcher = Searcher(references, k, metric=metric, threads=1)
    queries = np.ascontiguousarray(queries, searcher.dtype)
    expected = reference.nearest(queries, references, k, metric)
    for part in slice(None), slice(1), slice(1, 3), slice(0):
        found = [np.zeros_like(each[part]) for each in expected]
        assert nearest(searcher, queries[part], *found) == Status.OK
        np.testing.assert_array_equal(found[1], expected[1][part])
        np.testing.assert_array_equal(found[0], expected[0][part])


def long_unless(usual, values):
    return [pytest.param(each, marks=[] if each == usual else pytest.mark.long) for each in values]


@pytest.mark.parametrize("metric", long_unless("euclidean", reference.METRICS))
@pytest.mark.parametrize("way", ["scans", "fine scans", "tree"])
def test_nearest_equals_brute_force_on_each_kind_of_data(metric, way, monkeypatch):
    if way == "fine scans":
        cut_finely(monkeypatch)
    if way == "tree":
        monkeypatch.setattr(tree, "surely_pays", lambda *_: True)
        monkeypatch.setattr(ways, "_VISIT_SECONDS", (3e-8, 0))  # some queries go on to a scan
    for name in KINDS:
        references, queries = make(name, 1300, 70, 3 if way == "tree" else 21)
        assert_exact(references.astype(float), queries, 7, metric)


@pytest.mark.long
@pytest.mark.parametrize("dtype", [np.float32, np.uint8])
def test_nearest_on_long_narrow_rows_in_many_blocks(dtype):
    random = np.random.default_rng(0)
    references, queries = ((random.random((n, 1030)) * 255).astype(dtype) for n in (400, 300))
    assert_exact(references, queries, 40)


def test_nearest_hands_on_only_the_queries_that_a_scan_gives_up():
    references, queries = make("gaussian", 3000, 600, 16)
    queries[1::5], queries[2::7] = queries[1::5] * 1e30, 0
    assert_exact(references.astype(float), queries, 5)
    assert_exact(references[:9].astype(float), queries, 9)


def test_nearest_hands_on_a_query_that_the_tree_leaves_in_the_middle_of_a_leaf():
    references = np.zeros((12_000, 2))
    references[::100] = np.random.default_rng(0).normal(size=(120, 2))
    assert_exact(references, references[:4], 5000)


def test_more_threads_than_seats_share_a_searcher():
    references, queries = (each.astype(float) for each in make("gaussian", 4000, 400, 16))
    searcher, expected = (
        Searcher(references, 3, threads=2),
        reference.nearest(queries, references, 3, "euclidean"),
    )
    barrier = threading.Barrier(4)

    def search(part):
        found = np.zeros((100, 3)), np.zeros((100, 3), np.int64)
        barrier.wait()
        for _ in range(20):
            assert nearest(searcher, queries[part], *found) == Status.OK
            np.testing.assert_array_equal(found[1], expected[1][part])

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(search, [slice(first, first + 100) for first in range(0, 400, 100)]))


FORK_DURING_A_SEARCH = """
import os, signal, numpy as np
from glauber.backend import Searcher, Status, nearest
from glauber.kernels.backend import handles

points = np.random.default_rng(0).normal(size=(50, 16))
searcher, found = Searcher(points, 1, threads=1), (np.zeros(50), np.zeros(50, np.int64))
assert nearest(searcher, points[::-1].copy(), *found) == Status.OK
assert handles.take_seat(searcher._table, handles.COMPILED_TICKET)  # as another thread's call would
if os.fork():
    assert os.wait()[1] == 0 and searcher._table[1, handles.TAKEN]
else:
    signal.alarm(20)
    assert nearest(searcher, points, *found) == Status.OK and found[1].tolist() == [*range(50)]
"""


def test_a_child_forked_during_a_search_can_search():
    subprocess.run([sys.executable, "-c", FORK_DURING_A_SEARCH], check=True)


def test_nearest_refuses_bad_input():
    references = np.random.default_rng(0).normal(size=(50, 16))
    searcher, queries = Searcher(references, 2), references[:3].copy()
    distances, indices = np.zeros((3, 2)), np.zeros((3, 2), np.int64)
    assert nearest(searcher, queries * np.nan, distances, indices) == Status.NOT_FINITE
    assert nearest(searcher, queries * 1e200, distances, indices) == Status.OUT_OF_RANGE
    assert nearest(searcher, queries[:2], distances, indices) == Status.WRONG_SIZE
    assert nearest(searcher, queries.reshape(6, 8), distances, indices) == Status.WRONG_SIZE
    assert nearest(searcher, queries, distances, distances) == Status.WRONG_TYPE
    assert nearest(searcher, queries, indices.view(float), indices) == Status.WRONG_LAYOUT
    assert nearest(searcher, queries, distances, indices) == Status.OK
    assert indices[:, 0].tolist() == [0, 1, 2]
    references *= 2
    assert nearest(searcher, queries, distances, indices) == Status.CHANGED
    for bad, cause in (
        (references[:1], "only 1"),
        (references[0], "shape"),
        (references * np.nan, r"references\[0, 0\] is NaN"),
    ):
        with pytest.raises(ValueError, match=cause):
            Searcher(bad, 2)
