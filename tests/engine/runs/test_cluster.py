"""Runs on Dask, on loopback, against the same runs in this process."""

import json
import os
import signal
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from distributed import Client, LocalCluster

import glauber as gl
from glauber.engine.runs import crew, relay
from glauber.engine.storing.folder import CHECKPOINT, Pen
from tests.cases import assert_ctrl_c_is_prompt, force_kernel, random_model
from tests.run_cases import JOBS, LOOPBACK, assert_same_run, job, use_short_legs

GLASS = gl.lattice((30, 30), disorder="gaussian", seed=0)
SLOW = {"beta": 0.4, "warmup": 10, "thin": 200, "seed": 0}


def wait_until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_clean(client):
    def busy(dask_worker):
        return [
            name for name in dask_worker.plugins if "glauber" in name
        ] or dask_worker.active_keys

    def held(dask_scheduler):
        names = [*dask_scheduler.plugins, *dask_scheduler.worker_plugins, *dask_scheduler.tasks]
        return [name for name in names if "glauber" in name]

    return not any(client.run(busy).values()) and not client.run_on_scheduler(held)


def made(store):
    return gl.open_run(store).states.shape[1] if (store / CHECKPOINT).exists() else 0


@pytest.mark.parametrize("name", JOBS)
def test_a_cluster_draws_the_same_bits(name, threads, monkeypatch, tmp_path):
    call = job(name, monkeypatch)
    expected = call()
    use_short_legs(monkeypatch)
    assert_same_run(call(client=threads), expected)
    assert_same_run(call(client=threads, store=tmp_path), expected)


def test_chains_with_their_own_inputs_are_never_left_alone(threads, monkeypatch):
    kernel, inputs = force_kernel(monkeypatch, "coloured"), np.arange(10).reshape(5, 2) / 7
    options = {"chains": 5, "inputs": inputs, "warmup": 3, "seed": 0}
    model = random_model(200, density=0.02, inputs=2)
    assert_same_run(*(kernel.sample(model, 30, client=c, **options) for c in (threads, None)))


@pytest.mark.parametrize("options", [{}, {"maximize": True, "initial": np.ones(900), "reads": 33}])
def test_annealing_finds_the_same_states(processes, options):
    ours, theirs = (
        gl.anneal(GLASS, client=client, **{"reads": 100, "seed": 0} | options)
        for client in (processes, None)
    )
    np.testing.assert_array_equal(ours.states, theirs.states)
    np.testing.assert_array_equal(ours.energies, theirs.energies)
    timed = gl.anneal(GLASS, sweeps=1, time_limit=0.5, client=processes, **options)
    assert timed.sweeps > 50
    assert len(np.unique(timed.states, axis=0)) == len(timed.states)


def test_the_model_is_sent_once_and_workers_write_the_chunks(threads, monkeypatch, tmp_path):
    arrivals, writers = [], set()
    writing = Pen.writing

    def spy(pen, name):
        writers.add((id(pen), "/c/" in name))
        return writing(pen, name)

    use_short_legs(monkeypatch)
    monkeypatch.setattr(Pen, "writing", spy)
    unpickle = gl.BoltzmannMachine.__setstate__
    monkeypatch.setattr(
        gl.BoltzmannMachine, "__setstate__", lambda *state: arrivals.append(unpickle(*state))
    )
    gl.sample(GLASS, 100, beta=0.3, client=threads, store=tmp_path)
    assert len(arrivals) == 2
    (own,) = {pen for pen, is_chunk in writers if not is_chunk}
    assert (own, True) not in writers
    assert len(writers) > 2
    wait_until(lambda: is_clean(threads))


@pytest.mark.parametrize(("chains", "expected"), [(64, [2, 2]), (96, [2, 2]), (999, [1] * 4)])
def test_each_worker_uses_its_own_threads(threads, chains, expected, monkeypatch):
    counts, start = [], crew._PostedDriver.__init__

    def spy(driver, count, post):
        counts.append(count)
        start(driver, count, post)

    monkeypatch.setattr(crew._PostedDriver, "__init__", spy)
    gl.sample(GLASS, 1, chains=chains, warmup=0, client=threads)
    assert counts == expected


def test_a_worker_that_is_killed_changes_nothing(processes, monkeypatch, tmp_path):
    monkeypatch.setattr(relay, "SHORTEST_LEG", 0.1)
    monkeypatch.setattr(relay, "OVERHEADS_A_LEG", 0)
    victims, killed = processes.run(os.getpid), threading.Event()
    after_leg = relay.Leg.starting_at

    def starting_at(swept, most, thin):
        if swept > 1000 and not killed.is_set():
            killed.set()
            threading.Timer(0.03, os.kill, [min(victims.values()), signal.SIGKILL]).start()
        return after_leg(swept, min(most, 4000), thin)

    monkeypatch.setattr(relay.Leg, "starting_at", starting_at)
    run = gl.sample(GLASS, 150, client=processes, store=tmp_path, **SLOW)
    assert_same_run(run, gl.sample(GLASS, 150, **SLOW))
    processes.wait_for_workers(2)
    assert processes.run(os.getpid) != victims


def test_a_client_that_is_killed_leaves_the_cluster_clean_and_the_store_sound(processes, tmp_path):
    GLASS.save(tmp_path / "glass.npz")
    store, flags = tmp_path / "run", [f"--{name}={value}" for name, value in SLOW.items()]
    command = [sys.executable, "-m", "glauber", "sample", tmp_path / "glass.npz", "--out", store]
    command += [*flags, "--json", "--scheduler", processes.scheduler.address]
    with subprocess.Popen([*command, "--draws=1000000"]) as child:
        try:
            wait_until(lambda: made(store) or child.poll() is not None)
        finally:
            child.kill()
    draws = made(store) + 5
    result = subprocess.run([*command, f"--draws={draws}"], capture_output=True, check=True)
    expected = gl.sample(GLASS, draws, **SLOW)
    assert json.loads(result.stdout)["summary"]["energy"] == expected.summary()["energy"]
    wait_until(lambda: is_clean(processes))
    assert_same_run(gl.open_run(store), expected)


@pytest.mark.parametrize("name", ["sample", "anneal"])
def test_ctrl_c_stops_the_workers(processes, name, monkeypatch):
    monkeypatch.setattr(relay, "SHORTEST_LEG", 1e4)

    def call(size):
        options = {"draws": 1, "warmup": size} if name == "sample" else {"sweeps": size}
        getattr(gl, name)(GLASS, client=processes, **options)

    call(1)
    assert_ctrl_c_is_prompt(lambda: call(10**9))
    wait_until(lambda: is_clean(processes))


def test_a_worker_that_cannot_see_the_store_says_so(threads, monkeypatch, tmp_path):
    elsewhere = tmp_path / "unmounted"
    moved = {"root": elsewhere, "drafts": elsewhere / "drafts"}
    monkeypatch.setattr(Pen, "__getstate__", lambda _: moved)
    with pytest.raises(FileNotFoundError, match="every worker must see the same folder"):
        gl.sample(GLASS, 5, warmup=1, client=threads, store=tmp_path / "run")
    assert not elsewhere.exists()
    assert not gl.open_run(tmp_path / "run").complete


def test_a_scheduler_that_goes_away_is_named():
    with LocalCluster(processes=False, n_workers=1, **LOOPBACK) as cluster:
        client = Client(cluster.scheduler_address, set_as_default=False, timeout=1)
        closer = threading.Thread(
            target=lambda: (wait_until(lambda: cluster.scheduler.tasks), cluster.close())
        )
        closer.start()
        with client, pytest.raises(ConnectionError, match="the Dask cluster was lost"):
            gl.sample(GLASS, 1, warmup=10**9, client=client)
        closer.join()


def test_calls_share_a_cluster(processes):
    def run(seed, client=processes):
        return gl.sample(random_model(20, seed=seed), 50, beta=0.3, seed=seed, client=client)

    with ThreadPoolExecutor(3) as pool:
        for seed, result in enumerate(pool.map(run, range(3))):
            assert_same_run(result, run(seed, None))


def test_a_client_must_be_one():
    with pytest.raises(TypeError, match=r"must be a dask\.distributed\.Client"):
        gl.sample(GLASS, client="127.0.0.1:8786")
