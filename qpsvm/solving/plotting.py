"""The picture of a two-feature problem: boundary, margins and support vectors."""

from typing import Any

import numpy as np
from matplotlib.lines import Line2D

from qpsvm.base.arrays import Floats, dense
from qpsvm.base.errors import InputError
from qpsvm.certificate import Category
from qpsvm.kernels import Precomputed
from qpsvm.solving.solution import Solution

_CLASS_STYLES = {-1: ("#0072B2", "o"), 1: ("#D55E00", "^")}
_INK = "#222222"
_GRID_POINTS = 300


def plot(solution: Solution, ax: Any = None) -> Any:
    """Draw on a Matplotlib axes, by default a new one, and return it.

    If no hard margin exists, the rows of the witness are ringed instead.
    """
    problem = solution.problem
    if problem.n_features != 2 or isinstance(problem.kernel, Precomputed):
        raise InputError(
            f"Only a problem with two features can be plotted, not {problem}. Solve on two "
            "columns of X, with a kernel other than the precomputed one."
        )
    rule = None if solution.witness else solution.rule  # A failed solve raises here.
    if ax is None:
        from matplotlib import pyplot

        ax = pyplot.subplots(figsize=(7.5, 4.8), layout="constrained")[1]
    X, used = dense(problem.X), problem.bounds > 0
    size = float(np.clip(4000 / used.sum(), 4, 30))
    handles = [
        ax.scatter(
            *X[used & (problem.y == sign)].T,
            size,
            colour,
            marker=marker,
            label=_plain(label),
            zorder=3,
        )
        for (sign, (colour, marker)), label in zip(
            _CLASS_STYLES.items(), problem.classes, strict=True
        )
    ]
    for label, (rows, marker) in _marked_rows(solution).items():
        if rows.any():
            width = 0.2 if rows.sum() > 200 else 0.8  # Heavy rings would hide a crowd.
            style = {"facecolors": "none", "edgecolors": _INK, "linewidths": width, "zorder": 4}
            label = f"{label} ({rows.sum()})"
            handles.append(ax.scatter(*X[rows].T, 4 * size, marker=marker, label=label, **style))
    if rule:
        handles += _draw_levels(ax, rule.decision_function, X[used])
    names = problem.feature_names or ("feature 0", "feature 1")
    penalty = "hard margin" if problem.hard_margin else f"C = {problem.C:g}"
    ax.set(xlabel=_plain(names[0]), ylabel=_plain(names[1]))
    ax.set_title(f"{problem.kernel.name} kernel, {penalty}: {solution.status}")
    ax.legend(handles=handles, loc="upper left", bbox_to_anchor=(1, 1), frameon=False)
    return ax


def _plain(text: object) -> str:
    """Matplotlib reads dollars as mathematics, and hides a label that starts with `_`."""
    return str(text).replace("$", r"\$").replace("_", " _", str(text).startswith("_"))


def _marked_rows(solution: Solution) -> dict[str, tuple[Any, str]]:
    if solution.witness:
        return {"witness of overlap": (solution.witness.weights > 0, "o")}
    free = solution.certificate.categories == Category.ON_MARGIN
    support = np.isin(np.arange(len(free)), solution.certificate.support)
    return {"support, 0 < α < C": (free, "o"), "support, α = C": (support & ~free, "s")}


def _draw_levels(ax: Any, decision_function: Any, X: Floats) -> list[Line2D]:
    spans = np.ptp(X, axis=0)
    pads = 0.12 * np.where(spans > 0, spans, 1)
    across, up = np.linspace(X.min(axis=0) - pads, X.max(axis=0) + pads, _GRID_POINTS).T
    grid = np.stack(np.meshgrid(across, up), axis=-1)
    values = decision_function(grid.reshape(-1, 2)).reshape(grid.shape[:2])
    shades = [
        (_CLASS_STYLES[sign][0], alpha)
        for sign, alpha in ((-1, 0.13), (-1, 0.04), (1, 0.04), (1, 0.13))
    ]
    ax.contourf(across, up, values.clip(-2, 2), [-3, -1, 0, 1, 3], colors=shades)
    lines = {"linestyles": ["--", "-", "--"], "linewidths": [0.9, 1.6, 0.9], "colors": _INK}
    ax.contour(across, up, values, [-1, 0, 1], zorder=5, **lines)
    return [
        Line2D([], [], color=_INK, linewidth=1.6, label="boundary, f = 0"),
        Line2D([], [], color=_INK, linewidth=0.9, linestyle="--", label="margins, f = ±1"),
    ]
