"""`glauber compile`."""

import time
import warnings
from typing import Annotated

import typer

from .options import AsJson
from .output import notify, print_json


def compile_kernels(
    features: Annotated[
        list[str] | None, typer.Argument(help="Only these, such as sampling.", show_default="all")
    ] = None,
    as_json: AsJson = False,
) -> None:
    """Fill the kernel cache ahead of time, as for a container or a cluster's image."""
    from ..engine import checks
    from ..kernels.compiler import COMPILED
    from .rehearsals import REHEARSALS

    chosen = [checks.choice("a feature", name, REHEARSALS) for name in features or REHEARSALS]
    counts, start = {}, time.monotonic()
    for name in dict.fromkeys(chosen):
        notify(f"compiling {name}")
        before = len(COMPILED)
        with warnings.catch_warnings(action="ignore"):  # of fits that nobody wants
            REHEARSALS[name]()
        counts[name] = len(COMPILED) - before
        if None in COMPILED:
            raise OSError("the kernels cannot be saved: set NUMBA_CACHE_DIR to a writable folder")

    folders = sorted({str(path.parent) for path in COMPILED if path})
    seconds = time.monotonic() - start
    if as_json:
        print_json({"compiled": counts, "folders": folders, "seconds": seconds})
    elif folders:
        print(
            f"compiled {sum(counts.values()):,} kernels in {seconds:.0f} s, into",
            *folders,
            sep="\n  ",
        )
    else:
        print("every kernel was in the cache already")
