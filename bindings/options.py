"""The options that several commands take."""

from typing import Annotated

import typer

Seed = Annotated[int | None, typer.Option(help="Repeats a run exactly.")]
Threads = Annotated[
    int | None, typer.Option(min=1, help="Threads to use.", show_default="all cores")
]
Units = Annotated[str | None, typer.Option(help="spin or binary, where the file does not say.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
