"""The errors that are Glauber's own."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .sampling.run import Run


class ConvergenceError(RuntimeError):
    """An automatic setting could not reach a right answer, or weights diverged.

    From `sample` or `temper`, `run` holds the draws that were made all the same, for inspection.
    """

    def __init__(self, message: str, run: "Run | None" = None) -> None:
        super().__init__(message)
        self.run = run


def diverged(rate: float, stable: float) -> ConvergenceError:
    return ConvergenceError(
        f"the weights diverged at a learning rate of {rate:.3g}, and were left as they were. On "
        f"these samples {stable:.2g} is stable, and 'auto' needs no tuning"
    )
