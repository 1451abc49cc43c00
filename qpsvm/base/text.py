"""Text for others to read: strict JSON, and users' text that stays text."""

import html
import json
import math
import os
import re
from collections.abc import Iterable, Mapping
from typing import Any

_FORMULA = re.compile(r"\s*[=+\-@].|[\t\r]", re.DOTALL)
_SIGNED_NUMBER = re.compile(r"[-+](\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff]")
# An underscore inside a word is not emphasis.
_MARKDOWN = re.compile(r"[\\`*\[\]|~#$]|(?<![^\W_])_|_(?![^\W_])")
_LATEX = str.maketrans(
    {sign: "\\" + sign for sign in "&%$#_{}"}
    # After a line break or a rule, LaTeX would read these two as the start of an argument.
    | {"[": "{[}", "*": "{*}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}"}
    | {"×": r"$\times$", "α": r"$\alpha$"}
)


def csv_cell(value: Any) -> Any:
    """Put an apostrophe before text that a spreadsheet would run. Anything else passes as it is."""
    is_formula = isinstance(value, str) and _FORMULA.match(value)
    return f"'{value}" if is_formula and not _SIGNED_NUMBER.fullmatch(value) else value


def from_csv_cell(value: Any) -> Any:
    """Take off the apostrophe that `csv_cell` put on."""
    if isinstance(value, str) and value.startswith("'") and csv_cell(value[1:]) == value:
        return value[1:]
    return value


def markdown_text(text: str) -> str:
    """One line of Markdown that shows this text as it is."""
    return html.escape(_MARKDOWN.sub(r"\\\g<0>", _one_line(text)), quote=False)


def latex_text(text: str) -> str:
    """One line of LaTeX that shows this text as it is."""
    return _one_line(text).translate(_LATEX)


def _one_line(text: str) -> str:
    return printable(" ".join(text.split()))


def listed(names: Iterable[str]) -> str:
    """Join names as in "a, b and c"."""
    *others, last = list(names) or [""]
    return f"{', '.join(others)} and {last}" if others else last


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
