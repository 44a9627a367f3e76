"""`read_model`: opens a model file of any kind."""

import io
import os

from .. import checks
from ..models.machine import OFF_VALUES, BoltzmannMachine
from .saved import load_model
from .text import parse_model


def read_model(path: str | os.PathLike[str], *, units: str | None = None) -> BoltzmannMachine:
    """Read a saved model, a Gset or Biq Mac edge list, a qbsolv `.qubo` file, or triplets.

    The content tells the format. A text file's energy is its own objective: the sum of
    `value * x_i * x_j` over its lines, or `value * x_i` where i equals j.

    Args:
        path: The file.
        units: "spin" or "binary", for a file that does not say which its variables are.
    """
    if units is not None:
        checks.choice("units", units, OFF_VALUES)
    with open(os.fspath(path), "rb") as file:
        try:
            if file.peek(2).startswith(b"PK"):
                model = load_model(file)
            else:
                # A stray byte is harmless in a comment, and anywhere else it fails as a number.
                with io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace") as text:
                    model = parse_model(text, units)
            if units not in (None, model.units):
                raise ValueError(
                    f"the file says that its units are {model.units}, not {units}; "
                    "read it without units, and convert it with with_units"
                )
        except ValueError as error:
            raise ValueError(f"{os.fspath(path)}: {error}") from None
    return model
