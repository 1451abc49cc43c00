"""Sentences on what changes across an experiment's grid. Each is empty where nothing does."""

import numpy as np
import pandas as pd

from qpsvm.base.text import listed
from qpsvm.certificate.status import Status
from qpsvm.report import naming, tables
from qpsvm.report.blocks import tolerance
from qpsvm.report.results import DetailedResults

_MOST_VALUES = 6  # A setting with more would not fit in a sentence.
_LEAST_EFFECT = 0.2  # on the share of solved runs
_LEAST_GROWTH = 10  # in rows, over which a power law is worth fitting
_FEWEST_SIZES = 3
_FEWEST_RUNS = 10  # for each value of a setting, below which a share says little


def trends(results: DetailedResults) -> str:
    sentences = [trend(results) for trend in (_separability, _hardest, _growth, _best_model)]
    return " ".join(filter(None, sentences))


def _separability(results: DetailedResults) -> str:
    hard = results.tightest[results.tightest["C"] == np.inf]
    separable = hard["n"][hard["status"] == Status.OPTIMAL]
    overlapping = hard["n"][hard["status"] == Status.INFEASIBLE]
    if separable.empty or overlapping.empty:
        return ""
    return (
        f"The largest subset with a hard margin has {separable.max():,} rows, and the smallest "
        f"without one has {overlapping.min():,}."
    )


def _hardest(results: DetailedResults) -> str:
    """The setting that has the largest effect on how many runs are solved."""
    runs = results.runs[results.runs["ran"]]
    if runs.groupby("problem")["backend"].agg(frozenset).nunique() != 1:
        return ""  # The effect could be that of the choice of backends.
    effects = []
    for name, values in naming.varying(results, without=["tol", "seed"]).items():
        for tol, at_tol in runs.groupby("tol"):
            chosen = at_tol["problem"].map(values)
            counts = at_tol["solved"].groupby(chosen[chosen != ""], sort=False).agg(["sum", "size"])
            if 1 < len(counts) <= _MOST_VALUES and counts["size"].min() >= _FEWEST_RUNS:
                effects.append((np.ptp(counts["sum"] / counts["size"]), name, tol, counts))
    if not effects or max(effect[0] for effect in effects) < _LEAST_EFFECT:
        return ""
    _, name, tol, counts = max(effects, key=lambda effect: effect[0])
    shares = (f"{row[1]} of {row[2]} with {name}={row[0]}" for row in counts.itertuples())
    return (
        f"The setting that matters most is {name}. The runs that are solved at {tolerance(tol)} "
        f"are {listed(shares)}."
    )


def _growth(results: DetailedResults) -> str:
    runs = results.tightest[results.tightest["solved"] & (results.tightest["type"] != "qp")]
    runs = runs[runs["status"] == Status.OPTIMAL]
    series = runs["problem"].map(naming.names(results, without=["n", "seed"]))
    powers = {}
    for backend, own in runs.groupby("backend", sort=False):
        fitted = [power for _, line in own.groupby(series) if (power := _power(line))]
        if fitted:
            powers[backend] = np.mean(fitted)
    if len(powers) < 2:
        return ""
    least, *_, most = sorted(powers, key=powers.__getitem__)
    return (
        f"Over its largest three sizes, the time of {least} grows most slowly, about as the rows "
        f"to the power {powers[least]:.1f}, and that of {most} most steeply, at {powers[most]:.1f}."
    )


def _power(runs: pd.DataFrame) -> float | None:
    rows = runs["n"].astype(float)
    if rows.nunique() < _FEWEST_SIZES or rows.max() < _LEAST_GROWTH * rows.min():
        return None
    # At the smaller sizes, a fixed cost hides the growth.
    large = rows >= np.unique(rows)[-_FEWEST_SIZES]
    return float(np.polyfit(np.log(rows[large]), np.log(runs["seconds"][large]), 1)[0])


def _best_model(results: DetailedResults) -> str:
    """Only for a search over one data set, since accuracies on several do not compare."""
    runs = tables.best_answers(results).dropna(subset="held_out_accuracy")
    if runs["C"].nunique() < _FEWEST_SIZES or runs[["data", "n"]].nunique().max() > 1:
        return ""
    names = runs["problem"].map(naming.names(results, without=["seed"]))
    scores = runs.groupby(names)[["held_out_accuracy", "support_vectors"]].mean()
    best, worst = scores["held_out_accuracy"].idxmax(), scores["held_out_accuracy"].idxmin()

    def worded(name: str) -> str:
        accuracy, support = scores.loc[name]
        return f"{accuracy:.1%} with {name} ({support:,.0f} support vectors)"

    return f"The held-out accuracy ranges from {worded(worst)} to {worded(best)}."
