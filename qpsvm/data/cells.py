"""What a single cell holds: a number, a word, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from qpsvm.base.arrays import Indices, Mask

MISSING_SPELLINGS = ("", "?", "NA", "N/A", "n/a", "#N/A", "NaN", "nan", "NULL", "null", "<NA>")
SPREADSHEET_ERRORS = frozenset({"#DIV/0!", "#VALUE!", "#REF!", "#NAME?", "#NUM!", "#NULL!"})
TRUTH_VALUES = {"true": 1.0, "false": 0.0}

_MISSING = frozenset(text.lower() for text in (*MISSING_SPELLINGS, *SPREADSHEET_ERRORS))
_NUMBER = r"[-+\u2212]?(?:\d+(?:{0}\d*)?|{0}\d+)(?:[eE][-+\u2212]?\d+)?"
_NUMBER_WITH = {".": re.compile(_NUMBER.format(r"\.")), ",": re.compile(_NUMBER.format(","))}
_MAYBE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
# By decimal mark: 1,234.5 and 1.234,5, or either with spaces between the thousands
_GROUPED = {
    mark: re.compile(rf"[-+]?[1-9]\d{{0,2}}(?:[{other}\xa0\u202f]\d{{3}})+(?:[{mark}]\d+)?")
    for mark, other in (".,", ",.")
}
# Anything meant as a quantity, even where it is refused later: 1,234.5  (3)  $4  5%  inf
_NUMERIC = re.compile(
    r"[-+\u2212($€£]*[.,]?\d(?:[\d.,\xa0\u202f]*\d)?\.?(?:e[-+]?\d+)?[-)%]?|[-+]?inf(?:inity)?"
    r"|true|false",
    re.IGNORECASE,
)
# 2024-01-31, 31.01.2024, 1/31/24, 31-Jan-24 or Jan 31, 2024, with or without a time; or a time
_TIME = r"\d{1,2}:\d\d(?::\d\d(?:\.\d+)?)? ?(?:[AP]M|Z|UTC|[-+]\d\d:?\d\d)?"
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
_DAY = (
    rf"\d{{1,4}}[-/.]\d\d?[-/.](?:\d\d?|\d{{4}})|(?:\d\d?[- ]{_MONTH}|{_MONTH} \d\d?,)[- ]\d{{2,4}}"
)
_DATE = re.compile(rf"(?:{_DAY})(?:[ T]{_TIME})?|{_TIME}", re.IGNORECASE)


def cell_text(cell: object) -> str:
    """A cell of any type as trimmed text, with one spelling for each accent and whole number."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()


class Distinct(NamedTuple):
    """A column as its distinct cells, so that each is examined only once."""

    cells: list[Any]  # as they were stored
    texts: list[str]
    codes: Indices  # for each row, the position of its cell in the two lists

    @classmethod
    def of(cls, column: NDArray[Any]) -> Self:
        if column.dtype.kind in "iuf":
            numbers, codes = np.unique(column, return_inverse=True)
            cells = numbers.tolist()
        else:
            stored = column.tolist() if column.dtype.kind in "USbO" else column.astype(str).tolist()
            try:
                cells = list(dict.fromkeys(stored))
            except TypeError:  # lists or dictionaries, from a nested Parquet column
                stored = list(map(cell_text, stored))
                cells = list(dict.fromkeys(stored))
            position = {cell: index for index, cell in enumerate(cells)}
            codes = np.fromiter(map(position.get, stored), np.intp, len(stored))
        return cls(cells, list(map(cell_text, cells)), codes)

    def rows_where(self, holds: Iterable[bool]) -> Mask:
        """From one truth value for each distinct cell to one for each row."""
        return np.fromiter(holds, bool, len(self.cells))[self.codes]


def is_missing(text: str) -> bool:
    return text.lower() in _MISSING


def looks_numeric(text: str) -> bool:
    return _NUMERIC.fullmatch(text) is not None


def looks_like_date(text: str) -> bool:
    return _DATE.fullmatch(text) is not None


def is_word(text: str) -> bool:
    return not is_missing(text) and not looks_numeric(text)


def parse_number(text: str, decimal: str = ".") -> float:
    """The nearest float64, or NaN if the text is not a plain number."""
    if not _NUMBER_WITH[decimal].fullmatch(text):
        return math.nan
    return float(text.replace(",", ".").replace("\u2212", "-"))


def decimal_mark(texts: Iterable[str], *, expect_comma: bool = False) -> str | None:
    """The mark that most fractions use, or None if the cells do not tell.

    1,234 may be a thousand and more, so it tells nothing unless commas are expected.
    """
    votes = {".": 0, ",": 0}
    for text in texts:
        mark = "," if "," in text else "." if "." in text else None
        if mark and _NUMBER_WITH[mark].fullmatch(text):
            votes[mark] += expect_comma or not _MAYBE_THOUSANDS.fullmatch(text)
        elif mark:
            for candidate, pattern in _GROUPED.items():
                votes[candidate] += pattern.fullmatch(text) is not None
    return max(votes, key=votes.__getitem__) if any(votes.values()) else None


def without_thousands(column: list[str], decimal: str, is_certain: bool) -> list[str]:
    """Take out thousands separators, if the mark is certain or some cell shows what they are."""
    grouped = set(filter(_GROUPED[decimal].fullmatch, column))
    with_other_mark = _NUMBER_WITH["," if decimal == "." else "."]
    if not grouped or (not is_certain and all(map(with_other_mark.fullmatch, grouped))):
        return column
    separator = re.compile(rf"[^-+\d{decimal}]")
    return [separator.sub("", text) if text in grouped else text for text in column]
