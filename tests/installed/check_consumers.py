"""The manual's consumers, built and run against an installed Glauber. `.ci/installs` runs this."""

import ctypes
import importlib
import re
import shutil
import subprocess
import sys
import sysconfig
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import glauber as gl
from glauber.backend import DeltaRule, Searcher

CHECKOUT = Path(__file__).parents[2]
EXAMPLE = re.compile(r"```\w+\n((?:#|/\*) (\w+\.\w+).*?)```", re.DOTALL)


def run(*command, folder):
    return subprocess.run(command, cwd=folder, capture_output=True, text=True)


def compile_c(source, library, *flags, include=None):
    folders = f"-I{include or gl.get_include()}", f"-I{sysconfig.get_path('include')}"
    subprocess.run(["cc", "-shared", "-fPIC", *flags, *folders, source, "-o", library], check=True)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    assert not Path(gl.__file__).is_relative_to(CHECKOUT), "this is the checkout, not an install"
    folder = tmp_path_factory.mktemp("consumers")
    for code, name in EXAMPLE.findall((CHECKOUT / "docs" / "backend.md").read_text()):
        (folder / name).write_text(code)
    built = run(sys.executable, "setup.py", "build_ext", "--inplace", folder=folder)
    assert built.returncode == 0, built.stdout + built.stderr
    return folder


@pytest.fixture(params=["c", "cython", "numba"])
def consumer(request, folder, monkeypatch):
    monkeypatch.syspath_prepend(folder)
    return importlib.import_module(f"{request.param}_consumer")


def in_two_threads(work):
    barrier = threading.Barrier(2)

    def together(turn):
        barrier.wait()
        return work(turn)

    with ThreadPoolExecutor(2) as pool:
        return list(pool.map(together, range(2)))


def normal(*shape):
    return np.random.default_rng(shape).normal(size=shape)


def test_sweeps_equal_sample(consumer):
    model, start = gl.lattice((16, 16), disorder="gaussian", seed=0), np.ones((64, 256), np.int8)

    def work(seed):
        stepper, states = gl.Stepper(model, seed=seed, initial=-start), start.copy()
        for _ in range(10):
            consumer.sweep(stepper, states, 300)
        return states

    for seed, states in enumerate(in_two_threads(work)):
        expected = gl.sample(model, 0, warmup=3000, initial=start, seed=seed).final
        np.testing.assert_array_equal(states, expected)


def test_updates_equal_partial_fit(consumer):
    x, y, rates = normal(100_000, 30), normal(100_000, 3), (1e-3, 1e-4)

    def work(turn):
        weights = np.zeros((3, 30)), np.zeros((1, 3))
        consumer.learn(DeltaRule(30, 3), x, y, rates[turn], *weights)
        return weights

    for rate, (coef, intercept) in zip(rates, in_two_threads(work), strict=True):
        expected = gl.DeltaRegressor(rate).partial_fit(x, y)
        np.testing.assert_array_equal(coef, expected.coef_)
        np.testing.assert_array_equal(intercept[0], expected.intercept_)


def test_searches_of_one_handle_equal_kneighbors(consumer):
    references, queries = normal(20_000, 32), normal(2, 1000, 32)
    searcher = Searcher(references, 4, threads=2)

    def work(turn):
        found = np.zeros((1000, 4)), np.zeros((1000, 4), np.int64)
        consumer.search(searcher, queries[turn], *found)
        return found

    for own, found in zip(queries, in_two_threads(work), strict=True):
        np.testing.assert_array_equal(found, gl.NearestNeighbors(4).fit(references).kneighbors(own))


def test_a_call_lets_python_run_and_a_second_thread_finds_the_stepper_busy(consumer):
    stepper = gl.Stepper(gl.lattice((16, 16), disorder="gaussian", seed=0))
    consumer.sweep(stepper, states := stepper.states, 1)

    def work(_):
        try:
            consumer.sweep(stepper, states.copy(), 50_000)
        except ValueError as error:
            return str(error)
        return "done"

    refused, done = sorted(in_two_threads(work))
    assert (done, refused[:14]) == ("done", "another thread")


def test_a_mistake_comes_back_as_its_message(consumer):
    rule, x, y, weights = (
        DeltaRule(30, 3),
        normal(5, 30),
        normal(5, 3),
        [normal(3, 30), normal(1, 3)],
    )
    with pytest.raises(ValueError, match="NaN"):
        consumer.learn(rule, x * np.nan, y, 0.01, *weights)
    with pytest.raises(ValueError, match="shape"):
        consumer.learn(rule, x, y[:4], 0.01, *weights)
    with pytest.raises(Exception, match="a Stepper, a DeltaRule or a Searcher"):
        consumer.learn("rule", x, y, 0.01, *weights)


def test_no_bad_pointer_size_or_type_gets_through(tmp_path):
    strict = "-std=c99", "-Wall", "-Wextra", "-Werror", "-DPy_LIMITED_API=0x030B0000"
    compile_c(Path(__file__).with_name("mistakes.c"), tmp_path / "mistakes.so", *strict)
    first_failure = ctypes.PyDLL(tmp_path / "mistakes.so").first_failure
    first_failure.argtypes = [ctypes.py_object] * 3
    stepper = gl.Stepper(gl.lattice((3,), disorder="gaussian", seed=0), 2)
    handles = stepper, DeltaRule(3, 2), Searcher(normal(9, 3), 2)
    counts = [*map(sys.getrefcount, handles)]
    assert first_failure(*handles) == 0, "that is the line in mistakes.c"
    assert [*map(sys.getrefcount, handles)] == counts


def test_a_module_for_another_version_is_refused_on_import(folder, tmp_path):
    header = Path(shutil.copy(Path(gl.get_include(), "glauber.h"), tmp_path))
    header.write_text(re.sub(r"(define GLAUBER_VERSION) \d+", r"\1 0", header.read_text()))
    compile_c(folder / "c_consumer.c", tmp_path / "c_consumer.so", include=tmp_path)
    refusal = run(sys.executable, "-c", "import c_consumer", folder=tmp_path).stderr
    assert "ImportError: this module was compiled for version 0" in refusal


def test_a_cached_numba_function_runs_in_a_later_process(tmp_path):
    (tmp_path / "cached.py").write_text(
        "import numba, glauber as gl\n"
        "from glauber.backend import gibbs\n"
        "@numba.njit(cache=True)\n"
        "def go(stepper): return gibbs(stepper, None, 1, None)\n"
        "print(go(gl.Stepper(gl.lattice((16, 16)))), sum(go.stats.cache_hits.values()))"
    )
    runs = [run(sys.executable, "-W", "error", "cached.py", folder=tmp_path) for _ in range(2)]
    assert [each.stdout for each in runs] == ["1 0\n", "1 1\n"]


def test_a_type_checker_sees_the_lazily_loaded_names(tmp_path):
    names = [f"gl.{name}" for name in gl.__all__]
    lines = [f"reveal_type({name})" for name in [*names, "Searcher"]]
    lines = ["import glauber as gl", "from glauber.backend import Searcher", *lines, "gl.simple"]
    (tmp_path / "user.py").write_text("\n".join(lines))
    report = run(sys.executable, "-m", "mypy", "--strict", "user.py", folder=tmp_path).stdout
    assert report.count("Revealed type is") == len(names) + 1
    assert 'type is "Any"' not in report
    (error,) = re.findall(r":\d+: error: (.*)", report)
    assert error.startswith('Module has no attribute "simple"')
