"""Stored runs as `open_run`, xarray and Zarr show them."""

import json
import shutil
import tracemalloc
from pathlib import Path

import hypothesis.extra.numpy as arrays
import hypothesis.strategies as st
import numpy as np
import pytest
import xarray
import zarr
from hypothesis import given, settings

import glauber as gl
from glauber.engine.runs import relay
from glauber.engine.sampling import diagnostics, pieces
from glauber.engine.storing import columns, folder, lazy, tape
from tests.cases import random_model
from tests.reference import boltzmann
from tests.run_cases import assert_same_run

FORMATS = Path(__file__).parent.parent / "formats"
GLASS = gl.lattice((3, 7), disorder="gaussian", seed=0)
SHAPE = (40, 13, 21)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    """A stored run, and the same in memory."""
    with pytest.MonkeyPatch.context() as monkeypatch:
        monkeypatch.setattr(columns, "CHUNK_BYTES", {"float64": 500, "uint8": 200})
        monkeypatch.setattr(columns, "_LONGEST_LINE", 40)
        stores = tmp_path_factory.mktemp("run"), None
        return [gl.sample(GLASS, 13, chains=40, beta=0.3, seed=0, store=path) for path in stores]


@settings(max_examples=150)
@given(
    arrays.basic_indices(SHAPE, allow_newaxis=True)
    | arrays.integer_array_indices(SHAPE)
    | st.tuples(st.integers(-40, 39), st.slices(13), st.lists(st.integers(-21, 20)))
    | st.tuples(st.just(...), arrays.arrays(bool, SHAPE[1:]))
    | st.tuples(arrays.arrays(bool, 40), st.booleans())
)
def test_indexing_follows_numpy(pair, key):
    try:
        expected = pair[1].states[key]
    except IndexError:
        with pytest.raises(IndexError):
            pair[0].states[key]
    else:
        np.testing.assert_array_equal(pair[0].states[key], expected, strict=True)


def test_paired_indices_read_only_their_points(tmp_path, monkeypatch):
    options = {"beta": 0.3, "seed": 0, "keep": ("states", "ladder")}
    run = gl.temper(GLASS, 900, chains=400, store=tmp_path, **options).ladder.runs[1]
    plain = gl.temper(GLASS, 900, chains=400, **options).ladder.runs[1]
    best = np.arange(400), plain.energy.argmin(axis=1)
    monkeypatch.setattr(lazy, "_BYTES_A_POINT", 10)
    monkeypatch.setattr(lazy.StoredArray, "_block", None)
    for key in best, (*best, slice(None, 3, -2)), (*best, None, 20):
        np.testing.assert_array_equal(run.states[key], plain.states[key], strict=True)


@pytest.mark.parametrize("name", ["states", "energy"])
def test_a_chunk_copied_before_its_checkpoint_is_damage(name, tmp_path):
    model, store = gl.lattice((4, 4)), tmp_path / "run"
    gl.sample(model, 20, warmup=1, store=store)
    shutil.copytree(store / name / "c", tmp_path / "early")
    run = gl.sample(model, 30, warmup=1, store=store)
    shutil.copytree(tmp_path / "early", store / name / "c", dirs_exist_ok=True)
    for key in ..., (0, 25, 3):
        with pytest.raises(ValueError, match=f"damaged: a chunk of {name}"):
            getattr(run, name)[key]
    with pytest.raises(ValueError, match="damaged"):
        gl.sample(model, 40, warmup=1, store=store)


def test_a_run_never_reads_the_store_that_replaced_its_own(tmp_path):
    run = gl.sample(GLASS, 5, beta=0.1, store=tmp_path)
    shutil.rmtree(tmp_path)
    gl.sample(GLASS, 5, beta=0.4, store=tmp_path)
    with pytest.raises(ValueError, match="removed or replaced"):
        run.summary()


def test_a_ladder_is_estimated_in_pieces(tmp_path, monkeypatch):
    options = {"chains": 5, "beta": 0.4, "seed": 0}
    expected = gl.temper(GLASS, 100, **options).ladder.observables()
    monkeypatch.setattr(pieces, "VALUES_AT_ONCE", 70)
    found = gl.temper(GLASS, 100, store=tmp_path, **options).ladder.observables()
    np.testing.assert_allclose(list(found.values()), list(expected.values()), atol=1e-12)


@pytest.mark.parametrize("key", [40, (0, -14), (0, 0, [21]), (0, 0, 0, 0), 0.5, [True], (..., ...)])
def test_a_bad_index_is_refused(pair, key):
    with pytest.raises(IndexError):
        pair[0].states[key]


def test_stored_states_act_as_an_array_that_cannot_be_changed(pair):
    stored, plain = pair
    assert (stored.states == stored.states).all()
    assert (1 in stored.states, 0 in stored.states) == (True, False)
    np.testing.assert_array_equal(stored.states.mean(axis=0), np.mean(plain.states, axis=0))
    np.testing.assert_array_equal(GLASS.energy(stored.states), plain.energy)
    assert (stored.summary(), len(stored.plot().axes)) == (plain.summary(), 4)
    assert stored.to_arviz().equals(plain.to_arviz())
    with pytest.raises(ValueError, match="read-only"):
        stored.states.sort()
    with pytest.raises(ValueError, match="read-only"):
        np.negative(1, out=stored.states)


@pytest.mark.parametrize("n", [0, 1, 8, 33, 512, 1100])
@pytest.mark.parametrize("chains", [1, 5, 33])
def test_xarray_and_zarr_read_what_the_manual_says(n, chains, tmp_path):
    model = gl.BoltzmannMachine(None, np.zeros(n))
    run = gl.sample(model, 70, chains=chains, seed=0)
    assert_same_run(gl.sample(model, 70, chains=chains, seed=0, store=tmp_path), run)
    data = xarray.open_zarr(tmp_path, chunks=None)
    assert (data.energy.dims, data.states.dims) == (("chain", "draw"), ("chain", "draw", "byte"))
    assert (data.attrs["complete"], data.attrs["version"], data.attrs["seed"]) == (True, 1, 0)
    np.testing.assert_array_equal(data.magnetization, run.magnetization)
    bits = np.packbits(
        np.dstack([run.states, np.ones((chains, 70), bool)]), axis=-1, bitorder="little"
    )
    np.testing.assert_array_equal(zarr.open_array(tmp_path / "states", mode="r")[:], bits)


def test_other_programs_see_only_the_draws_that_are_made(monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    gl.temper(GLASS, 5, warmup=2, store=tmp_path)
    monkeypatch.setattr(relay.Leg, "run", interrupt)
    for store in tmp_path, tmp_path / "cold":
        with pytest.raises(KeyboardInterrupt):
            gl.temper(GLASS, 50, warmup=2, store=store)
    data = xarray.open_zarr(tmp_path)
    assert (data.sizes["draw"], data.attrs["complete"], data.attrs["draws"]) == (5, False, 50)
    cold = gl.open_run(tmp_path / "cold")
    assert (cold.complete, cold.states.shape, hasattr(cold, "final")) == (False, (64, 0, 21), False)
    assert not xarray.open_zarr(tmp_path / "cold").attrs["complete"]


def test_a_state_takes_about_one_bit(tmp_path):
    run = gl.sample(gl.lattice((50, 50)), 300, beta=0.1, store=tmp_path)
    size = sum(path.stat().st_size for path in (tmp_path / "states").rglob("*") if path.is_file())
    assert 8 * size / run.states.size < 1.02


def test_memory_is_flat_in_the_draws(monkeypatch, tmp_path):
    monkeypatch.setattr(diagnostics, "MOST_VALUES", 2**13)
    monkeypatch.setattr(pieces, "VALUES_AT_ONCE", 2**15)
    monkeypatch.setattr("glauber.engine.sampling.chain_set.BATCH_BYTES", 2**19)
    monkeypatch.setattr(columns, "CHUNK_BYTES", {"float64": 2**17, "uint8": 2**17})
    peaks = []
    for draws in 10, 10_000, 40_000:
        tracemalloc.start()
        gl.sample(GLASS, draws, warmup=0, store=tmp_path / str(draws)).summary()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] < peaks[1] + 30_000 * 64 * 2  # a draw takes 37 bytes in memory


def test_a_wide_run_is_written_before_its_chunks_fill(monkeypatch, tmp_path):
    monkeypatch.setattr(tape, "_MOST_WAITING", 0)
    monkeypatch.setattr("glauber.engine.sampling.chain_set.BATCH_BYTES", 1)
    runs = (gl.sample(GLASS, 9, warmup=1, seed=0, store=path) for path in (tmp_path, None))
    assert_same_run(*runs)


@pytest.mark.parametrize("scale", [1, 1e200])
def test_a_long_run_is_summarised_in_batches(scale, monkeypatch):
    model = gl.lattice((6, 6), scale)
    run = gl.sample(model, 20_011, chains=8, beta=0.38 / scale, keep=(), seed=0)
    whole = run.summary()
    monkeypatch.setattr(diagnostics, "MOST_VALUES", 2**12)
    monkeypatch.setattr(pieces, "VALUES_AT_ONCE", 100)
    for name, row in run.summary().items():
        assert row["mean"] == pytest.approx(whole[name]["mean"], rel=1e-11)
        assert row["mcse"] == pytest.approx(whole[name]["mcse"], rel=0.1)
        assert row["ess"] == pytest.approx(whole[name]["ess"], rel=0.2)
        assert row["r_hat"] < 1.01
    run.energy[0] += scale
    assert run.summary()["energy"]["r_hat"] > 1.001 * whole["energy"]["r_hat"]


@pytest.mark.parametrize("harm", ["remove", "cut", "alter"])
@pytest.mark.parametrize(
    "name", ["states/c/1/0/0", "energy/c/0/0", folder.CHECKPOINT, folder.MODEL]
)
def test_damage_is_an_error_for_readers_and_writers(name, harm, tmp_path):
    gl.sample(GLASS, 50, warmup=1, store=tmp_path)
    content = bytearray((tmp_path / name).read_bytes())
    if harm == "remove":
        (tmp_path / name).unlink()
    else:
        content[100] ^= 1 if name.endswith("0") else 0
        content[300] ^= 1
        (tmp_path / name).write_bytes(content[:400] if harm == "cut" else content)
    with pytest.raises(ValueError, match=r"is damaged|has no glauber-run/checkpoint"):
        gl.open_run(tmp_path).to_arviz()
    with pytest.raises(ValueError, match="is damaged"):
        gl.sample(GLASS, 60, warmup=1, store=tmp_path)


def test_a_later_format_is_refused(monkeypatch, tmp_path):
    monkeypatch.setattr(folder, "VERSION", 2)
    gl.sample(GLASS, 1, warmup=1, store=tmp_path)
    monkeypatch.undo()
    with pytest.raises(ValueError, match="format version 2"):
        gl.open_run(tmp_path)


@pytest.mark.parametrize(
    ("path", "error", "message"),
    [
        (3, TypeError, "path of a folder"),
        ("s3://a/b", ValueError, "mounted"),
        ("", ValueError, "''"),
    ],
)
def test_a_store_is_a_folder(path, error, message):
    with pytest.raises(error, match=message):
        gl.sample(GLASS, store=path)


def test_what_would_not_fit_in_memory_is_refused(pair, monkeypatch):
    monkeypatch.setattr("glauber.engine.memory._ALWAYS_FITS", 0)
    monkeypatch.setattr("glauber.engine.memory._available", lambda: 1000)
    assert pair[0].states[0].shape == SHAPE[1:]
    with pytest.raises(MemoryError, match="take a slice"):
        np.asarray(pair[0].states)


def test_format_1_opens_whole(tmp_path):
    """The files must never change. Later versions have to read them as they are."""
    expected = json.loads((FORMATS / "run-1.json").read_text())
    run = gl.open_run(FORMATS / "run-1.zarr")
    model, ladder = random_model(10, inputs=1, density=0.5), run.ladder
    assert (run.seed, run.warmup, run.thin, run.beta, run.complete) == (7, 4, 2, 0.8, True)
    assert (ladder.betas.tolist(), ladder.round_trips) == ([0.4, 0.8], expected["round_trips"])
    assert ladder.swap_rates.tolist() == expected["swap_rates"]
    for rung, states in zip(ladder.runs, np.array(expected["states"]), strict=True):
        np.testing.assert_array_equal(rung.states, states)
        np.testing.assert_array_equal(rung.final, states[:, -1])
        np.testing.assert_allclose(rung.means, states.mean(axis=(0, 1)))
        np.testing.assert_allclose(rung.magnetization, states.mean(axis=2))
        np.testing.assert_allclose(rung.energy, [boltzmann.energy(model, s, [0.5]) for s in states])
        np.testing.assert_allclose(rung.energy, run.model.energy(states, [0.5]))
    np.testing.assert_allclose(ladder.overlaps[:, 0], np.prod(expected["states"], 1).mean(axis=2))

    store = shutil.copytree(FORMATS / "run-1.zarr", tmp_path / "run")
    options = {"chains": 2, "beta": 0.8, "betas": [0.4], "warmup": 4, "thin": 2, "inputs": [0.5]}
    options |= {"clamp": {1: 1}, "keep": ("states", "moments", "ladder"), "seed": 7}
    assert_same_run(*(gl.temper(run.model, 9, store=path, **options) for path in (store, None)))
