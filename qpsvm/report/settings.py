"""How the problems of an experiment differ, in words."""

from collections.abc import Iterable
from typing import Any

import pandas as pd

from qpsvm.runner.results import Results

_LEAST_TELLING_FIRST = "seed", "tol", "C", "coef0", "degree", "gamma", "scale", "n", "kernel"


def as_text(value: Any) -> str:
    return "" if value is None else f"{value:g}" if isinstance(value, float) else str(value)


def _settings(results: Results) -> pd.DataFrame:
    rows = {p.number: {k: as_text(v) for k, v in p.case.columns.items()} for p in results.problems}
    return pd.DataFrame.from_dict(rows, orient="index")


def fixed(results: Results) -> dict[str, str]:
    """The settings that are the same in every problem that has them."""
    values = {name: set(column) - {""} for name, column in _settings(results).items()}
    return {str(name): found.pop() for name, found in values.items() if len(found) == 1}


def varying(results: Results) -> pd.DataFrame:
    """By problem number: the settings in which the problems differ, or failing that the data."""
    settings, same = _settings(results), fixed(results)
    return settings[[c for c in settings if c not in same and any(settings[c])] or ["data"]]


def names(results: Results, without: Iterable[str]) -> pd.Series:
    """By problem number: one name for all the problems that differ only in `without`."""
    settings = varying(results).drop(columns=list(without), errors="ignore")
    return pd.Series(
        {
            number: ", ".join(_worded(*setting) for setting in row.items() if setting[1]) or "all"
            for number, row in settings.iterrows()
        }
    )


def _worded(name: str, value: str) -> str:
    return value if name in ("data", "kernel") else f"{name}={value}"


def few_names(results: Results, most: int) -> pd.Series:
    """Like `names`, without the seed and as many more settings as must go to leave `most`."""
    for count in range(1, len(_LEAST_TELLING_FIRST) + 1):
        found = names(results, _LEAST_TELLING_FIRST[:count])
        if found.nunique() <= most:
            break
    return found
