"""What a single cell holds: a number, a word, or nothing."""

import math
import re
import unicodedata
from collections.abc import Iterable

MISSING = frozenset({"", "?", "na", "n/a", "#n/a", "nan", "null", "<na>"})
TRUTH_VALUES = {"true": 1.0, "false": 0.0}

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


def cell_text(cell: object) -> str:
    """A cell of any type as trimmed text, with one spelling for each accent and whole number."""
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    if isinstance(cell, bytes):
        cell = cell.decode(errors="backslashreplace")
    return "" if cell is None else unicodedata.normalize("NFC", str(cell)).strip()


def is_missing(text: str) -> bool:
    return text.lower() in MISSING


def looks_numeric(text: str) -> bool:
    return _NUMERIC.fullmatch(text) is not None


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


def without_thousands(column: list[str], decimal: str) -> list[str]:
    """Take out thousands separators, if some cell shows that they can be nothing else."""
    grouped = set(filter(_GROUPED[decimal].fullmatch, column))
    if all(_NUMBER_WITH["," if decimal == "." else "."].fullmatch(text) for text in grouped):
        return column
    separator = re.compile(rf"[^-+\d{decimal}]")
    return [separator.sub("", text) if text in grouped else text for text in column]
