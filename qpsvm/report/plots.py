"""The figures, as SVG. Each function returns no figure where it has nothing to draw."""

import io
import itertools
import math
import textwrap
import warnings
from collections.abc import Callable
from typing import Any

import matplotlib as mpl
import matplotlib.figure
import matplotlib.style
import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator, PercentFormatter

from qpsvm.base.text import printable
from qpsvm.certificate import Category
from qpsvm.report import settings, tables
from qpsvm.report.blocks import Figure
from qpsvm.report.statistics import performance_ratios, verified_times
from qpsvm.runner.results import CATEGORIES, Results

Style = dict[str, Any]
Legend = dict[str, Style]
Drawing = tuple[matplotlib.figure.Figure, Legend]

_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "qpsvm",
    "text.parse_math": False,  # A name may hold dollar signs.
    "savefig.dpi": 120,  # for clouds of dots, which are smaller as pixels
    "font.size": 9,
    "axes.titlesize": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "lines.markersize": 4.5,
    "lines.linewidth": 1.4,
}
_COLOURS = [
    "#0072b2",
    "#d55e00",
    "#009e73",
    "#cc79a7",
    "#e69f00",
    "#56b4e9",
    "#444444",
    "#7b3294",
    "#8c564b",
]
_RULE: Style = {"color": "#444444", "linewidth": 0.8, "linestyle": "--", "zorder": 1}
_FLOOR, _CEILING = 1e-17, 1e3  # for gaps and residuals, which can be zero or infinite
_MOST_POINTS = 500  # in one margin plot
_MOST_LINES = 9
_MOST_BANDS = 16


def draw(
    name: str, caption: str, plot: Callable[[Results], Drawing | None], results: Results
) -> list[Figure]:
    with mpl.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A glyph that Matplotlib lacks is drawn by the browser.
        drawing = plot(results)
        if drawing is None:
            return []
        figure, legend = drawing
        handles = [Line2D([], [], **style) for style in legend.values()]
        labels = [_label(label, 40) for label in legend]
        rows = math.ceil(len(labels) / max(1, 110 // (8 + max(map(len, labels)))))
        columns = math.ceil(len(labels) / rows)
        figure.set_figheight(figure.get_figheight() + 0.2 * rows)
        figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)
        svg = io.BytesIO()
        figure.savefig(
            svg, format="svg", metadata=dict.fromkeys(["Date", "Creator", "Format", "Type"])
        )
    return [Figure(name, caption, b" ".join(svg.getvalue().split()))]


def _label(words: str, width: int) -> str:
    return textwrap.fill(printable(words), width)


def _panels(
    count: int, height: float = 3.0, **shared: Any
) -> tuple[matplotlib.figure.Figure, list[Axes]]:
    rows = math.ceil(count / 3)
    figure = matplotlib.figure.Figure((9, height * rows), layout="constrained")
    panels = list(figure.subplots(rows, math.ceil(count / rows), squeeze=False, **shared).flat)
    for spare in panels[count:]:
        spare.remove()
    return figure, panels[:count]


def _styles(names: list[str]) -> Legend:
    looks = zip(*map(itertools.cycle, (_COLOURS, "os^Dv", ["-", "--", "-.", "-"])), strict=False)
    keys = "color", "marker", "linestyle"
    return {name: dict(zip(keys, next(looks), strict=True)) for name in names}


def _logarithmic(axes: Axes, **labels: str) -> None:
    """Call this after drawing. The keywords are x and y."""
    for name, label in labels.items():
        axes.set(**{f"{name}scale": "log", f"{name}label": label})
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        widening = math.sqrt(max(1, 6 * low / high))  # room for two ticks
        axes.set(**{f"{name}lim": (low / widening, high * widening)})
        steps = (1,) if high > 100 * low else (1, 2, 5)
        axis.set_major_locator(LogLocator(subs=steps, numticks=7 if len(steps) == 1 else 12))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: Any) -> str:
    return f"{value:,g}" if 1e-3 <= value < 1e6 else f"{value:.0e}".replace("e-0", "e-")


def _bands(axes: Axes, names: list[str]) -> None:
    """Give each name a stripe of the y axis, from the top down."""
    axes.grid(axis="y", visible=False)
    for row in range(0, len(names), 2):
        axes.axhspan(row - 0.5, row + 0.5, color="#f4f4f4", zorder=0)
    axes.set_yticks(range(len(names)), [_label(name, 48) for name in names])
    axes.set_ylim(len(names) - 0.5, -0.5)


def _jitter(count: int) -> Any:
    return np.random.default_rng(0).uniform(-0.3, 0.3, count)


def residuals(results: Results) -> Drawing | None:
    runs = results.runs.dropna(subset="gap")
    names = [name for name in results.backends if name in set(runs["backend"])]
    if not names:
        return None
    figure, panels = _panels(2, 0.8 + 0.4 * len(names), sharey=True)
    dots = {"linestyle": "", "marker": "o", "markersize": 4, "markeredgewidth": 0}
    legend: Legend = {
        "own answer": dots | {"color": _COLOURS[1]},
        "final": dots | {"color": _COLOURS[0]},
    }
    rows = runs["backend"].map(names.index) + 0.3 * _jitter(len(runs))
    for axes, (column, label) in zip(
        panels, [("kkt", "largest KKT residual"), ("gap", "gap")], strict=True
    ):
        for style, prefix, shift in zip(
            legend.values(), ["unpolished_", ""], [-0.17, 0.17], strict=True
        ):
            values = runs[prefix + column].clip(_FLOOR, _CEILING)
            axes.plot(values, rows + shift, alpha=0.6, rasterized=True, **style)
        for tol in runs["tol"].unique():
            axes.axvline(tol, **_RULE)
        _logarithmic(axes, x=label)
        _bands(axes, names)
    return figure, legend


def _legend(results: Results, runs: pd.DataFrame) -> Legend:
    """A backend looks the same in every figure."""
    shown = set(runs["backend"])
    return {name: style for name, style in _styles(results.backends).items() if name in shown}


def against_rows(runs: pd.DataFrame, column: str, label: str, results: Results) -> Drawing | None:
    if runs.empty:
        return None
    legend, groups = _legend(results, runs), runs.groupby(["data", "kernel"], sort=False)
    figure, panels = _panels(len(groups), sharey=True)
    for axes, ((data, kernel), group) in zip(panels, groups, strict=True):
        for name, line in group.groupby("backend"):
            by_size = line.groupby("n")[column]
            low, middle, high = by_size.min(), by_size.median(), by_size.max()
            axes.plot(middle.index, middle, **legend[name])
            axes.vlines(middle.index, low, high, color=legend[name]["color"], alpha=0.35)
        axes.set_title(_label(f"{data}, {kernel} kernel", 36))
        _logarithmic(axes, x="rows")
    _logarithmic(panels[0], y=label)
    return figure, legend


def by_setting(runs: pd.DataFrame, column: str, label: str, results: Results) -> Drawing | None:
    if runs.empty:
        return None
    legend: Legend = {
        name: style | {"linestyle": ""} for name, style in _legend(results, runs).items()
    }
    rows, names = runs["problem"].map(settings.few_names(results, _MOST_BANDS)).factorize()
    figure, (axes,) = _panels(1, 0.8 + len(names) * max(0.34, 0.075 * len(legend)))
    values = runs[column].clip(lower=_FLOOR).replace(math.inf, _CEILING)
    shifts = np.linspace(-0.5, 0.5, len(legend) + 2)[1:-1]
    for (name, style), shift in zip(legend.items(), shifts, strict=True):
        own = (runs["backend"] == name).to_numpy()
        by_row = values[own].groupby(rows[own] + shift)
        low, middle, high = by_row.min(), by_row.median(), by_row.max()
        axes.plot(middle, middle.index, **style)
        axes.hlines(middle.index, low, high, color=style["color"], alpha=0.35)
    _logarithmic(axes, x=label)
    _bands(axes, list(names))
    return figure, legend


def profile(results: Results) -> Drawing | None:
    ratios = performance_ratios(verified_times(results.runs))
    if ratios.empty:
        return None
    figure, (axes,) = _panels(1)
    styles = _styles(results.backends)
    legend: Legend = {
        name: style | {"marker": ""} for name, style in styles.items() if name in ratios
    }
    end = 2 * ratios[np.isfinite(ratios)].max(axis=None)
    for name, style in legend.items():
        entered = ratios[name].dropna()
        steps = np.unique([1, *entered[np.isfinite(entered)], end])
        shares = np.searchsorted(np.sort(entered), steps, side="right") / len(entered)
        axes.step(steps, shares, where="post", **style)
    _logarithmic(axes, x="within this many times the fastest")
    axes.set(xlim=(1, end), ylim=(-0.03, 1.03), ylabel="problems solved")
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    return figure, legend


def traces(results: Results) -> Drawing | None:
    problems = [problem for problem in results.problems if problem.traces][-3:]
    if not problems:
        return None
    figure, panels = _panels(len(problems), 3.3, sharey=True)
    styles, legend = _styles(results.backends), {}
    for axes, problem in zip(panels, problems, strict=True):
        runs = results.runs[results.runs["problem"] == problem.number].dropna(subset="gap")
        ends = {
            run.backend: [(run.build_seconds + run.solve_seconds, run.unpolished_gap)]
            for run in runs.itertuples()
        }
        for name, trace in (ends | problem.traces).items():
            seconds, gaps = np.transpose(trace)
            legend[name] = styles[name]
            axes.plot(seconds, gaps.clip(_FLOOR, _CEILING), markevery=[-1], **legend[name])
        axes.axhline(problem.case.tol, **_RULE)
        axes.set_title(_label(str(problem.case), 100 // len(problems)))
        _logarithmic(axes, x="seconds")
    _logarithmic(panels[0], y="gap")
    return figure, legend


def margins(results: Results) -> Drawing | None:
    problems = [(p.case, p.certificate) for p in results.problems if p.certificate]
    if not problems:
        return None
    figure, panels = _panels(len(problems), sharey=True)
    colours = "#b0b0b0", "#0072b2", "#e69f00", "#009e73", "#c0392b"
    legend: Legend = {
        str(category): {"color": colour, "marker": marker, "linestyle": "", "markersize": 3.5}
        for category, colour, marker in zip(CATEGORIES, colours, "oD^sx", strict=True)
    }
    for axes, (case, proof) in zip(panels, problems, strict=True):
        rows = np.random.default_rng(0).permutation(case.n)[:_MOST_POINTS]
        values, heights = (proof.y * proof.margins)[rows], proof.y[rows] / 2 + _jitter(len(rows))
        for category, style in legend.items():
            chosen = proof.categories[rows] == category
            layer = 3 if category == Category.ON_MARGIN else 2
            axes.plot(
                values[chosen].clip(-3, 3), heights[chosen], zorder=layer, rasterized=True, **style
            )
        for level in -1, 0, 1:
            axes.axvline(level, **_RULE).set_linestyle("--" if level else "-")
        axes.set(xlim=(-3.2, 3.2), xlabel="f(x)", title=_label(str(case), 100 // len(problems)))
        axes.grid(visible=False)
    panels[0].set_yticks([-0.5, 0.5], ["y = -1", "y = +1"])
    return figure, legend


def against_C(results: Results) -> Drawing | None:
    runs = tables.best_answers(results).set_index("problem")
    runs = runs[np.isfinite(runs["C"])]
    names = settings.names(results, without=["C", "seed"])[runs.index]
    if runs["C"].nunique() < 3 or names.nunique() > _MOST_LINES:
        return None
    columns = {"support_vectors": "support vectors", "misclassified": "misclassified rows"}
    if runs["held_out_accuracy"].notna().any():
        columns["held_out_accuracy"] = "held-out accuracy"
    figure, panels = _panels(len(columns))
    legend = _styles(list(names.unique()))
    for axes, (column, label) in zip(panels, columns.items(), strict=True):
        for name, line in runs.groupby(names):
            medians = line.groupby("C")[column].median().astype(float)
            axes.plot(medians.index, medians, **legend[name])
        axes.set_title(label)
        _logarithmic(axes, x="C")
    return figure, legend
