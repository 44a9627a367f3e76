"""Where a C compiler finds the header."""

from pathlib import Path


def get_include() -> str:
    """The folder of `glauber.h`, for the `include_dirs` of a C or Cython extension."""
    return str(Path(__file__).parent)
