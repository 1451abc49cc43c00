"""Spreadsheets: xlsx, and whatever else calamine opens."""

import io
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.errors import InputError, argument
from qpsvm.data.cells import cell_text, looks_numeric
from qpsvm.data.formats.limits import check_cells
from qpsvm.data.layout import find_layout, first_rows
from qpsvm.data.options import FileOptions
from qpsvm.data.rows import Row
from qpsvm.data.table import Table
from qpsvm.data.wording import count, listing

Sheet: TypeAlias = list[list[Any]]


def read(content: bytes, options: FileOptions) -> Table:
    name, sheet, notes = _choose_sheet(content, options.sheet)
    rows = [(number, row) for number, row in enumerate(sheet, 1) if any(map(cell_text, row))]
    as_text = (Row(number, list(map(cell_text, row))) for number, row in rows)
    layout = find_layout(first_rows(as_text, options.header), options.header, unit="row")
    body = [(number, row) for number, row in rows if number >= layout.first_line]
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
        decimal=options.decimal,
        decimal_is_given=options.decimal is not None,
        notes=notes,
        row_place=lambda row: f"row {body[row][0]}",
    )
    return layout.apply(table)


def _choose_sheet(content: bytes, wanted: str | int | None) -> tuple[str, Sheet, list[str]]:
    """The name and the cells of the sheet that is wanted, and a note if it had to be guessed."""
    from python_calamine import CalamineError, CalamineWorkbook, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        if wanted is not None:
            name = _find_sheet(book.sheet_names, wanted)
            return name, _cells(book, name), []
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        sheets = {name: cells for name in visible if (cells := _cells(book, name))}
    except CalamineError as error:
        raise InputError(
            f"it cannot be opened as a spreadsheet ({error}). Save it again as xlsx or CSV, "
            "without a password."
        ) from error
    if not sheets:
        raise InputError("every visible sheet is empty. Save or export the file again.")
    if len(sheets) == 1:
        return *sheets.popitem(), []
    name = max(sheets, key=lambda name: _count_numbers(sheets[name]))
    others = listing([repr(other) for other in sheets if other != name])
    note = f"Read the sheet with the most numbers; `sheet` chooses another. Left out: {others}."
    return name, sheets[name], [note]


def _find_sheet(names: list[str], wanted: str | int) -> str:
    if wanted in names:
        return str(wanted)
    if str(wanted).isdecimal() and 1 <= int(wanted) <= len(names):
        return names[int(wanted) - 1]
    raise InputError(f"{argument('sheet', wanted)} is no sheet. Give one of: {listing(names, 20)}.")


def _cells(book: Any, name: str) -> Sheet:
    """All rows from the sheet's first, so that they keep its numbering. An error is its text."""
    from python_calamine import CellError

    sheet = book.get_sheet_by_name(name, load_merged_cells=False)
    check_cells(sheet.total_height, sheet.total_height * sheet.total_width)
    rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
    return [[cell.value if type(cell) is CellError else cell for cell in row] for row in rows]


def _count_numbers(sheet: Sheet) -> int:
    return sum(type(c) is float or looks_numeric(cell_text(c)) for row in sheet for c in row)


def _as_array(column: tuple[Any, ...]) -> NDArray[Any]:
    return np.array(column, dtype=float if set(map(type, column)) <= {float, int} else object)
