"""The kernel cache, on a copy of the kernels that the tests can edit."""

import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

import glauber.kernels

PROBE = """
from .compiler import kernel
from .piece import amount

@kernel
def add(x):
    return x + amount()
"""
PIECE = """
from .compiler import inlined

@inlined
def amount():
    return {}
"""
CALL = "from glauber.kernels.probe import add; print(add({}))"


@pytest.fixture
def package(tmp_path):
    kernels = tmp_path / "glauber" / "kernels"
    kernels.mkdir(parents=True)
    (kernels.parent / "__init__.py").touch()
    for name in ("__init__.py", "compiler.py"):
        shutil.copy(Path(glauber.kernels.__file__).with_name(name), kernels)
    (kernels / "probe.py").write_text(PROBE)
    (kernels / "piece.py").write_text(PIECE.format(1))
    return kernels


@pytest.fixture
def call(python, package, tmp_path):
    """Returns what the probe printed, and whether it announced a compilation."""

    def run(argument="1", **environment):
        settings = {"NUMBA_CACHE_DIR": tmp_path / "cache", "PYTHONDONTWRITEBYTECODE": 1}
        result = python(CALL.format(argument), PYTHONPATH=tmp_path, **settings | environment)
        return result.stdout.strip(), "compiling" in result.stderr

    return run


def test_a_kernel_compiles_once_and_again_when_a_piece_in_another_file_changes(call, package):
    assert call() == ("2", True)
    assert call() == ("2", False)
    (package / "piece.py").write_text(PIECE.format(7))
    assert call() == ("8", True)


def test_another_cpu_has_its_own_entry(call):
    assert call() == ("2", True)
    assert call(NUMBA_CPU_NAME="generic") == ("2", True)
    assert call() == ("2", False)


def test_processes_that_compile_different_signatures_at_once_keep_them_apart(call):
    arguments = ["1", "1.5", "1j"]
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(call, arguments))
    assert [call(x) for x in arguments] == [("2", False), ("2.5", False), ("(1+1j)", False)]


def test_a_damaged_entry_is_compiled_again(call, tmp_path):
    call()
    (entry,) = tmp_path.rglob("*.nbc")
    entry.write_bytes(entry.read_bytes()[:100])
    assert call() == ("2", True)
    assert call() == ("2", False)


def test_kernels_run_where_no_folder_is_writable(call, package, tmp_path):
    blocked = package / "__pycache__"
    blocked.touch()  # a file where each folder should be stops even root
    assert call(NUMBA_CACHE_DIR=blocked, XDG_CACHE_HOME=blocked, HOME=blocked) == ("2", True)
    assert not list(tmp_path.rglob("*.nbc"))


def test_eight_processes_start_on_one_cold_cache(call, tmp_path):
    with ThreadPoolExecutor(8) as pool:
        assert {printed for printed, _ in pool.map(call, ["1"] * 8)} == {"2"}
    assert call() == ("2", False)
    assert len([path for path in (tmp_path / "cache").rglob("*") if path.is_file()]) == 1


def test_an_upgrade_that_keeps_sizes_and_dates_runs_no_stale_kernel(call, package):
    assert call(NUMBA_CACHE_DIR="") == ("2", True)
    before = (piece := package / "piece.py").stat()
    piece.write_text(PIECE.format(7))
    os.utime(piece, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert call(NUMBA_CACHE_DIR="") == ("8", True)


def test_a_read_only_install_loads_what_it_was_filled_with(call, package, tmp_path):
    assert call(NUMBA_CACHE_DIR="") == ("2", True)
    for folder in package, package / "__pycache__":
        folder.chmod(0o555)
    # Root heeds permissions only once it has given up this capability.
    humbly = ["setpriv", "--bounding-set=-dac_override"] * (os.geteuid() == 0)
    settings = {"PYTHONPATH": tmp_path, "NUMBA_CACHE_DIR": "", "XDG_CACHE_HOME": tmp_path / "user"}

    def compiles(argument):
        command = [*humbly, sys.executable, "-c", CALL.format(argument)]
        result = subprocess.run(command, env=os.environ | settings, capture_output=True, check=True)
        return b"compiling" in result.stderr

    assert [compiles("1"), compiles("1.5"), compiles("1.5")] == [False, True, False]
    assert len(list((tmp_path / "user").rglob("*.nbc"))) == 1


def test_the_bare_folder_cannot_be_imported():
    with pytest.raises(ImportError, match=r"glauber\.kernels"):
        import kernels  # noqa: F401
