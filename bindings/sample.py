"""`glauber sample`."""

import math
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

import glauber as gl

from .options import AsJson, Seed, Threads, Units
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
    moves: Annotated[
        str, typer.Option(help="gibbs, or cluster to add Swendsen-Wang updates.")
    ] = "gibbs",
    temper: Annotated[
        bool, typer.Option("--temper", help="Parallel tempering, for chains that would stick.")
    ] = False,
    seed: Seed = None,
    units: Units = None,
    threads: Threads = None,
    out: Annotated[
        Path | None,
        typer.Option(help="Stream the draws to this Zarr store. The same command resumes it."),
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(help="Run on the Dask scheduler at this address.")
    ] = None,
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
        check_plot_path(plot, model, out)
    settings: dict[str, Any] = {
        "draws": draws,
        "chains": chains,
        "beta": beta,
        "thin": thin,
        "order": order,
        "moves": moves,
    }
    sweeps: Any = int(warmup) if warmup.removeprefix("-").isdecimal() else warmup

    failure, sampler = None, gl.temper if temper else gl.sample
    try:
        with _connection(scheduler) as client:
            options = {"warmup": sweeps, "keep": ("states",) if out else (), "seed": seed}
            run = sampler(machine, threads=threads, store=out, client=client, **options | settings)
    except gl.ConvergenceError as error:
        if error.run is None or plot is None:
            raise
        run, failure = error.run, error  # the figure shows how the chains disagree
    if failure is None:
        name = "built-in 32 x 32 lattice" if model is None else str(model)
        facts = {"model": name, "n_units": machine.n_units, "units": machine.units, **settings}
        facts |= {"warmup": run.warmup, "seed": run.seed} | ({"out": str(out)} if out else {})
        if as_json:
            ladder = {} if run.ladder is None else {"ladder": _ladder_facts(run.ladder)}
            print_json(facts | {"summary": run.summary()} | ladder)
        else:
            _print_report(facts, run.summary())
            if run.ladder is not None:
                _print_ladder(run.ladder)
    if plot is not None:
        from ..engine.plots import draw_ladder, draw_run

        if run.ladder is None or failure is not None:
            save_figure(draw_run, run, plot)
        else:
            save_figure(draw_ladder, run.ladder, plot)
    if failure is not None:
        raise failure


def _connection(address: str | None) -> AbstractContextManager[Any]:
    if address is None:
        return nullcontext()
    from ..engine.runs.crew import connect

    return connect(address)


def _print_report(facts: dict[str, Any], summary: "Summary") -> None:
    print(
        "{model}: {n_units:,} {units} units at beta = {beta:g}\n"
        "chains {chains:,}, draws {draws:,}, thin {thin:,}, "
        "warm-up {warmup:,}, seed {seed}".format(**facts)
    )
    print_table(("mean", "MC error", "R-hat", "ESS"), summary.cells())
    if "out" in facts:
        print(f"stored in {facts['out']}")


def _ladder_facts(ladder: "gl.Ladder") -> dict[str, Any]:
    observables = {
        name: {"value": value.tolist(), "error": error.tolist()}
        for name, (value, error) in ladder.observables().items()
    }
    traffic = {"swap_rates": ladder.swap_rates.tolist(), "round_trips": ladder.round_trips}
    return {"betas": ladder.betas.tolist()} | traffic | observables


def _print_ladder(ladder: "gl.Ladder") -> None:
    print(f"{len(ladder.runs):,} temperatures, {ladder.round_trips:,} round trips")
    shown = ladder.specific_heat, ladder.susceptibility, ladder.binder, ladder.overlap
    columns = [
        [f"{beta:.4g}" for beta in ladder.betas],
        [*(f"{rate:.2f}" for rate in ladder.swap_rates), ""],
        *(list(map(_with_error, *estimate)) for estimate in shown),
    ]
    headings = "swaps", "specific heat", "susceptibility", "Binder", "overlap q^2"
    print_table(headings, zip(*columns, strict=True), "beta")


def _with_error(value: float, error: float) -> str:
    """As 1.234(5), where the error is in units of the last digit."""
    if not error > 1e-9 * max(abs(value), 1):
        return "n/a" if math.isnan(value) else f"{value:.4g}"
    places = max(0, -math.floor(math.log10(error / 2)))
    return f"{value:.{places}f}({error * 10**places:.0f})"
