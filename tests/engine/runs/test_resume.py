"""However a stored run is stopped, the same call ends it with the bits of an unbroken run."""

import errno
import itertools
import multiprocessing
import os
import signal
import stat
import time

import numpy as np
import pytest

import glauber as gl
from glauber.engine.runs import relay
from glauber.engine.sampling import plan, warmup
from glauber.engine.storing.folder import CHECKPOINT, claim, read_checkpoint
from glauber.engine.storing.tape import Tape
from tests.cases import assert_ctrl_c_is_prompt, changed, random_model, two_modes
from tests.run_cases import JOBS, assert_same_run, job, use_short_legs

pytestmark = pytest.mark.filterwarnings("ignore:.*use of fork:DeprecationWarning")

FORK = multiprocessing.get_context("fork")
GLASS = gl.lattice((12, 12), disorder="gaussian", seed=0)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.parametrize("name", JOBS)
def test_a_disk_that_fills_again_and_again(name, monkeypatch, tmp_path):
    call, random = job(name, monkeypatch), np.random.default_rng(0)
    expected, room = call(), 0
    use_short_legs(monkeypatch)

    def fsync(descriptor):
        nonlocal room
        if (room := room - 1) < 0:
            if stat.S_ISREG(os.fstat(descriptor).st_mode):
                os.ftruncate(descriptor, 3)
            raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(os, "fsync", fsync)
    errors, made = [], [0]
    for attempt in itertools.count():
        room = random.integers(1 + 6 * attempt)
        try:
            run = call(store=tmp_path)
            break
        except OSError as error:
            errors.append((error.errno, str(tmp_path) in error.filename))
        if (tmp_path / CHECKPOINT).exists():
            partial = gl.open_run(tmp_path)
            made.append(count := partial.energy.shape[1])
            np.testing.assert_array_equal(partial.energy, expected.energy[:, :count])
            assert not partial.complete or count == expected.energy.shape[1]
    assert set(errors) == {(errno.ENOSPC, True)}
    assert made == sorted(made)
    assert_same_run(run, expected)
    assert_same_run(gl.open_run(tmp_path), expected)
    assert not list(tmp_path.rglob("*.tmp"))


@pytest.mark.parametrize("call", [gl.sample, gl.temper])
def test_sigkill_at_random_moments(call, monkeypatch, tmp_path):
    """With no seed given. Every third process dies between a file's last byte and its name."""
    random, options = np.random.default_rng(1), {"beta": 0.4, "warmup": 600, "thin": 3}
    call(GLASS, 1, store=tmp_path / "compiles", **options)
    use_short_legs(monkeypatch)
    store, phases = tmp_path / "run", []

    def write(deadly):
        writes = itertools.count()
        os.fsync = lambda _: next(writes) == deadly and os.kill(os.getpid(), signal.SIGKILL)
        call(GLASS, 300, store=store, **options)

    for attempt in itertools.count():
        child = FORK.Process(target=write, args=[-1 if attempt % 3 else random.integers(30)])
        child.start()
        child.join(random.uniform(0, 0.03 + 0.005 * attempt))
        child.kill()
        child.join()
        if child.exitcode == 0:
            break
        assert child.exitcode == -signal.SIGKILL
        if (store / CHECKPOINT).exists():
            header = read_checkpoint(store)[0]
            phases.append((header["warmed"] is not None, header["made"]))
    assert phases == sorted(phases)
    assert {is_warm for is_warm, _ in phases} == {False, True}
    run = gl.open_run(store)
    assert_same_run(run, call(GLASS, 300, seed=run.seed, **options))


def test_a_resume_makes_only_the_sweeps_that_are_left(monkeypatch, tmp_path):
    use_short_legs(monkeypatch)
    made, usual = [], relay.Leg.run

    def counted(leg, *arguments):
        made.append(0 if len(made) % 5 == 4 else leg.sweeps)
        if not made[-1]:
            raise KeyboardInterrupt
        usual(leg, *arguments)

    monkeypatch.setattr(relay.Leg, "run", counted)
    for _ in range(100):
        try:
            run = gl.temper(GLASS, 20, chains=8, beta=0.5, thin=7, seed=0, store=tmp_path)
        except KeyboardInterrupt:
            continue
    assert sum(made) == run.warmup + 20 * 7


def test_ctrl_c_is_prompt_and_keeps_the_checkpoint(monkeypatch, tmp_path):
    options = {"beta": 0.4, "warmup": 5, "thin": 50, "seed": 0}
    gl.sample(GLASS, 1, store=tmp_path, **options)
    monkeypatch.setattr(relay, "SHORTEST_LEG", 0.02)
    assert_ctrl_c_is_prompt(lambda: gl.sample(GLASS, 10**12, store=tmp_path, **options))
    partial = gl.open_run(tmp_path)
    assert (partial.complete, "so far" in repr(partial)) == (False, True)
    draws = partial.energy.shape[1] + 3
    expected = gl.sample(GLASS, draws, **options)
    assert_same_run(gl.sample(GLASS, draws, store=tmp_path, **options), expected)


@pytest.mark.parametrize("name", ["bits", "auto-ladder", "running-dense", "own-inputs"])
def test_more_draws_extend_a_run(name, monkeypatch, tmp_path):
    call = job(name, monkeypatch)
    short = call(draws=7, store=tmp_path)
    for draws in 7, 8, 40:
        assert_same_run(call(draws=draws, store=tmp_path, seed=None), call(draws=draws))
    assert_same_run(short, call(draws=7))


def test_a_run_that_died_in_its_first_draws_can_be_given_another_length(monkeypatch, tmp_path):
    def watch_and_die(*arguments):
        watch(*arguments)
        raise KeyboardInterrupt

    options, watch = {"chains": 2000, "warmup": 1, "seed": 0}, Tape.watch
    with monkeypatch.context() as patch:
        patch.setattr(Tape, "watch", watch_and_die)
        with pytest.raises(KeyboardInterrupt):
            gl.sample(GLASS, 3, store=tmp_path, **options)
    chunks = read_checkpoint(tmp_path)[0]["columns"]
    assert_same_run(*(gl.sample(GLASS, 9, store=path, **options) for path in (tmp_path, None)))
    assert read_checkpoint(tmp_path)[0]["columns"] == chunks


def test_a_run_cannot_end_before_a_draw_that_it_has_begun(monkeypatch, tmp_path):
    def leg(swept, most, thin):
        if swept == 150:
            raise KeyboardInterrupt
        return usual(swept, min(most, 50), thin)

    options, usual = {"warmup": 0, "thin": 100, "seed": 0}, relay.Leg.starting_at
    with monkeypatch.context() as patch:
        use_short_legs(patch)
        patch.setattr(relay.Leg, "starting_at", leg)
        with pytest.raises(KeyboardInterrupt):
            gl.sample(GLASS, 9, store=tmp_path, **options)
    with pytest.raises(ValueError, match="begun 2 draws, not just 1"):
        gl.sample(GLASS, 1, store=tmp_path, **options)
    assert_same_run(*(gl.sample(GLASS, 2, store=path, **options) for path in (tmp_path, None)))


MODEL = random_model(9, inputs=1)
CALL = {"model": MODEL, "draws": 5, "inputs": [1], "warmup": 2, "seed": 0}


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"beta": 0.5}, "beta is 1.0 there and 0.5 here"),
        ({"chains": 3, "thin": 2}, "chains is 64 there and 3 here; thin is 1 there and 2 here"),
        ({"warmup": "auto"}, "warmup is 2 there and 'auto' here"),
        ({"order": "random"}, "order is"),
        ({"moves": "cluster"}, "moves is"),
        ({"keep": ()}, "keep is"),
        ({"seed": 1}, "seed is 0 there and 1 here"),
        ({"clamp": {1: 1}}, "clamp is"),
        ({"initial": np.ones(9)}, "initial differs"),
        ({"inputs": [2]}, "the inputs differ"),
        ({"draws": 4}, "made or begun 5 draws, not just 4"),
        ({"betas": [0.5]}, "sampler is 'sample' there and 'temper' here; betas is"),
        ({"model": random_model(8, inputs=1)}, "9 units there and 8 here"),
        ({"model": random_model(9, inputs=1, density=0.99)}, "dense in one and sparse"),
        ({"model": changed(MODEL, couplings=MODEL.couplings * (1 + 1e-15))}, "its couplings"),
        ({"model": changed(MODEL, biases=None)}, "its biases"),
        ({"model": changed(MODEL, units="binary")}, "its units"),
        ({"model": changed(MODEL, offset=0)}, "its offset"),
        ({"model": changed(MODEL, labels=range(9))}, "its labels"),
    ],
)
def test_another_call_is_refused_by_name(change, message, tmp_path):
    gl.sample(store=tmp_path, **CALL)
    before, call = contents(tmp_path), gl.temper if "betas" in change else gl.sample
    with pytest.raises(ValueError, match=message):
        call(store=tmp_path, **CALL | change)
    assert contents(tmp_path) == before


def test_other_kernels_do_not_take_up_a_checkpoint(monkeypatch, tmp_path):
    gl.sample(GLASS, 5, warmup=1, store=tmp_path)
    monkeypatch.setattr(plan, "PART_NANOSECONDS", 10)
    with pytest.raises(ValueError, match="moves these chains differently"):
        gl.sample(GLASS, 9, warmup=1, store=tmp_path)
    assert gl.open_run(tmp_path).energy.shape == (64, 5)


def test_a_live_writer_is_read_and_not_joined_and_a_dead_one_is_replaced(monkeypatch, tmp_path):
    options = {"beta": 0.4, "warmup": 5, "thin": 100, "seed": 0}
    gl.sample(GLASS, 1, store=tmp_path, **options)
    monkeypatch.setattr(relay, "SHORTEST_LEG", 0.01)
    child = FORK.Process(target=lambda: gl.sample(GLASS, 10**9, store=tmp_path, **options))
    child.start()
    try:
        seen, deadline = [], time.monotonic() + 120
        while len(seen) < 3:
            assert time.monotonic() < deadline
            run = gl.open_run(tmp_path)
            if run.states.shape[1] > (seen[-1].shape[1] if seen else 1):
                assert not run.complete
                seen.append(run.states[:])
            time.sleep(0.01)
        with pytest.raises(BlockingIOError, match="another call is writing"):
            gl.sample(GLASS, 10**9, store=tmp_path, **options)
    finally:
        child.kill()
        child.join()
    run = gl.sample(GLASS, gl.open_run(tmp_path).energy.shape[1] + 1, store=tmp_path, **options)
    np.testing.assert_array_equal(run.states[:, : seen[2].shape[1]], seen[2])


def test_a_writer_in_this_process_counts_too_and_its_pen_dies_with_it(tmp_path):
    with claim(tmp_path) as pen, pytest.raises(BlockingIOError):
        gl.sample(GLASS, store=tmp_path)
    with pytest.raises(FileNotFoundError, match="every worker must see"):
        pen.write_json("zarr.json", {})


@pytest.mark.parametrize(
    "name", ["notes.txt", "zarr.json", ".hidden", "energy/c/0", "glauber-run/model.npz"]
)
def test_what_is_not_a_run_is_never_touched(name, tmp_path):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    before = sorted(tmp_path.rglob("*")), contents(tmp_path)
    for path in tmp_path, tmp_path / name:
        with pytest.raises(FileExistsError, match="is not a run"):
            gl.sample(GLASS, store=path)
        with pytest.raises(ValueError, match="is not a run"):
            gl.open_run(path)
    assert (sorted(tmp_path.rglob("*")), contents(tmp_path)) == before


def test_a_call_that_is_refused_before_any_work_leaves_the_store_free(monkeypatch, tmp_path):
    monkeypatch.setattr("glauber.engine.tempering.tuning.MOST_RUNGS", 2)
    with pytest.raises(gl.ConvergenceError, match="Pass betas"):
        gl.temper(GLASS, 5, store=tmp_path)
    assert gl.temper(GLASS, 5, betas=[0.9], warmup=3, store=tmp_path).complete


def test_chains_that_never_agreed_say_so_whenever_they_are_opened(monkeypatch, tmp_path):
    monkeypatch.setattr(warmup, "PATIENCE_SECONDS", 0)
    calls = [lambda: gl.sample(two_modes()[0], 9, store=tmp_path)] * 2
    for call in [*calls, lambda: gl.open_run(tmp_path)]:
        with pytest.raises(gl.ConvergenceError, match="still disagree") as caught:
            call()
        assert caught.value.run.states.shape == (64, 9, 12)
