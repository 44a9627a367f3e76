"""The `glauber` command."""

import json
import math
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import glauber as gl

if TYPE_CHECKING:
    from ..engine.sampling.diagnostics import Summary

BUILT_IN_SHAPE = (32, 32)
BUILT_IN_BETA = 0.3

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.callback(invoke_without_command=True)
def glauber(
    context: typer.Context,
    version: Annotated[bool, typer.Option("--version", help="Print the version.")] = False,
) -> None:
    """A fast engine for stochastic neural networks."""
    if version:
        print(gl.__version__)
        raise typer.Exit
    if context.invoked_subcommand is None:
        print(context.get_help())


@app.command()
def sample(
    model: Annotated[
        Path | None,
        typer.Argument(
            help="A model file. Without one, a 32 x 32 Ising ferromagnet.", show_default=False
        ),
    ] = None,
    draws: Annotated[int, typer.Option(min=1, help="Draws from each chain.")] = 1000,
    chains: Annotated[int, typer.Option(help="Independent chains.")] = 64,
    beta: Annotated[
        float | None,
        typer.Option(
            help="Inverse temperature.", show_default=f"1, or {BUILT_IN_BETA} without a file"
        ),
    ] = None,
    warmup: Annotated[
        str, typer.Option(help="Sweeps to discard, or auto: until the chains agree.")
    ] = "auto",
    thin: Annotated[int, typer.Option(help="Sweeps from one draw to the next.")] = 1,
    order: Annotated[str, typer.Option(help="The order of updates: sweep or random.")] = "sweep",
    seed: Annotated[int | None, typer.Option(help="Repeats a run exactly.")] = None,
    units: Annotated[
        str | None, typer.Option(help="spin or binary, where the file does not say.")
    ] = None,
    threads: Annotated[
        int | None, typer.Option(help="Threads to use.", show_default="all cores")
    ] = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the run to this file (.png, .svg, .pdf).")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
) -> None:
    """Sample a Boltzmann machine and print a summary."""
    if model is None:
        machine = gl.lattice(BUILT_IN_SHAPE).with_units(units or "spin")
    else:
        machine = gl.read_model(model, units=units)
    if beta is None:
        beta = BUILT_IN_BETA if model is None else 1.0
    if plot is not None:
        _check_plot_path(plot)
    settings: dict[str, Any] = {
        "draws": draws,
        "chains": chains,
        "beta": beta,
        "thin": thin,
        "order": order,
    }
    sweeps: Any = int(warmup) if warmup.removeprefix("-").isdecimal() else warmup

    failure = None
    try:
        run = gl.sample(machine, warmup=sweeps, keep=(), seed=seed, threads=threads, **settings)
    except gl.ConvergenceError as error:
        if error.run is None or plot is None:
            raise
        run, failure = error.run, error  # the figure shows how the chains disagree
    if failure is None:
        name = "built-in 32 x 32 lattice" if model is None else str(model)
        facts = {"model": name, "n_units": machine.n_units, "units": machine.units, **settings}
        facts |= {"warmup": run.warmup, "seed": run.seed}
        (_print_json if as_json else _print_table)(facts, run.summary())
    if plot is not None:
        from matplotlib.figure import Figure

        from ..engine.plots import draw_run

        draw_run(run, Figure()).savefig(plot, dpi=150)
    if failure is not None:
        raise failure


def _check_plot_path(path: Path) -> None:
    """Called before the run, so that a mistake in the path costs nothing."""
    if path.suffix.lower() not in (".png", ".svg", ".pdf", ".jpg", ".jpeg") or path.is_dir():
        raise ValueError(f"--plot {path}: name a file of an image type: .png, .svg, .pdf or .jpg")
    if not path.parent.is_dir():
        raise ValueError(f"--plot {path}: there is no folder {path.parent}")


def _print_json(facts: dict[str, Any], summary: "Summary") -> None:
    rows = {
        name: {key: value if math.isfinite(value) else None for key, value in row.items()}
        for name, row in summary.items()
    }
    print(json.dumps(facts | {"summary": rows}))


def _print_table(facts: dict[str, Any], summary: "Summary") -> None:
    from rich import box
    from rich.console import Console
    from rich.table import Column, Table

    headings = ("mean", "MC error", "R-hat", "ESS")
    table = Table(
        "", *(Column(heading, justify="right") for heading in headings), box=box.SIMPLE_HEAD
    )
    for cells in summary.cells():
        table.add_row(*cells)
    print(
        "{model}: {n_units:,} {units} units at beta = {beta:g}\n"
        "chains {chains:,}, draws {draws:,}, thin {thin:,}, "
        "warm-up {warmup:,}, seed {seed}".format(**facts)
    )
    Console().print(table)


def main() -> None:
    """Exits with 2 for a user's mistake, 1 for chains that never agreed, and 130 for Ctrl-C."""
    try:
        sys.exit(app(prog_name="glauber", standalone_mode=False))
    except typer.TyperException as error:
        problem, status = error.format_message(), 2
    except OSError as error:
        problem, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 2
    except (ValueError, MemoryError) as error:
        problem, status = str(error), 2
    except gl.ConvergenceError as error:
        problem, status = str(error), 1
    print("glauber:", " ".join(problem.splitlines()), file=sys.stderr)
    sys.exit(status)
