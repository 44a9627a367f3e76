import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

from tests.cases import KERNELS, MIXED, force_kernel

os.environ["MPLBACKEND"] = "agg"
settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=60,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(params=KERNELS)
def kernel(request, monkeypatch):
    """Makes `sample` use each kernel in turn."""
    return force_kernel(monkeypatch, request.param)


@pytest.fixture(params=[*KERNELS, *MIXED])
def sampler(request, monkeypatch):
    """Each kernel, and then some with cluster moves and tempering."""
    return force_kernel(monkeypatch, request.param)


@pytest.fixture
def data():
    if "GLAUBER_DATA" not in os.environ:
        pytest.skip("GLAUBER_DATA does not name the folder of public data")
    return Path(os.environ["GLAUBER_DATA"])


@pytest.fixture
def python():
    """Runs code in a new interpreter, which must succeed."""

    def run(code, **environment):
        result = subprocess.run(
            [sys.executable, "-c", code],
            cwd=Path(__file__).parent.parent,
            env=os.environ | {name: str(value) for name, value in environment.items()},
            capture_output=True,
            text=True,
            timeout=300,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        return result

    return run
