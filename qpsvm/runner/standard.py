"""The experiment behind `qpsvm compare`."""

from typing import Any

from qpsvm.runner.experiment import Experiment, parse_experiment

_READING = ("label", "positive", "drop")
# The hard margin's subset is small because SLSQP's dual often goes wrong on larger ones.
# experiments/hard-margin.toml measures how often.
_STANDARD_GRIDS: list[dict[str, Any]] = [
    {"n": 50, "scale": "standard", "C": float("inf")},
    {"n": 150, "scale": "standard"},
    {"n": 150, "scale": "standard", "kernel": "rbf"},
    {"n": 100, "scale": "standard", "kernel": "poly", "degree": 2, "coef0": 1.0},
]


def comparison(data: str | None, given: dict[str, Any], **settings: Any) -> Experiment:
    """One problem on `data`, or without it the standard four. The `given` options override."""
    reading = {key: given[key] for key in _READING if key in given}
    reading["drop"] = list(reading.get("drop", ()))
    overrides = {key: value for key, value in given.items() if key not in _READING}
    document = {
        "data": {"path": "spambase" if data is None else data, **reading},
        "grid": [grid | overrides for grid in (_STANDARD_GRIDS if data is None else [{}])],
        "skip_impractical": True,
        "traces": 0,
        **{key: value for key, value in settings.items() if value is not None},
    }
    return parse_experiment(document, _option)


def _option(keys: tuple[Any, ...]) -> str:
    if keys[0] == "data":
        return "DATA"
    return "--" + (keys[2] if keys[0] == "grid" else keys[0]).replace("_", "-")
