"""The parts of a report, as plain text. Each renderer escapes them for its own medium."""

import math
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import pandas as pd

Tone: TypeAlias = Literal["", "good", "odd", "bad"]


@dataclass(frozen=True)
class Text:
    """A paragraph, or a table's cell."""

    words: str
    tone: Tone = ""


@dataclass(frozen=True)
class Table:
    caption: str
    header: list[str]
    rows: list[list[str | Text]]
    text_columns: int = 1  # so many are aligned left, and the others right

    @property
    def cells(self) -> list[list[Text]]:
        return [[c if isinstance(c, Text) else Text(c) for c in row] for row in self.rows]


@dataclass(frozen=True)
class Figure:
    name: str
    caption: str
    svg: bytes


Block: TypeAlias = Text | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


def number(value: Any, form: str) -> str:
    """Nothing for a missing value."""
    return "" if pd.isna(value) else format(value, form)


def duration(seconds: float) -> str:
    if math.isnan(seconds):
        return ""
    if seconds < 0.9995:
        return f"{1000 * seconds:.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f} ms"
    return f"{seconds:,.{2 if seconds < 10 else 1}f} s"
