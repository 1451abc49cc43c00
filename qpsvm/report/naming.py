"""Problems in words, and how those of one experiment differ."""

import math
from collections.abc import Iterable, Mapping
from typing import Any

import pandas as pd

from qpsvm.report.results import DetailedResults

_SELF_EXPLAINING = "data", "type", "kernel"
_LEAST_TELLING_FIRST = (
    *("seed", "C", "nu", "epsilon", "class_weight", "missing", "coef0", "degree", "gamma"),
    *("scale", "n", "kernel", "data"),
)
_USUAL = {"type": ("c-svc", "qp"), "tol": (1e-8,)}  # A title leaves these values out.


def as_text(value: Any) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def problem_title(columns: Mapping[str, Any]) -> str:
    parts = [
        "hard margin" if name == "C" and value == math.inf else _worded(name, as_text(value))
        for name, value in columns.items()
        if value is not None and value not in _USUAL.get(name, ())
    ]
    return ", ".join(parts)


def _worded(name: str, value: str) -> str:
    return value if name in _SELF_EXPLAINING else f"{name}={value}"


def _settings(results: DetailedResults) -> pd.DataFrame:
    rows = {p.number: {k: as_text(v) for k, v in p.columns.items()} for p in results.problems}
    return pd.DataFrame.from_dict(rows, orient="index").fillna("")


def fixed(results: DetailedResults) -> dict[str, str]:
    """The settings that are the same in every problem that has them."""
    values = {name: set(column) - {""} for name, column in _settings(results).items()}
    return {str(name): found.pop() for name, found in values.items() if len(found) == 1}


def varying(results: DetailedResults, without: Iterable[str] = ()) -> pd.DataFrame:
    """By problem number: the settings in which the problems differ, or failing that the data."""
    settings, left_out = _settings(results), {*fixed(results), *without}
    return settings[[c for c in settings if c not in left_out and any(settings[c])] or ["data"]]


def names(results: DetailedResults, without: Iterable[str] = ()) -> pd.Series:
    """By problem number: one name for all the problems that differ only in tol and `without`."""
    settings = varying(results, ["tol", *without]).to_dict("index")
    return pd.Series(
        {
            number: ", ".join(_worded(name, value) for name, value in row.items() if value)
            for number, row in settings.items()
        }
    )


def few_names(results: DetailedResults, most: int) -> pd.Series:
    """Like `names`, without the seed and as many more settings as must go to leave `most`."""
    for count in range(1, len(_LEAST_TELLING_FIRST) + 1):
        found = names(results, _LEAST_TELLING_FIRST[:count])
        if found.nunique() <= most:
            return found
    return found.map(lambda _: "all problems")
