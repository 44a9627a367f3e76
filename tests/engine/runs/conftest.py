import pytest
from distributed import Client

from tests.run_cases import LOOPBACK


@pytest.fixture(scope="module")
def threads():
    """Workers in this process, which see what a test has patched."""
    with Client(
        processes=False, n_workers=2, threads_per_worker=2, set_as_default=False, **LOOPBACK
    ) as client:
        yield client


@pytest.fixture(scope="module")
def processes():
    with Client(n_workers=2, threads_per_worker=1, set_as_default=False, **LOOPBACK) as client:
        yield client
