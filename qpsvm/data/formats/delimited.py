"""CSV, TSV and their kin. The first rows give the layout, and pandas parses the rest."""

import csv
import io
import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice
from statistics import mode
from typing import Any

from qpsvm.base.errors import InputError
from qpsvm.data.cells import cell_text, decimal_mark, looks_numeric, parse_number
from qpsvm.data.formats.lines import line_finder, lines
from qpsvm.data.layout import SAMPLE_ROWS, Row, find_layout
from qpsvm.data.table import Table
from qpsvm.data.wording import count

_SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_ALIGNED = re.compile(r"\d +[-+.]?\d|\t\t")
_HEADER_MARK = re.compile(r"\A# +(?=[^\W\d])")  # numpy.savetxt puts this before its header


@dataclass(frozen=True)
class Grid:
    """A text and how it splits into cells."""

    text: str
    separator: str
    quote: str = '"'
    escape: str | None = None
    first_line: int = 1

    def rows(self) -> Iterator[Row]:
        """The rows that are not blank. Slow: for the first rows, and for placing an error."""
        source = lines(self.text)
        if self.separator == " ":
            source = (line.replace("\t", " ").strip() + "\n" for line in source)
        reader = csv.reader(
            source,
            delimiter=self.separator,
            quotechar=self.quote,
            escapechar=self.escape,
            skipinitialspace=True,
        )
        line = self.first_line
        try:
            for record in reader:
                if any(cells := [cell.strip() for cell in record]):
                    yield Row(line, cells)
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise InputError(f"line {line} cannot be split ({error}). Check its quotes.") from error

    def from_line(self, line: int) -> "Grid":
        skipped = sum(map(len, islice(lines(self.text), line - self.first_line)))
        return replace(self, text=self.text[skipped:], first_line=line)


def read(text: str) -> Table:
    grid = _choose_separator(_HEADER_MARK.sub("", text) if text.startswith("#") else text)
    sample = [
        Row(row.line, [cell if cell.isascii() else cell_text(cell) for cell in row.cells])
        for row in islice(grid.rows(), SAMPLE_ROWS)
    ]
    layout = find_layout(sample, spaced=grid.separator == " ")
    body = sample[layout.start :]
    decimal = decimal_mark(
        {cell for row in body for cell in row.cells[:100]}, expect_comma=grid.separator == ";"
    )
    format = f"text separated by {_SEPARATORS[grid.separator]}"
    return layout.apply(read_body(format, grid.from_line(body[0].line), layout.width, decimal))


def read_body(format: str, grid: Grid, width: int, decimal: str | None) -> Table:
    """Parse a grid that holds nothing but rows of `width` cells."""
    import pandas as pd

    first = next(grid.rows())
    # With a comma as the separator too, the quoted decimal commas go through Table's own parsing.
    mark = "," if decimal == "," and grid.separator != "," else "."
    words = [j for j, cell in enumerate(first.cells) if math.isnan(parse_number(cell, mark))]
    # Before 3.1, pandas' default parser could be wrong in the last digit; now the option is gone.
    is_exact = tuple(map(int, pd.__version__.split(".")[:2])) >= (3, 1)

    def parse(n_cells: int) -> Any:
        return pd.read_csv(
            io.BytesIO(grid.text.encode()),
            sep=r"\s+" if grid.separator == " " else grid.separator,
            quotechar=grid.quote,
            escapechar=grid.escape,
            decimal=mark,
            header=None,
            names=range(n_cells),
            dtype=dict.fromkeys(words, object) or None,  # keeps TRUE from becoming True
            skipinitialspace=True,
            keep_default_na=False,
            na_values=[""],
            low_memory=False,
            **({} if is_exact else {"float_precision": "round_trip"}),
        )

    try:
        frame = parse(max(width, len(first.cells)))
    except pd.errors.ParserError:
        try:  # a longer row is fine if it only ends in separators
            frame = parse(_check_widths(grid, width))
        except pd.errors.ParserError as error:
            *_, last = grid.rows()
            raise InputError(
                f"line {last.line} opens a quote that never ends. Close it."
            ) from error

    empty = frame.isna().to_numpy()
    if (blank := empty.all(axis=1)).any():  # rows of bare separators
        frame, empty = frame[~blank], empty[~blank]
    if empty[:, width - 1].any() or not empty[:, width:].all():
        _check_widths(grid, width)
    columns = [column.to_numpy() for _, column in islice(frame.items(), width)]
    return Table.from_columns(format, columns, decimal=decimal, row_place=line_finder(grid.rows))


def _check_widths(grid: Grid, width: int) -> int:
    """Refuse a row with too few or too many cells. Returns the length of the longest."""
    longest = width
    for row in grid.rows():
        if len(row.cells) < width or row.width > width:
            raise InputError(
                f"line {row.line} has {count(len(row.cells), 'cell')}, but the table has "
                f"{count(width, 'column')} (see column {min(len(row.cells), width) + 1}). Mend or "
                "delete the line; a value that holds the separator needs quotes."
            )
        longest = max(longest, len(row.cells))
    return longest


def _choose_separator(text: str) -> Grid:
    """The separator that gives rows of one length, filled with numbers. Ties go to the first."""
    head = "".join(islice(lines(text), 2 * SAMPLE_ROWS))

    def merit(separator: str) -> tuple[bool, float]:
        try:
            rows = list(islice(Grid(head, separator).rows(), SAMPLE_ROWS))
        except InputError:  # a long line that this separator does not split
            rows = []
        rows = rows[len(rows) // 2 :][-15:]
        if not rows:
            return False, 0.0
        length = mode(len(row.cells) for row in reversed(rows))
        regular = [row for row in rows if len(row.cells) == length]
        cells = [cell for row in regular for cell in row.cells[:30] if cell] or [""]
        return length > 1, len(regular) * (sum(map(looks_numeric, cells)) / len(cells) + 0.01)

    present = [s for s in _SEPARATORS if s in head and s != " "]
    # Beside tabs, a space mostly lies within a name or a label.
    if _ALIGNED.search(head) if "\t" in present else " " in head:
        present.append(" ")
    return Grid(text, max(present, key=merit) if len(present) > 1 else [*present, ","][0])
