"""The errors that are Glauber's own."""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from .sampling.run import Run


class ConvergenceError(RuntimeError):
    """An automatic setting could not reach a right answer.

    `run` holds the draws that were made all the same, for inspection.
    """

    def __init__(self, message: str, run: "Run | None" = None) -> None:
        super().__init__(message)
        self.run = run
