"""Sums over all samples, on all cores, with the same result on any number of them."""

from collections.abc import Callable, Iterator

from ..driver import Driver, Job
from .samples import Samples

_PIECE_SECONDS = 2e-4


def piece_count(seconds: float, affordable: float) -> int:
    """For a sum that takes so long. It is a power of two, so that most threads get equal shares."""
    wanted = min((seconds / _PIECE_SECONDS) ** 0.5 + 1, affordable, 64)
    return 1 << max(0, int(wanted).bit_length() - 1)


class Pieces:
    """Stretches of rows, cut by the job's shape alone. Each is to have a sum of its own."""

    def __init__(self, samples: Samples, outputs: int, driver: Driver) -> None:
        self._samples, self._driver = samples, driver
        self._seconds = samples.count * samples.seconds(outputs)
        driver.begin("summing", None, "passes")
        self._height = samples.at_once(outputs)
        # A sum is as wide as the rows, and must stay small beside them.
        affordable = samples.count * samples.row_size / (16 * outputs * samples.width)
        self.count = piece_count(self._seconds, affordable)
        self._edges = [samples.count * k // self.count for k in range(self.count + 1)]
        self._parts = None if samples.encoding else [list(self._cut(k)) for k in range(self.count)]

    def _cut(self, piece: int) -> Iterator[tuple[slice, Samples]]:
        return self._samples.parts(self._height, *self._edges[piece : piece + 2])

    def visit(self, work: Callable[[int, slice, Samples], object]) -> None:
        """Call `work(piece, rows, part)` for all parts: those of one piece in order."""

        def job(piece: int) -> Job:
            for which, part in self._parts[piece] if self._parts else self._cut(piece):
                work(piece, which, part)
                yield part.count / self._samples.count

        threads = self._driver.threads_for(self._seconds, self.count)
        self._driver.finish(map(job, range(self.count)), threads)
