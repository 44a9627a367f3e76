"""What the commands print and write."""

import json
import math
import os
import sys
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

from ..engine.text import printable

if TYPE_CHECKING:
    from matplotlib.figure import Figure

Result = TypeVar("Result")


def notify(message: str) -> None:
    print("glauber:", printable(" ".join(message.splitlines())), file=sys.stderr)


def print_json(facts: dict[str, Any]) -> None:
    print(json.dumps(_with_nulls(facts)))


def print_table(headings: Iterable[str], rows: Iterable[Iterable[str]], corner: str = "") -> None:
    """Each row starts with its name."""
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    columns = (Column(heading, justify="right") for heading in headings)
    table = Table(corner, *columns, box=box.SIMPLE_HEAD)
    for cells in rows:
        table.add_row(*cells)
    Console(markup=False, emoji=False).print(table)


def save_figure(draw: Callable[[Result, "Figure"], "Figure"], result: Result, path: Path) -> None:
    from matplotlib.figure import Figure

    draw(result, Figure()).savefig(path, dpi=150)


def check_path(option: str, path: Path, *in_use: Path | None) -> None:
    """Called before the work, so that a mistake in the path costs nothing."""
    if path.is_dir():
        raise ValueError(f"{option} {path}: that is a folder; name a file")
    if not path.parent.is_dir():
        raise ValueError(f"{option} {path}: there is no folder {path.parent}")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise ValueError(f"{option} {path}: there is no permission to write there")
    for other in filter(None, in_use):
        both_exist = path.exists() and other.exists()
        if path.samefile(other) if both_exist else path.resolve() == other.resolve():
            raise ValueError(f"{option} {path}: that would overwrite {other}; name another file")


def check_plot_path(path: Path, *in_use: Path | None) -> None:
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg"):
        raise ValueError(f"--plot {path}: name a file of an image type: .png, .svg, .pdf or .jpg")
    check_path("--plot", path, *in_use)


def _with_nulls(value: Any) -> Any:
    """JSON has no NaN or infinity."""
    if isinstance(value, dict):
        return {key: _with_nulls(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return list(map(_with_nulls, value))
    return None if isinstance(value, float) and not math.isfinite(value) else value
