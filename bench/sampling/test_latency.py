"""How long a user waits for small calls, first calls and large models."""

import os
import subprocess
import sys
import tracemalloc

import numpy as np
import pytest

import glauber as gl

FIRST_SAMPLE = "import glauber as gl; gl.sample(gl.lattice((4, 4)), beta=0.3)"


def new_process(cache):
    environment = os.environ | {"NUMBA_CACHE_DIR": str(cache)}
    command = [sys.executable, "-c", FIRST_SAMPLE]
    return subprocess.run(
        command, env=environment, check=True, capture_output=True, text=True
    ).stderr


def test_small_call(benchmark):
    benchmark.extra_info.update(title="10 units, 1,000 draws, default settings, warm", target=0.01)
    model = gl.sherrington_kirkpatrick(10, seed=0)
    run = benchmark.pedantic(gl.sample, (model,), rounds=100, warmup_rounds=1)
    assert run.energy.mean() == pytest.approx(gl.exact(model).mean_energy, abs=0.1)


def test_first_call_ever(benchmark, tmp_path_factory):
    benchmark.extra_info.update(title="first sample ever, from process start, compiling", target=5)
    notice = benchmark.pedantic(lambda: new_process(tmp_path_factory.mktemp("cold")), rounds=3)
    assert "compiling" in notice


def test_later_process(benchmark, tmp_path):
    benchmark.extra_info.update(title="first sample of a later process, from its start", target=1.5)
    assert not benchmark.pedantic(new_process, (tmp_path,), rounds=5, warmup_rounds=1)


def test_exact(benchmark):
    benchmark.extra_info.update(title="`exact`, 30 units, all cores")
    gl.exact(gl.lattice(3))
    result = benchmark.pedantic(gl.exact, (gl.lattice(30),), rounds=3)
    assert result.log_z == pytest.approx(np.log((2 * np.cosh(1)) ** 30 + (2 * np.sinh(1)) ** 30))


def test_huge_lattice(benchmark):
    def build():
        return gl.lattice((216, 216, 216), disorder="gaussian", seed=0)

    benchmark.pedantic(build, rounds=3)
    tracemalloc.start()
    run = gl.sample(build(), 2, warmup=0, keep=())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert run.final.shape == (64, 216**3)
    title = f"building a 10,077,696-unit 3D glass (peak {peak / 1e9:.1f} GB with 64 chains running)"
    benchmark.extra_info.update(title=title)
