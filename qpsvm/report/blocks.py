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


class Table:
    """The first `text_columns` are aligned left. A column with nothing in it is dropped."""

    def __init__(
        self, caption: str, header: list[str], rows: list[list[str | Text]], text_columns: int = 1
    ) -> None:
        cells = [[cell if isinstance(cell, Text) else Text(cell) for cell in row] for row in rows]
        kept = [j for j in range(len(header)) if any(row[j].words for row in cells)]
        self.caption = caption
        self.header = [header[j] for j in kept]
        self.rows = [[row[j] for j in kept] for row in cells]
        self.text_columns = sum(j < text_columns for j in kept)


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
