"""Rankings. A time counts only where the verifier found the answer optimal."""

import math

import numpy as np
import pandas as pd

from qpsvm.certificate.status import Status
from qpsvm.comparison.entry import SKIPPED

SHIFT = 1e-3  # seconds
FAR = 1e-3  # An answer with a larger gap or residual is wrong, and not merely imprecise.


def _near(runs: pd.DataFrame) -> pd.Series:
    return (runs["unpolished_gap"] <= FAR) & (runs["unpolished_kkt"] <= FAR)


def solved(runs: pd.DataFrame) -> pd.Series:
    """Verified, and the backend's own work: polishing can mend even a wrong answer."""
    own_work = (runs["unpolished_status"] == Status.OPTIMAL) | _near(runs)
    return (runs["status"] == Status.OPTIMAL) & own_work


def verified_times(runs: pd.DataFrame) -> pd.DataFrame:
    """Problems by backends: infinite where not solved, and NaN where the backend did not run.

    A problem that no backend solved ranks nobody, and is left out.
    """
    ran = runs[runs["status"] != SKIPPED]
    seconds = ran["seconds"].where(solved(ran), math.inf)
    times = ran.assign(seconds=seconds).pivot(index="problem", columns="backend", values="seconds")
    return times[np.isfinite(times.astype(float)).any(axis=1)].dropna(axis=1, how="all")


def performance_ratios(times: pd.DataFrame) -> pd.DataFrame:
    """Dolan and Moré's ratio: each time over the best on its problem."""
    return times.div(times.min(axis=1), axis=0)


def shifted_geometric_mean(seconds: pd.Series) -> float:
    return float(np.exp(np.log(seconds + SHIFT).mean()) - SHIFT)


def ranking(runs: pd.DataFrame, time_limit: float) -> pd.DataFrame:
    """By backend, best first. A problem that it did not solve is charged the time limit."""
    times = verified_times(runs)
    best = times.min(axis=1)
    charge = runs["seconds"].max() if math.isinf(time_limit) else time_limit
    rows = {}
    for backend in times:
        own = times[backend].dropna()
        charged = shifted_geometric_mean(own.replace(math.inf, charge))
        rows[backend] = {
            "problems": len(own),
            "solved": int(np.isfinite(own).sum()),
            "fastest": int((own == best[own.index]).sum()),
            "mean_when_solved": shifted_geometric_mean(own[np.isfinite(own)]),
            "mean": charged,
            "relative": charged / shifted_geometric_mean(best[own.index]),
        }
    table = pd.DataFrame.from_dict(rows, orient="index")
    return table.sort_values("relative") if rows else table


def false_claims(runs: pd.DataFrame) -> pd.Series:
    """The solver said that it had succeeded, and its own answer is not optimal."""
    return runs["claims_success"] & (runs["unpolished_status"] != Status.OPTIMAL)


def far_off(runs: pd.DataFrame) -> pd.Series:
    return false_claims(runs) & ~_near(runs)
