"""`glauber sample`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import glauber as gl

from .options import AsJson, Seed, Threads
from .output import check_plot_path, print_json, print_table, save_figure

if TYPE_CHECKING:
    from ..engine.sampling.diagnostics import Summary

BUILT_IN_SHAPE = (32, 32)
BUILT_IN_BETA = 0.3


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
    seed: Seed = None,
    units: Annotated[
        str | None, typer.Option(help="spin or binary, where the file does not say.")
    ] = None,
    threads: Threads = None,
    plot: Annotated[
        Path | None, typer.Option(help="Draw the run to this file (.png, .svg, .pdf).")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Sample a Boltzmann machine and print a summary."""
    if model is None:
        machine = gl.lattice(BUILT_IN_SHAPE).with_units(units or "spin")
    else:
        machine = gl.read_model(model, units=units)
    if beta is None:
        beta = BUILT_IN_BETA if model is None else 1.0
    if plot is not None:
        check_plot_path(plot, model)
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
        if as_json:
            print_json(facts | {"summary": run.summary()})
        else:
            _print_report(facts, run.summary())
    if plot is not None:
        from ..engine.plots import draw_run

        save_figure(draw_run, run, plot)
    if failure is not None:
        raise failure


def _print_report(facts: dict[str, Any], summary: "Summary") -> None:
    print(
        "{model}: {n_units:,} {units} units at beta = {beta:g}\n"
        "chains {chains:,}, draws {draws:,}, thin {thin:,}, "
        "warm-up {warmup:,}, seed {seed}".format(**facts)
    )
    print_table(("mean", "MC error", "R-hat", "ESS"), summary.cells())
