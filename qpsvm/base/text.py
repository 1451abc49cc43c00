"""Text for others to read: strict JSON, and users' text that stays text."""

import html
import json
import math
import os
import re
from collections.abc import Mapping
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")


def csv_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. Anything else passes as it is."""
    is_formula = isinstance(value, str) and _FORMULA.match(value)
    return f"'{value}" if is_formula and not _SIGNED_NUMBER.fullmatch(value) else value


def printable(text: str) -> str:
    """Spell out the control characters that a terminal would obey."""
    return _CONTROL.sub(lambda match: ascii(match[0])[1:-1], text)


def html_block(text: str) -> str:
    """A report for a notebook: its columns stay aligned, and its first line stands out."""
    first, newline, rest = html.escape(text).partition("\n")
    return f'<pre style="white-space: pre-wrap"><b>{first}</b>{newline}{rest}</pre>'


def strict_json(document: Any, indent: int | None = 2) -> str:
    """JSON has no NaN or infinity: NaN becomes null, and infinity the text "inf" or "-inf"."""
    return json.dumps(_plain(document), allow_nan=False, indent=indent)


def _plain(value: Any) -> Any:
    if hasattr(value, "tolist"):  # NumPy's arrays and scalars
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(item) for item in value]
    if isinstance(value, float) and not math.isfinite(value):
        return None if math.isnan(value) else str(value)
    return os.fspath(value) if isinstance(value, os.PathLike) else value
