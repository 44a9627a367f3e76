"""Tables from spreadsheets."""

from typing import Any

from .cells import Notation
from .rows import table_of_rows
from .table import Table, chosen


def read_workbook(file: Any, key: str | None, header: bool | None) -> Table:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum

    try:
        book = CalamineWorkbook.from_filelike(file)
        sheets = {
            about.name: book.get_sheet_by_name(about.name, load_merged_cells=False).to_python(
                skip_empty_area=False
            )
            for about in book.sheets_metadata
            if about.typ == SheetTypeEnum.WorkSheet
        }
    except CalamineError as error:
        raise ValueError(
            f"the file is damaged, or is neither a workbook nor a NumPy archive ({error})"
        ) from error
    numeric = [name for name, cells in sheets.items() if _has_numbers(cells)]
    cells = sheets[chosen("sheet", numeric if numeric and key is None else sheets, key)]
    rows = (list(map(_as_text, row)) for row in cells)
    return table_of_rows(enumerate(rows, 1), Notation(), header)


def _has_numbers(cells: list[list[Any]]) -> bool:
    """A sheet without any is empty, or holds notes."""
    return any(isinstance(cell, int | float) for row in cells for cell in row)


def _as_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)
