"""Each against the same run in memory, whose final states it must equal."""

import itertools
import shutil
import time
from pathlib import Path

import numpy as np
import pytest
from distributed import Client

import glauber as gl
from glauber.engine.driver import Driver
from glauber.engine.runs.crew import Crew
from glauber.engine.runs.relay import Relay
from glauber.engine.sampling.ensemble import Ensemble
from glauber.engine.sampling.target import Target
from tests.run_cases import LOOPBACK

from ..processes import process_for
from .cases import CORES, JOB_SECONDS, STATE_BYTES, STORED, Job, glass

STORED_SECONDS = 3


def timed(call, *arguments, **options):
    start = time.perf_counter()
    result = call(*arguments, **options)
    return time.perf_counter() - start, result


def draws_in(seconds, call, **options):
    call(1, **options)  # compiles
    for draws in (4**power for power in itertools.count(1)):
        if (taken := timed(call, draws, keep=(), **options)[0]) > seconds / 10:
            return round(draws * seconds / taken)


@pytest.mark.parametrize("threads", [1, 2])
@pytest.mark.parametrize("name", STORED)
def test_storing(benchmark, tmp_path, name, threads):
    call, times = STORED[name].prepared(), []
    draws = draws_in(STORED_SECONDS, call, threads=threads)
    call(1, store=tmp_path)

    def both():
        shutil.rmtree(tmp_path)
        plain, expected = timed(call, draws, keep=(), threads=threads)
        stored, run = timed(call, draws, store=tmp_path, threads=threads)
        np.testing.assert_array_equal(run.states[:, -1], expected.final)
        times.append((plain, stored))

    benchmark.pedantic(both, rounds=3)
    plain, stored = np.min(times, axis=0)
    benchmark.extra_info.update(case=name, threads=threads, overhead=stored / plain - 1)
    shutil.rmtree(tmp_path)


def peak_resident():
    status = Path("/proc/self/status").read_text()
    return 1024 * int(status.partition("VmHWM:")[2].split()[0])


def write(store):
    draws = int(STATE_BYTES / 64 / 16**3) + 1
    seconds, _ = timed(Job(glass).prepared(), draws, thin=1, store=store)
    return seconds, peak_resident()


def read(store):
    def look():
        run = gl.open_run(store)
        np.testing.assert_allclose(run.model.energy(run.states[:, -9:]), run.energy[:, -9:])
        return run.summary()

    return timed(look)[0], peak_resident()


def test_memory(benchmark, monkeypatch, tmp_path):
    def both():
        for step in write, read:
            with process_for("Glauber", monkeypatch) as process:
                results[step.__name__] = process.apply(step, [tmp_path])

    benchmark.extra_info["memory"] = results = {}
    benchmark.pedantic(both, rounds=1)
    results["disk"] = sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())
    shutil.rmtree(tmp_path)


@pytest.mark.parametrize("is_stored", [False, True])
def test_workers(benchmark, tmp_path, is_stored):
    call, times = Job(glass).prepared(), []
    draws, stores = draws_in(JOB_SECONDS, call, threads=2), itertools.count()

    def run(draws, **options):
        where = {"store": tmp_path / str(next(stores))} if is_stored else {"keep": ()}
        return timed(call, draws, **where | options)

    def both():
        (local, expected), (spread, found) = run(draws, threads=2), run(draws, client=client)
        np.testing.assert_array_equal(found.energy, expected.energy)
        times.append((local, spread))

    with Client(n_workers=2, threads_per_worker=1, **LOOPBACK) as client:
        run(1, client=client)
        benchmark.pedantic(both, rounds=2)
    benchmark.extra_info.update(is_stored=is_stored, workers=np.min(times, axis=0).tolist())
    shutil.rmtree(tmp_path)


def test_cost_of_a_task(benchmark):
    """A leg of one sweep, cut into as many tasks as the projected cluster has cores."""
    target, times = Target.for_one_input(glass(), 1.0, None), []
    states = np.ones((32 * CORES, 16**3), np.int8)
    with (
        Client(n_workers=2, threads_per_worker=1, **LOOPBACK) as client,
        Crew(client, target) as crew,
        Driver() as driver,
    ):
        client.nthreads = lambda: dict.fromkeys(range(CORES), 1)
        chains = Ensemble(target, states, "sweep", np.random.default_rng(0), driver)
        benchmark.pedantic(lambda: times.append(timed(Relay(crew).advance, chains, 1)[0]), rounds=3)
        assert (chains.states() < 0).any(axis=1).all()
    benchmark.extra_info["task"] = min(times) / CORES
