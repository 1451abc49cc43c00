"""The parts of a report, as plain text. Each renderer escapes them for its own medium."""

import math
from dataclasses import dataclass
from typing import Any, TypeAlias

import pandas as pd

from qpsvm.base.tables import Table, Text


@dataclass(frozen=True)
class Picture:
    """One panel. It has the width of a paper's column, and so of a phone."""

    name: str
    svg: bytes
    pdf: bytes


@dataclass(frozen=True)
class Figure:
    caption: str
    pictures: list[Picture]


Block: TypeAlias = Text | Table | Figure


@dataclass(frozen=True)
class Section:
    title: str
    blocks: list[Block]


def number(value: Any, form: str) -> str:
    """Nothing for a missing value."""
    return "" if pd.isna(value) else format(value, form)


def tolerance(value: float) -> str:
    """As in 1e-3 or 2.5e-8."""
    digits, exponent = f"{value:.3e}".split("e")
    return f"{float(digits):g}e{int(exponent)}"


def factor(value: float) -> str:
    return f"{value:,.{1 if value < 9.95 else 0}f}"


def duration(seconds: float) -> str:
    """With three significant digits."""
    if math.isnan(seconds):
        return ""
    value, unit = (1000 * seconds, "ms") if seconds < 0.9995 else (seconds, "s")
    decimals = 2 if value < 9.995 else 1 if value < 99.95 else 0
    return f"{value:,.{decimals}f} {unit}"
