"""How a text splits into rows and cells: its separator and its quotes."""

import csv
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from itertools import islice, pairwise
from statistics import mode

from qpsvm.base.errors import InputError
from qpsvm.data.cells import looks_numeric
from qpsvm.data.formats.lines import lines
from qpsvm.data.layout import SAMPLE_ROWS
from qpsvm.data.rows import Row, lower_rows

SEPARATORS = {"\t": "tabs", ";": "semicolons", ",": "commas", "|": "bars", " ": "spaces"}
_SPACED_NUMBERS = re.compile(r"\d +[-+.]?\d")
_CELLS_JUDGED = 30  # of each row, so that a wide file takes no longer
_MERIT_OF_WORDS = 0.01  # Rows of equal length count for something even without numbers.


@dataclass(frozen=True)
class Grid:
    """A text and how it splits into cells. With `quote=None`, quotes are ordinary characters."""

    text: str
    separator: str
    quote: str | None = '"'
    escape: str | None = None
    first_line: int = 1

    @property
    def dialect(self) -> dict:
        """The arguments that the csv module and pandas share."""
        return {
            "quotechar": self.quote or '"',
            "quoting": csv.QUOTE_NONE if self.quote is None else csv.QUOTE_MINIMAL,
            "escapechar": self.escape,
            "skipinitialspace": True,
        }

    def rows(self) -> Iterator[Row]:
        """The rows that are not blank. This is slow, so a regular file is parsed by pandas."""
        source = lines(self.text)
        if self.separator == " ":
            source = (line.replace("\t", " ").strip() + "\n" for line in source)
        reader = csv.reader(source, delimiter=self.separator, **self.dialect)
        line = self.first_line
        try:
            for record in reader:
                if any(cells := list(map(str.strip, record))):
                    yield Row(line, cells)
                line = self.first_line + reader.line_num
        except csv.Error as error:
            raise InputError(f"line {line} cannot be split ({error}). Check its quotes.") from error

    def from_line(self, line: int) -> "Grid":
        skipped = sum(map(len, islice(lines(self.text), line - self.first_line)))
        return replace(self, text=self.text[skipped:], first_line=line)


def find_grid(text: str, separator: str | None = None) -> Grid:
    """Choose the separator, unless it is given, and the quote."""
    head = "".join(islice(lines(text), 2 * SAMPLE_ROWS))
    quote = max("\"'", key=lambda quote: _count_quoted_cells(head, quote))
    separator = separator or _choose_separator(head, quote)
    return Grid(text, separator, None if _has_stray_quote(text, separator, quote) else quote)


def _count_quoted_cells(head: str, quote: str) -> int:
    return len(re.findall(rf"(?<![^\s,;|]){quote}[^{quote}\n]*{quote}(?![^\s,;|])", head))


def _has_stray_quote(text: str, separator: str, quote: str) -> bool:
    """Whether a quote that is left open would swallow whole rows.

    A true cell of several lines spreads one row's separators over them. After a stray quote, the
    line and the next each have a full set.
    """
    if quote not in text or separator == " ":
        return False
    usual = mode(line.count(separator) for line in islice(lines(text), SAMPLE_ROWS))
    left_open = re.compile(rf"(?:^|{re.escape(separator)}) *{quote}[^{quote}]*$")
    return usual > 0 and any(
        line.count(quote) % 2 == 1
        and line.count(separator) == following.count(separator) == usual
        and left_open.search(line)
        for line, following in pairwise(lines(text))
    )


def _choose_separator(head: str, quote: str) -> str:
    """The separator that gives rows of one length, filled with numbers. Ties go to the first."""
    if _is_aligned_with_tabs(head):
        return " "
    marks = [separator for separator in SEPARATORS if separator in head and separator != " "]

    def merit(separator: str) -> tuple[bool, float]:
        # Without quotes as well, since a stray one would hide the rows after it.
        grids = [Grid(head, separator, quote), Grid(head, separator, None)]
        return max(_merit(grid, marks) for grid in grids[: 2 if quote in head else 1])

    # Beside tabs, a space mostly lies within a name or a label.
    has_spaces = _SPACED_NUMBERS.search(head) if "\t" in marks else " " in head
    candidates = [*marks, " "] if has_spaces else marks or [","]
    return max(candidates, key=merit) if len(candidates) > 1 else candidates[0]


def _is_aligned_with_tabs(head: str) -> bool:
    """Whether a run of tabs is padding, and not a row's empty cells."""
    if "\t\t" not in head:
        return False
    rows = [line.strip("\n") for line in lines(head) if "\t" in line][1:]  # A header may differ.
    return len({row.count("\t") for row in rows}) > 1 == len({len(row.split()) for row in rows})


def _merit(grid: Grid, marks: list[str]) -> tuple[bool, float]:
    """Whether the rows split at all, and how much their cells look like a table's."""
    try:
        rows = lower_rows(list(islice(grid.rows(), SAMPLE_ROWS)))
    except InputError:  # a long line that this separator does not split
        rows = []
    if not rows:
        return False, 0.0
    length = mode(len(row.cells) for row in reversed(rows))
    regular = [row for row in rows if len(row.cells) == length]
    cells = [cell for row in regular for cell in row.cells[:_CELLS_JUDGED] if cell] or [""]
    words = [cell for cell in cells if not looks_numeric(cell)]
    score = len(cells) - len(words)
    if grid.separator == " ":  # Splitting "red,size 2" at its space finds a number, wrongly.
        score -= sum(any(mark in word for mark in marks) for word in words)
    return length > 1, len(regular) * (score / len(cells) + _MERIT_OF_WORDS)
