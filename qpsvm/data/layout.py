"""Where the table lies in a grid of cells: title, header, row names and empty columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice
from statistics import mode

from qpsvm.base.errors import InputError, argument
from qpsvm.data.cells import cell_text, is_word, looks_numeric
from qpsvm.data.rows import Row, count_rows_above_data, counts_columns, lower_rows
from qpsvm.data.table import ROW_NAMES, Table
from qpsvm.data.wording import listing, quote

SAMPLE_ROWS = 100  # The layout is judged from this many rows that are not blank.
_NO_NAME = re.compile(r"|Unnamed: \d+(\.\d+)*|\.\.\.\d+")  # as pandas and readr fill the gap
_INDEX_NAME = re.compile(r"rownames|row\.names|level_\d+|__index_level_\d+__")


@dataclass(frozen=True)
class Layout:
    first_line: int  # of the data
    width: int
    names: tuple[str, ...] | None
    notes: list[str]

    def apply(self, table: Table) -> Table:
        """Name the table's columns, and set aside those that are empty or hold a saved index."""
        table.names = self.names
        table.notes += self.notes
        names = self.names or ("",) * self.width
        unnamed = [j for j, name in enumerate(names) if _NO_NAME.fullmatch(name)]
        for j in unnamed:
            if not any(map(cell_text, table.column(j))):
                table.set_aside[j] = "is empty"
        if len(unnamed) < self.width:
            # An index comes first, with one column for each of its levels.
            for j in table.data_columns().tolist():
                if j not in unnamed and not _INDEX_NAME.fullmatch(names[j]):
                    break
                table.set_aside[j] = ROW_NAMES
        return table


def first_rows(rows: Iterable[Row], header: int | None) -> list[Row]:
    """The rows to judge the layout from: any above a header that is given, and a sample."""
    return list(islice(rows, SAMPLE_ROWS + (header or 0)))


def find_layout(
    rows: Sequence[Row], header: int | None = None, *, unit: str = "line", spaced: bool = False
) -> Layout:
    """Judge the first rows of a grid.

    `header` is the line of the column names, True for the first row, 0 or False if there is none,
    or None to guess. `spaced` says that a title falls apart into words.
    """
    if not rows:
        raise InputError("there is no data. Save or export the file again.")
    lower = lower_rows(rows)
    width = max(mode(row.width for row in reversed(lower)), 1)
    if header is None:
        used = [j for j in range(width) if any(row.at(j) for row in lower)]
        start = count_rows_above_data(rows, width, used)
    else:
        start = _count_rows_through(rows, header, unit)
    if start == len(rows):
        raise InputError(f"there are no rows of data below {unit} {rows[-1].line}. Add the data.")

    above, body = rows[:start], rows[start:]
    if header is None:
        named = _guess_header(above, body, width, len(used), unit, spaced)
    else:
        named = above[-1] if header else None
    notes = _doubts(named, body[0], unit) if header is None else []
    names = None
    if named is not None:
        names = _with_row_names(named, body, width)
        width = max(width, Row(named.line, names).width)
        names = [*names, *[""] * width][:width]
    titles = [row for row in above if row is not named]
    if titles:
        lines = listing([row.line for row in titles])
        text = quote(" ".join(filter(None, titles[0].cells)))
        notes.insert(0, f"Left out as a title: {unit} {lines} ({text}).")
    return Layout(body[0].line, width, None if names is None else tuple(names), notes)


def _count_rows_through(rows: Sequence[Row], header: int, unit: str) -> int:
    if isinstance(header, bool) or header == 0:
        return int(header)
    lines = [row.line for row in rows]
    if header not in lines:
        raise InputError(f"{unit} {header} is empty. Give `header` the {unit} of the names.")
    return lines.index(header) + 1


def _guess_header(
    above: Sequence[Row], body: Sequence[Row], width: int, n_used: int, unit: str, spaced: bool
) -> Row | None:
    """The last of the rows above the data that names most of the columns."""

    def names_in(row: Row) -> set[str]:
        names = _with_row_names(row, body, width)
        if len(names) < width or (spaced and len(names) != width):
            return set()
        filled = sum(map(bool, names))
        # The levels of a saved index have no names, but then every column after them has one.
        after_index = all(names[width - filled : width])
        return {*names} - {""} if 2 * filled > n_used or after_index else set()

    # A comment may split into the right number of words by chance, so only the nearest counts.
    eligible = [row for row in above if row is above[-1] or not row.at(0).startswith("#")]
    candidates = [row for row in eligible if names_in(row)]
    if len(candidates) > 1:
        rival, header = candidates[-2:]
        if rival.line + 1 == header.line and len(names_in(rival)) >= len(names_in(header)):
            raise InputError(
                f"{unit}s {rival.line} and {header.line} both look like column names. Delete one "
                f"(a row of units, say), or give {argument('header', header.line)}."
            )
    return candidates[-1] if candidates else None


def _doubts(header: Row | None, first: Row, unit: str) -> list[str]:
    """A note if the header that was guessed may be data, or the first row of data a header."""
    if header and not all(is_word(name) for name in header.cells if name):
        doubt = f"Read as column names, though not all are words: {unit} {header.line}."
        return [f"{doubt} If it is data, give {argument('header', False)}."]
    if not header and len(first.cells) > 2 and counts_columns(first.cells):
        doubt = f"Read as data: {unit} {first.line}."
        return [f"{doubt} If it numbers columns, give {argument('header', first.line)}."]
    return []


def _with_row_names(header: Row, body: Sequence[Row], width: int) -> list[str]:
    """The header's cells. R's write.table gives row names no heading, so one is added."""
    if len(header.cells) == width - 1 > 1:
        row_names = [row.at(0) for row in body]
        if len(set(row_names)) == len(row_names) and all(map(_could_name_a_row, row_names)):
            return ["", *header.cells]
    return header.cells


def _could_name_a_row(text: str) -> bool:
    return text.isdecimal() or not looks_numeric(text)
