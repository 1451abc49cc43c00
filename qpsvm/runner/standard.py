"""The experiment behind `qpsvm compare`."""

import math
from pathlib import Path
from typing import Any

from qpsvm.base.errors import InputError
from qpsvm.data.qp_files import is_qp_file
from qpsvm.runner.experiment import READING_KEYS, parse_experiment
from qpsvm.runner.plan import Plan
from qpsvm.runner.sources import SPAMBASE

# The subsets are small because SLSQP takes seconds on a few hundred rows.
_STANDARD_GRIDS: list[dict[str, Any]] = [
    {"n": 50, "scale": "standard", "C": math.inf},
    {"n": 150, "scale": "standard"},
    {"n": 150, "scale": "standard", "kernel": "rbf"},
    {"n": 100, "scale": "standard", "kernel": "poly", "degree": 2, "coef0": 1.0},
]


def comparison_plan(
    data: str | None, given: dict[str, Any], tol: float | None = None, **top_level: Any
) -> Plan:
    """One problem on `data`, or without it the standard four. The `given` settings override."""
    if data is not None and is_qp_file(data) and given:
        raise InputError(f"`{next(iter(given))}` has no effect on a QP file. Leave it out.")
    reading = {key: value for key, value in given.items() if key in READING_KEYS}
    overrides = {key: [value] for key, value in given.items() if key not in READING_KEYS}
    if tol is not None:
        overrides["tol"] = [tol]
    grids = _STANDARD_GRIDS if data is None else [{}]
    if given.get("type", "c-svc") != "c-svc":  # Only C-SVC has a hard margin.
        grids = [grid for grid in grids if "C" not in grid]
    document = {
        "data": {"path": SPAMBASE if data is None else data, **reading},
        "grid": [grid | overrides for grid in grids],
        "ladder": False,
        "skip_impractical": True,
        "traces": 0,
        **{key: value for key, value in top_level.items() if value is not None},
    }
    return Plan("compare", parse_experiment(document, _argument), [Path()])


def _argument(keys: tuple[Any, ...]) -> str:
    """The setting that these keys of the document came from."""
    return f"`{keys[2] if keys[0] in ('data', 'grid') else keys[0]}`"
