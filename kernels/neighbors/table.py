"""Every distance between a block of queries and some references, written to a matrix."""

import functools
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..compiler import ZERO, kernel, named
from ..lanes import (
    convert,
    lane,
    load,
    prefetch,
    square_root,
    store,
    where,
)
from .bounds import Queries, square
from .encode import Codes, Reals
from .exact import PARALLEL_BELOW, Finish
from .forms import Form
from .tiles import STRIP, strip_summer


@functools.cache
def tabulator(form: Form) -> Callable[..., None]:
    wide, narrow = form.lanes
    sum_wide, sum_narrow = strip_summer(form, wide), strip_summer(form, narrow)
    multiplies = form.multiplies

    def tabulate(
        queries: Queries,
        count: int,
        references: Codes,
        finish: Finish,
        table: Reals,
        first_column: int,
        sums: NDArray[Any],
    ) -> None:
        """Write the distances between exact copies: a row of `table` for each reference."""
        values, panels, starts = references.values, queries.panels, queries.starts
        for first in range(0, len(table), STRIP):
            lines, column = min(STRIP, len(table) - first), ZERO
            while column < count:
                lanes = wide if len(starts) - column >= wide else narrow
                if lanes == wide:
                    sum_wide(values, first, lines, panels, starts, column, sums)
                else:
                    sum_narrow(values, first, lines, panels, starts, column, sums)
                for line in range(lines):
                    out = table[first + line, first_column : first_column + count]
                    for at in range(column, min(column + lanes, count), narrow):
                        part = convert(load(sums, line * lanes + at - column, narrow), np.float64)
                        if multiplies:
                            squares = convert(load(queries.codes.squares, at, narrow), np.float64)
                            part = squares + square(references, first + line) - part * 2.0
                        if finish.root:
                            part = square_root(part)
                        elif finish.divisor != 1:
                            part = part / finish.divisor
                            part = where(part >= PARALLEL_BELOW, part, part * 0.0)
                        for ahead in range(0, narrow, 8):
                            prefetch(out, at + lanes + ahead)
                        if at + narrow <= count:
                            store(out, at, part)
                        else:
                            for index in range(count - at):
                                out[at + index] = lane(part, index)
                column += lanes

    return kernel(named(tabulate, form))
