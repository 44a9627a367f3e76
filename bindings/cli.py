"""The `glauber` command: its subcommands, and how it ends."""

import atexit
import gc
import io
import sys
import warnings
from typing import Annotated

import typer

import glauber as gl

from .anneal import anneal
from .classify import classify, predict
from .compile import compile_kernels
from .demo import demo
from .fit import fit
from .output import notify
from .sample import sample

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
app.command()(sample)
app.command()(anneal)
app.command()(fit)
app.command()(classify)
app.command()(predict)
app.command()(demo)
app.command("compile")(compile_kernels)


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


def main() -> None:
    """Exits with 2 for a user's mistake, 1 for chains that never agreed, and 130 for Ctrl-C."""
    gc.set_threshold(100_000)  # the libraries' objects are many, and live to the end
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a label that it cannot encode must not end a run
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: notify(str(message))
            sys.exit(app(prog_name="glauber", standalone_mode=False))
    except typer.TyperException as error:
        problem, status = error.format_message(), 2
    except OSError as error:
        problem, status = f"{error.filename}: {error.strerror}" if error.filename else str(error), 2
    except (ValueError, MemoryError, ModuleNotFoundError) as error:
        problem, status = str(error), 2
    except gl.ConvergenceError as error:
        problem, status = str(error), 1
    notify(problem)
    sys.exit(status)
