import gc
import threading
import time
import weakref

import pytest
from hypothesis import given
from hypothesis import strategies as st

from glauber.engine.driver import Driver


@given(
    st.integers(0, 20), st.integers(0, 20), st.integers(1, 6), st.sampled_from([0, 1e-4, 3e-3, 1])
)
def test_each_row_gets_each_step_once_and_in_order(rows, steps, threads, seconds):
    seen = [[] for _ in range(rows)]

    def work(row_span, step_span):
        for row in range(*row_span):
            seen[row] += range(*step_span)

    with Driver(threads) as driver:
        driver.run(work, rows, steps, seconds)
    assert seen == [list(range(steps))] * rows


@pytest.mark.parametrize(("seconds", "expected"), [(1e-7, 1), (0.01, 3)])
def test_only_large_jobs_leave_the_calling_thread(seconds, expected):
    threads = set()

    def work(span):
        threads.add(threading.get_ident())
        time.sleep(0.02)

    with Driver(3) as driver:
        driver.map(work, 12, seconds)
    assert len(threads) == expected
    assert threading.get_ident() in threads


def test_what_a_job_holds_is_freed_without_the_garbage_collector():
    def work(rows, steps):
        pass

    alive = weakref.ref(work)
    gc.disable()
    try:
        with Driver(2) as driver:
            driver.run(work, 4, 4, 0.01)
        del work
        assert alive() is None
    finally:
        gc.enable()


def test_an_error_on_another_thread_stops_the_job_and_reaches_the_caller():
    calls = []

    def work(span):
        calls.append(span)
        if threading.current_thread() is not threading.main_thread():
            raise ArithmeticError("from a helper")
        time.sleep(0.01)

    with pytest.raises(ArithmeticError, match="from a helper"), Driver(2) as driver:
        driver.map(work, 1000, 0.01)
    assert len(calls) < 100


@pytest.mark.parametrize(
    ("progress", "terminal", "seconds", "shown"),
    [
        (True, False, 0, True),
        (False, True, 1.1, False),
        (None, False, 1.1, False),
        (None, True, 0, False),
        (None, True, 1.1, True),
    ],
)
def test_when_the_bar_shows(capsys, monkeypatch, progress, terminal, seconds, shown):
    monkeypatch.setattr("sys.stderr.isatty", lambda: terminal)
    with Driver(1, progress) as driver:
        driver.begin("counting", 10, "sheep")
        driver.map(lambda span: time.sleep(seconds), 1, 1.0, progress=10)
    printed = capsys.readouterr()
    assert ("counting: 100%" in printed.err) == shown
    assert not printed.out
