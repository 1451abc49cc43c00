"""What all the figures share: their size and look, their axes, and saving as SVG and PDF."""

import io
import math
import re
import textwrap
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import matplotlib as mpl
import matplotlib.figure
import matplotlib.style
from matplotlib.axes import Axes
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullLocator

from qpsvm.base.text import printable
from qpsvm.report.blocks import Picture
from qpsvm.report.styles import Legend, Style

RULE: Style = {"color": "#444444", "linewidth": 0.8, "linestyle": "--", "zorder": 1}
_WIDTH = 4.0  # inches
_CHARACTERS = 58  # in a line of that width
_LEGEND_HANDLE = 8  # characters
_LINE_HEIGHT = 0.18  # inches
_SETTINGS = {
    "svg.fonttype": "none",
    "svg.hashsalt": "qpsvm",  # The same results give the same bytes.
    "pdf.fonttype": 42,  # Journals refuse the default Type 3 fonts.
    "text.parse_math": False,  # A name may hold dollar signs.
    "savefig.dpi": 200,  # for clouds of dots, which are smaller as pixels
    "font.size": 8.5,
    "axes.titlesize": 8.5,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.grid": True,
    "axes.axisbelow": True,
    "grid.color": "#e6e6e6",
    "legend.columnspacing": 1.0,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.3,
}


@dataclass(frozen=True)
class Panel:
    title: str
    draw: Callable[[Axes], Legend]
    height: float = 2.7  # inches, without the title and the legend


def picture(name: str, panel: Panel) -> Picture:
    with mpl.style.context(["default", _SETTINGS]), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # A glyph that Matplotlib lacks is drawn by the browser.
        figure = matplotlib.figure.Figure((_WIDTH, panel.height), layout="constrained")
        axes = figure.subplots()
        title = label(panel.title, _CHARACTERS - _LEGEND_HANDLE)
        axes.set_title(title)
        figure.set_figheight(panel.height + _LINE_HEIGHT * len(title.splitlines()))
        _add_legend(figure, panel.draw(axes))
        figure.get_layout_engine().execute(figure)  # type: ignore[union-attr]
        figure.set_layout_engine(None)  # or each format would lay it out again
        svg, pdf = io.BytesIO(), io.BytesIO()
        undated = dict.fromkeys(["Date", "Creator", "Format", "Type"])
        figure.savefig(svg, format="svg", metadata=undated)
        figure.savefig(pdf, format="pdf", metadata={"CreationDate": None})
    return Picture(name, _compact(svg.getvalue()), pdf.getvalue())


def _compact(svg: bytes) -> bytes:
    """Drop white space, unused names, and the digits of a coordinate beyond a hundredth."""

    def shorten(tag: re.Match[bytes]) -> bytes:
        return re.sub(rb"(\d\.\d\d)\d+", rb"\1", re.sub(rb'<g id="[^"]*"', b"<g", tag[0]))

    return re.sub(rb"<[^>]*>", shorten, b" ".join(svg.split()).replace(b"> <", b"><"))


def _add_legend(figure: matplotlib.figure.Figure, legend: Legend) -> None:
    labels = [label(name, _CHARACTERS - _LEGEND_HANDLE) for name in legend]
    columns = max(1, _CHARACTERS // (_LEGEND_HANDLE + max(map(len, labels))))
    lines = sum(1 + text.count("\n") for text in labels)
    figure.set_figheight(figure.get_figheight() + _LINE_HEIGHT * math.ceil(lines / columns))
    handles = [Line2D([], [], **style) for style in legend.values()]
    figure.legend(handles, labels, loc="outside lower center", ncols=columns, frameon=False)


def label(words: str, width: int = _CHARACTERS) -> str:
    return textwrap.fill(printable(words), width)


def logarithmic(axes: Axes, **labels: str) -> None:
    """Call this after drawing. The keywords are x and y."""
    for name, text in labels.items():
        axes.set(**{f"{name}scale": "log", f"{name}label": text})
        axis = getattr(axes, f"{name}axis")
        low, high = axis.get_view_interval()
        widening = math.sqrt(max(1, 6 * low / high))  # room for two ticks
        axes.set(**{f"{name}lim": (low / widening, high * widening)})
        if high > 100 * low:
            axis.set_major_locator(LogLocator(numticks=7))
        else:
            axis.set_major_locator(LogLocator(subs=(1, 2, 5), numticks=12))
        axis.set_minor_locator(NullLocator())
        axis.set_major_formatter(FuncFormatter(_tick))


def _tick(value: float, _: Any) -> str:
    return f"{value:,g}" if 1e-3 <= value < 1e6 else f"{value:.0e}".replace("e-0", "e-")
