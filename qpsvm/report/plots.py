"""The figures. Each function returns its panels, or none where it has nothing to draw."""

import math
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.ticker import PercentFormatter

from qpsvm.base.text import listed
from qpsvm.certificate import Category
from qpsvm.comparison.entry import SKIPPED
from qpsvm.report import naming, tables
from qpsvm.report.blocks import tolerance
from qpsvm.report.drawing import RULE, Panel, label, logarithmic
from qpsvm.report.results import DetailedResults, Margins
from qpsvm.report.statistics import performance_ratios, verified_times
from qpsvm.report.styles import Legend, Style, backend_styles, series_styles

FLOOR, CEILING = 1e-17, 1e3  # for gaps, which can be zero or infinite
_MOST_PANELS = 6
_MOST_LINES = 9
_MOST_BANDS = 12
_BAND_TITLE = 2.2  # the room for a band's name, in rows of markers
_MARKER_ROW = 0.075  # inches
_WIDEST_VALUE = 3  # of f, in a plot of margins
_CATEGORY_STYLES: dict[Category, Style] = {
    Category.OUTSIDE: {"color": "#b0b0b0", "marker": "o"},
    Category.INSIDE: {"color": "#e69f00", "marker": "^"},
    Category.ON_PLANE: {"color": "#009e73", "marker": "s"},
    Category.MISCLASSIFIED: {"color": "#c0392b", "marker": "x"},
    Category.ON_MARGIN: {"color": "#0072b2", "marker": "D"},
}


def _legend(results: DetailedResults, shown: pd.Series) -> Legend:
    styles, names = backend_styles(results.set_up.backends), set(shown)
    return {name: style for name, style in styles.items() if name in names}


def profiles(results: DetailedResults) -> list[Panel]:
    def draw(runs: pd.DataFrame, axes: Axes) -> Legend:
        ratios = performance_ratios(verified_times(runs))
        legend = _legend(results, ratios.columns)
        end = 2 * ratios[np.isfinite(ratios)].max(axis=None)
        for name, style in legend.items():
            entered = ratios[name].dropna()
            steps = np.unique([1, *entered[np.isfinite(entered)], end])
            shares = np.searchsorted(np.sort(entered), steps, side="right") / len(entered)
            last_two = slice(-2, None)
            axes.step(steps, shares, where="post", markevery=last_two, clip_on=False, **style)
        logarithmic(axes, x="within this many times the quickest")
        axes.set(xlim=(1, end), ylim=(-0.03, 1.03), ylabel="problems solved")
        axes.yaxis.set_major_formatter(PercentFormatter(1))
        return legend

    return [
        Panel(f"accuracy {tolerance(tol)}", partial(draw, runs))
        for tol, runs in results.by_tol.items()
        if runs["solved"].any()
    ][-_MOST_PANELS:]


def curves(results: DetailedResults) -> list[Panel]:
    def draw(points: pd.DataFrame, tol: float, axes: Axes) -> Legend:
        legend = _legend(results, points["backend"])
        for name, style in legend.items():
            own = points[points["backend"] == name]
            if (own["source"] == "progress").any():
                own = own[own["source"] == "progress"]
                style = style | {"markevery": [-1]}
            else:
                own = _best_so_far(own)
            axes.plot(own["seconds"], own["gap"].clip(FLOOR, CEILING), **style)
        axes.axhline(tol, **RULE)
        logarithmic(axes, x="seconds", y="gap")
        return legend

    panels, names, traces = [], naming.names(results), results.traces.dropna(subset="gap")
    for problem in results.problems:
        if problem.traced and len(points := traces[traces["problem"] == problem.number]):
            panels.append(
                Panel(names[problem.number], partial(draw, points, problem.columns["tol"]))
            )
    return panels[-_MOST_PANELS:]


def _best_so_far(points: pd.DataFrame) -> pd.DataFrame:
    """The solves that no quicker solve beats."""
    points = points.sort_values("seconds")
    return points[points["gap"] <= points["gap"].cummin()].drop_duplicates("gap")


def _comes_in_sizes(results: DetailedResults) -> pd.Series:
    runs = results.tightest
    series = runs["problem"].map(naming.names(results, without=["n", "seed"]))
    return (runs.groupby(series)["n"].transform("nunique") > 1) & (runs["type"] != "qp")


def against_rows(results: DetailedResults, column: str, unit: str) -> list[Panel]:
    def draw(runs: pd.DataFrame, axes: Axes) -> Legend:
        legend = _legend(results, runs["backend"])
        for name, line in runs.groupby("backend"):
            by_size = line.groupby(line["n"].astype(int))[column]
            middle = by_size.median()
            axes.plot(middle.index, middle, **legend[name])
            colour = legend[name]["color"]
            axes.vlines(middle.index, by_size.min(), by_size.max(), color=colour, alpha=0.35)
        logarithmic(axes, x="rows", y=unit)
        return legend

    runs = results.tightest[_comes_in_sizes(results)]
    return [
        Panel(
            f"{data}, {kind}, {kernel} kernel, {_accuracy_and_absent(group)}",
            partial(draw, group[group["solved"]]),
        )
        for (data, kind, kernel), group in runs.groupby(["data", "type", "kernel"], sort=False)
        if group["solved"].any()
    ][:_MOST_PANELS]


def _accuracy(runs: pd.DataFrame) -> str:
    return f"accuracy {listed(tolerance(tol) for tol in sorted(set(runs['tol'])))}"


def _accuracy_and_absent(runs: pd.DataFrame) -> str:
    """A figure of the solved runs must say what they reached, and whose runs it leaves out."""
    skipped = runs["status"] == SKIPPED
    solved = runs[~skipped].groupby("backend", sort=False)["solved"]
    absent = {
        "never reached by": solved.sum() == 0,
        "not always reached by": solved.any() & ~solved.all(),
        "skipped:": skipped.groupby(runs["backend"], sort=False).all(),
    }
    notes = [f"{words} {listed(who.index[who])}" for words, who in absent.items() if who.any()]
    return "; ".join([_accuracy(runs), *notes])


def times(results: DetailedResults) -> list[Panel]:
    """Against the rows for a problem that comes in several sizes, and otherwise by setting."""
    single = results.tightest[~_comes_in_sizes(results)]
    solved, title = single[single["solved"]], _accuracy_and_absent(single)
    by_setting = _by_setting(results, solved, solved["seconds"], "seconds", title)
    return against_rows(results, "seconds", "seconds") + by_setting


def own_gaps(results: DetailedResults) -> list[Panel]:
    runs = results.tightest.dropna(subset="unpolished_gap")
    gaps = runs["unpolished_gap"].clip(FLOOR, CEILING)
    return _by_setting(results, runs, gaps, "gap", f"asked for {_accuracy(runs)}")


def _by_setting(
    results: DetailedResults, runs: pd.DataFrame, values: pd.Series, unit: str, title: str
) -> list[Panel]:
    """One band for each setting, and in it one row for each backend's median and range."""
    if runs.empty:
        return []
    styles = _legend(results, runs["backend"])
    legend: Legend = {name: style | {"linestyle": ""} for name, style in styles.items()}
    bands, names = runs["problem"].map(naming.few_names(results, _MOST_BANDS)).factorize()
    rows_per_band = _BAND_TITLE + len(legend) + 1

    def draw(axes: Axes) -> Legend:
        for row, (name, style) in enumerate(legend.items()):
            own = (runs["backend"] == name).to_numpy()
            by_place = values[own].groupby(bands[own] * rows_per_band + _BAND_TITLE + row + 0.5)
            middle = by_place.median()
            axes.plot(middle, middle.index, **style)
            axes.hlines(middle.index, by_place.min(), by_place.max(), style["color"], alpha=0.4)
        logarithmic(axes, x=unit)
        for band, name in enumerate(names):
            top = band * rows_per_band
            axes.axhspan(top, top + _BAND_TITLE, color="#f0f2f4", zorder=2)
            at_left: Style = {
                "transform": axes.get_yaxis_transform(),
                "va": "center",
                "fontsize": 7.5,
            }
            axes.text(0.01, top + _BAND_TITLE / 2, label(name, 200), clip_on=True, **at_left)
        axes.set(ylim=(len(names) * rows_per_band, 0), yticks=[])
        return legend

    return [Panel(title, draw, 0.6 + _MARKER_ROW * rows_per_band * len(names))]


def margins(results: DetailedResults) -> list[Panel]:
    def draw(rows: Margins, axes: Axes) -> Legend:
        heights = rows.y / 2 + np.random.default_rng(0).uniform(-0.3, 0.3, len(rows.y))
        values, legend = rows.values.clip(-_WIDEST_VALUE, _WIDEST_VALUE), {}
        for category, look in _CATEGORY_STYLES.items():
            if (chosen := np.array(rows.categories) == category).any():
                style: Style = look | {"linestyle": "", "markersize": 3}
                legend[str(category)] = style
                axes.plot(values[chosen], heights[chosen], rasterized=True, **style)
        for level in -1, 0, 1:
            axes.axvline(level, **RULE).set_linestyle("--" if level else "-")
        axes.set(xlim=(-1.07 * _WIDEST_VALUE, 1.07 * _WIDEST_VALUE), xlabel="f(x)")
        axes.set_yticks([-0.5, 0.5], ["y = -1", "y = +1"])
        axes.grid(visible=False)
        return legend

    names = naming.names(results)
    return [
        Panel(names[p.number], partial(draw, p.margins), 2.3) for p in results.problems if p.margins
    ]


def against_C(results: DetailedResults) -> list[Panel]:
    runs = tables.best_answers(results).set_index("problem")
    runs = runs[runs["C"] < math.inf]
    names = naming.names(results, without=["C", "seed"])[runs.index]
    if runs["C"].nunique() < 3 or names.nunique() > _MOST_LINES:
        return []

    def draw(column: str, axes: Axes) -> Legend:
        legend = series_styles(names.unique())
        for name, line in runs.groupby(names):
            medians = line.groupby("C")[column].median().astype(float)
            axes.plot(medians.index, medians, **legend[name])
        logarithmic(axes, x="C")
        return legend

    titles = {
        "support_vectors": "support vectors",
        "misclassified": "misclassified training rows",
        "held_out_accuracy": "held-out accuracy",
        "held_out_r2": "held-out R²",
    }
    return [
        Panel(title, partial(draw, column), 2.4)
        for column, title in titles.items()
        if column in runs and runs[column].notna().any()
    ]
