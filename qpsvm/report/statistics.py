"""Counts and rankings. A time counts only where the answer verifies; tolerances are not pooled."""

import math

import numpy as np
import pandas as pd

SHIFT = 1e-3  # seconds; it keeps differences of microseconds from deciding a mean
STANDARD_ACCURACIES = 1e-3, 1e-6, 1e-9
SUMMARY_COLUMNS = [
    *("backend", "tol", "problems", "solved", "false_claims", "seconds", "far_off", "not_run"),
    *("fastest", "seconds_when_solved", "slowdown", "relative", "presolve", "polish"),
]


def far_off_level(tol: float) -> float:
    """A claimed answer that fails even at this tolerance is wrong, and not merely imprecise."""
    return max(1e-3, min(10 * tol, math.sqrt(tol)))


def verified_times(runs: pd.DataFrame) -> pd.DataFrame:
    """Problems by backends: infinite where not solved, and NaN where the backend did not run."""
    ran = runs[runs["ran"]]
    seconds = ran["seconds"].astype(float).where(ran["solved"], math.inf)
    return ran.assign(seconds=seconds).pivot(index="problem", columns="backend", values="seconds")


def performance_ratios(times: pd.DataFrame) -> pd.DataFrame:
    """Dolan and Moré's ratio: each time over the best on its problem."""
    best = times.min(axis=1)
    return times.div(best.where(np.isfinite(best), 1.0), axis=0)


def shifted_geometric_mean(seconds: pd.Series) -> float:
    return float(np.exp(np.log(seconds.astype(float) + SHIFT).mean()) - SHIFT)


def lead(times: pd.DataFrame, first: str, second: str) -> float:
    """How many times sooner `first` is: a geometric mean over the problems that both solved."""
    both = times[np.isfinite(times[[first, second]]).all(axis=1)]
    return float(np.exp(np.log(both[second] / both[first]).mean()))


def summarise(runs: pd.DataFrame, time_limit: float) -> pd.DataFrame:
    """One row for each backend and tol, loosest first, and within a tol the best first.

    The best solves the largest share of its problems, and of two that tie, the quicker.

    In `seconds`, a problem that the backend did not solve is charged the time limit.
    """
    if math.isinf(time_limit):
        time_limit = runs["seconds"].max()
    runs = runs.assign(charged=runs["seconds"].where(runs["solved"], time_limit))
    runs["best"] = runs["charged"].where(runs["ran"]).groupby(runs["problem"]).transform("min")
    rows = [
        {"backend": backend, "tol": tol} | _summary_of(group)
        for (backend, tol), group in runs.groupby(["backend", "tol"], sort=False)
    ]
    summary = pd.DataFrame(rows, columns=SUMMARY_COLUMNS)
    share = summary["solved"] / summary["problems"].clip(lower=1)
    order = np.lexsort([summary["relative"], -share, -summary["tol"]])
    return summary.iloc[order].reset_index(drop=True)


def _summary_of(group: pd.DataFrame) -> dict[str, object]:
    ran, solved = group[group["ran"]], group[group["solved"]]
    seconds = shifted_geometric_mean(ran["charged"])
    return {
        "problems": len(ran),
        "solved": len(solved),
        "false_claims": ran["false_claim"].sum(),
        "seconds": rounded(seconds),
        "far_off": ran["far_off"].sum(),
        "not_run": len(group) - len(ran),
        "fastest": (solved["charged"] == solved["best"]).sum(),
        "seconds_when_solved": rounded(shifted_geometric_mean(solved["seconds"])),
        "slowdown": rounded(np.exp(np.log(solved["charged"] / solved["best"]).mean())),
        "relative": rounded(seconds / shifted_geometric_mean(ran["best"])),
        "presolve": group["presolve"].any(),
        "polish": group["polish"].any(),
    }


def rounded(value: float) -> float:
    """Five digits are more than a time or a residual can mean, and keep the files short."""
    return float(f"{value:.5g}")
