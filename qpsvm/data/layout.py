"""Where the table lies in a grid of cells: title, header, row names and empty columns."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import mode
from typing import NamedTuple

from qpsvm.base.errors import InputError
from qpsvm.data.cells import cell_text, is_missing, is_word, looks_numeric, parse_number
from qpsvm.data.table import Table
from qpsvm.data.wording import listing, quote

SAMPLE_ROWS = 100  # the layout is judged from this many rows that are not blank
_ROW_NAME_HEADINGS = ("", "Unnamed: 0", "rownames", "row.names")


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
    start: int  # how many rows of the sample come before the data
    width: int
    names: tuple[str, ...] | None
    notes: list[str]

    def apply(self, table: Table) -> Table:
        """Name the table's columns, and set aside those that are empty or hold row names."""
        table.names = self.names
        table.notes += self.notes
        for index in range(self.width):
            unnamed = not (self.names and self.names[index])
            if unnamed and not any(map(cell_text, table.column(index))):
                table.set_aside[index] = "is empty"
        first = int(table.data_columns()[0])
        if self.names and self.names[first] in _ROW_NAME_HEADINGS:
            texts = map(cell_text, table.column(first)[:SAMPLE_ROWS])
            if all(map(_could_name_a_row, texts)):
                table.set_aside[first] = "holds row names"
        return table


def find_layout(rows: Sequence[Row], *, unit: str = "line", spaced: bool = False) -> Layout:
    """Judge the first rows of a grid. `spaced` says that a title falls apart into words."""
    if not rows:
        raise InputError("there is no data. Save or export the file again.")
    lower = rows[len(rows) // 2 :][-15:]  # surely data, if anything is
    width = max(mode(row.width for row in reversed(lower)), 1)
    used = [j for j in range(width) if any(row.at(j) for row in lower)]
    numeric = {j for j in used if 2 * sum(looks_numeric(r.at(j)) for r in lower) >= len(lower)}

    start = 0
    while start < len(rows) and (
        _is_title(rows[start], width, used, numeric)
        or _is_header(rows[start], rows[start + 1 :], numeric)
    ):
        start += 1
    if not numeric:
        start = min(1, len(rows))  # let the first cell below the header be the one refused
    if start == len(rows):
        raise InputError(
            f"there are no rows of numbers below {unit} {rows[-1].line}. Add the data."
        )

    def names_in(row: Row) -> list[str] | None:
        if len(row.cells) == width - 1 > 1:  # R's write.table gives row names no heading
            row_names = [other.at(0) for other in rows[start:]]
            if len(set(row_names)) == len(row_names) and all(map(_could_name_a_row, row_names)):
                return ["", *row.cells]
        if spaced and len(row.cells) != width:
            return None
        filled = sum(map(bool, row.cells))
        enough = 2 * filled > len(used) or (filled == 1 and row.width == width == 2)
        return row.cells if len(row.cells) >= width and enough else None

    above, notes = list(rows[:start]), []
    names = names_in(above[-1]) if above else None
    header = above.pop() if names else None
    if above and not above[-1].at(0).startswith("#") and (rival := names_in(above[-1])):
        below = header or rows[start]
        if above[-1].line + 1 == below.line and len({*rival} - {""}) >= len({*(names or ())}):
            raise InputError(
                f"{unit}s {above[-1].line} and {below.line} both look like column names. "
                "Keep one, and delete the other (a row of units, say)."
            )
    if above:
        lines = listing([row.line for row in above])
        text = quote(" ".join(filter(None, above[0].cells)))
        notes.append(f"Left out as a title: {unit} {lines} ({text}).")
    if header and not all(is_word(name) for name in header.cells if name):
        notes.append(f"Read as column names, though not all are words: {unit} {header.line}.")
    if not header and len(rows[start].cells) > 2 and _counts_columns(rows[start].cells):
        notes.append(f"Read as data: {unit} {rows[start].line}. Delete it if it numbers columns.")
    if header and names:
        width = max(width, Row(header.line, names).width)
    return Layout(start, width, tuple(names[:width]) if names else None, notes)


def _could_name_a_row(text: str) -> bool:
    return text.isdecimal() or not looks_numeric(text)


def _is_title(row: Row, width: int, used: list[int], numeric: set[int]) -> bool:
    """A row of text that does not span the table. A damaged row of data must not pass for one."""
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
        # A few measurements often rise by chance, but seldom in equal steps.
        even = len(steps) == 1 and (len(values) > 2 or steps == {1})
        ordered = monotonic and (even or len(values) >= 8)
        at_ends = set(words) <= {filled[0], filled[-1]}
        return ordered and at_ends and any(_holds_classes(others(j)) for j in words)
    if not _counts_columns(numbers) or _counts_columns(below[0].cells, starts=None):
        return False
    return len(numbers) >= 6 or any(_is_foreign(row.cells[j], others(j)) for j in filled)


def _counts_columns(texts: Sequence[str], starts: tuple[int, ...] | None = (0, 1)) -> bool:
    if not all(text.isdecimal() for text in texts):
        return False
    numbers = [int(text) for text in texts]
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
