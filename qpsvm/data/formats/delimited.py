"""CSV, TSV and their kin. The first rows give the layout, and pandas parses the rest."""

import csv
import io
import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from qpsvm.base.errors import InputError
from qpsvm.data.cells import MISSING_SPELLINGS, cell_text, decimal_mark, parse_number
from qpsvm.data.formats.grid import SEPARATORS, Grid, find_grid
from qpsvm.data.formats.limits import check_cells
from qpsvm.data.formats.lines import line_finder
from qpsvm.data.layout import find_layout, first_rows
from qpsvm.data.options import FileOptions
from qpsvm.data.rows import Row
from qpsvm.data.table import Table
from qpsvm.data.wording import count

_HEADER_MARK = re.compile(r"\A# +(?=[^\W\d])")  # numpy.savetxt puts this before its header
_COLUMNS_JUDGED = 100  # for the decimal mark, so that a wide file takes no longer


def read(text: str, options: FileOptions) -> Table:
    if text.startswith("#"):
        text = _HEADER_MARK.sub("", text, count=1)
    grid = find_grid(text, options.separator)
    sample = [
        Row(row.line, [_plain(cell) for cell in row.cells])
        for row in first_rows(grid.rows(), options.header)
    ]
    layout = find_layout(sample, options.header, spaced=grid.separator == " ")
    body = [row for row in sample if row.line >= layout.first_line]
    decimal = options.decimal or decimal_mark(
        {cell for row in body for cell in row.cells[:_COLUMNS_JUDGED]},
        expect_comma=grid.separator == ";",
    )
    format = f"text separated by {SEPARATORS.get(grid.separator, repr(grid.separator))}"
    data = grid.from_line(layout.first_line)

    def parsed(missing: Sequence[str]) -> Table:
        table = read_body(format, data, layout.width, decimal, missing)
        if grid.quote is None:
            table.notes.append("A quote is never closed, so each line was read as one row.")
            for j, column in table.text.items():
                table.text[j] = np.array([_plain(cell_text(cell)) for cell in column], dtype=object)
        return layout.apply(table)

    table = parsed(MISSING_SPELLINGS)
    table.decimal_is_given = options.decimal is not None
    table.text_as_written = lambda: parsed([""]).text
    return table


def _plain(cell: str) -> str:
    """A cell in its normal spelling, without quotes that the parser has left around it."""
    if cell.startswith(('"', "'")) and len(cell) > 1 and cell[-1] == cell[0]:
        cell = cell[1:-1]
    return cell if cell.isascii() else cell_text(cell)


def read_body(
    format: str,
    grid: Grid,
    width: int,
    decimal: str | None,
    missing: Sequence[str],
) -> Table:
    """Parse a grid that holds nothing but rows of `width` cells."""
    import pandas as pd

    frame = _parse_regular(grid, width, decimal, missing)
    if frame is None:
        try:
            frame = _parse(_made_regular(grid, width), width, decimal, missing)
        except pd.errors.ParserError as error:
            raise InputError(f"it cannot be split ({error}). Check its quotes.") from error
    columns = [column.to_numpy() for _, column in frame.iloc[:, :width].items()]
    return Table.from_columns(format, columns, decimal=decimal, row_place=line_finder(grid.rows))


def _parse_regular(grid: Grid, width: int, decimal: str | None, missing: Sequence[str]) -> Any:
    """The data frame, or None unless every row has the same number of cells."""
    import pandas as pd

    n_cells = max(width, len(next(grid.rows()).cells))  # Rows may end in separators.
    n_lines = grid.text.count("\n") + 1
    if (n_lines - 1) * n_cells > len(grid.text):  # pandas would pad short rows, at any cost.
        return None
    check_cells(0, n_lines * n_cells)
    try:
        frame = _parse(grid, n_cells, decimal, missing)
    except pd.errors.ParserError:
        return None
    empty = frame.isna().to_numpy()
    if not empty[:, width:].all():
        return None
    if not empty[:, width - 1].any():
        return frame
    # A short row and an empty last cell look alike in the frame, but the separators tell.
    if grid.separator == " " or (grid.quote and grid.quote in grid.text):
        return None
    if grid.text.count(grid.separator) != len(frame) * (n_cells - 1):
        return None
    # Rows of bare separators are dropped, but a row of missing marks is data.
    blank = empty.all(axis=1)
    if not blank.any():
        return frame
    bare = re.findall(f"\n{re.escape(grid.separator)}+(?=\n|$)", grid.text)
    return frame[~blank] if len(bare) == blank.sum() else None


def _made_regular(grid: Grid, width: int) -> Grid:
    """Write the rows again with `width` cells each, and refuse one that has too few or too many."""
    regular = io.StringIO()
    writer = csv.writer(regular, delimiter="\t", lineterminator="\n")
    for n_rows, row in enumerate(grid.rows(), 1):
        if len(row.cells) < width or row.width > width:
            raise InputError(
                f"line {row.line} has {count(len(row.cells), 'cell')}, but the table has "
                f"{count(width, 'column')} (see column {min(len(row.cells), width) + 1}). Mend or "
                "delete the line; a value that holds the separator needs quotes. If the columns "
                "were split wrongly, give `separator`."
            )
        if _is_left_open(grid, row):
            raise InputError(f"line {row.line} opens a quote that never ends. Close it.")
        check_cells(0, n_rows * width)
        writer.writerow(row.cells[:width])
    return Grid(regular.getvalue(), "\t")


def _is_left_open(grid: Grid, row: Row) -> bool:
    """Whether the row's last cell opens a quote and so takes in the rest of the text."""
    if "\n" not in row.cells[-1] or grid.quote is None or grid.quote in row.cells[-1]:
        return False
    return grid.text.rstrip().endswith(row.cells[-1])


def _parse(grid: Grid, n_cells: int, decimal: str | None, missing: Sequence[str]) -> Any:
    import pandas as pd

    # pandas cannot have one mark for both. Then the cells stay text, and Table parses them.
    is_clash = decimal == grid.separator
    mark = "." if is_clash or decimal is None else decimal
    first = next(grid.rows()).cells
    as_text = [
        j
        for j, cell in enumerate(first)
        if is_clash or (cell not in missing and math.isnan(parse_number(cell, mark)))
    ]
    # Before 3.1, pandas' default parser could be wrong in the last digit; now the option is gone.
    is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)
    return pd.read_csv(
        io.BytesIO(grid.text.encode()),
        sep=r"\s+" if grid.separator == " " else grid.separator,
        decimal=mark,
        header=None,
        names=range(n_cells),
        dtype=dict.fromkeys(as_text, object) or None,  # keeps TRUE from becoming True
        keep_default_na=False,
        na_values=list(missing),
        low_memory=False,
        **grid.dialect,
        **({} if is_exact else {"float_precision": "round_trip"}),
    )
