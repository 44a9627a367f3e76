"""`glauber anneal`."""

from pathlib import Path
from typing import Annotated, Any

import typer

import glauber as gl

from .options import AsJson, Seed, Threads, Units
from .output import notify, print_json

_MOST_SHOWN = 2000


def anneal(
    model: Annotated[Path, typer.Argument(help="A model file.", show_default=False)],
    reads: Annotated[int, typer.Option(min=1, help="Independent runs.")] = 64,
    sweeps: Annotated[int, typer.Option(min=0, help="Sweeps of each read.")] = 1000,
    time_limit: Annotated[
        float | None, typer.Option(help="Search for this many seconds, with ever longer reads.")
    ] = None,
    maximize: Annotated[bool, typer.Option("--maximize", help="Find the highest energy.")] = False,
    seed: Seed = None,
    units: Units = None,
    threads: Threads = None,
    as_json: AsJson = False,
) -> None:
    """Find a model's lowest energy. Ctrl-C prints the best so far."""
    from ..engine.annealing.search import Search
    from ..engine.driver import Driver

    machine = gl.read_model(model, units=units)
    is_cut = machine.units == "spin" and machine.couplings is not None and not machine.biases.any()
    with Driver(threads, None) as driver:
        search = Search(machine, driver, reads, maximize=maximize, seed=seed)
        is_interrupted = False
        try:
            search.run(sweeps, time_limit)
        except KeyboardInterrupt:
            is_interrupted = True
        found = search.result()

    facts: dict[str, Any] = {
        "model": str(model),
        "n_units": machine.n_units,
        "units": machine.units,
        "reads": reads,
        "sweeps": found.sweeps,
        "seed": found.seed,
        "maximize": maximize,
        "interrupted": is_interrupted,
        "best_energy": found.best_energy,
        "hits": found.hits,
        "best_state": found.best_state.tolist(),
    }
    if is_cut:  # all spins up cut nothing
        facts["cut"] = (machine.energy([1] * machine.n_units) - found.best_energy) / 2
        if maximize:
            notify("the highest energy is the smallest cut: for the largest, leave out --maximize")
    if as_json:
        print_json(facts)
    else:
        _print_report(facts)
    if is_interrupted:
        raise typer.Exit(130)


def _print_report(facts: dict[str, Any]) -> None:
    print(
        "{model}: {n_units:,} {units} units\n"
        "reads {reads:,}, sweeps {sweeps:,}, seed {seed}\n"
        "{end} energy found: {best_energy:.15g}, in {hits:,} of {reads:,} reads".format(
            end="highest" if facts["maximize"] else "lowest", **facts
        )
    )
    if "cut" in facts:
        print(f"cut: {facts['cut']:.15g}")
    symbols = {-1: "-", 1: "+"} if facts["units"] == "spin" else {0: "0", 1: "1"}
    if facts["n_units"] <= _MOST_SHOWN:
        print("state:", "".join(map(symbols.__getitem__, facts["best_state"])))
    else:
        print("state: too long to show; --json prints it")
