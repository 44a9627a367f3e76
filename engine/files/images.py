"""Many images, read on all cores."""

import contextlib
import os
import pickle
import queue
import subprocess
import sys
from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from .. import memory
from ..driver import Driver, Span
from . import image

_WORTH_A_PROCESS = 1000  # images
_SECONDS = 3e-4  # for a small image


def read_images(
    paths: Sequence[str], size: int, driver: Driver
) -> tuple[NDArray[np.uint8], dict[str, str]]:
    """A row of `size * size * 3` bytes for each image that loads, and why each other did not."""
    count, width = len(paths), 3 * size**2
    memory.require(3 * count * width, f"{count:,} images of {size} x {size}", "lower --size")
    pixels, faults = np.empty((count, width), np.uint8), dict[int, str]()
    idle = queue.SimpleQueue[_Helper]()

    def work(span: Span) -> None:
        with _borrowed(idle) as helper:
            read = helper.read(paths[slice(*span)], size) if helper else None
        for at, row in enumerate(range(*span)):
            try:
                data = (read and read[at]) or image.read_image(paths[row], size)
                pixels[row] = np.frombuffer(data, np.uint8)
            except Exception as error:  # on a damaged file Pillow raises nearly every type
                faults[row] = image.reason(error)

    driver.begin("reading", count, "images")
    with image.strict_and_quiet(), contextlib.ExitStack() as helpers:
        for _ in range(min(driver.threads - 1, count // _WORTH_A_PROCESS)):
            with contextlib.suppress(OSError):
                idle.put(helpers.enter_context(contextlib.closing(_Helper())))
        driver.map(work, count, _SECONDS if count >= _WORTH_A_PROCESS else 10 * _SECONDS, count)
    if faults:
        pixels = np.delete(pixels, list(faults), axis=0)
    return pixels, {paths[row]: faults[row] for row in sorted(faults)}


class _Helper:
    """Pillow parses headers in Python, so on small images threads only wait for each other.

    This is a script and not `multiprocessing`, which would fork our threads or rerun the caller's.
    """

    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", image.__file__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )

    def read(self, paths: Sequence[str], size: int) -> list[bytes | None] | None:
        """None if the process has died, which only costs time."""
        requests, answers = self._process.stdin, self._process.stdout
        assert requests is not None
        assert answers is not None
        try:
            pickle.dump((paths, size), requests)
            requests.flush()
            return list(pickle.load(answers))
        except Exception:
            self._process.kill()
            return None

    def close(self) -> None:
        with contextlib.suppress(OSError), self._process:
            self._process.kill()


@contextlib.contextmanager
def _borrowed(idle: "queue.SimpleQueue[_Helper]") -> Iterator[_Helper | None]:
    try:
        helper = idle.get_nowait()
    except queue.Empty:
        helper = None
    yield helper
    if helper:
        idle.put(helper)
