"""From rows of text to a table, a block at a time."""

from array import array
from collections.abc import Iterable, Iterator
from itertools import chain, islice, takewhile

import numpy as np

from .cells import Notation, joined, parse_block
from .heading import Heading, Row, is_comment
from .table import Table

_BLOCK_CELLS = 2**16


def table_of_rows(rows: Iterable[Row], notation: Notation, header: bool | None) -> Table:
    rows = _filled(rows, comments := list[Row]())
    heading = Heading(rows, notation, header)
    body = chain(heading.data, (row for row in rows if not is_comment(row[1])))
    blocks, lines, row_names = [], array("q"), []
    while batch := list(islice(body, 1 + _BLOCK_CELLS // heading.width)):
        lines.extend(line for line, _ in batch)
        cells = list(map(heading.fitted, batch))
        if heading.has_row_names:
            row_names += [row.pop(0).strip() for row in cells]
        blocks.append(parse_block(cells, notation))
    first = int(heading.has_row_names)
    table = Table(
        *joined(blocks),
        names=heading.names and heading.names[first:],
        row_names=row_names or None,
        lines=np.asarray(lines),
        places=list(range(first + 1, heading.width + 1)),
        truths=frozenset(np.flatnonzero(np.any([b.has_truths for b in blocks], axis=0)).tolist()),
        notices=(*heading.notices, *_doubtful(comments, heading)),
    )
    return _trimmed(table)


def _filled(rows: Iterable[Row], comments: list[Row]) -> Iterator[Row]:
    for row in rows:
        if any(map(str.strip, row[1])):
            if is_comment(row[1]):
                comments.append(row)
            yield row


def _doubtful(comments: list[Row], heading: Heading) -> Iterator[str]:
    """A row whose first cell is "# 1" looks just like one that was commented out."""
    lines = [
        line
        for line, cells in comments
        if len(cells) == heading.width > 1
        and list(map(str.strip, cells[1:])) != (heading.names or [])[1:]
    ]
    if lines:
        yield (
            f"{len(lines):,} lines with as many cells as a row were passed over as comments, as "
            f"they start with '# ': the first is line {lines[0]}"
        )


def _trimmed(table: Table) -> Table:
    """Without the empty, unnamed columns at either side, which spreadsheets leave behind."""

    def is_void(column: int) -> bool:
        is_named = table.names is not None and table.names[column]
        return not (is_named or column in table.words) and np.isnan(table.numbers[:, column]).all()

    columns = range(table.numbers.shape[1])
    return table.without({*takewhile(is_void, columns), *takewhile(is_void, reversed(columns))})
