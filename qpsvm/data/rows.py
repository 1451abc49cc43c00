"""Whether a row at the top of a grid is a title, a header or data."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

from qpsvm.data.cells import is_missing, is_word, looks_numeric, parse_number

_SURELY_DATA = 15  # rows, from the end of the sample
_LONG_COLUMN = 20  # rows; what holds for so many is no accident
# Measurements hardly ever count 1, 2, 3, ... across six columns, or rise across eight.
_LONG_COUNT, _LONG_RISE = 6, 8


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


def lower_rows(rows: Sequence[Row]) -> Sequence[Row]:
    """A few rows from the end of the sample. If anything is data, these are."""
    return rows[len(rows) // 2 :][-_SURELY_DATA:]


def count_rows_above_data(rows: Sequence[Row], width: int, used: list[int]) -> int:
    """The number of title and header rows. `used` lists the columns that hold data."""
    numeric = {j for j in used if _holds_numbers(_column(lower_rows(rows), j))}
    for start, row in enumerate(rows):
        below = rows[start + 1 :]
        if _is_title(row, below, width, used, numeric) or _is_header(row, below, numeric):
            continue
        return start + 1 if not numeric and _is_header_of_words(row, below) else start
    return len(rows)


def counts_columns(texts: Sequence[str], starts: tuple[int, ...] | None = (0, 1)) -> bool:
    """Whether the cells are consecutive whole numbers, from one of `starts` or (None) from any."""
    if not all(text.isdecimal() for text in texts):
        return False
    numbers = [float(text) for text in texts]  # int() refuses thousands of digits.
    starts_well = starts is None or numbers[0] in starts
    return starts_well and all(b == a + 1 for a, b in pairwise(numbers))


def _column(rows: Sequence[Row], column: int) -> list[str]:
    return [row.at(column) for row in rows]


def _comes_again(row: Row, column: int, below: Sequence[Row]) -> bool:
    return any(other.at(column) == row.cells[column] for other in below)


def _holds_numbers(texts: Sequence[str]) -> bool:
    filled = [text for text in texts if not is_missing(text)]
    return 2 * sum(map(looks_numeric, filled)) >= max(len(filled), 1)


def _holds_classes(texts: Sequence[str]) -> bool:
    distinct = len(set(texts))
    return 2 * distinct <= len(texts) and (distinct > 1 or len(texts) >= _LONG_COLUMN)


def _is_title(
    row: Row, below: Sequence[Row], width: int, used: list[int], numeric: set[int]
) -> bool:
    """A row of text that does not span the table. A damaged row of data must not pass for one."""
    filled = [cell for cell in row.cells if cell]
    n_numbers = sum(map(looks_numeric, filled))
    if row.width <= width and _is_data_with_gaps(row, below, used, numeric):
        return False
    is_short = 2 * len(filled) <= len(used)
    if n_numbers == 0:
        return is_short and is_word(filled[0])
    if row.width > width:  # a sentence, split at its commas or spaces
        n_word_columns = len(used) - len(numeric)
        return 2 * n_numbers < len(filled) and sum(map(is_word, filled)) > n_word_columns + 1
    is_detail = len(filled) < len(used) and (used[0] in numeric or is_short)  # "Rows:, 12"
    return is_detail and is_word(filled[0]) and n_numbers == 1


def _is_data_with_gaps(row: Row, below: Sequence[Row], used: list[int], numeric: set[int]) -> bool:
    if len(row.cells) <= max(used, default=0):
        return False
    # A column of numbers may have a regular word among them, such as "3+".
    if any(is_word(row.cells[j]) and not _comes_again(row, j, below) for j in numeric):
        return False
    filled = [j for j in used if row.cells[j]]
    if 2 * len(filled) > len(used) and numeric.intersection(filled):
        return True
    return any(_comes_again(row, j, below) for j in filled if j not in numeric)


def _is_header(row: Row, below: Sequence[Row], numeric: set[int]) -> bool:
    """A header has words above columns of numbers, or has numbers that are clearly names."""
    filled = [j for j, cell in enumerate(row.cells) if not is_missing(cell)]
    words = [j for j in filled if is_word(row.cells[j])]
    new_words = [j for j in words if not _comes_again(row, j, below)]
    word_above_numbers = bool(numeric.intersection(words))
    if word_above_numbers and (2 * len(new_words) > len(filled) or words == filled):
        return True

    numbers = [row.cells[j] for j in filled if looks_numeric(row.cells[j])]
    if not below or not numbers or words != new_words:
        return False
    # pandas names its columns 0, 1, 2, ..., and leaves the cell above its index empty.
    has_index = not row.cells[0] and len({*filter(str.isdecimal, _column(below, 0))}) == len(below)
    if (has_index or word_above_numbers) and counts_columns(numbers, starts=(0,)):
        return True
    if len(numbers) < 2:
        return False
    if words:  # years or wavelengths, with the name of the classes at one end
        at_ends = set(words) <= {filled[0], filled[-1]}
        names_classes = any(_holds_classes(_column(below, j)) for j in words)
        return at_ends and names_classes and _is_a_scale(numbers)
    if not counts_columns(numbers) or counts_columns(below[0].cells, starts=None):
        return False
    if len(numbers) >= _LONG_COUNT:
        return True
    return any(_is_foreign(row.cells[j], _column(below, j)) for j in filled)


def _is_a_scale(numbers: Sequence[str]) -> bool:
    """A few measurements often rise or fall by chance, but seldom in equal steps."""
    steps = {b - a for a, b in pairwise(map(parse_number, numbers))}
    is_monotonic = min(steps) > 0 or max(steps) < 0
    is_even = len(steps) == 1 and (len(numbers) > 2 or steps == {1})
    return is_monotonic and (is_even or len(numbers) >= _LONG_RISE)


def _is_foreign(whole_number: str, column: Sequence[str]) -> bool:
    """Whether it is out of place: above two repeated classes, or above nothing but fractions."""
    values = [parse_number(text.replace(",", ".")) for text in column]
    if len(set(column)) <= 2 and _holds_classes(column):
        return float(whole_number) not in values
    return len(column) >= _LONG_COLUMN and not any(value.is_integer() for value in values)


def _is_header_of_words(row: Row, below: Sequence[Row]) -> bool:
    """In a table of words alone, a row of data has values that come again below it."""
    filled = [j for j, cell in enumerate(row.cells) if cell]
    return 2 * sum(_comes_again(row, j, below) for j in filled) < len(filled)
