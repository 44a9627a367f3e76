"""The whole command, from start to exit, beside the same experiment in Pillow and scikit-learn."""

import contextlib
import json
import os
import subprocess
import sys
import time
from collections import defaultdict
from pathlib import Path

import psutil
import pytest

from .cases import CASES, MOST_BYTES, PHOTOGRAPHS, write_photographs

GLAUBER = [sys.executable, "-c", "from glauber.bindings.cli import main; main()", "classify"]
PEER = [sys.executable, Path(__file__).with_name("peer.py")]


def run(command, environment=None):
    start = time.perf_counter()
    done = subprocess.run(command, env=os.environ | (environment or {}), capture_output=True)
    assert done.returncode == 0, done.stderr
    return time.perf_counter() - start, json.loads(done.stdout)


@pytest.mark.parametrize("name", CASES)
def test_command(benchmark, name, tmp_path):
    if "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")
    case, runs = CASES[name], defaultdict(list)
    data = case.unpacked(Path(os.environ["GLAUBER_DATA"]), tmp_path)
    ours = [*GLAUBER, data, "--json", "--seed", "0"]
    _, facts = run(ours)  # which also fills the cache of kernels
    peer = [*PEER, data, json.dumps(facts["sizes"])]

    def take_turns():
        runs["Glauber"].append(run(ours))
        runs["one thread"].append(run(peer, {"OPENBLAS_NUM_THREADS": "1"}))

    benchmark.pedantic(take_turns, rounds=case.rounds)
    if case.ratio:  # by default BLAS's threads spin, and the peer takes twice as long or more
        runs["default"].append(run(peer))
    errors = {who: each[0][1]["error"] for who, each in runs.items()}
    seconds = {who: min(seconds for seconds, _ in each) for who, each in runs.items()}
    benchmark.extra_info.update(case=name, seconds=seconds, errors=errors)
    for kind, error in errors["Glauber"].items():
        # The peer's splits are its own, so the two differ by chance.
        noise = facts["spreads"][kind][-1] + (error * (1 - error) / facts["n_test"]) ** 0.5
        assert error <= (
            case.errors[kind] if case.errors else errors["one thread"][kind] + 2 * noise
        )


def test_memory(benchmark, tmp_path):
    write_photographs(tmp_path)

    def watch():
        """The peak over the command and its helpers. Splits take turns, so one shows it."""
        command = [*GLAUBER, tmp_path, "--json", "--seed", "0", "--repeats", "1"]
        peak, start = 0, time.perf_counter()
        with psutil.Popen(command, stdout=subprocess.PIPE) as process:
            while process.poll() is None:
                with contextlib.suppress(psutil.NoSuchProcess):
                    family = [process, *process.children()]
                    peak = max(peak, sum(each.memory_info().rss for each in family))
                time.sleep(0.02)
            return peak, time.perf_counter() - start, json.load(process.stdout)

    peak, seconds, facts = benchmark.pedantic(watch)
    benchmark.extra_info.update(case="memory", peak=peak, seconds=seconds)
    assert (facts["n_samples"], facts["duplicates"]) == (PHOTOGRAPHS, 0)
    assert peak < MOST_BYTES
