"""The columns of the tables of results, in order."""

from collections.abc import Sequence
from typing import Any

import pandas as pd

from qpsvm.runner.experiment import GRID_KEYS

_PROBLEM = ["problem", "data", *GRID_KEYS]
RUN = [
    *(*_PROBLEM, "tol", "backend", "status", "solved", "solver_status", "objective", "gap"),
    *("seconds", "peak_mb", "reason", "ran", "claim", "claims_success", "false_claim", "far_off"),
    *("agree", "at_fault", "unpolished_status", "unpolished_objective", "unpolished_gap", "kkt"),
    *("unpolished_kkt", "b", "support_vectors", "held_out_accuracy", "held_out_r2", "repeats"),
    *("seconds_min", "seconds_max", "build_seconds", "solve_seconds", "polish_seconds"),
    *("verify_seconds", "iterations", "method", "presolve", "polish", "aim", "options"),
    *("threads", "cpu", "versions"),
]
PAIR = [
    *(*_PROBLEM, "tol", "first", "second", "quantity"),
    *("difference", "verdict", "reason", "at_fault"),
]
TRACE = [
    *(*_PROBLEM, "backend", "source", "seconds", "gap"),
    *("error", "aim", "iterations", "solver_status"),
]
_WHOLE = "n", "seed", "degree", "support_vectors", "iterations"
_FLAGS = "ran", "solved"
# These hold text, even where it looks like a number or is empty.
TEXT = (
    *("data", "backend", "first", "second", "solver_status"),
    *("reason", "claim", "method", "options"),
)


def as_frame(
    rows: list[dict[str, Any]], columns: list[str], whole: Sequence[str] = ()
) -> pd.DataFrame:
    """`whole` names further columns, which hold counts."""
    frame = with_types(pd.DataFrame(rows, columns=[*columns, *whole]), whole)
    return frame.astype({name: bool for name in _FLAGS if name in frame})


def with_types(frame: pd.DataFrame, whole: Sequence[str] = ()) -> pd.DataFrame:
    """Keep counts whole where some are missing, and give an empty table the types of a full one."""
    types = dict.fromkeys([*_WHOLE, *whole], "Int64")
    types |= dict.fromkeys(("C", "nu", "epsilon", "coef0", "aim", "seconds", "gap"), "float")
    return frame.astype({name: kind for name, kind in types.items() if name in frame})
