"""Where the table lies in a grid of cells: title, header, row names and empty columns."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import islice, pairwise
from statistics import mode
from typing import NamedTuple

from qpsvm.base.errors import InputError, argument
from qpsvm.data.cells import cell_text, is_missing, is_word, looks_numeric, parse_number
from qpsvm.data.table import ROW_NAMES, Table
from qpsvm.data.wording import listing, quote

SAMPLE_ROWS = 100  # The layout is judged from this many rows that are not blank.
_NO_NAME = re.compile(r"|Unnamed: \d+(\.\d+)*|\.\.\.\d+")  # as pandas and readr fill the gap
_INDEX_NAME = re.compile(r"rownames|row\.names|level_\d+|__index_level_\d+__")


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def width(self) -> int:
        """The number of cells up to the last that is filled."""
        width = len(self.cells)
        while width and not self.cells[width - 1]:
            width -= 1
        return width

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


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


def lower_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """A few rows from the end of the sample. If anything is data, these are."""
    return rows[len(rows) // 2 :][-15:]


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
        start = _count_rows_above_data(rows, width, used)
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


def _count_rows_above_data(rows: Sequence[Row], width: int, used: list[int]) -> int:
    """The number of title and header rows."""
    numeric = {j for j in used if _holds_numbers([row.at(j) for row in lower_rows(rows)])}
    start = 0
    while start < len(rows) and (
        _is_title(rows[start], rows[start + 1 :], width, used, numeric)
        or _is_header(rows[start], rows[start + 1 :], numeric)
    ):
        start += 1
    if not numeric and start < len(rows) and _is_header_of_words(rows[start], rows[start + 1 :]):
        start += 1
    return start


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
    if not header and len(first.cells) > 2 and _counts_columns(first.cells):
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


def _holds_numbers(texts: Sequence[str]) -> bool:
    filled = [text for text in texts if not is_missing(text)]
    return 2 * sum(map(looks_numeric, filled)) >= max(len(filled), 1)


def _is_header_of_words(row: Row, below: Sequence[Row]) -> bool:
    """In a table of words alone, a row of data has values that come again below it."""
    filled = [j for j, cell in enumerate(row.cells) if cell]
    repeated = [j for j in filled if any(other.at(j) == row.cells[j] for other in below)]
    return 2 * len(repeated) < len(filled)


def _could_name_a_row(text: str) -> bool:
    return text.isdecimal() or not looks_numeric(text)


def _has_gaps_only(row: Row, below: Sequence[Row], used: list[int], numeric: set[int]) -> bool:
    """Whether a row is like those below it, but for empty cells."""
    if len(row.cells) <= used[-1] or any(is_word(row.cells[j]) for j in numeric):
        return False
    filled = [j for j in used if row.cells[j]]
    if 2 * len(filled) > len(used) and numeric.intersection(filled):
        return True
    categories = [j for j in filled if j not in numeric]
    return any(row.cells[j] == other.at(j) for j in categories for other in below)


def _is_title(
    row: Row, below: Sequence[Row], width: int, used: list[int], numeric: set[int]
) -> bool:
    """A row of text that does not span the table. A damaged row of data must not pass for one."""
    if row.width <= width and _has_gaps_only(row, below, used, numeric):
        return False
    filled = [cell for cell in row.cells if cell]
    numbers = sum(map(looks_numeric, filled))
    if numbers == 0:
        return len(filled) < len(used) and is_word(filled[0]) and len(filled) * 2 <= len(used)
    if row.width > width:
        return (
            2 * numbers < len(filled) and sum(map(is_word, filled)) > len(used) - len(numeric) + 1
        )
    is_detail = len(filled) < len(used) and (used[0] in numeric or 2 * len(filled) <= len(used))
    return is_word(filled[0]) and numbers <= 1 and is_detail  # such as "Rows:, 12"


def _is_header(row: Row, below: Sequence[Row], numeric: set[int]) -> bool:
    def others(column: int) -> list[str]:
        return [other.at(column) for other in below]

    filled = [j for j, cell in enumerate(row.cells) if not is_missing(cell)]
    words = [j for j in filled if is_word(row.cells[j])]
    new_words = [j for j in words if row.cells[j] not in others(j)]
    if numeric.intersection(words) and (2 * len(new_words) > len(filled) or words == filled):
        return True

    # Numbers can be names too: 0, 1, 2 from pandas, or years or wavelengths beside "class".
    numbers = [row.cells[j] for j in filled if j not in words]
    if not below or not numbers or words != new_words:
        return False
    indexed = not row.cells[0] and len({*filter(str.isdecimal, others(0))}) == len(below)
    if (indexed or numeric.intersection(words)) and _counts_columns(numbers, starts=(0,)):
        return True
    if len(numbers) < 2:
        return False
    if words:
        values = [parse_number(text) for text in numbers]
        steps = {b - a for a, b in pairwise(values)}
        monotonic = min(steps) > 0 or max(steps) < 0
        # A few measurements often rise by chance, but seldom in equal steps, or eight in a row.
        even = len(steps) == 1 and (len(values) > 2 or steps == {1})
        ordered = monotonic and (even or len(values) >= 8)
        at_ends = set(words) <= {filled[0], filled[-1]}
        return ordered and at_ends and any(_holds_classes(others(j)) for j in words)
    if not _counts_columns(numbers) or _counts_columns(below[0].cells, starts=None):
        return False
    # Six measurements hardly ever count 1, 2, 3, ... by chance. Fewer need more evidence.
    return len(numbers) >= 6 or any(_is_foreign(row.cells[j], others(j)) for j in filled)


def _counts_columns(texts: Sequence[str], starts: tuple[int, ...] | None = (0, 1)) -> bool:
    if not all(text.isdecimal() for text in texts):
        return False
    numbers = [float(text) for text in texts]  # int() refuses thousands of digits
    return (starts is None or numbers[0] in starts) and all(
        b == a + 1 for a, b in pairwise(numbers)
    )


def _holds_classes(texts: Sequence[str]) -> bool:
    distinct = len(set(texts))
    return 2 * distinct <= len(texts) and (distinct > 1 or len(texts) >= 20)


def _is_foreign(whole_number: str, column: Sequence[str]) -> bool:
    """Is the number out of place: above two repeated classes, or above nothing but fractions?"""
    if len(set(column)) <= 2 and _holds_classes(column):
        return int(whole_number) not in {parse_number(text.replace(",", ".")) for text in column}
    return len(column) >= 20 and not any(
        parse_number(text.replace(",", ".")).is_integer() for text in column
    )
