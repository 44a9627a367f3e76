"""The options that several commands take."""

from typing import Annotated

import typer

Seed = Annotated[int | None, typer.Option(help="Repeats a run exactly.")]
Threads = Annotated[
    int | None, typer.Option(min=1, help="Threads to use.", show_default="all cores")
]
Units = Annotated[str | None, typer.Option(help="spin or binary, where the file does not say.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]

READING = "Reading the file"
Header = Annotated[
    bool | None, typer.Option(help="Whether the first row holds names.", rich_help_panel=READING)
]
Key = Annotated[
    str | None,
    typer.Option(help="The array or sheet, if there are several.", rich_help_panel=READING),
]
Exclude = Annotated[
    list[str] | None,
    typer.Option(
        help="A column to leave out, by name or number. Repeat it for more.",
        rich_help_panel=READING,
    ),
]
