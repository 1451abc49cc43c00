"""Spreadsheets: xlsx, and whatever else calamine opens."""

import io
from typing import Any

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.errors import InputError
from qpsvm.data.cells import cell_text, looks_numeric
from qpsvm.data.formats.limits import check_size
from qpsvm.data.layout import SAMPLE_ROWS, Row, find_layout
from qpsvm.data.table import Table
from qpsvm.data.wording import count, listing


def read(content: bytes) -> Table:
    sheets = _read_sheets(content)
    filled = [name for name, grid in sheets.items() if grid]
    if not filled:
        raise InputError("every sheet is empty. Save or export the file again.")
    name = max(filled, key=lambda n: _count_numbers(sheets[n])) if len(filled) > 1 else filled[0]
    rows = [(number, row) for number, row in enumerate(sheets[name], 1) if any(map(cell_text, row))]
    sample = [Row(number, list(map(cell_text, row))) for number, row in rows[:SAMPLE_ROWS]]
    layout = find_layout(sample, unit="row")
    body = rows[layout.start :]
    for number, row in body:
        if any(map(cell_text, row[layout.width :])):
            raise InputError(
                f"row {number} of sheet {name!r} has a cell to the right of the table's "
                f"{count(layout.width, 'column')}. Delete it, or give its column a name."
            )
    columns = list(zip(*(row for _, row in body), strict=True))[: layout.width]
    table = Table.from_columns(
        f"sheet {name!r}",
        [_as_array(column) for column in columns],
        row_place=lambda row: f"row {body[row][0]}",
    )
    if others := [repr(other) for other in filled if other != name]:
        table.notes.append(f"Read the sheet with the most numbers. Left out: {listing(others)}.")
    return layout.apply(table)


def _read_sheets(content: bytes) -> dict[str, list[list[Any]]]:
    from python_calamine import CalamineError, CalamineWorkbook

    sheets = {}
    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            check_size(8 * sheet.total_height * sheet.total_width)
            sheets[name] = sheet.to_python(skip_empty_area=False)  # keeps the sheet's numbering
    except CalamineError as error:
        raise InputError(
            f"it cannot be opened as a spreadsheet ({error}). Unpack it if it is a zip archive; "
            "otherwise save it again as xlsx or CSV, without a password."
        ) from error
    return sheets


def _count_numbers(grid: list[list[Any]]) -> int:
    return sum(type(c) is float or looks_numeric(cell_text(c)) for row in grid for c in row)


def _as_array(column: tuple[Any, ...]) -> NDArray[Any]:
    return np.array(column, dtype=float if set(map(type, column)) <= {float, int} else object)
